//! The load generator: one thread, and one request at a time on each connection.

use std::{
    cell::RefCell,
    net::SocketAddr,
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures_util::{TryStreamExt, stream::FuturesUnordered};
use tokio::{net::TcpStream, runtime::Runtime};

use super::server::Server;

/// One connection in one protocol.
pub trait Client: Sized {
    type Request;

    async fn connect(server: &Server) -> Result<Self>;

    /// Sends the request, reads the answer and checks it.
    async fn ask(&mut self, request: Self::Request) -> Result<()>;
}

pub struct Load<C> {
    clients: Vec<C>,
    runtime: Runtime,
    deadline: Instant,
}

pub struct Timed {
    elapsed: Duration,
    /// In ascending order.
    latencies: Vec<Duration>,
}

pub async fn open(address: SocketAddr) -> Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

impl<C: Client> Load<C> {
    /// Whatever is unfinished at `deadline` fails.
    pub fn connect(server: &Server, connections: usize, deadline: Instant) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let clients = all(&runtime, deadline, (0..connections).map(|_| C::connect(server)))?;
        Ok(Self { clients, runtime, deadline })
    }

    pub fn send_all(
        &mut self,
        numbers: Range<usize>,
        request: impl Fn(usize) -> C::Request,
    ) -> Result<()> {
        self.send_for(Duration::MAX, numbers, request).map(drop)
    }

    /// Sends requests until the time or the numbers run out, and waits for those that are open.
    pub fn send_for(
        &mut self,
        time: Duration,
        numbers: Range<usize>,
        request: impl Fn(usize) -> C::Request,
    ) -> Result<Timed> {
        let (numbers, start) = (RefCell::new(numbers), Instant::now());
        let next = || numbers.borrow_mut().next();
        let converse = async |client: &mut C| {
            let (mut latencies, mut sent) = (Vec::new(), Instant::now());
            while let Some(number) = next() {
                client.ask(request(number)).await?;
                let answered = Instant::now();
                latencies.push(answered - sent);
                sent = answered;
                if answered - start >= time {
                    break;
                }
            }
            Ok(latencies)
        };
        let conversations = self.clients.iter_mut().map(&converse);
        let latencies = all(&self.runtime, self.deadline, conversations)?;
        let (elapsed, mut latencies) = (start.elapsed(), latencies.concat());
        latencies.sort_unstable();
        Ok(Timed { elapsed, latencies })
    }
}

fn all<T>(
    runtime: &Runtime,
    deadline: Instant,
    futures: impl Iterator<Item = impl Future<Output = Result<T>>>,
) -> Result<Vec<T>> {
    runtime.block_on(async {
        let results = FuturesUnordered::from_iter(futures).try_collect();
        // Once tokio's budget is spent, each of the futures would be polled in vain.
        let results = tokio::task::unconstrained(results);
        tokio::time::timeout_at(deadline.into(), results).await.context("timed out")?
    })
}

impl Timed {
    pub fn rate(&self) -> f64 {
        self.latencies.len() as f64 / self.elapsed.as_secs_f64()
    }

    /// In seconds, by nearest rank.
    pub fn latency(&self, percentile: usize) -> f64 {
        self.latencies[(self.latencies.len() * percentile).div_ceil(100) - 1].as_secs_f64()
    }
}
