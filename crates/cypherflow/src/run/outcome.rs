use std::{fmt, sync::Arc};

use cypherflow_store::{Counts, Status, SubmissionId, SubmissionRecord};
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};

use crate::{Error, Rows, TaskReport, experience::Ledger};

/// How a submission ended.
///
/// It serializes as `{"id", "status", "columns", "rows", "counts", "errors"}`, with `"notice"` too
/// when there is one.
#[derive(Clone)]
pub struct Outcome(Arc<Parts>);

struct Parts {
    record: Arc<SubmissionRecord>,
    rows: Rows,
    notice: Option<String>,
    ledger: Arc<Ledger>,
}

impl Outcome {
    pub(super) fn new(
        record: Arc<SubmissionRecord>,
        rows: Rows,
        notice: Option<String>,
        ledger: Arc<Ledger>,
    ) -> Self {
        Self(Arc::new(Parts { record, rows, notice, ledger }))
    }

    /// The submission's id.
    pub fn id(&self) -> SubmissionId {
        self.0.record.id
    }

    /// Succeeded, Failed or Cancelled.
    pub fn status(&self) -> Status {
        self.0.record.status
    }

    /// How its tasks ended.
    pub fn counts(&self) -> Counts {
        self.0.record.counts
    }

    /// Why it failed: the first 100 causes, in the order of their nodes.
    pub fn errors(&self) -> &[String] {
        &self.0.record.errors
    }

    /// Why a read was answered from Experience and not computed, if it was.
    pub fn notice(&self) -> Option<&str> {
        self.0.notice.as_deref()
    }

    /// Its rows, whatever its status. Those of a failed submission have nulls for what is missing;
    /// a cancelled one has none.
    pub fn rows(&self) -> &Rows {
        &self.0.rows
    }

    /// Its rows if it succeeded, and otherwise its errors.
    pub fn success(&self) -> Result<&Rows, Error> {
        match self.status() {
            Status::Succeeded => Ok(self.rows()),
            status => Err(Error::Unsuccessful { status, errors: self.errors().to_vec() }),
        }
    }

    /// The one value of a submission that succeeded with one row of one column.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        self.success()?.value()
    }

    /// How each task fared, in the order of their ids.
    pub fn tasks(&self) -> Vec<TaskReport> {
        TaskReport::all(&self.0.record.trace, &self.0.ledger.snapshot().results)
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
