//! What a submission would do.

use super::Engine;
use crate::{Error, Explanation, Submission, TaskReport, submission::Mode};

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

impl Prospect {
    /// Each of them.
    pub const ALL: [Self; 3] = [Self::Cached, Self::WouldRun, Self::Depends];

    /// Its name, such as `WouldRun`.
    pub fn name(self) -> &'static str {
        ["Cached", "WouldRun", "Depends"][self as usize]
    }
}

/// What [`Engine::dry_run`] found.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Forecast {
    /// The tasks that would or might produce a node, in the order of their ids. Those of an expansion
    /// are among them if the expansion is cached.
    pub tasks: Vec<(Prospect, TaskReport)>,
    /// Why each of those that would run would.
    pub explanations: Vec<Explanation>,
    /// Why the submission would fail, as far as that can be told.
    pub errors: Vec<String>,
    /// Why a read would be answered from Experience, and not computed.
    pub notice: Option<String>,
}

impl Forecast {
    /// How many tasks have this prospect.
    pub fn count(&self, prospect: Prospect) -> usize {
        self.tasks.iter().filter(|task| task.0 == prospect).count()
    }
}

impl Engine {
    /// Says what is cached, what would run and what depends on that. It computes nothing, and leaves
    /// no history.
    pub async fn dry_run(&self, submission: impl Into<Submission>) -> Result<Forecast, Error> {
        let submission = Submission { mode: Mode::DryRun, ..submission.into() };
        let (driver, work, _) = self.start_anywhere(submission).await?;
        let run = driver.run.clone();
        let outcome = driver.outcome(work).await?;
        let engine = self.clone();
        let gather = move || {
            let prospects = run.prospects();
            let with_prospect = |task: &TaskReport| Some((*prospects.get(&task.id)?, task.clone()));
            let mut inquiry = engine.inquire(outcome.id(), outcome.graph());
            let mut explanations = inquiry.all_that_ran();
            explanations.retain(|it| prospects.contains_key(&it.task.id));
            Forecast {
                tasks: inquiry.tasks().iter().filter_map(with_prospect).collect(),
                explanations,
                errors: outcome.errors().into(),
                notice: outcome.notice().map(Into::into),
            }
        };
        tokio::task::spawn_blocking(gather)
            .await
            .map_err(|error| Error::Internal(error.to_string()))
    }
}
