//! Equal keys in flight compute once, across submissions.
//!
//! A computation belongs to no submission. Its result goes to whoever has waited longest, who checks
//! and records it and tells the others. It is stopped only when its last waiter leaves.

use std::sync::Arc;

use cypherflow_store::Key;
use dashmap::{DashMap, Entry};
use foldhash::fast::RandomState;
use smallvec::{SmallVec, smallvec};
use tokio::task::AbortHandle;

use super::{Run, lane::Finished};
use crate::{
    engine::Shared,
    experience::{Computation, Ledger},
    lifecycle::{Machine, Produced},
};

#[derive(Default)]
pub(crate) struct Flights(DashMap<Key, InFlight, RandomState>);

struct InFlight {
    id: u64,
    /// Never empty.
    waiters: SmallVec<[Waiter; 1]>,
    spawned: Option<AbortHandle>,
}

/// One computation. The id tells it from an abandoned one of the same key that is still running.
#[derive(Clone, Copy)]
pub(super) struct Flight {
    pub key: Key,
    pub id: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Waiter {
    pub submission: u64,
    pub instance: u32,
}

pub(super) enum Claim {
    Known(Produced),
    /// Someone else is computing it.
    Joined,
    /// The caller must compute it.
    Granted,
}

impl Flights {
    /// A result enters the ledger before its flight is closed, and the ledger is read here with the
    /// key locked, so no result slips between the two.
    #[inline]
    pub(super) fn claim(&self, flight: Flight, waiter: Waiter, ledger: &Ledger) -> Claim {
        match self.0.entry(flight.key) {
            Entry::Occupied(mut other) => {
                other.get_mut().waiters.push(waiter);
                Claim::Joined
            }
            Entry::Vacant(free) => {
                ledger.lookup(flight.key).map(Claim::Known).unwrap_or_else(|| {
                    free.insert(InFlight {
                        id: flight.id,
                        waiters: smallvec![waiter],
                        spawned: None,
                    });
                    Claim::Granted
                })
            }
        }
    }

    /// Takes a submission's tasks off the waiters for `key`.
    pub(super) fn leave(&self, key: Key, submission: u64) {
        let abandoned = self.0.remove_if_mut(&key, |_, flight| {
            flight.waiters.retain(|waiter| waiter.submission != submission);
            flight.waiters.is_empty()
        });
        if let Some(spawned) = abandoned.and_then(|(_, flight)| flight.spawned) {
            spawned.abort();
        }
    }

    /// Says how to stop a flight's future, and stops it if nobody waits any more.
    pub(super) fn attach(&self, flight: Flight, spawned: AbortHandle) {
        match self.0.get_mut(&flight.key).filter(|known| known.id == flight.id) {
            Some(mut known) => known.spawned = Some(spawned),
            None => spawned.abort(),
        }
    }

    fn first_waiter(&self, flight: Flight) -> Option<Waiter> {
        self.0.get(&flight.key).filter(|known| known.id == flight.id).map(|known| known.waiters[0])
    }
}

/// The duty to land a flight whose computation has left the driver's thread.
pub(super) struct Ticket {
    /// `None` once the duty is done.
    shared: Option<Arc<Shared>>,
    pub flight: Flight,
}

impl Ticket {
    pub fn new(shared: &Arc<Shared>, flight: Flight) -> Self {
        Self { shared: Some(Arc::clone(shared)), flight }
    }

    /// The engine, if anyone still waits for the flight.
    pub fn wanted(&self) -> Option<&Arc<Shared>> {
        self.shared.as_ref().filter(|shared| shared.flights.first_waiter(self.flight).is_some())
    }

    pub fn land(&mut self, finished: Finished) {
        if let Some(shared) = self.shared.take() {
            land(&shared, self.flight, finished);
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if self.shared.is_some() {
            self.land(Finished::failed("its runtime was shut down"));
        }
    }
}

/// Gives a finished computation to its waiters, if it has any. The caller holds no run's lock.
pub(super) fn land(shared: &Shared, flight: Flight, finished: Finished) {
    // A waiter that is no longer active has left the flight too, so each turn finds another.
    while let Some(waiter) = shared.flights.first_waiter(flight) {
        let Some(run) = shared.run(waiter.submission) else {
            shared.flights.leave(flight.key, waiter.submission);
            continue;
        };
        let mut state = run.state.lock();
        let Some(machine) = state.waiting(waiter.instance) else { continue };
        let news = run.complete(machine, waiter.instance, flight, finished);
        drop(state);
        run.notify();
        return news.into_iter().for_each(|news| news.deliver(shared));
    }
}

/// How a flight ended, for those who waited behind its first waiter.
pub(super) struct News {
    waiters: SmallVec<[Waiter; 1]>,
    result: Result<Produced, String>,
}

impl News {
    /// The caller holds no run's lock.
    pub fn deliver(self, shared: &Shared) {
        for waiter in &self.waiters[1..] {
            let Some(run) = shared.run(waiter.submission) else { continue };
            if let Some(machine) = run.state.lock().waiting(waiter.instance) {
                match &self.result {
                    Ok(produced) => machine.cached(waiter.instance, produced.clone()),
                    Err(reason) => machine.abort(waiter.instance, reason),
                }
            }
            run.notify();
        }
    }
}

impl Run {
    /// Checks and records a computation for its first waiter, and closes its flight.
    #[inline]
    pub(super) fn complete(
        &self,
        machine: &mut Machine,
        instance: u32,
        flight: Flight,
        finished: Finished,
    ) -> Option<News> {
        let recorded =
            finished.output.and_then(|output| machine.apply(instance, output)).map(|written| {
                let mut recorder = self.shared.ledger.recorder();
                let output = machine.record(instance, &mut recorder);
                let derivation = recorder.finish(Computation {
                    key: flight.key,
                    task: machine.task(instance),
                    task_id: machine.task_id(instance),
                    parameters: &written,
                    output,
                    time: self.time_of(finished.at),
                    cost: finished.cost,
                });
                (derivation, output)
            });
        match &recorded {
            Ok((derivation, _)) => machine.computed(instance, *derivation),
            Err(reason) => {
                tracing::debug!(task = %machine.task(instance).name, reason, "aborted");
                machine.abort(instance, reason);
            }
        }
        let waiters = self.shared.flights.0.remove(&flight.key)?.1.waiters;
        let produced = |(derivation, result)| Produced {
            derivation,
            result,
            record: machine.output(instance).clone(),
        };
        (waiters.len() > 1).then(|| News { waiters, result: recorded.map(produced) })
    }
}
