//! Equal keys in flight compute once, across submissions.
//!
//! A computation belongs to no submission. Its result goes to whoever has waited longest, who checks
//! and records it and tells the others. It is stopped only when its last waiter leaves.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering::SeqCst},
};

use cypherflow_graph::Record;
use cypherflow_store::Key;
use dashmap::{DashMap, Entry};
use foldhash::fast::RandomState;
use smallvec::SmallVec;
use tokio::task::AbortHandle;

use super::{
    Run, State,
    lane::Finished,
    sharing::{Course, Stage},
};
use crate::{
    engine::Shared,
    experience::{Computation, Doom, Ledger},
    lifecycle::{Machine, Produced},
    names::EXPANSION,
};

#[derive(Default)]
pub(crate) struct Flights {
    pub(super) open: DashMap<Key, InFlight, RandomState>,
    /// Goes up before recorded flights are closed.
    closings: AtomicU64,
}

pub(super) struct InFlight {
    pub id: u64,
    /// Never empty.
    pub waiters: SmallVec<[Waiter; 1]>,
    spawned: Option<AbortHandle>,
    /// If its result was forgotten while it was being computed.
    doom: Option<Box<Doom>>,
    pub course: Course,
}

impl InFlight {
    #[inline]
    pub fn new(id: u64, waiter: Waiter) -> Self {
        let waiters = SmallVec::from_buf([waiter]);
        Self { id, waiters, spawned: None, doom: None, course: Course::default() }
    }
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
    pub(super) fn closings(&self) -> u64 {
        self.closings.load(SeqCst)
    }

    /// Claims a key that the ledger did not have after `closings` closings.
    ///
    /// A result enters the ledger before its flight is closed. So if none has been closed since, a key
    /// with no flight is still unknown; otherwise the ledger is read again, with the key locked.
    #[inline]
    pub(super) fn claim(
        &self,
        flight: Flight,
        waiter: Waiter,
        closings: u64,
        ledger: &Ledger,
    ) -> Claim {
        let free = match self.open.entry(flight.key) {
            Entry::Vacant(free) => free,
            Entry::Occupied(mut other) => {
                other.get_mut().waiters.push(waiter);
                return Claim::Joined;
            }
        };
        if self.closings() != closings
            && let Some(produced) = ledger.lookup(flight.key)
        {
            return Claim::Known(produced);
        }
        free.insert(InFlight::new(flight.id, waiter));
        Claim::Granted
    }

    pub fn has_any(&self) -> bool {
        !self.open.is_empty()
    }

    /// Says how to stop a flight's future, and stops it if nobody waits any more.
    pub(super) fn attach(&self, flight: Flight, spawned: AbortHandle) {
        match self.open.get_mut(&flight.key).filter(|known| known.id == flight.id) {
            Some(mut known) => known.spawned = Some(spawned),
            None => spawned.abort(),
        }
    }

    /// Every flight, with its first waiter.
    pub(super) fn under_way(&self) -> Vec<(Flight, Waiter)> {
        self.open.iter().map(|it| (Flight { key: *it.key(), id: it.id }, it.waiters[0])).collect()
    }

    /// Has a flight's result revoked as it is recorded. Returns whether it is still open.
    pub(super) fn doom(&self, flight: Flight, ledger: &Arc<Ledger>) -> bool {
        let known = self.open.get_mut(&flight.key).filter(|known| known.id == flight.id);
        known.map(|mut known| known.doom = Some(ledger.doom(flight.key).into())).is_some()
    }

    /// Ends a flight, and gives the news for its waiters if there are more than the first.
    #[inline]
    fn close(&self, key: Key, result: impl FnOnce() -> Result<Produced, String>) -> Option<News> {
        let (_, InFlight { waiters, doom, .. }) = self.open.remove(&key)?;
        (waiters.len() > 1).then(|| News {
            waiters,
            result: result(),
            forgotten: doom.map(|it| it.1),
        })
    }

    /// Also says whether others wait behind it.
    fn first_waiter(&self, flight: Flight) -> Option<(Waiter, bool)> {
        self.open
            .get(&flight.key)
            .filter(|known| known.id == flight.id)
            .map(|known| (known.waiters[0], known.waiters.len() > 1))
    }
}

impl Shared {
    /// Takes a submission's tasks off the waiters for `key`.
    pub(super) fn leave_flight(&self, key: Key, submission: u64) {
        let abandoned = self.flights.open.remove_if_mut(&key, |_, flight| {
            let was_first = flight.waiters[0].submission == submission;
            flight.waiters.retain(|waiter| waiter.submission != submission);
            match self.replica.as_ref().filter(|_| flight.course.is_claimed) {
                Some(replica) if flight.waiters.is_empty() => replica.release(key),
                // The grant went to a task that will not use it, so the next needs one of its own.
                Some(replica) if was_first && flight.course.stage == Stage::Granted => {
                    flight.claim(key, replica);
                }
                _ => {}
            }
            flight.waiters.is_empty()
        });
        if let Some(spawned) = abandoned.and_then(|(_, flight)| flight.spawned) {
            spawned.abort();
        }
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
            self.land(Finished::failed(Finished::ABANDONED));
        }
    }
}

