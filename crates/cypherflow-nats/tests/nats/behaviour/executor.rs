//! Where the tests' tasks run: on a worker with a connection of its own, through a server for each test.

use std::{cell::Cell, thread};

use cypherflow::{Engine, EngineBuilder};
use cypherflow_nats::{Cluster, Worker};
use cypherflow_tests::Nats;

use crate::support::options;

/// How many of 5,000 calls of one async task may wait at once.
pub const WAITING_CALLS: usize = 256;
/// How many calls in a row a test can afford.
pub const DEEP: i64 = 200;
/// A random test tries one in so many of its cases.
pub const THINNING: usize = 5;

thread_local! {
    static NATS: Nats = Nats::single();
    static CLUSTERS: Cell<u32> = const { Cell::new(0) };
}

pub trait Start {
    /// Builds an engine in a new cluster.
    fn start_afresh(self) -> Engine;

    /// Builds one in the cluster of the last, whose data folder it may have.
    fn start(self) -> Engine;
}

impl Start for EngineBuilder {
    fn start_afresh(self) -> Engine {
        CLUSTERS.set(CLUSTERS.get() + 1);
        self.start()
    }

    fn start(self) -> Engine {
        let options = NATS.with(options).cluster(format!("test-{}", CLUSTERS.get()));
        let join = |name| Cluster::connect(options.clone().name(name)).unwrap();
        let worker = Kept(Some(join("worker").worker_beside(&self).unwrap()));
        join("engine").engine(self.precondition(move || worker.check())).unwrap()
    }
}

/// A worker that lasts as long as its engine, which may end on any thread.
struct Kept(Option<Worker>);

impl Kept {
    fn check(&self) -> Result<(), String> {
        Ok(())
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let worker = self.0.take();
        thread::spawn(|| drop(worker));
    }
}
