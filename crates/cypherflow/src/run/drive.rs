//! The loop that takes fireable tasks from the machine, and looks each up or starts it.

use std::sync::Arc;

use cypherflow_store::Key;
use parking_lot::MutexGuard;

use super::{
    Outcome, Phase, Run, State,
    flights::{self, Claim, Flight, News, Ticket, Waiter},
    lane::{self, Job, Started},
    wave::WAVE,
};
use crate::{
    Error,
    lifecycle::{Machine, Produced},
    submission::{Built, Mode, Work},
};

/// A step of an expansion takes about as long as this many tasks.
const STEP_WEIGHT: usize = 8;

/// Sees a submission through. Dropping it before the end cancels the submission.
pub(crate) struct Driver {
    pub run: Arc<Run>,
    is_dismissed: bool,
}

impl Driver {
    pub fn new(run: Arc<Run>) -> Self {
        Self { run, is_dismissed: false }
    }

    /// Leaves the submission to another driver.
    pub fn dismiss(mut self) {
        self.is_dismissed = true;
    }

    pub async fn drive(self, work: Work) {
        // A live submission has caught up already, and has taken its snapshot since.
        let caught_up = match (&self.run.shared.replica, &self.run.origin.observed) {
            (Some(replica), None) => {
                replica.barrier().wait().await.and_then(|_| self.run.shared.tasks.check_current())
            }
            (Some(_), Some(_)) => self.run.shared.tasks.check_current(),
            _ => Ok(()),
        };
        self.run.offload(work.is_quick(), move |run| run.build(caught_up.map(|()| work)));
        self.run.drive(None).await;
    }

    /// Drives, and returns the outcome.
    pub async fn outcome(self, work: Work) -> Result<Outcome, Error> {
        let (run, is_quick) = (Arc::clone(&self.run), work.is_quick());
        self.drive(work).await;
        let outcome = run.state.lock().outcome.clone();
        if !is_quick {
            // Giving a large graph's memory back takes a while, and the caller need not wait for it.
            run.runtime.clone().spawn_blocking(|| drop(run));
        }
        outcome.expect("a driver stops only when there is an outcome")
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        if !self.is_dismissed {
            self.run.cancel();
        }
    }
}

enum Step {
    Stop,
    Yield,
    Wait,
}

impl Run {
    fn build(self: &Arc<Self>, work: Result<Work, Error>) {
        let built = work.and_then(|work| work.build(self.site()));
        let mut state = self.state.lock();
        if state.phase != Phase::Building {
            return;
        }
        match built {
            Ok(Built::Tasks(mut machine, ending)) => {
                machine.number_tasks(self.shared.counters.next_tasks(machine.task_count()));
                if self.origin.observed.is_some() {
                    let nodes = 0..machine.own_node_count();
                    state.written = nodes.map(|node| machine.record_of(node).clone()).collect();
                }
                (state.phase, state.machine, state.ending) =
                    (Phase::Running, Some(machine), Some(ending));
                drop(state);
                self.notify();
            }
            Ok(Built::Recall(recall)) => {
                drop(state);
                self.recall(recall);
            }
            Err(error) => {
                state.phase = Phase::Ending;
                drop(state);
                self.end_with(error);
            }
        }
    }

    /// `relieving` is the task whose computation holds the thread of an earlier driver. This one
    /// stops when that returns.
    pub(super) async fn drive(self: &Arc<Self>, relieving: Option<u32>) {
        loop {
            let woken = self.wake.notified();
            let step = self.span.in_scope(|| self.take_turn(relieving));
            self.tell_handles();
            match step {
                // What it leaves undone falls to the driver that it relieved.
                Step::Stop if relieving.is_some() => return self.wake.notify_waiters(),
                Step::Stop => return,
                Step::Yield => tokio::task::yield_now().await,
                Step::Wait => woken.await,
            }
        }
    }

