//! Finding a submission by its id, whether it is running or in the history.
//!
//! A submission enters the history before it stops running, so looking in that order misses none.

use std::{cmp::Reverse, sync::Arc};

use cypherflow_store::{SubmissionId, SubmissionRecord};

use super::{Engine, Shared};
use crate::{Events, Handle, Outcome, SubmissionGraph, run::Run};

impl Engine {
    /// How a submission stands; its status is Running until it has ended. It has
    /// [its rows](Outcome::has_rows) if it was [tracked](crate::Submission::tracked).
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// let engine = cypherflow::Engine::builder().build()?;
    /// let id = engine.accept("RETURN 6 * 7").await?.id();
    ///
    /// engine.ended(id).await?;
    /// assert_eq!(engine.outcome(id).expect("it is recent").value::<i64>()?, 42);
    /// # Ok(()) }
    /// ```
    pub fn outcome(&self, id: SubmissionId) -> Option<Outcome> {
        match self.handle(id) {
            Some(running) => running.outcome().ok(),
            None => Some(self.report(self.0.shared.history.find(id)?)),
        }
    }

    /// The submissions that are running or in the history, newest first.
    pub fn history(&self) -> impl ExactSizeIterator<Item = Outcome> + use<> {
        let shared = &self.0.shared;
        let mut all = Vec::from_iter(shared.runs().iter().filter_map(|run| run.outcome().ok()));
        all.extend(shared.history.records().into_iter().map(|record| self.report(record)));
        all.sort_by_key(|it| (Reverse(it.sequence()), it.finished_at().is_none()));
        all.dedup_by_key(|it| it.sequence());
        all.into_iter()
    }

    /// Those of the [`history`](Self::history) that are older than this one.
    pub fn history_before(&self, id: SubmissionId) -> impl Iterator<Item = Outcome> + use<> {
        let limit = self.0.shared.own_id(id).sequence;
        self.history().skip_while(move |it| it.sequence() >= limit)
    }

    /// Every transition of every task of a submission, from the first, in the same order whether it
    /// is running or has ended. Those of one that [`run`](Self::run) started untracked come only at its
    /// end, task by task.
    pub async fn events(&self, id: SubmissionId) -> Option<Events> {
        match self.handle(id) {
            Some(running) if running.run.is_watched() => return Some(running.events()),
            Some(running) => drop(running.wait().await),
            None => {}
        }
        let record = self.0.shared.history.find(id)?;
        Some(Events::past(Arc::clone(&record), self.report(record)).await)
    }

    /// A submission's own graph and its tasks, as they stand. It takes time in proportion to their
    /// number, so call it off the async threads.
    pub fn submission_graph(&self, id: SubmissionId) -> Option<SubmissionGraph> {
        // Held until the results have been taken: a collection spares what a run's record mentions.
        let handle = self.handle(id);
        let record = match &handle {
            Some(running) => Arc::new(running.run.snapshot()),
            None => self.0.shared.history.find(id)?,
        };
        Some(SubmissionGraph::read(&record, &self.0.shared.ledger.snapshot().results))
    }

    /// Cancels the submission with this id, and returns whether it was running.
    pub fn cancel(&self, id: SubmissionId) -> bool {
        self.handle(id).inspect(Handle::cancel).is_some()
    }

    pub(super) fn handle(&self, id: SubmissionId) -> Option<Handle> {
        Some(Handle { run: self.0.shared.run_known_as(id)?, _engine: self.clone() })
    }

    fn report(&self, record: Arc<SubmissionRecord>) -> Outcome {
        Outcome::recorded(record, Arc::clone(&self.0.shared.ledger))
    }
}

impl Shared {
    fn run_known_as(&self, id: SubmissionId) -> Option<Arc<Run>> {
        let inherited = || {
            self.docket.get()?;
            self.running.iter().find(|run| run.public_id() == id).map(|run| Arc::clone(&run))
        };
        self.run(id.sequence).filter(|run| run.public_id() == id).or_else(inherited)
    }

    /// The id that a submission has within this engine, which differs if it was taken over.
    pub fn own_id(&self, id: SubmissionId) -> SubmissionId {
        let running = self.run_known_as(id).map(|run| run.id());
        running.or_else(|| Some(self.history.find(id)?.id)).unwrap_or(id)
    }
}
