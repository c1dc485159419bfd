//! GetVertex and PutVertex on a bare HTTP/2 connection, with a document as the vertex's string.

use anyhow::{Result, ensure};
use axum::http::{Request, Uri};
use bytes::{BufMut, Bytes};
use h2::client::SendRequest;
use prost::Message;

use super::buckets::Access;
use crate::serve::{
    load::{self, Client},
    server::Server,
};

const STATUS_OK: i32 = 1;

#[derive(Message)]
struct Vertex {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "17")]
    string: String,
}

/// On the wire, both a PutVertex of one vertex and the answer to a GetVertex.
#[derive(Message)]
struct OneVertex {
    #[prost(message, required, tag = "1")]
    vertex: Vertex,
}

pub struct Grpc {
    sender: SendRequest<Bytes>,
    get: Uri,
    put: Uri,
}

impl Client for Grpc {
    type Request = Access;

    async fn connect(server: &Server) -> Result<Self> {
        let address = server.address("grpc")?;
        let (sender, connection) = h2::client::handshake(load::open(address).await?).await?;
        tokio::spawn(connection);
        let uri = |call| format!("http://{address}/graph.v1.LanternService/{call}").parse();
        Ok(Self { sender, get: uri("GetVertex")?, put: uri("PutVertex")? })
    }

    async fn ask(&mut self, access: Access) -> Result<()> {
        let key = access.key.to_string();
        let vertex = OneVertex { vertex: Vertex { key: key.clone(), string: access.document() } };
        // A bare string or integer is encoded as a message with that one field.
        let (uri, sent, expected) = match access.is_put {
            true => (&self.put, frame(&vertex), frame(&STATUS_OK)),
            false => (&self.get, frame(&key), frame(&vertex)),
        };
        let head = Request::post(uri).header("content-type", "application/grpc");
        let head = head.header("te", "trailers").body(())?;
        let (response, mut body) = self.sender.send_request(head, false)?;
        body.send_data(sent.into(), true)?;

        let (head, mut body) = response.await?.into_parts();
        let mut answer = Vec::new();
        while let Some(chunk) = body.data().await.transpose()? {
            body.flow_control().release_capacity(chunk.len())?;
            answer.extend_from_slice(&chunk);
        }
        let trailers = body.trailers().await?.unwrap_or(head.headers);
        let is_ok = trailers.get("grpc-status").is_some_and(|status| status == "0");
        ensure!(
            is_ok && answer == expected,
            "wrong answer: {} {trailers:?}",
            answer.escape_ascii()
        );
        Ok(())
    }
}

fn frame(message: &impl Message) -> Vec<u8> {
    let mut frame = vec![0];
    frame.put_u32(message.encoded_len() as u32);
    frame.extend(message.encode_to_vec());
    frame
}
