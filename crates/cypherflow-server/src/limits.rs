use std::time::Duration;

/// What a server takes on. Past a limit it refuses at once, over HTTP with 413 or 429.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The bytes of one request. The default is 8 MiB.
    pub body: usize,
    /// The nodes and relationships of the running submissions' graphs, together. The default is ten
    /// million, which take about 2 GB.
    pub graph: u64,
    /// The submissions that run at once. The default is 1,024.
    pub submissions: usize,
    /// The open connections of each protocol; further ones wait. The default is 4,096.
    pub connections: usize,
    /// How long running work may go on once the server is told to stop. The default is 10 seconds.
    pub drain: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body: 8 << 20,
            graph: 10_000_000,
            submissions: 1024,
            connections: 4096,
            drain: Duration::from_secs(10),
        }
    }
}
