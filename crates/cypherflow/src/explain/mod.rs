//! Why a task ran or did not, and how a result was made.
//!
//! Nothing here runs a task, and running pays nothing for it: all is worked out afterwards, from
//! the history and the derivations.

mod cause;
mod compare;
mod difference;
mod inquiry;
mod lineage;
mod nearest;
mod order;
mod past;
mod recorded;
mod sketch;

use std::sync::Arc;

pub use cause::{Cause, Explanation};
use cypherflow_store::{Key, SubmissionId};
pub use difference::{Aspect, Difference};
pub use inquiry::Inquiry;
pub use lineage::{Bounds, Lineage, Reached, Step};
pub use recorded::Derivation;
use recorded::Recorded;

use crate::{Engine, NodeId, SubmissionGraph};

impl Engine {
    /// Starts to explain the tasks of a submission that is running or in the history. It takes time
    /// in proportion to the submission and to Experience, so call it off the async threads.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// let double = cypherflow::Spec::new("Double", "(d:Double)", "d.value IS NOT NULL")
    ///     .input("source", "(n)-[r:IN]->(d)")
    ///     .compute(|inputs| Ok([("value", 2 * inputs.get::<i64>("n", "value")?)]));
    /// let engine = cypherflow::Engine::builder().task(double).build()?;
    /// engine.run("CREATE (:Number {value: 3})-[:IN]->(:Double)").await?;
    /// let id = engine.run("CREATE (:Number {value: 4})-[:IN]->(:Double)").await?.id();
    ///
    /// let ran = engine.explain(id).expect("it is recent").all_that_ran();
    /// assert_eq!(ran[0].differences[0].to_string(), "input `source`, n.value: 3 → 4");
    /// # Ok(()) }
    /// ```
    pub fn explain(&self, id: SubmissionId) -> Option<Inquiry> {
        Some(self.inquire(id, self.submission_graph(id)?))
    }

    pub(crate) fn inquire(&self, id: SubmissionId, graph: SubmissionGraph) -> Inquiry {
        Inquiry::new(Arc::clone(self.shared()), id, graph)
    }

    /// The submission that has the task with this id, if it is running or in the history.
    pub fn submission_of(&self, task_id: u64) -> Option<SubmissionId> {
        let has_it = |id: &SubmissionId| {
            let tasks = self.submission_graph(*id).map(|graph| graph.tasks).unwrap_or_default();
            tasks.binary_search_by_key(&task_id, |task| task.id).is_ok()
        };
        self.history().map(|outcome| outcome.id()).find(has_it)
    }

    /// How these results were made: their derivations, those of what they read, and so on back to
    /// the givens, nearest first. Nodes that are not results are left out.
    pub fn lineage(&self, results: &[NodeId], bounds: Bounds) -> Lineage {
        let recorded = Recorded::of(&self.shared().ledger);
        let starts = results.iter().filter_map(|&node| recorded.index_of(node));
        Lineage::of_results(&recorded, starts, bounds)
    }

    /// Likewise from one derivation, whatever else has produced its output.
    pub fn lineage_of_derivation(&self, key: Key, bounds: Bounds) -> Option<Lineage> {
        let recorded = Recorded::of(&self.shared().ledger);
        Some(Lineage::of_derivation(&recorded, recorded.find(key)?, bounds))
    }
}
