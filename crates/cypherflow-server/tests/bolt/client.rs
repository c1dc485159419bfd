//! A server for the client that the tests share.

use std::{net::SocketAddr, thread, time::Duration};

use cypherflow::{Engine, Spec};
use cypherflow_server::Server;
pub use cypherflow_tests::bolt::*;
use tokio::sync::oneshot;

pub struct Served {
    pub engine: Engine,
    pub address: SocketAddr,
    /// Dropping it stops the server.
    pub stop: oneshot::Sender<()>,
}

/// Serves an engine whose one task never ends.
pub fn serve(configure: impl FnOnce(Server) -> Server) -> Served {
    let hang = Spec::new("Hang", "(h:Hang)", "h.done")
        .input("itself", "(h)")
        .compute_async(|_| async { Ok([("done", std::future::pending::<bool>().await)]) });
    let engine = Engine::builder().task(hang).build().unwrap();
    let server =
        configure(Server::new("test", engine.clone()).bolt("127.0.0.1:0".parse().unwrap()));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listening = runtime.block_on(server.bind()).unwrap();
    let (address, (stop, stopped)) = (listening.bolt_address().unwrap(), oneshot::channel());
    thread::spawn(move || runtime.block_on(listening.serve(async { _ = stopped.await })));
    Served { engine, address, stop }
}

pub fn eventually(condition: impl Fn() -> bool) {
    let holds = (0..12_000).any(|_| {
        thread::sleep(Duration::from_millis(5));
        condition()
    });
    assert!(holds);
}
