//! Submissions that outlive their clients, and the process.

use std::{sync::Arc, time::Duration};

use cypherflow_store::{Request, SubmissionRecord};

use super::Engine;
use crate::{
    Error, Handle, Submission, WorkingFolder,
    run::{Driver, Origin, Run},
    submission::{Mode, Tracking, params_of},
};

/// How long [`Engine::accept`] waits for a submission's graph, so as to refuse bad input at once.
const BUILD_WAIT: Duration = Duration::from_millis(200);
/// A submission that has been running at this many crashes may well be their cause.
const MAX_CRASHES: u32 = 5;

impl Engine {
    /// Starts a [tracked](Submission::tracked) submission whose client will come back for it by its
    /// id. Its rows are kept whatever their size, and with a data folder the request is on disk when
    /// this returns. Bad input that shows only later fails the submission.
    ///
    /// It needs a runtime with a clock.
    pub async fn accept(&self, submission: impl Into<Submission>) -> Result<Handle, Error> {
        let (driver, work) = self
            .start_anywhere(Submission { tracking: Tracking::Accepted, ..submission.into() })
            .await?;
        let handle = self.spawn(driver, work);
        // Nobody could come back for it if this future were dropped.
        let unannounced = Driver::new(Arc::clone(&handle.run));
        tokio::time::timeout(BUILD_WAIT, handle.run.built()).await.ok();
        if handle.run.announce() {
            self.save_requests().await?;
        } else {
            handle.wait().await?;
        }
        unannounced.dismiss();
        Ok(handle)
    }

    /// Starts the tracked submissions that were unfinished when the data folder was last in use,
    /// under their own ids. What they had computed is found cached.
    pub async fn resume(&self) -> Result<Vec<Handle>, Error> {
        let records = self.0.shared.history.take_interrupted();
        let runs =
            records.iter().map(|record| self.revive(record)).collect::<Result<Vec<_>, _>>()?;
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
    /// [resumed](Self::resume). Those who wait for one get [`Error::Suspended`].
    pub fn suspend(&self) {
        let shared = &self.0.shared;
        if let Some(writer) = &shared.writer {
            shared.upkeep.close();
            shared.runs().iter().for_each(Run::suspend);
            shared.files.blobs().close();
            writer.close();
            shared.runs().iter().for_each(Run::report_suspension);
        }
        shared.close();
    }

    fn revive(
        &self,
        record: &SubmissionRecord,
    ) -> Result<(Arc<Run>, Result<Submission, Error>), Error> {
        let SubmissionRecord { id, expression, parser, .. } = record;
        let request = Request::unpack(&record.appendix);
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
            resumes: Some(*id),
            expression: expression.clone(),
            parser: parser.clone(),
            is_watched: true,
            is_accepted: true,
            mode: Mode::Compute,
            folder,
            observed: None,
            request: Some(request.unwrap_or_default()),
        };
        let run = Run::new(&self.0.shared, origin)?;
        run.announce();
        submission.iter().for_each(|it| self.0.shared.files.spare(&it.params));
        Ok((run, submission))
    }

    async fn save_requests(&self) -> Result<(), Error> {
        let Some(writer) = &self.0.shared.writer else { return Ok(()) };
        let closed = |_| Error::Refused("the engine has been closed".into());
        Ok(writer.save_requests().await.map_err(closed)??)
    }
}
