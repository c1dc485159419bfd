//! What a tracked run owes to its cluster's [docket](crate::cluster::Docket).

use std::sync::Arc;

use cypherflow_store::{Request, SubmissionId, SubmissionRecord};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::Run;
use crate::{
    Error,
    cluster::{Charge, Filing, Parting, Running},
};

pub(crate) struct Posting {
    /// The id that it had in the engine that it was taken from. The run has an id of its own too,
    /// since only an engine's own sequence numbers are unique in its history.
    pub inherited_id: Option<SubmissionId>,
    sender: Mutex<Option<oneshot::Sender<Parting>>>,
}

impl Posting {
    pub fn new(inherited_id: Option<SubmissionId>) -> (Self, oneshot::Receiver<Parting>) {
        let (sender, parting) = oneshot::channel();
        (Self { inherited_id, sender: Mutex::new(Some(sender)) }, parting)
    }

    /// Only the first call counts. `None` withdraws the submission.
    pub fn part(&self, parting: Option<Parting>) {
        let sender = self.sender.lock().take();
        if let Some((sender, parting)) = sender.zip(parting)
            && let Err(Parting::Ended(_, report)) = sender.send(parting)
        {
            report(Ok(false));
        }
    }
}

impl Run {
    /// The id by which its clients know it.
    #[inline]
    pub fn public_id(&self) -> SubmissionId {
        self.inherited_id().unwrap_or(self.id)
    }

    #[inline]
    pub(super) fn inherited_id(&self) -> Option<SubmissionId> {
        self.origin.posting.as_ref()?.inherited_id
    }

    pub fn is_accepted(&self) -> bool {
        self.origin.is_accepted
    }

    pub fn charge(self: &Arc<Self>, parting: oneshot::Receiver<Parting>) -> Charge {
        Charge { run: Running(Arc::clone(self)), parting }
    }

    /// It has no request if it cannot be submitted again.
    pub fn filing(&self) -> Filing {
        let appendix = self.request().and_then(Request::pack).unwrap_or_default();
        let record = SubmissionRecord { appendix, counts: Default::default(), ..self.head() };
        Filing::of(&record, self.shared.task_names())
    }

    /// Stops a run whose submission has become another engine's.
    pub fn give_up(self: &Arc<Self>) {
        let mut state = self.state.lock();
        state.is_suspended = !state.is_recorded;
        drop(state);
        self.cancel();
        self.report_suspension();
    }

    /// Offers the final record to the cluster, and [keeps](Self::keep) it only if that takes it.
    pub(super) fn post(
        self: &Arc<Self>,
        posting: &Posting,
        record: Arc<SubmissionRecord>,
        report: impl FnOnce(Arc<SubmissionRecord>) + Send + 'static,
    ) {
        let mut state = self.state.lock();
        if state.is_suspended {
            return;
        }
        state.is_recorded = true;
        drop(state);
        let (filing, run) = (Filing::of(&record, Vec::new()), Arc::clone(self));
        let then = move |stored| match stored {
            Ok(true) => run.keep(record, report),
            Ok(false) => run.publish(Err(Error::Moved(run.public_id()))),
            Err(error) => run.publish(Err(error)),
        };
        posting.part(Some(Parting::Ended(filing.into(), Box::new(then))));
    }
}
