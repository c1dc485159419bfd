//! How a submission ends: its rows are read, it is recorded, and only then is it reported.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use cypherflow_store::{Status, SubmissionRecord};
use foldhash::HashMap;

use super::{Outcome, Phase, Run, flights, lane::panic_message};
use crate::{
    Error, Prospect, Rows,
    lifecycle::Machine,
    submission::{Mode, Recall},
};

/// What a submission came to.
#[derive(Default)]
struct Verdict {
    rows: Rows,
    errors: Vec<String>,
    notice: Option<String>,
    is_cancelled: bool,
}

impl Verdict {
    fn cancelled() -> Self {
        Self { is_cancelled: true, ..Self::default() }
    }
}

impl Run {
    /// Runs a step here if it is quick, and otherwise off the async threads. A panic in it, which is
    /// a fault of the engine, still ends the submission.
    pub(super) fn offload(
        self: &Arc<Self>,
        is_quick: bool,
        step: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) {
        let guarded = |run: &Arc<Self>| {
            if let Err(panic) = catch_unwind(AssertUnwindSafe(|| run.span.in_scope(|| step(run)))) {
                run.state.lock().phase = Phase::Ending;
                run.publish(Err(Error::Internal(panic_message(&*panic).into())));
            }
        };
        if is_quick {
            guarded(self);
        } else {
            let run = Arc::clone(self);
            self.runtime.spawn_blocking(move || guarded(&run));
        }
    }

