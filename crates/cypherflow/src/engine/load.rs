//! How much work an engine has, how much it takes on, and how much it has done.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use cypherflow_store::{Counts, Status};
use parking_lot::Mutex;

use super::Engine;
use crate::Error;

/// A graph asks for room each time that it has grown by this many elements.
pub(crate) const STRIDE: u64 = 1024;

/// What an engine takes on at once. See [`Engine::limit_load`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoadLimits {
    /// How many submissions may run.
    pub submissions: usize,
    /// How many nodes and relationships their graphs may have together. Graphs of up to about a
    /// thousand are not counted against each other.
    pub elements: u64,
}

impl Default for LoadLimits {
    /// No limits.
    fn default() -> Self {
        Self { submissions: usize::MAX, elements: u64::MAX }
    }
}

/// What an engine has done since it was built.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Submissions that have not ended.
    pub running: usize,
    /// Submissions that have succeeded.
    pub succeeded: u64,
    /// Submissions that have failed.
    pub failed: u64,
    /// Submissions that were cancelled.
    pub cancelled: u64,
    /// The tasks of the submissions that have ended.
    pub tasks: Counts,
    /// The derivations in Experience, including those from before.
    pub derivations: usize,
}

#[derive(Default)]
pub(crate) struct Load(Mutex<Tally>);

#[derive(Default)]
struct Tally {
    limits: LoadLimits,
    elements: u64,
    totals: Totals,
}

/// One submission's part of the load.
pub(crate) struct Share {
    load: Arc<Load>,
    is_running: AtomicBool,
    elements: AtomicU64,
}

impl Load {
    /// Counts one more submission. One that was accepted before a restart is never turned away.
    pub fn admit(self: &Arc<Self>, is_resumed: bool) -> Result<Share, Error> {
        let Tally { limits, totals, .. } = &mut *self.0.lock();
        if totals.running >= limits.submissions && !is_resumed {
            let limit = limits.submissions;
            return Err(Error::Busy(format!(
                "the limit of {limit} running submissions is reached"
            )));
        }
        totals.running += 1;
        Ok(Share { load: Arc::clone(self), is_running: true.into(), elements: 0.into() })
    }

    /// A share for work that builds no graph, and is no submission.
    pub fn idle_share(self: &Arc<Self>) -> Share {
        Share { load: Arc::clone(self), is_running: false.into(), elements: 0.into() }
    }
}

impl Share {
    /// Makes room for a graph of this many elements.
    pub fn grow_to(&self, elements: u64) -> Result<(), Error> {
        let tally = &mut *self.load.0.lock();
        let (limit, own) = (tally.limits.elements, self.elements.load(Relaxed));
        if elements > limit {
            return Err(Error::TooLarge { limit });
        }
        if elements < STRIDE || elements <= own {
            return Ok(());
        }
        if tally.elements - own + elements > limit {
            return Err(Error::Busy(format!(
                "with those that are running, its graph would pass the limit of {limit} nodes and \
                 relationships"
            )));
        }
        tally.elements += elements - own;
        self.elements.store(elements, Relaxed);
        Ok(())
    }

    /// Gives the room back, and counts how the submission ended if it has an outcome.
    pub fn release(&self, ended: Option<(Status, Counts)>) {
        let Tally { elements, totals, .. } = &mut *self.load.0.lock();
        *elements -= self.elements.swap(0, Relaxed);
        totals.running -= usize::from(self.is_running.swap(false, Relaxed));
        let Some((status, counts)) = ended else { return };
        match status {
            Status::Succeeded => totals.succeeded += 1,
            Status::Cancelled => totals.cancelled += 1,
            Status::Failed | Status::Running => totals.failed += 1,
        }
        totals.tasks += counts;
    }
}

impl Drop for Share {
    /// A graph may go on growing for a moment after its submission was cancelled.
    fn drop(&mut self) {
        if *self.is_running.get_mut() || *self.elements.get_mut() > 0 {
            self.release(None);
        }
    }
}

impl Engine {
    /// From now on, refuses submissions past these limits with [`Error::Busy`] or
    /// [`Error::TooLarge`]. An engine starts with none.
    pub fn limit_load(&self, limits: LoadLimits) {
        self.0.shared.load.0.lock().limits = limits;
    }

    /// What the engine has done since it was built.
    pub fn totals(&self) -> Totals {
        let derivations = self.0.shared.ledger.derivation_count();
        Totals { derivations, ..self.0.shared.load.0.lock().totals }
    }
}
