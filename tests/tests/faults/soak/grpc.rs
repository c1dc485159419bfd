//! Vertices with text, over gRPC.

use bytes::Bytes;
use prost::Message;
use tokio::{net::TcpStream, runtime, time::timeout};
use ureq::http::{HeaderMap, Request};

use super::{clients::Attempt, world::HANG};

const NOT_FOUND: &str = "5";

/// With only its key, it is also the request of `GetVertex`.
#[derive(Message)]
struct Vertex {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, optional, tag = "17")]
    text: Option<String>,
}

/// The request of `PutVertex`, and the answer of `GetVertex`.
#[derive(Message)]
struct Vertices {
    #[prost(message, repeated, tag = "1")]
    vertices: Vec<Vertex>,
}

pub fn put(address: &str, key: &str, text: &str) -> Attempt<()> {
    let vertices = vec![Vertex { key: key.into(), text: Some(text.into()) }];
    call(address, "PutVertex", Vertices { vertices })?.ok_or("not found")?;
    Ok(())
}

pub fn get(address: &str, key: &str) -> Attempt<Option<String>> {
    let Some(answer) = call(address, "GetVertex", Vertex { key: key.into(), text: None })? else {
        return Ok(None);
    };
    Ok(Some(Vertices::decode(&answer[5..]).unwrap().vertices.remove(0).text.unwrap()))
}

fn call(address: &str, method: &str, request: impl Message) -> Attempt<Option<Vec<u8>>> {
    let message = request.encode_to_vec();
    let frame = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let exchange = async {
        let socket = TcpStream::connect(address).await?;
        socket.set_nodelay(true)?;
        let (client, connection) = h2::client::handshake(socket).await?;
        tokio::spawn(connection);
        let head = Request::post(format!("http://{address}/graph.v1.LanternService/{method}"));
        let head = head.header("content-type", "application/grpc").body(())?;
        let mut client = client.ready().await?;
        let (response, mut sending) = client.send_request(head, false)?;
        sending.send_data(Bytes::from(frame), true)?;
        let ((head, mut body), mut answer) = (response.await?.into_parts(), Vec::new());
        while let Some(chunk) = body.data().await {
            answer.extend(chunk?);
        }
        let ending: HeaderMap = body.trailers().await?.unwrap_or(head.headers);
        match ending.get("grpc-status").ok_or("no status")?.to_str()? {
            "0" => Ok(Some(answer)),
            NOT_FOUND => Ok(None),
            _ => Err(format!("{ending:?}").into()),
        }
    };
    let runtime = runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async { timeout(HANG, exchange).await? })
}
