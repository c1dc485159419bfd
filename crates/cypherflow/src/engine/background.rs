//! Submissions that outlive their clients, and the process.

use std::{sync::Arc, time::Duration};

use cypherflow_graph::encoding::Malformed;
use cypherflow_store::{Request, SubmissionId, SubmissionRecord};

use super::{Engine, Shared};
use crate::{
    Error, Handle, Submission, WorkingFolder,
    cluster::Heir,
    run::{Driver, Origin, Posting, Run},
    submission::{Mode, Tracking, params_of},
};

/// How long [`Engine::accept`] waits for a submission's graph, so as to refuse bad input at once.
const BUILD_WAIT: Duration = Duration::from_millis(200);
/// A submission that has been running at this many crashes may well be their cause.
const MAX_CRASHES: u32 = 5;

impl Engine {
    /// Starts a [tracked](Submission::tracked) submission whose client will come back for it by its
    /// id. Its rows are kept whatever their size, and when this returns the request is in the data
    /// folder, or with the cluster. Bad input that shows only later fails the submission.
    ///
    /// It needs a runtime with a clock.
    pub async fn accept(&self, submission: impl Into<Submission>) -> Result<Handle, Error> {
        let (driver, work, stored) = self
            .start_anywhere(Submission { tracking: Tracking::Accepted, ..submission.into() })
            .await?;
        let handle = self.spawn(driver, work);
        // Nobody could come back for it if this future were dropped.
        let unannounced = Driver::new(Arc::clone(&handle.run));
        tokio::time::timeout(BUILD_WAIT, handle.run.built()).await.ok();
        if handle.run.announce() {
            match stored {
                Some(stored) => stored.await.unwrap_or_else(|_| Err(Error::closed()))?,
                None => self.save_requests().await?,
            }
        } else {
            handle.wait().await?;
        }
        unannounced.dismiss();
        Ok(handle)
    }

    /// Starts the tracked submissions that were unfinished when the data folder was last in use,
    /// under their own ids. What they had computed is found cached.
    ///
    /// From now on, an engine in a cluster also takes over those of engines that stop or die.
    pub async fn resume(&self) -> Result<Vec<Handle>, Error> {
        let shared = &self.0.shared;
        if let Some(docket) = shared.docket.get() {
            let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
            docket.bequeath_to(Some(Heir { shared: Arc::downgrade(shared), runtime }));
        }
        let revive = |it: &Arc<SubmissionRecord>| {
            shared.revive(it, it.id, Request::unpack(&it.appendix), None)
        };
        let runs =
            Result::<Vec<_>, _>::from_iter(shared.history.take_interrupted().iter().map(revive))?;
        if !runs.is_empty() {
            // They must be counted as started before one can bring the process down.
            self.save_requests().await?;
        }
        let start = |(run, submission): (Arc<Run>, Result<Submission, Error>)| match submission
            .and_then(|submission| self.0.shared.parse(submission))
        {
            Ok((_, _, work)) => self.spawn(Driver::new(run), work),
            Err(error) => {
                run.refuse(error);
                Handle { run, _engine: self.clone() }
            }
        };
        Ok(runs.into_iter().map(start).collect())
    }

    /// [`close`](Self::close), except that tracked submissions stay in the data folder, to be
    /// [resumed](Self::resume). Those who wait for one get [`Error::Suspended`]. In a cluster
    /// they pass to another engine, and the error is [`Error::Moved`].
    pub fn suspend(&self) {
        let shared = &self.0.shared;
        shared.upkeep.close();
        shared.docket.get().iter().for_each(|docket| docket.bequeath_to(None));
        shared.runs().iter().for_each(Run::suspend);
        shared.docket.get().iter().for_each(|docket| docket.close());
        shared.files.blobs().close();
        shared.writer.iter().for_each(|writer| writer.close());
        shared.runs().iter().for_each(Run::report_suspension);
        shared.close();
    }

    async fn save_requests(&self) -> Result<(), Error> {
        let Some(writer) = &self.0.shared.writer else { return Ok(()) };
        let closed = |_| Error::Closed;
        Ok(writer.save_requests().await.map_err(closed)??)
    }
}

impl Shared {
    /// Registers a submission again, under `id`. An error in place of the submission is to fail it.
    pub(super) fn revive(
        self: &Arc<Self>,
        record: &SubmissionRecord,
        id: SubmissionId,
        request: Result<Request, Malformed>,
        posting: Option<Posting>,
    ) -> Result<(Arc<Run>, Result<Submission, Error>), Error> {
        let SubmissionRecord { expression, parser, .. } = record;
        let mut params = request.as_ref().map(|it| it.params.clone()).unwrap_or_default();
        let folder = WorkingFolder::take_from(&mut params);
        let submission = match &request {
            Err(damage) => Err(Error::Internal(format!("its request is unreadable: {damage}"))),
            Ok(Request { crashes: MAX_CRASHES.., .. }) => Err(Error::Refused(format!(
                "the process died {MAX_CRASHES} times while running it, so it was not started again"
            ))),
            Ok(_) => {
                let params = params_of(&params);
                Ok(Submission::parsed_by(parser.clone(), expression.clone()).params(params))
            }
        };
        let origin = Origin {
            resumes: Some(id),
            posting,
            expression: expression.clone(),
            parser: parser.clone(),
            is_watched: true,
            is_accepted: true,
            mode: Mode::Compute,
            folder,
            observed: None,
            request: Some(request.unwrap_or_default()),
        };
        let run = Run::new(self, origin)?;
        run.announce();
        submission.iter().for_each(|it| self.files.spare(&it.params));
        Ok((run, submission))
    }
}