    /// Ends the submission as Cancelled, unless its tasks have all ended.
    pub fn cancel(self: &Arc<Self>) {
        self.cancelled.store(true, Relaxed);
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.phase, Phase::Ending) == Phase::Ending {
            return;
        }
        let mut news = Vec::new();
        self.record_computed(&mut state, &mut news);
        if let Some(machine) = &mut state.machine {
            for key in machine.active_keys() {
                let private = (self.origin.mode == Mode::Verify).then(|| machine.private_key(key));
                let flights = private.into_iter().chain([key]);
                flights.for_each(|key| self.shared.leave_flight(key, self.id.sequence));
            }
            machine.cancel();
        }
        state.settle();
        drop(state);
        flights::deliver(&self.shared, news);
        self.record(Verdict::cancelled());
    }

    /// Ends a submission whose tasks have all ended.
    pub(super) fn end(self: &Arc<Self>) {
        let Some((machine, mut ending)) = self.state.lock().settle() else { return };
        if let Some(recall) = ending.take_recall(&machine) {
            return self.offload(false, move |run| run.end_by_reading(recall));
        }
        if let Some(observed) = &self.origin.observed {
            observed.reads.lock().skips_values = true;
            self.state.lock().projection = Some(ending.projection());
        }
        let (rows, errors) = match self.origin.mode {
            Mode::DryRun => (Rows::default(), ending.errors(&machine)),
            _ => ending.read(&machine, self.site()),
        };
        drop(machine);
        let is_cancelled = self.cancelled.load(Relaxed) && !errors.is_empty();
        self.record(Verdict { rows, errors, is_cancelled, notice: None });
    }

    /// Answers a submission that has nothing to compute.
    pub(super) fn recall(self: &Arc<Self>, recall: Recall) {
        if std::mem::replace(&mut self.state.lock().phase, Phase::Ending) != Phase::Ending {
            self.offload(false, move |run| run.end_by_reading(recall));
        }
    }

    fn end_by_reading(self: &Arc<Self>, recall: Recall) {
        match recall.read(self.site()) {
            Ok((rows, notice)) => {
                self.record(Verdict { rows, notice: Some(notice), ..Verdict::default() })
            }
            Err(error) => self.end_with(error),
        }
    }

    /// Bad input is the caller's to fix and a full engine the caller's to wait for, so neither leaves
    /// a history, unless the caller has gone. Any other error fails the submission.
    pub(super) fn end_with(self: &Arc<Self>, error: Error) {
        let is_refusal = error.is_bad_input() || matches!(error, Error::Busy(_));
        if is_refusal && !*self.state.lock().is_announced.get_or_insert(false) {
            self.publish(Err(error));
        } else if self.cancelled.load(Relaxed) {
            self.record(Verdict::cancelled());
        } else {
            self.record(Verdict { errors: vec![error.to_string()], ..Verdict::default() });
        }
    }

    /// What a dry run has found, by the tasks' ids.
    pub fn prospects(&self) -> HashMap<u64, Prospect> {
        self.state.lock().machine().map(Machine::prospects).unwrap_or_default()
    }

    /// What it has been reported as, or else how it stands.
    pub fn outcome(&self) -> Result<Outcome, Error> {
        let state = self.state.lock();
        state.outcome.clone().unwrap_or_else(|| {
            let (machine, ledger) = (state.machine(), Arc::clone(&self.shared.ledger));
            let tasks = machine.map_or(0, Machine::task_count);
            let outcome = Outcome::unfinished(tasks, self.head_with(machine).into(), ledger);
            let remote = machine.filter(|_| self.shared.executor.is_some());
            Ok(outcome.held_up_by(remote.and_then(Machine::obstacles)))
        })
    }

    /// The submission as it stands, as if it were still running, without its trace.
    pub fn head(&self) -> SubmissionRecord {
        self.head_with(self.state.lock().machine())
    }

    /// [`head`](Self::head), with the trace.
    pub fn snapshot(&self) -> SubmissionRecord {
        let state = self.state.lock();
        let settled = state.settled.clone();
        let state = settled.is_none().then_some(state);
        let machine = settled.as_deref().or_else(|| state.as_ref()?.machine());
        let trace = machine.map(|machine| machine.trace(&self.shared.ledger)).unwrap_or_default();
        SubmissionRecord { trace, logs: self.logs.to_vec(), ..self.head_with(machine) }
    }

    fn head_with(&self, machine: Option<&Machine>) -> SubmissionRecord {
        SubmissionRecord {
            id: self.id,
            inherited_id: self.inherited_id(),
            expression: self.origin.expression.clone(),
            parser: self.origin.parser.clone(),
            status: Status::Running,
            started_at: self.started.1,
            finished_at: 0,
            counts: machine.map(Machine::counts).unwrap_or_default(),
            errors: Vec::new(),
            trace: Vec::new(),
            is_accepted: self.origin.is_accepted,
            appendix: Vec::new(),
            logs: Vec::new(),
        }
    }

    fn record(self: &Arc<Self>, Verdict { rows, errors, notice, is_cancelled }: Verdict) {
        let notice = notice.or_else(|| self.state.lock().waves.inspections.notice());
        let status = match (is_cancelled, errors.is_empty()) {
            (true, _) => Status::Cancelled,
            (false, true) => Status::Succeeded,
            (false, false) => Status::Failed,
        };
        let (finished_at, appendix) =
            (self.time_of(Instant::now()), self.pack(&rows, notice.as_deref()));
        let record =
            Arc::new(SubmissionRecord { status, errors, finished_at, appendix, ..self.snapshot() });
        let run = Arc::clone(self);
        let report = move |record| {
            let ledger = Arc::clone(&run.shared.ledger);
            run.publish(Ok(Outcome::new(record, rows, notice, ledger)));
        };
        if self.origin.mode == Mode::DryRun {
            self.shared.history.lend(&record);
            return report(record);
        }
        match &self.origin.posting {
            Some(posting) => self.post(posting, record, report),
            None => self.keep(record, report),
        }
    }

    /// Enters the final record in the history, and on disk.
    pub(super) fn keep(
        &self,
        record: Arc<SubmissionRecord>,
        report: impl FnOnce(Arc<SubmissionRecord>) + Send + 'static,
    ) {
        let Some(writer) = &self.shared.writer else {
            self.shared.history.add(Arc::clone(&record), drop);
            return report(record);
        };
        // Under the lock, so that a suspension comes either before this or after the writer has it.
        let mut state = self.state.lock();
        state.is_recorded = !state.is_suspended;
        let refused = state.is_recorded.then(|| writer.save_submission(record, Box::new(report)));
        drop(state);
        if let Some(Err((record, report))) = refused {
            report(record);
        }
    }

    pub(super) fn publish(&self, outcome: Result<Outcome, Error>) {
        if let Ok(outcome) = &outcome {
            tracing::info!(parent: &self.span, status = %outcome.status(), counts = ?outcome.counts(), "finished");
        }
        let counted = outcome.as_ref().ok().filter(|_| self.origin.mode != Mode::DryRun);
        self.share.release(counted.map(|it| (it.status(), it.counts())));
        self.shared.running.remove(&self.id.sequence);
        self.origin.posting.iter().for_each(|posting| posting.part(None));
        self.state.lock().outcome = Some(outcome);
        self.wake.notify_waiters();
        self.news.notify_waiters();
    }
}
