use std::sync::Arc;

use cypherflow::Engine;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::{
    BodyRoom, Limits, Page,
    access::Access,
    http::{Watches, cluster::Cluster},
    metrics::Metrics,
};

/// What the connections of one server share.
pub(crate) struct App {
    /// The service's name.
    pub name: String,
    pub engine: Engine,
    pub cluster: Option<Cluster>,
    pub access: Access,
    pub limits: Limits,
    pub metrics: Metrics,
    /// Cancelled when the server starts to drain: connections finish what they are doing, and close.
    pub stopping: CancellationToken,
    pub body_room: BodyRoom,
    /// A permit for each stream of events.
    pub stream_room: Arc<Semaphore>,
    pub watches: Watches,
    pub pages: Vec<Page>,
    /// Expressions that the web page offers.
    pub examples: Vec<String>,
}
