//! Submissions that another engine of the cluster runs, or ran.

use std::sync::Arc;

use cypherflow_store::{Request, Status, SubmissionId, SubmissionRecord};

use super::{Engine, Shared, off_thread};
use crate::{
    Error, Outcome,
    cluster::Charge,
    run::{Driver, Posting},
};

impl Engine {
    /// [`outcome`](Self::outcome), but also of a [tracked](crate::Submission::tracked) submission that
    /// is with another engine of the cluster. Only that engine has its [tasks](Outcome::tasks).
    pub async fn outcome_anywhere(&self, id: SubmissionId) -> Result<Option<Outcome>, Error> {
        let own = self.outcome(id);
        // One that is running here may have been taken over, without this engine knowing yet.
        let is_open = own.as_ref().is_none_or(|it| it.status() == Status::Running);
        let Some(docket) = self.shared().docket.get().filter(|_| is_open) else { return Ok(own) };
        Ok(match docket.find(id).await? {
            Some((filing, glimpse)) => Some(filing.into_outcome(glimpse, self.shared())),
            None => self.outcome(id),
        })
    }

    /// Cancels a submission in whichever engine of the cluster has it, and waits until it has ended.
    pub async fn cancel_anywhere(&self, id: SubmissionId) -> Result<(), Error> {
        let engine = self.clone();
        off_thread(move || Ok(engine.cancel(id))).await?;
        match (self.ended_here(id).await, self.shared().docket.get()) {
            (Ok(false) | Err(Error::Moved(_)), Some(docket)) => docket.cancel(id).await,
            (here, _) => here.map(drop),
        }
    }

    /// Waits until the submission with this id is not running, in this engine or in another of its
    /// cluster. The error is that of [`Handle::wait`](crate::Handle::wait).
    pub async fn ended(&self, id: SubmissionId) -> Result<(), Error> {
        match (self.ended_here(id).await, self.shared().docket.get()) {
            (Ok(false) | Err(Error::Moved(_)), Some(docket)) => docket.ended(id).await,
            (here, _) => here.map(drop),
        }
    }

    /// Returns whether this engine knows it.
    async fn ended_here(&self, id: SubmissionId) -> Result<bool, Error> {
        match self.handle(id) {
            Some(running) => running.wait().await.map(|_| true),
            None => Ok(self.shared().history.find(id).is_some()),
        }
    }
}

impl Shared {
    pub fn task_names(&self) -> Vec<String> {
        self.tasks.current().tasks.iter().map(|task| task.name.to_string()).collect()
    }

    /// It needs a runtime, and does not block.
    pub fn take_over(
        self: &Arc<Self>,
        record: &SubmissionRecord,
        crashes: u32,
    ) -> Result<Charge, Error> {
        if record.appendix.is_empty() {
            let why = "only a submission that computes, and was given as text, can be resumed";
            return Err(Error::Refused(why.into()));
        }
        let request = Request::unpack(&record.appendix).map(|it| Request { crashes, ..it });
        let (posting, parting) = Posting::new(Some(record.id));
        let id = self.counters.next_submission();
        let (run, submission) = self.revive(record, id, request, Some(posting))?;
        let (charge, driver, shared) = (run.charge(parting), Driver::new(run), Arc::clone(self));
        tokio::spawn(async move {
            match off_thread(move || shared.parse(submission?)).await {
                Ok((_, _, work)) => driver.drive(work).await,
                Err(error) => driver.run.refuse(error),
            }
        });
        Ok(charge)
    }
}
