//! How an engine has a task computed by another process.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;

use super::{Call, Reply};
use crate::{Spec, task::digest};

/// Computes tasks for an [engine](crate::EngineBuilder::executor), on workers.
pub trait Executor: Send + Sync + 'static {
    /// Where the calls of one task go. It must not block.
    fn remote(&self, task: Profile) -> Arc<dyn Remote>;
}

/// The workers of one version of one task.
#[async_trait]
pub trait Remote: Send + Sync + 'static {
    /// Has a worker make one attempt at `call`, or says why none did, which aborts the task. Dropping
    /// the future cancels the call.
    async fn call(&self, call: Call) -> Result<Reply, String>;

    /// Why calls have to wait, if that is not just for their turn. It must be quick.
    fn obstacle(&self) -> Option<String>;
}

/// What an executor needs to know of a task: which it is, and the limits that it is to keep.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The task's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The hash of its name, version, config and patterns, in hexadecimal.
    pub digest: String,
    /// The most calls, or batches, at once on all workers.
    pub concurrency: Option<usize>,
    /// The most at once on one worker, if its spec limits them.
    pub slots: Option<usize>,
    /// The most that may start in so long a time, on all workers.
    pub rate: Option<(u32, Duration)>,
    /// How many calls are computed together.
    pub batch: Option<usize>,
}

impl Profile {
    /// That of a task whose version is pinned.
    pub fn of(spec: &Spec) -> Self {
        Self {
            name: spec.name.clone(),
            version: spec.version.clone().unwrap_or_default(),
            digest: blake3::Hash::from(digest(spec)).to_string(),
            concurrency: spec.policy.concurrency,
            slots: spec.policy.at_once(),
            rate: spec.policy.rate,
            batch: spec.policy.batch,
        }
    }
}
