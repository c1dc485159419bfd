//! Where the tests' tasks run: here, in their engine.

use cypherflow::{Engine, EngineBuilder};

/// How many of 5,000 calls of one async task may wait at once.
pub const WAITING_CALLS: usize = 5000;
/// How many calls in a row a test can afford.
pub const DEEP: i64 = 10_000;
/// A random test tries one in so many of its cases.
pub const THINNING: usize = 1;

pub trait Start: Sized {
    /// Builds an engine that knows nothing of the test's earlier ones.
    fn start_afresh(self) -> Engine;

    /// Builds one that may have the data folder of the last.
    fn start(self) -> Engine {
        self.start_afresh()
    }
}

impl Start for EngineBuilder {
    fn start_afresh(self) -> Engine {
        self.build().unwrap()
    }
}
