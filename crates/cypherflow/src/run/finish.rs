//! How a submission ends: its rows are read, it is recorded, and only then is it reported.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Instant,
};

use cypherflow_store::{Status, SubmissionRecord};

use super::{Outcome, Phase, Run, flights, lane::panic_message};
use crate::{Error, Rows, submission::Recall};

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
            machine
                .active_keys()
                .into_iter()
                .for_each(|key| self.shared.flights.leave(key, self.id.sequence));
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
        let (rows, errors) = ending.read(&machine, self.site());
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

    /// Bad input is the caller's to fix, and leaves no history. Any other error fails the submission.
    pub(super) fn end_with(self: &Arc<Self>, error: Error) {
        if error.is_bad_input() {
            self.publish(Err(error));
        } else if self.cancelled.load(Relaxed) {
            self.record(Verdict::cancelled());
        } else {
            self.record(Verdict { errors: vec![error.to_string()], ..Verdict::default() });
        }
    }

    /// The submission as it stands, as if it were still running.
    pub fn snapshot(&self) -> SubmissionRecord {
        let state = self.state.lock();
        let settled = state.settled.clone();
        let state = settled.is_none().then_some(state);
        let machine = settled.as_deref().or_else(|| state.as_ref()?.machine());
        SubmissionRecord {
            id: self.id,
            expression: self.expression.clone(),
            parser: self.parser.clone(),
            status: Status::Running,
            started_at: self.started.1,
            finished_at: 0,
            counts: machine.map(|machine| machine.counts()).unwrap_or_default(),
            errors: Vec::new(),
            trace: machine.map(|machine| machine.trace(&self.shared.ledger)).unwrap_or_default(),
        }
    }

    fn record(self: &Arc<Self>, Verdict { rows, errors, notice, is_cancelled }: Verdict) {
        let status = match (is_cancelled, errors.is_empty()) {
            (true, _) => Status::Cancelled,
            (false, true) => Status::Succeeded,
            (false, false) => Status::Failed,
        };
        let finished_at = self.time_of(Instant::now());
        let record = Arc::new(SubmissionRecord { status, errors, finished_at, ..self.snapshot() });
        let run = Arc::clone(self);
        let report = move |record| {
            let ledger = Arc::clone(&run.shared.ledger);
            run.publish(Ok(Outcome::new(record, rows, notice, ledger)));
        };
        match &self.shared.writer {
            Some(writer) => writer.save_submission(record, Box::new(report)),
            None => {
                self.shared.history.add(Arc::clone(&record), drop);
                report(record);
            }
        }
    }

    fn publish(&self, outcome: Result<Outcome, Error>) {
        if let Ok(outcome) = &outcome {
            tracing::info!(parent: &self.span, status = %outcome.status(), counts = ?outcome.counts(), "finished");
        }
        self.shared.running.remove(&self.id.sequence);
        self.state.lock().outcome = Some(outcome);
        self.notify();
    }
}
