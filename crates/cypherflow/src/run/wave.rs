//! The bookkeeping between computations: recording what has been computed, and finding what is next.
//!
//! Both go in batches, so that cache misses in the ledger's tables overlap. When there is much of
//! either, recording and hashing keys are spread over the cores.

use std::sync::LazyLock;

use cypherflow_store::Key;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use super::{Run, State, flights::News};
use crate::{experience::BATCH, lifecycle::Machine};

/// How many fireable tasks are taken at a time.
pub(super) const WAVE: usize = 4096;
/// With fewer tasks than this to key and record, waking other threads costs more than it saves.
const WORTH_SPREADING: usize = 1024;

/// Not rayon's global pool, which users' tasks may keep busy. `None` with one core, or no threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok()?.get();
    // Recording is serial and takes as long as hashing, so a few threads are all that help.
    let builder = ThreadPoolBuilder::new().num_threads(cores.min(4));
    (cores > 1).then(|| builder.thread_name(|_| "cypherflow-keys".into()).build().ok())?
});

impl Run {
    /// Takes the next fireable tasks, ends those that are cached and leaves the rest in
    /// `state.missed`. Returns how many there were, and news for those who waited on recorded tasks.
    pub(super) fn next_wave(&self, state: &mut State) -> (usize, Vec<News>) {
        let State { machine: Some(machine), missed, unrecorded, .. } = state else {
            return (0, Vec::new());
        };
        while missed.len() < WAVE
            && let Some(instance) = machine.next_fireable()
        {
            missed.push((instance, Key([0; 16])));
        }
        let count = missed.len();
        let pool = if count + unrecorded.len() >= WORTH_SPREADING { POOL.as_ref() } else { None };
        let record =
            |machine: &Machine| self.shared.ledger.record(|it| machine.record(unrecorded, it));
        let first_derivation = if let Some(pool) = pool {
            let machine = &*machine;
            let mut keys = || {
                missed.par_chunks_mut(4 * BATCH).for_each(|it| machine.keys(it, &mut Vec::new()))
            };
            pool.join(|| (!unrecorded.is_empty()).then(|| record(machine)), &mut keys).0
        } else {
            machine.keys(missed, &mut state.key_bytes);
            (unrecorded.len() >= if count > 0 { BATCH } else { 1 }).then(|| record(machine))
        };
        machine.sort_matches();
        let news = first_derivation.map(|first| self.close_flights(machine, unrecorded, first));

        self.shared
            .ledger
            .take_known(missed, |instance, produced| machine.cached(instance, produced));
        missed.reverse();
        (count, news.unwrap_or_default())
    }

    /// Enters the tasks that have been computed into the ledger, and closes their flights.
    #[must_use]
    pub(super) fn record_computed(
        &self,
        State { machine, unrecorded, .. }: &mut State,
    ) -> Vec<News> {
        let Some(machine) = machine.as_mut().filter(|_| !unrecorded.is_empty()) else {
            return Vec::new();
        };
        let first = self.shared.ledger.record(|recorder| machine.record(unrecorded, recorder));
        self.close_flights(machine, unrecorded, first)
    }
}
