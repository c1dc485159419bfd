//! The bookkeeping between computations: recording what has been computed, and finding what is next.
//!
//! Both go in batches, so that cache misses in the ledger's tables overlap. When there is much to do,
//! keys are hashed on several cores, and one wave is recorded on another core while the next computes.

use std::sync::{Arc, LazyLock, mpsc};

use cypherflow_store::Key;
use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{Run, State, flights::News, inspect::Inspections, sharing::Grants};
use crate::{
    experience::{BATCH, Computation},
    lifecycle::{Batch, Machine, Produced},
    submission::Mode,
};

/// How many fireable tasks are taken at a time. What two waves touch fits in a core's own cache.
pub(super) const WAVE: usize = 1024;

/// Not rayon's global pool, which users' tasks may keep busy. `None` with one core, or no threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok()?.get();
    let builder = ThreadPoolBuilder::new().num_threads(cores.clamp(2, 4) - 1);
    (cores > 1).then(|| builder.thread_name(|_| "cypherflow-pool".into()).build().ok())?
});

/// With less than a full wave, waking another thread costs more than it saves.
fn pool_for(tasks: usize) -> Option<&'static ThreadPool> {
    if tasks >= WAVE { POOL.as_ref() } else { None }
}

/// Hashes the keys of `tasks` on this thread and the pool's, after this one has done `first`.
fn spread_keys<T>(
    pool: &ThreadPool,
    machine: &Machine,
    tasks: &mut [(u32, Key)],
    first: impl FnOnce() -> T,
) -> T {
    let chunks = Mutex::new(tasks.chunks_mut(2 * BATCH));
    let work = || {
        let mut buffer = Vec::new();
        std::iter::from_fn(|| chunks.lock().next())
            .for_each(|chunk| machine.keys(chunk, &mut buffer));
    };
    // This thread takes part, because after a sleep it would wake on some core with a cold cache.
    pool.in_place_scope(|scope| {
        (0..pool.current_num_threads()).for_each(|_| scope.spawn(|_| work()));
        let done = first();
        work();
        done
    })
}

/// A batch that another thread is recording.
pub(super) struct Recording {
    tasks: Vec<(u32, Key)>,
    /// Gives the index of the first derivation.
    done: mpsc::Receiver<u32>,
}

/// The tasks of one run that are on their way into or out of the ledger.
#[derive(Default)]
pub(super) struct Waves {
    /// Fireable tasks that the ledger did not have, with their keys, last first.
    pub missed: Vec<(u32, Key)>,
    /// Those whose keys a cluster has granted to this engine.
    pub grants: Grants,
    /// Fireable tasks whose cached results are not to be used unchecked.
    pub doubted: Vec<(u32, Key, Produced)>,
    /// Those whose cached results name files.
    pub inspections: Inspections,
    /// How many times flights had been closed when those were looked up.
    pub closings: u64,
    /// Computed tasks that are in no batch yet.
    pub unrecorded: Vec<Computation>,
    pub recording: Option<Recording>,
    /// How many waves have been taken.
    count: u64,
    /// That count and how many were `missed`, when the watchdog last looked.
    last_seen: Option<(u64, usize)>,
    key_bytes: Vec<u8>,
}

impl Run {
    /// Takes the next fireable tasks, ends those that are cached and leaves the rest in `missed`.
    /// Returns how many there were. What has been computed so far starts on its way to the ledger if
    /// there is a batch of it, or nothing else to do.
    pub(super) fn next_wave(&self, state: &mut State, news: &mut Vec<News>) -> usize {
        let State { machine: Some(machine), waves, .. } = state else { return 0 };
        let fireable = std::iter::from_fn(|| machine.next_fireable()).take(WAVE);
        waves.missed.extend(fireable.map(|instance| (instance, Key([0; 16]))));
        let count = waves.missed.len();
        waves.count += 1;
        let computed = waves.unrecorded.len();
        let is_due = computed > 0 && (count == 0 || computed >= WAVE);
        let Waves { missed, unrecorded, key_bytes, .. } = waves;
        let mut gather = || is_due.then(|| machine.batch(unrecorded));
        let batch = if let Some(pool) = pool_for(count) {
            spread_keys(pool, machine, missed, gather)
        } else {
            machine.keys(missed, key_bytes);
            gather()
        };
        machine.sort_matches();
        if count == 0 || batch.is_some() {
            self.await_recording(machine, waves, news);
        }

        waves.closings = self.shared.flights.closings();
        let Waves { missed, doubted, inspections, .. } = waves;
        self.shared.ledger.take_known(missed, |instance, key, produced| {
            match (inspections.detain(machine, instance, key, produced), self.origin.mode) {
                (None, _) => {}
                (Some(produced), Mode::Verify) => doubted.push((instance, key, produced)),
                (Some(produced), _) => machine.cached(instance, produced),
            }
        });
        waves.missed.reverse();

        match (batch, pool_for(computed).filter(|_| count > 0)) {
            (None, _) => {}
            (Some(batch), None) => self.record_here(machine, batch, news),
            (Some(batch), Some(pool)) => {
                let ((report, done), ledger) =
                    (mpsc::sync_channel(1), Arc::clone(&self.shared.ledger));
                waves.recording = Some(Recording { tasks: batch.tasks(), done });
                pool.spawn(move || {
                    _ = report.send(ledger.record(|recorder| batch.record(recorder)))
                });
            }
        }
        count
    }

    fn record_here(&self, machine: &mut Machine, batch: Batch, news: &mut Vec<News>) {
        let tasks = batch.tasks();
        let first = self.shared.ledger.record(|recorder| batch.record(recorder));
        self.close_flights(machine, &tasks, first, news);
    }

    fn await_recording(&self, machine: &mut Machine, waves: &mut Waves, news: &mut Vec<News>) {
        if let Some(Recording { tasks, done }) = waves.recording.take()
            && let Ok(first) = done.recv()
        {
            self.close_flights(machine, &tasks, first, news);
        }
    }

    /// Enters every task that has been computed into the ledger, and closes their flights.
    pub(super) fn record_computed(&self, state: &mut State, news: &mut Vec<News>) {
        let State { machine: Some(machine), waves, .. } = state else { return };
        self.await_recording(machine, waves, news);
        if !waves.unrecorded.is_empty() {
            let batch = machine.batch(&mut waves.unrecorded);
            self.record_here(machine, batch, news);
        }
    }

    /// Records what a driver that is asleep, stalled or not being polled has left. Returns whether
    /// anything is still on its way to the ledger.
    pub(super) fn record_leftovers(&self, state: &mut State, news: &mut Vec<News>) -> bool {
        let Waves { count, missed, last_seen, .. } = &mut state.waves;
        let place = (*count, missed.len());
        if last_seen.replace(place) == Some(place) {
            self.record_computed(state, news);
        }
        state.waves.recording.is_some() || !state.waves.unrecorded.is_empty()
    }
}