    fn take_turn(self: &Arc<Self>, relieving: Option<u32>) -> Step {
        let (mut state, mut looked_up) = (self.state.lock(), 0);
        loop {
            let is_running = state.phase == Phase::Running;
            let is_relieved =
                relieving.is_some_and(|task| !is_running || !state.stalls.is_stalled(task));
            if is_relieved || state.outcome.is_some() {
                return Step::Stop;
            }
            if !is_running {
                return Step::Wait;
            }
            if let Some((instance, key)) = state.waves.missed.pop() {
                self.fire(&mut state, instance, key);
                continue;
            }
            if let Some((instance, flight)) = state.waves.grants.due.pop_front() {
                self.take_grant(&mut state, instance, flight);
                looked_up += 1;
                match looked_up >= 8 * WAVE {
                    true => return Step::Yield,
                    false => continue,
                }
            }
            if let Some((instance, key, cached)) = state.waves.doubted.pop() {
                self.verify(&mut state, instance, key, cached);
                continue;
            }
            if !state.waves.inspections.due.is_empty() {
                self.start_inspection(&mut state);
                continue;
            }
            if !state.waves.inspections.revoked.is_empty() {
                self.look_up_revoked(&mut state);
                continue;
            }
            let mut news = Vec::new();
            let found = match state.machine.as_ref().is_some_and(Machine::has_step) {
                true => STEP_WEIGHT * self.step_expansions(&mut state).max(1),
                false => self.next_wave(&mut state, &mut news),
            };
            looked_up += found;
            if looked_up >= 8 * WAVE {
                // After a few milliseconds of tasks, other futures get the thread.
                self.tell(&mut state, news);
                return Step::Yield;
            } else if found > 0 || !news.is_empty() {
                self.tell(&mut state, news);
            } else if state.machine.as_ref().is_some_and(Machine::is_settled) {
                state.phase = Phase::Ending;
                let is_quick = state.ending.as_ref().is_some_and(|ending| ending.is_quick);
                MutexGuard::unlocked(&mut state, || self.offload(is_quick, Self::end));
            } else if !state.machine.as_ref().is_some_and(Machine::has_step) {
                return Step::Wait;
            }
        }
    }

    #[inline]
    pub(super) fn tell(&self, state: &mut MutexGuard<'_, State>, news: Vec<News>) {
        if !news.is_empty() {
            MutexGuard::unlocked(state, || flights::deliver(&self.shared, news));
        }
    }

    pub(super) fn waiter(&self, instance: u32) -> Waiter {
        Waiter { submission: self.id.sequence, instance }
    }

    /// Computes a task whose result is `cached`, in a flight that no other submission joins.
    fn verify(
        self: &Arc<Self>,
        state: &mut MutexGuard<'_, State>,
        instance: u32,
        key: Key,
        cached: Produced,
    ) {
        let Some(private) = state.machine.as_ref().map(|it| it.private_key(key)) else { return };
        state.expected.insert(instance, cached);
        self.fire(state, instance, private);
    }

    /// Joins the work on a task that the cache did not have, or starts that work.
    #[inline]
    fn fire(self: &Arc<Self>, state: &mut MutexGuard<'_, State>, instance: u32, key: Key) {
        let shared = &self.shared;
        let State { machine: Some(machine), expected, waves, .. } = &mut **state else {
            return;
        };
        if self.origin.mode == Mode::DryRun {
            return machine.withhold(instance);
        }
        let flight = Flight { key, id: machine.task_id(instance) };
        // No other engine can want the key of a volatile task, or of a verification.
        if let Some(replica) = &shared.replica
            && !machine.task(instance).spec.volatile
            && !expected.contains_key(&instance)
        {
            return shared.flights.claim_in(replica, flight, self.waiter(instance));
        }
        match shared.flights.claim(flight, self.waiter(instance), waves.closings, &shared.ledger) {
            Claim::Known(produced) => machine.cached(instance, produced),
            Claim::Joined => {}
            Claim::Granted => self.compute(state, instance, flight),
        }
    }

    #[inline(always)]
    pub(super) fn compute(
        self: &Arc<Self>,
        state: &mut MutexGuard<'_, State>,
        instance: u32,
        flight: Flight,
    ) {
        let shared = &self.shared;
        let State { machine: Some(machine), spare_inputs, .. } = &mut **state else { return };
        machine.start_computing(instance);
        let (mut inputs, id) =
            (machine.inputs(instance, spare_inputs.take()), machine.task_id(instance));
        inputs.log_to(&self.logs, id);
        let span = tracing::debug_span!("compute", task = %inputs.task().name, id);
        if !inputs.task().lane.is_quick() {
            let job = Job { inputs, ticket: Ticket::new(shared, flight), span };
            return MutexGuard::unlocked(state, || lane::enqueue(job, &self.runtime));
        }

        state.stalls.begin(instance);
        shared.watchdog.watch(shared);
        let mut spare = None;
        let finished = MutexGuard::unlocked(state, || {
            match span.in_scope(|| lane::start(inputs, &mut spare)) {
                Started::Finished(finished) => Some(finished),
                Started::Pending(rest) => {
                    rest.spawn(Ticket::new(shared, flight), span, &self.runtime);
                    None
                }
            }
        });
        state.spare_inputs = spare;
        if state.stalls.end(instance) {
            self.wake.notify_waiters();
        }
        let Some(finished) = finished else { return };
        if state.waiting(instance).is_none() {
            // The submission was cancelled meanwhile, but others may be waiting.
            return MutexGuard::unlocked(state, || flights::land(shared, flight, finished));
        }
        let news = self.complete(state, instance, flight, finished);
        self.tell(state, news);
    }
}