/// Gives a finished computation to its waiters, if it has any. The caller holds no run's lock.
pub(super) fn land(shared: &Shared, flight: Flight, finished: Finished) {
    // A waiter that is no longer active has left the flight too, so each turn finds another.
    while let Some((waiter, is_shared)) = shared.flights.first_waiter(flight) {
        let Some(run) = shared.run(waiter.submission) else {
            shared.leave_flight(flight.key, waiter.submission);
            continue;
        };
        let mut state = run.state.lock();
        if state.waiting(waiter.instance).is_none() {
            continue;
        }
        let mut news = run.complete(&mut state, waiter.instance, flight, finished);
        if is_shared {
            run.record_computed(&mut state, &mut news);
        }
        // Waking the driver for each of many tasks would cost more than they do. If it has nothing
        // else to do, the watchdog has them recorded at its next tick.
        let has_work = state.machine.as_ref().is_some_and(Machine::can_advance);
        drop(state);
        if has_work {
            run.wake.notify_waiters();
        }
        run.tell_handles();
        run.shared.watchdog.watch(&run.shared);
        return deliver(shared, news);
    }
}

/// How a flight ended, for those who waited behind its first waiter.
pub(super) struct News {
    waiters: SmallVec<[Waiter; 1]>,
    result: Result<Produced, String>,
    /// Its key, if they must compute it afresh.
    forgotten: Option<Key>,
}

/// Tells waiters how their flights ended. The caller holds no run's lock.
pub(super) fn deliver(shared: &Shared, news: Vec<News>) {
    for News { waiters, result, forgotten } in news {
        for waiter in &waiters[1..] {
            let Some(run) = shared.run(waiter.submission) else { continue };
            let mut state = run.state.lock();
            match (state.waiting(waiter.instance), forgotten) {
                (None, _) => {}
                (Some(_), Some(key)) => state.waves.missed.push((waiter.instance, key)),
                (Some(machine), None) => end(machine, waiter.instance, &result),
            }
            drop(state);
            run.notify();
        }
    }
}

pub(super) fn end(machine: &mut Machine, instance: u32, result: &Result<Produced, String>) {
    match result {
        Ok(produced) => machine.cached(instance, produced.clone()),
        Err(reason) => {
            tracing::debug!(task = %machine.task(instance).name, reason, "aborted");
            machine.abort(instance, reason);
        }
    }
}

impl Run {
    /// Checks a computation for its first waiter, and ends that task. If it succeeded, its flight
    /// stays open until it has been [recorded](Self::record_computed). In a cluster the log ends both.
    #[inline]
    #[must_use]
    pub(super) fn complete(
        &self,
        state: &mut State,
        instance: u32,
        flight: Flight,
        finished: Finished,
    ) -> Vec<News> {
        let Some(machine) = &mut state.machine else { return Vec::new() };
        let expected =
            if state.expected.is_empty() { None } else { state.expected.remove(&instance) };
        finished.worker.into_iter().for_each(|worker| machine.ran_on(instance, worker));
        let (task_id, time) = (machine.task_id(instance), self.time_of(finished.at));
        let (key, cost) = (flight.key, finished.cost.as_secs_f32());
        let computation =
            |parameters| Computation { instance, task_id, key, parameters, time, cost };
        let result = match (finished.output, expected) {
            (output, None) if let Some(replica) = &self.shared.replica => {
                let computation = computation(Default::default());
                match self.offer(replica, machine, (flight, computation), output) {
                    Ok(()) => return Vec::new(),
                    Err(reason) => Err(reason),
                }
            }
            (Err(reason), _) => Err(reason),
            (Ok(output), Some(cached)) => {
                machine.compare(instance, &cached, output);
                Ok(cached)
            }
            (Ok(output), None) if output.is_expansion => {
                let computation = computation(machine.output(instance).properties.clone());
                let record = Record::new(*EXPANSION, output.properties);
                let produced = self.shared.ledger.record_expansion(
                    &computation,
                    machine.task(instance),
                    record,
                );
                self.shared.flights.closings.fetch_add(1, SeqCst);
                Ok(produced)
            }
            (Ok(output), None) => match machine.apply(instance, output.properties) {
                Ok(parameters) => {
                    machine.computed(instance);
                    state.waves.unrecorded.push(computation(parameters));
                    return Vec::new();
                }
                Err(reason) => Err(reason),
            },
        };
        end(machine, instance, &result);
        Vec::from_iter(self.shared.flights.close(key, || result))
    }

    /// Closes the flights of tasks that have been recorded, as the derivations from `first` on.
    pub(super) fn close_flights(
        &self,
        machine: &mut Machine,
        tasks: &[(u32, Key)],
        first: u32,
        news: &mut Vec<News>,
    ) {
        self.shared.flights.closings.fetch_add(1, SeqCst);
        for (&(instance, key), derivation) in tasks.iter().zip(first..) {
            machine.recorded(instance, derivation);
            news.extend(
                self.shared.flights.close(key, || Ok(machine.produced(instance, derivation))),
            );
        }
    }
}
