//! HTTP/1.1 on a bare socket. A full client costs about as much as the empty handler does, and
//! would hide the difference between the servers.

use std::{io::Write, net::SocketAddr};

use anyhow::{Context, Result, ensure};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::{
    load::{self, Client},
    request::{Kind, Request},
    server::Server,
};

pub const SUBMIT: &str = "/v1/submissions";
pub const QUERY: &str = "/v1/query";

pub struct Http {
    stream: TcpStream,
    host: String,
    buffer: Vec<u8>,
}

/// The same requests, to a server whose answers have no body.
pub struct Empty(Http);

impl Client for Http {
    type Request = Request;

    async fn connect(server: &Server) -> Result<Self> {
        let address: SocketAddr = server.address("http")?;
        let (stream, host) = (load::open(address).await?, address.to_string());
        Ok(Self { stream, host, buffer: Vec::with_capacity(4096) })
    }

    async fn ask(&mut self, request: Request) -> Result<()> {
        let body = self.exchange(request).await?;
        let answer = serde_json::from_slice(body);
        request.check(&answer.with_context(|| String::from_utf8_lossy(body).into_owned())?)
    }
}

impl Client for Empty {
    type Request = Request;

    async fn connect(server: &Server) -> Result<Self> {
        Http::connect(server).await.map(Self)
    }

    async fn ask(&mut self, request: Request) -> Result<()> {
        ensure!(self.0.exchange(request).await?.is_empty(), "the empty handler sent a body");
        Ok(())
    }
}

impl Http {
    /// Returns the body of the response, whose status must be a success.
    pub async fn send(&mut self, method: &str, path: &str, json: &[u8]) -> Result<&[u8]> {
        self.buffer.clear();
        write!(self.buffer, "{method} {path} HTTP/1.1\r\nHost: {}\r\n", self.host)?;
        if !json.is_empty() {
            let length = json.len();
            write!(self.buffer, "Content-Type: application/json\r\nContent-Length: {length}\r\n")?;
        }
        self.buffer.extend_from_slice(b"\r\n");
        self.buffer.extend_from_slice(json);
        self.stream.write_all(&self.buffer).await?;
        self.buffer.clear();
        loop {
            ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server hung up");
            if let Some((status, start)) = complete_response(&self.buffer)? {
                let body = &self.buffer[start..];
                let is_success = matches!(status, 200 | 201);
                ensure!(is_success, "status {status}: {}", String::from_utf8_lossy(body));
                return Ok(body);
            }
        }
    }

    async fn exchange(&mut self, request: Request) -> Result<&[u8]> {
        let (Request { a, b, .. }, cypher) = (request, request.cypher());
        let (path, field) = match request.kind {
            Kind::Point => (QUERY, r#""query""#),
            Kind::Cold | Kind::Cached => (SUBMIT, r#""parser":"cypher","expression""#),
        };
        let mut body = Vec::with_capacity(512);
        write!(body, r#"{{{field}:"{cypher}","params":{{"a":{a},"b":{b}}}}}"#)?;
        self.send("POST", path, &body).await
    }
}

/// The status, and where the body starts, once all of it is there.
fn complete_response(bytes: &[u8]) -> Result<Option<(u16, usize)>> {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut response = httparse::Response::new(&mut headers);
    let httparse::Status::Complete(start) = response.parse(bytes)? else { return Ok(None) };
    let length = response.headers.iter().find(|it| it.name.eq_ignore_ascii_case("content-length"));
    let length: usize = str::from_utf8(length.context("no Content-Length")?.value)?.parse()?;
    Ok(response.code.filter(|_| bytes.len() >= start + length).map(|status| (status, start)))
}
