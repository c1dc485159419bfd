//! The bookkeeping between computations: recording what has been computed, and finding what is next.
//!
//! Both go in batches, so that cache misses in the ledger's tables overlap. When there is much to do,
//! keys are hashed on several cores, and one wave is recorded on another core while the next computes.

use std::sync::{Arc, LazyLock, mpsc};

use cypherflow_store::Key;
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use super::{Run, State, flights::News};
use crate::{
    experience::{BATCH, Computation, Ledger},
    lifecycle::{Batch, Machine},
};

/// How many fireable tasks are taken at a time.
pub(super) const WAVE: usize = 4096;
/// With fewer tasks than this, waking another thread costs more than it saves.
const WORTH_SPREADING: usize = 1024;

/// Not rayon's global pool, which users' tasks may keep busy. `None` with one core, or no threads.
static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().ok()?.get();
    let builder = ThreadPoolBuilder::new().num_threads(cores.min(4));
    (cores > 1).then(|| builder.thread_name(|_| "cypherflow-pool".into()).build().ok())?
});

fn pool_for(tasks: usize) -> Option<&'static ThreadPool> {
    if tasks >= WORTH_SPREADING { POOL.as_ref() } else { None }
}

/// Computations that the ledger has, and the index of the first one's derivation.
pub(super) type Recorded = (Vec<Computation>, u32);

fn record(ledger: &Ledger, batch: Batch) -> Recorded {
    ledger.record(|recorder| batch.record(recorder))
}

/// The tasks of one run that are on their way into or out of the ledger.
#[derive(Default)]
pub(super) struct Waves {
    /// Fireable tasks that the ledger did not have, with their keys, last first.
    pub missed: Vec<(u32, Key)>,
    /// How many times flights had been closed when those were looked up.
    pub closings: u64,
    /// Computed tasks that are in no batch yet.
    pub unrecorded: Vec<Computation>,
    /// The batch that another thread is recording.
    pub recording: Option<mpsc::Receiver<Recorded>>,
    key_bytes: Vec<u8>,
}

impl Run {
    /// Takes the next fireable tasks, ends those that are cached and leaves the rest in `missed`.
    /// Returns how many there were. What has been computed so far starts on its way to the ledger if
    /// there is a batch of it, or nothing else to do, or if the driver is about to yield.
    /// `looked_up` is how many tasks it has taken in this turn.
    pub(super) fn next_wave(
        &self,
        state: &mut State,
        looked_up: usize,
        news: &mut Vec<News>,
    ) -> usize {
        let State { machine: Some(machine), waves, .. } = state else { return 0 };
        while waves.missed.len() < WAVE
            && let Some(instance) = machine.next_fireable()
        {
            waves.missed.push((instance, Key([0; 16])));
        }
        let count = waves.missed.len();
        // A driver that yields may not be polled again, so it keeps no computed task back.
        let pauses = count == 0 || looked_up + count >= WAVE;
        let computed = waves.unrecorded.len();
        let is_due = computed > 0 && (pauses || computed >= WORTH_SPREADING);
        let due = is_due.then(|| {
            std::mem::replace(&mut waves.unrecorded, Vec::with_capacity(computed.min(count)))
        });

        let gather = |machine: &Machine| due.map(|computed| machine.batch(computed));
        let batch = if let Some(pool) = pool_for(count) {
            let (machine, chunks) = (&*machine, waves.missed.par_chunks_mut(4 * BATCH));
            pool.join(
                || gather(machine),
                || chunks.for_each(|it| machine.keys(it, &mut Vec::new())),
            )
            .0
        } else {
            machine.keys(&mut waves.missed, &mut waves.key_bytes);
            gather(machine)
        };
        machine.sort_matches();
        if pauses || batch.is_some() {
            self.await_recording(machine, waves, news);
        }

        waves.closings = self.shared.flights.closings();
        self.shared
            .ledger
            .take_known(&mut waves.missed, |instance, produced| machine.cached(instance, produced));
        waves.missed.reverse();

        match (batch, pool_for(computed).filter(|_| count > 0)) {
            (None, _) => {}
            (Some(batch), None) => {
                self.close_flights(machine, record(&self.shared.ledger, batch), news)
            }
            (Some(batch), Some(pool)) => {
                let ((done, recording), ledger) =
                    (mpsc::sync_channel(1), Arc::clone(&self.shared.ledger));
                pool.spawn(move || drop(done.send(record(&ledger, batch))));
                waves.recording = Some(recording);
            }
        }
        count
    }

    fn await_recording(&self, machine: &mut Machine, waves: &mut Waves, news: &mut Vec<News>) {
        if let Some(recorded) = waves.recording.take().and_then(|recording| recording.recv().ok()) {
            self.close_flights(machine, recorded, news);
        }
    }

    /// Enters every task that has been computed into the ledger, and closes their flights.
    pub(super) fn record_computed(&self, state: &mut State, news: &mut Vec<News>) {
        let State { machine: Some(machine), waves, .. } = state else { return };
        self.await_recording(machine, waves, news);
        if !waves.unrecorded.is_empty() {
            let batch = machine.batch(std::mem::take(&mut waves.unrecorded));
            self.close_flights(machine, record(&self.shared.ledger, batch), news);
        }
    }

    /// Closes the flights of a batch that another thread has recorded, in case the driver is not
    /// being polled.
    pub(super) fn collect_recording(&self, state: &mut State, news: &mut Vec<News>) {
        let State { machine: Some(machine), waves, .. } = state else { return };
        if let Some(recorded) =
            waves.recording.as_ref().and_then(|recording| recording.try_recv().ok())
        {
            waves.recording = None;
            self.close_flights(machine, recorded, news);
        }
    }
}
