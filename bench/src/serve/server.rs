//! The two server processes. Each takes free loopback ports, and prints their addresses.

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
}

impl Server {
    pub fn calculator(storage: Storage, job: &Job) -> Result<Self> {
        let mut command = setup::calculator();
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

    fn start(command: &mut Command, schemes: &[&str], job: &Job) -> Result<Self> {
        let log = job.scratch.join("log");
        let file = File::create(&log)?;
        let child = command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file).spawn()?;
        let mut server = Self { child, log };
        while schemes.iter().any(|scheme| server.address(scheme).is_err()) {
            ensure!(Instant::now() < job.deadline, "the server did not start in time");
            if let Some(status) = server.child.wait_timeout(Duration::from_millis(5))? {
                let log = fs::read_to_string(&server.log)?;
                bail!("the server ended ({status}): {}", log.replace('\n', " "));
            }
        }
        Ok(server)
    }

    pub fn address(&self, scheme: &str) -> Result<SocketAddr> {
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
