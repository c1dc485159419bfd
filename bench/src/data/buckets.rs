//! GET and durable PUT of small JSON documents, beside Redis.
//!
//! Both servers keep their data on the same disk, and answer a write once it is synced. One loop
//! ([`Load`]) sends to both, with no pipelining, and checks every answer.

use std::{io::Write, time::Duration};

use anyhow::{Result, ensure};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::grpc::Grpc;
use crate::{
    serve::{
        http::Http,
        load::{self, Client, Load},
        server::{Server, Storage},
    },
    workload::{Entry, Figure, Goal, Job, OURS, Sample, Size, Unit, Workload, sample},
};

const REDIS: &str = "redis";
const CONNECTIONS: usize = 50;
const WARM_UP: Duration = Duration::from_millis(100);
const WINDOW: Duration = Duration::from_secs(1);
/// A prime, so that consecutive requests go to keys that lie far apart.
const STRIDE: usize = 7919;

#[derive(Clone, Copy)]
pub struct Access {
    pub key: usize,
    /// What is written, or is to be read.
    revision: usize,
    pub is_put: bool,
}

impl Access {
    pub fn document(self) -> String {
        let Self { key, revision, .. } = self;
        format!(r#"{{"type":"keyboard","model":"Logitech {key}","quantity":{revision}}}"#)
    }
}

pub fn workloads() -> [Workload; 2] {
    [("get", "GETs", false), ("put", "durable PUTs", true)].map(|(name, title, is_put)| {
        let size = Size::Scaled(20_000);
        let ours =
            move |job: &Job| measure::<Rest>(job, &Server::calculator(Storage::Disk, job)?, is_put);
        let grpc =
            move |job: &Job| measure::<Grpc>(job, &Server::calculator(Storage::Disk, job)?, is_put);
        Workload {
            name,
            figures: vec![
                Figure::new("rate", title, Unit::PerSecond).goal(Goal::Times(1.0, REDIS)),
                Figure::new("p99", "their p99", Unit::Seconds),
            ],
            entries: vec![
                Entry::new(OURS, size, ours),
                Entry::new("cypherflow-grpc", size, grpc),
                Entry::new(REDIS, size, move |job| {
                    measure::<Resp>(job, &Server::redis(job)?, is_put)
                }),
            ],
        }
    })
}

fn measure<C: Client<Request = Access>>(
    job: &Job,
    server: &Server,
    is_put: bool,
) -> Result<Sample> {
    let mut load = Load::<C>::connect(server, CONNECTIONS, job.deadline)?;
    load.send_all(0..job.size, |key| Access { key, revision: 0, is_put: true })?;
    // Every PUT changes its document.
    let access =
        |n: usize| Access { key: n * STRIDE % job.size, revision: n * usize::from(is_put), is_put };
    load.send_for(WARM_UP, 1..1 << 30, access)?;
    let timed = load.send_for(WINDOW, 1 << 30..1 << 31, access)?;
    Ok(sample([("rate", timed.rate()), ("p99", timed.latency(99))]))
}

struct Rest(Http);

impl Client for Rest {
    type Request = Access;

    async fn connect(server: &Server) -> Result<Self> {
        Http::connect(server).await.map(Self)
    }

    async fn ask(&mut self, access: Access) -> Result<()> {
        let (path, document) = (format!("/calculator/stock/{}", access.key), access.document());
        let (method, sent, expected) =
            if access.is_put { ("PUT", &*document, "") } else { ("GET", "", &*document) };
        let answer = self.0.send(method, &path, sent.as_bytes()).await?;
        ensure!(answer == expected.as_bytes(), "wrong answer: {}", answer.escape_ascii());
        Ok(())
    }
}

/// Redis's protocol, on a bare socket.
struct Resp {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl Client for Resp {
    type Request = Access;

    async fn connect(server: &Server) -> Result<Self> {
        let stream = load::open(server.address(REDIS)?).await?;
        Ok(Self { stream, buffer: Vec::with_capacity(4096) })
    }

    async fn ask(&mut self, access: Access) -> Result<()> {
        let (key, document) = (format!("stock:{}", access.key), access.document());
        let bulk = format!("${}\r\n{document}\r\n", document.len());
        let (command, sent, expected) = match access.is_put {
            true => ("*3\r\n$3\r\nSET", &*bulk, "+OK\r\n"),
            false => ("*2\r\n$3\r\nGET", "", &*bulk),
        };
        self.buffer.clear();
        write!(self.buffer, "{command}\r\n${}\r\n{key}\r\n{sent}", key.len())?;
        self.stream.write_all(&self.buffer).await?;
        self.buffer.clear();
        while self.buffer != expected.as_bytes() {
            ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server hung up");
            let is_right = expected.as_bytes().starts_with(&self.buffer);
            ensure!(is_right, "wrong answer: {}", self.buffer.escape_ascii());
        }
        Ok(())
    }
}
