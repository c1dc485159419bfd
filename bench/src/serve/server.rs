//! The server processes. Each takes free loopback ports.

use std::{
    fs::{self, File},
    net::SocketAddr,
    path::PathBuf,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail, ensure};
use axum::{Router, body::Bytes, routing::post, serve::ListenerExt};
use tokio::net::TcpListener;
use wait_timeout::ChildExt;

use super::http::{QUERY, SUBMIT};
use crate::{memory, runtime::RUNTIME, setup, workload::Job};

const ANY_PORT: &str = "127.0.0.1:0";

#[derive(Clone, Copy)]
pub enum Storage {
    Memory,
    Disk,
}

/// A process, which is killed when this is dropped.
pub struct Server {
    child: Child,
    log: PathBuf,
    /// Where it was told to listen, if it does not print its address.
    address: Option<SocketAddr>,
}

impl Server {
    pub fn calculator(storage: Storage, job: &Job) -> Result<Self> {
        let mut command = setup::calculator()?;
        command.args(["serve", "--http", ANY_PORT, "--bolt", ANY_PORT, "--grpc", ANY_PORT]);
        match storage {
            Storage::Memory => command.arg("--memory"),
            Storage::Disk => command.arg("--data").arg(job.scratch.join("data")),
        };
        Self::start(&mut command, &["http", "bolt", "grpc"], job)
    }

    pub fn empty_handler(job: &Job) -> Result<Self> {
        Self::start(Command::new(std::env::current_exe()?).arg("empty-handler"), &["http"], job)
    }

    /// The `redis-server` on the PATH, which syncs each write before it answers.
    pub fn redis(job: &Job) -> Result<Self> {
        let address = std::net::TcpListener::bind(ANY_PORT)?.local_addr()?;
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &address.port().to_string()]);
        command.args(["--save", "", "--appendonly", "yes", "--appendfsync", "always"]);
        let is_ready = |it: &Self| {
            fs::read_to_string(&it.log).is_ok_and(|log| log.contains("Ready to accept connections"))
        };
        let mut server = Self::launch(command.arg("--dir").arg(job.scratch), is_ready, job)
            .context("cannot run the redis-server on the PATH")?;
        server.address = Some(address);
        Ok(server)
    }

    fn start(command: &mut Command, schemes: &[&str], job: &Job) -> Result<Self> {
        Self::launch(command, |it| schemes.iter().all(|scheme| it.address(scheme).is_ok()), job)
    }

    fn launch(command: &mut Command, is_ready: impl Fn(&Self) -> bool, job: &Job) -> Result<Self> {
        let log = job.scratch.join("log");
        let file = File::create(&log)?;
        let child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn()?;
        let mut server = Self { child, log, address: None };
        while !is_ready(&server) {
            ensure!(Instant::now() < job.deadline, "the server did not start in time");
            if let Some(status) = server.child.wait_timeout(Duration::from_millis(5))? {
                let log = fs::read_to_string(&server.log)?;
                bail!("the server ended ({status}): {}", log.replace('\n', " "));
            }
        }
        Ok(server)
    }

    pub fn address(&self, scheme: &str) -> Result<SocketAddr> {
        if let Some(address) = self.address {
            return Ok(address);
        }
        let log = fs::read_to_string(&self.log)?;
        let (_, rest) = log.split_once(&format!("{scheme}://")).context("no address yet")?;
        let (address, _) = rest.split_once(['/', ' ', ',', '\n']).context("half an address")?;
        Ok(address.parse()?)
    }

    pub fn resident(&self) -> Result<f64> {
        memory::resident_of(self.child.id())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It may have ended already, and its data is of no further use.
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The least that an axum server does: it reads the body, and answers 200.
pub fn serve_empty_handler() -> Result<()> {
    let empty = || post(async |_: Bytes| {});
    let router = Router::new().route(SUBMIT, empty()).route(QUERY, empty());
    RUNTIME.block_on(async {
        let listener = TcpListener::bind(ANY_PORT).await?;
        println!("http://{}", listener.local_addr()?);
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).expect("TCP_NODELAY"));
        // As a service, the router is not built again for each connection.
        Ok(axum::serve(listener, router.into_make_service()).await?)
    })
}
