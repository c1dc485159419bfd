//! What the entries of a cluster's log mean for this engine's flights and their waiters.

use cypherflow_store::Key;

use super::{
    Run, State,
    flights::{Flight, InFlight, Waiter, end},
    sharing::Stage,
};
use crate::{cluster::Replica, engine::Shared, lifecycle::Produced};

/// Gathers news for waiters, so that each run is locked and woken once for much of it. It tells them
/// when it is dropped, and no run's lock may be held then.
pub(crate) struct Tidings<'a> {
    shared: &'a Shared,
    replica: &'a Replica,
    due: Vec<(Waiter, Key, Word)>,
}

enum Word {
    /// It is to compute the flight with this id.
    Granted(u64),
    Ended(Result<Produced, String>),
    /// A result that it did not compute, which is to be checked as any cache hit is.
    Found(Produced),
    /// It is to claim its key afresh.
    Again,
}

/// What became of a derivation in the log.
pub(crate) struct Arrival {
    pub key: Key,
    /// The result that stands for the key.
    pub produced: Produced,
    pub is_own: bool,
    /// Its time, if it is the one that stands.
    pub won_at: Option<u64>,
    /// Whether it was to be revoked at once.
    pub is_doomed: bool,
}

impl<'a> Tidings<'a> {
    pub fn new(shared: &'a Shared, replica: &'a Replica) -> Self {
        Self { shared, replica, due: Vec::new() }
    }

    /// This engine's claim for flight `id` has come back.
    pub fn claimed(&mut self, key: Key, id: u64, is_granted: bool) {
        let mut known = None;
        let ended = self.shared.flights.open.remove_if_mut(&key, |_, flight| {
            if flight.id != id || !matches!(flight.course.stage, Stage::Claiming | Stage::Waiting) {
                return false;
            }
            known = self.shared.ledger.lookup(key);
            if is_granted && known.is_none() {
                flight.course.stage = Stage::Granted;
                self.due.push((flight.waiters[0], key, Word::Granted(id)));
            } else {
                // Even a claim that lost: an engine that started after the winning one took this for it.
                flight.course.stage = Stage::Waiting;
                self.replica.release(key);
            }
            known.is_some()
        });
        if let Some(((_, flight), produced)) = ended.zip(known) {
            self.tell(key, &flight.waiters, || Word::Found(produced.clone()));
        }
    }

    /// Nobody holds `key` any more, and it has no outcome.
    pub fn freed(&mut self, key: Key) {
        let flight = self.shared.flights.open.get_mut(&key);
        if let Some(mut flight) = flight.filter(|it| it.course.stage == Stage::Waiting) {
            flight.claim(key, self.replica);
        }
    }

    /// A computation has failed: this engine's own, or that of the key's holder, or both.
    pub fn aborted(&mut self, key: Key, reason: &str, is_own: bool, was_holder: bool) {
        if let Some(flight) = self.close(key, is_own, was_holder) {
            self.tell(key, &flight.waiters, || Word::Ended(Err(reason.into())));
        }
    }

    pub fn derived(&mut self, Arrival { key, produced, is_own, won_at, is_doomed }: Arrival) {
        let is_usable = !is_doomed || won_at.is_none();
        let Some(InFlight { waiters, course, .. }) = self.close(key, is_own, is_usable) else {
            return self.freed(key);
        };
        if course.stage == Stage::Waiting {
            return self.tell(key, &waiters, || Word::Found(produced.clone()));
        }
        let forgotten = won_at.filter(|_| course.is_doomed);
        if let Some(time) = forgotten.filter(|_| !is_doomed) {
            // It was on its way already when this engine heard that it was to be forgotten.
            self.replica.revoke([(key, time)]);
        }
        let ended = || Word::Ended(Ok(produced.clone()));
        self.tell(key, &waiters[..1], ended);
        self.tell(key, &waiters[1..], || if forgotten.is_some() { Word::Again } else { ended() });
    }

