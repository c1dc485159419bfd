//! Getting calls from engines to workers, and their replies back.
//!
//! Calls wait in their engine. What waits in the work stream is *tickets*, each saying that an engine
//! has calls of a task. A worker with a free slot pulls one and asks that engine, which grants it a
//! *job*: one call, one batch, or as many quick calls as take a few milliseconds. So a cancelled call
//! never starts, a batch is closed as late as can be, and the stream stays small.
//!
//! A job computes one call or batch at a time, and holds its ticket until it ends. The limit on a
//! consumer's unacknowledged tickets is therefore its task's `concurrency`. A worker reports on each
//! job several times in a lease, and the engine takes back the calls of one that falls silent.

mod dispatcher;
mod executor;
mod files;
mod job;
mod pace;
mod parcel;
mod pull;
mod queue;
mod tickets;
mod wire;
mod worker;

use std::time::Duration;

pub(crate) use executor::NatsExecutor;
pub use worker::Worker;

/// How long NATS keeps the tickets, consumers and large values that dead members have left.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// How many reports on a job go into a lease.
const BEATS: u32 = 4;
