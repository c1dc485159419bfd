//! Cypherflow on many machines, over NATS JetStream.
//!
//! ```no_run
//! use cypherflow::Engine;
//! use cypherflow_nats::{Cluster, Options};
//!
//! let cluster = Cluster::connect(Options::new("nats://127.0.0.1:4222"))?;
//! let engine = cluster.engine(Engine::builder())?;
//! # Ok::<(), cypherflow_nats::Error>(())
//! ```

mod checkpoints;
mod claims;
mod cluster;
mod depot;
mod docket;
mod engine;
mod error;
mod link;
mod listing;
mod log;
mod members;
mod objects;
mod options;
mod registry;
mod table;
mod upload;
mod work;

pub use cluster::Cluster;
pub use error::Error;
pub use members::{Member, Offer};
pub use options::Options;
pub use work::Worker;