    /// Ends the flight that has offered this outcome, or that waits for it.
    fn close(&self, key: Key, is_own: bool, ends_waiting: bool) -> Option<InFlight> {
        let is_over = |_: &Key, flight: &InFlight| match flight.course.stage {
            Stage::Offered => is_own,
            stage => stage == Stage::Waiting && ends_waiting,
        };
        self.shared.flights.open.remove_if(&key, is_over).map(|it| it.1)
    }

    /// Repeats the claims of what this engine computes, for one that has not seen them.
    pub fn repeat_claims(&self) {
        for flight in self.shared.flights.open.iter().filter(|it| it.course.is_claimed) {
            if matches!(flight.course.stage, Stage::Granted | Stage::Computing) {
                self.replica.claim(*flight.key(), None);
            }
        }
    }

    /// Claims again for the flights that may have missed their entries, since part of the log has been
    /// skipped. Returns those whose outcomes may have been in that part.
    pub fn start_over(&self) -> Vec<(Key, u64)> {
        let mut offered = Vec::new();
        for mut flight in self.shared.flights.open.iter_mut() {
            let key = *flight.key();
            match flight.course.stage {
                Stage::Claiming | Stage::Waiting => flight.claim(key, self.replica),
                Stage::Offered => offered.push((key, flight.id)),
                Stage::Granted | Stage::Computing => {}
            }
        }
        offered
    }

    /// Ends a flight whose outcome was in a part of the log that has been skipped.
    pub fn missed(&mut self, key: Key, id: u64) {
        let is_it = |_: &Key, it: &InFlight| it.id == id && it.course.stage == Stage::Offered;
        if let Some((_, flight)) = self.shared.flights.open.remove_if(&key, is_it) {
            let lost = || "its outcome was lost, since this engine fell behind its cluster".into();
            let result = self.shared.ledger.lookup(key).ok_or_else(lost);
            self.tell(key, &flight.waiters, || Word::Ended(result.clone()));
        }
    }

    /// Aborts every flight that waits for the log.
    pub fn give_up(&mut self, reason: &str) {
        self.shared.flights.open.retain(|&key, flight| {
            let goes_on = matches!(flight.course.stage, Stage::Granted | Stage::Computing);
            if !goes_on {
                self.replica.release(key);
                self.tell(key, &flight.waiters, || Word::Ended(Err(reason.into())));
            }
            goes_on
        });
    }

    fn tell(&mut self, key: Key, waiters: &[Waiter], word: impl Fn() -> Word) {
        self.due.extend(waiters.iter().map(|&waiter| (waiter, key, word())));
    }
}

impl Drop for Tidings<'_> {
    fn drop(&mut self) {
        self.due.sort_by_key(|it| it.0.submission);
        let mut due = self.due.drain(..).peekable();
        while let Some(submission) = due.peek().map(|it| it.0.submission) {
            let words = std::iter::from_fn(|| due.next_if(|it| it.0.submission == submission));
            let Some(run) = self.shared.run(submission) else {
                let granted = words.filter(|it| matches!(it.2, Word::Granted(_)));
                granted.for_each(|(_, key, _)| self.shared.leave_flight(key, submission));
                continue;
            };
            let mut state = run.state.lock();
            words.for_each(|(waiter, key, word)| run.hear(&mut state, waiter.instance, key, word));
            drop(state);
            run.notify();
        }
    }
}

impl Run {
    fn hear(&self, state: &mut State, instance: u32, key: Key, word: Word) {
        let State { machine: Some(machine), waves, .. } = state else { return };
        match word {
            _ if !machine.is_active(instance) => {}
            Word::Granted(id) => {
                waves.grants.due.push_back((instance, Flight { key, id }));
                self.shared.watchdog.watch(&self.shared);
            }
            Word::Ended(result) => end(machine, instance, &result),
            Word::Found(produced) => {
                if let Some(produced) = waves.inspections.detain(machine, instance, key, produced) {
                    machine.cached(instance, produced);
                }
            }
            Word::Again => waves.missed.push((instance, key)),
        }
    }
}
