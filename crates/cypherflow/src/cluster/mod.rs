//! What an engine needs from outside to be one of several. The crate `cypherflow-nats` supplies it.
//!
//! The engines of a cluster share one ordered [`Log`]. Each applies it to its own copy of Experience,
//! which changes in no other way, so they all agree.

mod apply;
mod call;
mod catalog;
mod executor;
mod log;
mod offers;
mod replica;
mod results;

use std::sync::{Arc, Weak};

pub(crate) use apply::Kind;
pub use call::{Call, Reply};
pub use catalog::Catalog;
pub use executor::{Executor, Profile, Remote};
pub use log::{Log, Message, Read};
pub use offers::{Offer, Offers};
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
}

impl WeakEngine {
    /// Tells the cluster that an engine has gone, which frees whatever it held. That is safe even if it
    /// has not.
    pub fn member_left(&self, member: u64) {
        if let Some(replica) = self.0.upgrade().as_ref().and_then(|it| it.replica.as_ref()) {
            replica.post(Kind::Left, member.to_le_bytes().into());
        }
    }
}
