//! What a submission would do.

use super::Engine;
use crate::{Error, Submission, TaskReport, submission::Mode};

/// What would become of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Prospect {
    /// Its result is known.
    Cached,
    /// Its inputs are known, and its result is not.
    WouldRun,
    /// It waits for a task that would run, and may then turn out to be cached.
    Depends,
}

/// What [`Engine::dry_run`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Forecast {
    /// The tasks that would or might produce a node, in the order of their ids. Those of an expansion
    /// are among them if the expansion is cached.
    pub tasks: Vec<(Prospect, TaskReport)>,
    /// Why the submission would fail, as far as that can be told.
    pub errors: Vec<String>,
    /// Why a read would be answered from Experience, and not computed.
    pub notice: Option<String>,
}

impl Engine {
    /// Says what is cached, what would run and what depends on that. It computes nothing, and leaves
    /// no history.
    pub async fn dry_run(&self, submission: impl Into<Submission>) -> Result<Forecast, Error> {
        let submission = Submission { mode: Mode::DryRun, ..submission.into() };
        let (driver, work) = self.start_anywhere(submission).await?;
        let run = driver.run.clone();
        let outcome = driver.outcome(work).await?;
        let gather = move || {
            let prospects = run.prospects();
            let with_prospect = |task: TaskReport| Some((*prospects.get(&task.id)?, task));
            Forecast {
                tasks: outcome.tasks().into_iter().filter_map(with_prospect).collect(),
                errors: outcome.errors().into(),
                notice: outcome.notice().map(Into::into),
            }
        };
        tokio::task::spawn_blocking(gather)
            .await
            .map_err(|error| Error::Internal(error.to_string()))
    }
}
