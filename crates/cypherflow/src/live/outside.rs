//! What a live submission depends on beside the facts: files, the engine's preconditions, times to live and
//! `forget`.

use std::time::Duration;

use cypherflow_store::Stop;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    Error, Outcome,
    engine::Shared,
    files::{Finding, Follower, Reading},
};

/// The shortest time between two looks.
const INTERVAL: Duration = Duration::from_millis(100);
/// After a look that finds nothing, it rests this many times as long as that took.
const REST: u32 = 50;
/// Beyond this pause, which a user notices, it rests only [`LEAST_REST`] times as long.
const LONG_PAUSE: Duration = Duration::from_secs(2);
const LEAST_REST: u32 = 10;

#[derive(Default)]
pub(super) struct Outside {
    files: Follower,
    /// Why the engine refused the last build.
    objection: Option<String>,
    /// How often results had been forgotten by then.
    forgets: u64,
    /// When the first result expires that it has used since, by the engine's clock.
    expires_at: Mutex<Option<u64>>,
    /// `None` if there is nothing to look at.
    pub look_at: Option<Instant>,
    last_cost: Duration,
}

impl Outside {
    /// Called before the graph is built, which it may forbid.
    pub fn restart(&mut self, shared: &Shared) -> Result<(), Error> {
        self.files.restart();
        *self.expires_at.get_mut() = None;
        (self.forgets, self.objection) = (shared.upkeep.forgets(), shared.objection());
        self.objection.clone().map_or(Ok(()), |why| Err(Error::Refused(why)))
    }

    /// Called after each run, which began at `start`.
    pub fn note_results(&self, outcome: &Outcome, start: u64) {
        let mut first = self.expires_at.lock();
        *first = first.iter().copied().chain(outcome.expires_at(start)).min();
    }

    /// Called after each update, which may have read its first file.
    pub fn schedule(&mut self, shared: &Shared, reading: &Reading) {
        let is_needed = reading.count() > 0
            || !shared.preconditions.is_empty()
            || self.expires_at.get_mut().is_some();
        self.look_at = is_needed.then(|| self.look_at.unwrap_or_else(|| Instant::now() + INTERVAL));
    }

    pub fn has_forgotten(&self, shared: &Shared) -> bool {
        self.forgets != shared.upkeep.forgets()
    }

    /// Whether the graph must be built anew. It looks at the disk only when that is due.
    pub fn has_changed(&mut self, shared: &Shared, reading: &Reading, stop: Stop) -> bool {
        let Some(began) =
            self.look_at.map(|_| Instant::now()).filter(|&now| Some(now) >= self.look_at)
        else {
            return self.has_forgotten(shared);
        };
        let is_objected = shared.objection() != self.objection;
        let has_expired = self.expires_at.get_mut().is_some_and(|at| at <= shared.clock.now());
        let (finding, hashing) = self.files.look(reading, stop);
        let took = began.elapsed();
        // One look may have been slow only because its thread was kept waiting.
        let cost = took.saturating_sub(hashing);
        let cost = cost.min(std::mem::replace(&mut self.last_cost, cost));
        let idle = (REST * cost).min(LONG_PAUSE.max(LEAST_REST * cost));
        let rest = if finding == Finding::Same { idle } else { took };
        self.look_at = Some(Instant::now() + rest.max(INTERVAL));
        is_objected || has_expired || finding == Finding::Changed || self.has_forgotten(shared)
    }
}
