use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use cypherflow_store::{Answer, Counts, Status, SubmissionId, SubmissionRecord};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};

use crate::{Error, Rows, SubmissionGraph, TaskReport, experience::Ledger};

/// How a submission ended, or how it stands.
///
/// It serializes as `{"id", "status", "columns", "rows", "counts", "errors"}`, with `"notice"` too
/// when there is one.
#[derive(Clone)]
pub struct Outcome(Arc<Parts>);

struct Parts {
    record: Arc<SubmissionRecord>,
    /// The rows and the notice. Those of a past submission are unpacked when first asked for.
    answer: OnceLock<(Rows, Option<String>)>,
    has_rows: bool,
    task_count: u64,
    ledger: Arc<Ledger>,
}

impl Outcome {
    pub(super) fn new(
        record: Arc<SubmissionRecord>,
        rows: Rows,
        notice: Option<String>,
        ledger: Arc<Ledger>,
    ) -> Self {
        let (answer, task_count) = ((rows, notice).into(), record.counts.total());
        Self(Arc::new(Parts { record, answer, has_rows: true, task_count, ledger }))
    }

    /// The outcome that a record tells of.
    pub(crate) fn recorded(record: Arc<SubmissionRecord>, ledger: Arc<Ledger>) -> Self {
        Self::unfinished(record.counts.total(), record, ledger)
    }

    /// Likewise, where some of its tasks may not have ended.
    pub(crate) fn unfinished(
        task_count: u64,
        record: Arc<SubmissionRecord>,
        ledger: Arc<Ledger>,
    ) -> Self {
        let has_rows = record.status != Status::Running && !record.appendix.is_empty();
        Self(Arc::new(Parts { record, answer: OnceLock::new(), has_rows, task_count, ledger }))
    }

    /// Gives an unfinished one its notice.
    pub(crate) fn held_up_by(self, obstacle: Option<String>) -> Self {
        if obstacle.is_some() {
            _ = self.0.answer.set((Rows::default(), obstacle));
        }
        self
    }

    fn answer(&self) -> &(Rows, Option<String>) {
        self.0.answer.get_or_init(|| {
            let kept = self.0.has_rows.then(|| Answer::unpack(&self.0.record.appendix).ok());
            let Answer { columns, rows, notice } = kept.flatten().unwrap_or_default();
            (Rows::new(columns, rows), notice)
        })
    }

    /// The submission's id.
    pub fn id(&self) -> SubmissionId {
        self.0.record.public_id()
    }

    /// Its place in this engine's history.
    pub(crate) fn sequence(&self) -> u64 {
        self.0.record.id.sequence
    }

    /// What was submitted; empty for a graph or a syntax tree.
    pub fn expression(&self) -> &str {
        &self.0.record.expression
    }

    /// The name of the parser that read it.
    pub fn parser(&self) -> &str {
        &self.0.record.parser
    }

    /// When it started, in milliseconds since 1970.
    pub fn started_at(&self) -> u64 {
        self.0.record.started_at
    }

    /// When it ended, likewise.
    pub fn finished_at(&self) -> Option<u64> {
        (self.status() != Status::Running).then_some(self.0.record.finished_at)
    }

    /// Succeeded, Failed or Cancelled; or Running, if it was looked up before its end.
    pub fn status(&self) -> Status {
        self.0.record.status
    }

    /// How its tasks ended.
    pub fn counts(&self) -> Counts {
        self.0.record.counts
    }

    /// How many tasks it has; 0 while its graph is still being built.
    pub fn task_count(&self) -> u64 {
        self.0.task_count
    }

    /// Why it failed: the first 100 causes, in the order of their nodes.
    pub fn errors(&self) -> &[String] {
        &self.0.record.errors
    }

    /// Why a read was answered from Experience and not computed, if it was. While the submission
    /// runs, which of its tasks wait because no worker offers them.
    pub fn notice(&self) -> Option<&str> {
        self.answer().1.as_deref()
    }

    /// Its rows, whatever its status. Those of a failed submission have nulls for what is missing;
    /// a cancelled one has none.
    pub fn rows(&self) -> &Rows {
        &self.answer().0
    }

    /// False if it was looked up while running, or its rows were not kept. It then shows none.
    pub fn has_rows(&self) -> bool {
        self.0.has_rows
    }

    /// Its rows if it succeeded, and otherwise its errors.
    pub fn success(&self) -> Result<&Rows, Error> {
        match self.status() {
            Status::Succeeded if self.has_rows() => Ok(self.rows()),
            Status::Succeeded => Err(Error::Read("its rows were not kept; submit it again".into())),
            status => Err(Error::Unsuccessful { status, errors: self.errors().to_vec() }),
        }
    }

    /// The one value of a submission that succeeded with one row of one column.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        self.success()?.value()
    }

    /// How each task fared, in the order of their ids. Empty while it is running.
    pub fn tasks(&self) -> Vec<TaskReport> {
        self.graph().tasks
    }

    /// When the first of its tasks' results reaches the end of its time to live. It began at
    /// `start`, by the engine's clock.
    pub(crate) fn expires_at(&self, start: u64) -> Option<u64> {
        let lifetimes = Some(self.0.ledger.lifetimes()).filter(|it| it.has_ttl)?;
        let results = &self.0.ledger.snapshot().results;
        let expiry = |index: u32| {
            let derivation = results.derivations.get(index as usize).filter(|it| !it.is_gap())?;
            let expiry = lifetimes.expiry(results, derivation)?;
            // An expansion that is computed again may come to an answer that was recorded long ago.
            Some(if expiry > start { expiry } else { start + (expiry - derivation.time) })
        };
        let trace = cypherflow_store::Trace::read_tried(&self.0.record.trace).ok()?;
        trace.tasks.iter().filter_map(|task| expiry(task.derivation?)).min()
    }

    pub(crate) fn graph(&self) -> SubmissionGraph {
        SubmissionGraph::read(&self.0.record, &self.0.ledger.snapshot().results)
    }
}

impl fmt::Debug for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outcome")
            .field("status", &self.status())
            .field("rows", self.rows())
            .field("counts", &self.counts())
            .field("errors", &self.errors())
            .field("notice", &self.notice())
            .finish()
    }
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct ByState(Counts);
        impl Serialize for ByState {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer
                    .collect_map(self.0.by_state().map(|(state, count)| (state.to_string(), count)))
            }
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("id", &self.id().to_string())?;
        map.serialize_entry("status", &self.status().to_string())?;
        self.rows().serialize_entries(&mut map)?;
        map.serialize_entry("counts", &ByState(self.counts()))?;
        map.serialize_entry("errors", self.errors())?;
        self.notice().map(|notice| map.serialize_entry("notice", notice)).transpose()?;
        map.end()
    }
}
