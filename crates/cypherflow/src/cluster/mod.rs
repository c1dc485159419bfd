//! What an engine needs from outside to be one of several. The crate `cypherflow-nats` supplies it.
//!
//! The engines of a cluster share one ordered [`Log`]. Each applies it to its own copy of Experience,
//! which changes in no other way, so they all agree.

mod apply;
mod call;
mod catalog;
mod checkpoint;
mod depot;
mod docket;
mod executor;
mod image;
mod join;
mod lease;
mod log;
mod message;
mod mirror;
mod offers;
mod outbox;
mod repeats;
mod replica;
mod results;

use std::sync::{Arc, Weak};

pub(crate) use apply::Kind;
pub use call::{Call, Reply};
pub use catalog::Catalog;
pub use depot::Depot;
pub use docket::{Charge, Docket, Filing, Glimpse, Heir, Parting, Running};
pub use executor::{Executor, Profile, Remote};
pub(crate) use lease::{Lease, Tenure};
pub use log::{Log, LogLimits, Message, Read, WriteCheckpoint};
pub(crate) use mirror::Mirror;
pub use offers::{Offer, Offers};
pub(crate) use outbox::Receipt;
pub(crate) use replica::Replica;
pub(crate) use results::Choice;

use crate::{Engine, engine::Shared};

/// What a cluster may do to an engine, without keeping it open.
#[derive(Clone)]
pub struct WeakEngine(Weak<Shared>);

impl Engine {
    /// A reference for its cluster to hold.
    pub fn downgrade(&self) -> WeakEngine {
        WeakEngine(Arc::downgrade(self.shared()))
    }

    /// In a cluster, waits until this engine has all that any other has acknowledged so far. Every read,
    /// write and submission that can fail does so by itself. Call it before those that cannot, such as
    /// [`snapshot`](Self::snapshot) and [`lineage`](Self::lineage).
    #[inline]
    pub async fn catch_up(&self) -> Result<(), crate::Error> {
        match &self.shared().replica {
            Some(replica) => replica.barrier().wait().await.map(drop),
            None => Ok(()),
        }
    }

    /// [`catch_up`](Self::catch_up) on the calling thread, which needs no runtime.
    #[inline]
    pub fn catch_up_blocking(&self) -> Result<(), crate::Error> {
        self.shared().replica.iter().try_for_each(|it| it.barrier().wait_blocking().map(drop))
    }
}

impl WeakEngine {
    /// Those of these files, by digest, that its running work or its history needs. It blocks.
    pub fn needed_files(&self, digests: Vec<String>) -> Vec<String> {
        self.0.upgrade().map(|shared| shared.needed_files(digests)).unwrap_or_default()
    }

    /// Tells the cluster that an engine has gone, which frees whatever it held. That is safe even if it
    /// has not.
    pub fn member_left(&self, member: u64) {
        if let Some(replica) = self.0.upgrade().as_ref().and_then(|it| it.replica.as_ref()) {
            replica.post(Kind::Left, member.to_le_bytes().into());
        }
    }
}
