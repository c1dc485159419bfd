//! Where a cluster keeps its tracked submissions, so that they outlive their engines.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use cypherflow_graph::encoding::{Decoder, Encoder};
use cypherflow_store::{Counts, Status, SubmissionId, SubmissionRecord};
use serde::{Deserialize, Serialize};
use tokio::{runtime, sync::oneshot};

use crate::{Engine, Error, Outcome, engine::Shared, run::Run};

/// The tracked submissions of all the engines of a cluster. Each has one owner at a time, and only its
/// owner can say how it ended. The futures run on any runtime.
#[async_trait]
pub trait Docket: Send + Sync + 'static {
    /// Makes this engine the owner of a new submission. It must not block. `stored` is told once
    /// other engines can find the submission.
    fn enter(&self, charge: Charge, stored: oneshot::Sender<Result<(), Error>>);

    /// How a submission stands, with a glimpse if it is running and its owner says.
    async fn find(&self, id: SubmissionId) -> Result<Option<(Filing, Option<Glimpse>)>, Error>;

    /// Waits until a submission is not running.
    async fn ended(&self, id: SubmissionId) -> Result<(), Error>;

    /// Ends a submission if it is running, and waits for that.
    async fn cancel(&self, id: SubmissionId) -> Result<(), Error>;

    /// From now on, gives the submissions that have lost their owners to `heir`, or to nobody.
    fn bequeath_to(&self, heir: Option<Heir>);

    /// Blocks for a moment, until the partings so far are stored.
    fn close(&self);
}

impl Engine {
    /// From now on, keeps tracked submissions in `docket`. Only the first call counts.
    pub fn use_docket(&self, docket: impl Docket) {
        self.shared().docket.get_or_init(|| Box::new(docket));
    }
}

/// What a cluster keeps of a submission: its request while it runs, and then its outcome.
#[derive(Clone, Debug)]
pub struct Filing {
    /// It has no trace, which means nothing without its engine's results.
    pub(crate) record: SubmissionRecord,
    /// The names of the tasks that its engine had, while it runs.
    pub(crate) tasks: Vec<String>,
}

impl Filing {
    pub(crate) fn of(record: &SubmissionRecord, tasks: Vec<String>) -> Self {
        let record = SubmissionRecord {
            id: record.public_id(),
            inherited_id: None,
            expression: record.expression.clone(),
            parser: record.parser.clone(),
            errors: record.errors.clone(),
            appendix: record.appendix.clone(),
            trace: Vec::new(),
            logs: Vec::new(),
            ..*record
        };
        Self { record, tasks }
    }

    /// Whether its client does not wait for it.
    pub fn is_accepted(&self) -> bool {
        self.record.is_accepted
    }

    /// The same submission, ended at `time` by nobody's run: Failed with this error, or else Cancelled.
    #[must_use]
    pub fn ended(self, time: u64, error: Option<String>) -> Self {
        let status = if error.is_some() { Status::Failed } else { Status::Cancelled };
        let (errors, appendix) = (Vec::from_iter(error), Vec::new());
        let record =
            SubmissionRecord { status, errors, appendix, finished_at: time, ..self.record };
        Self { record, tasks: Vec::new() }
    }

    /// Its stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        bytes.put_count(self.tasks.len() as u64);
        self.tasks.iter().for_each(|task| bytes.put_text(task));
        let record = self.record.pack();
        bytes.put_count(record.len() as u64);
        bytes.extend(record);
        bytes
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let mut from = Decoder::new(bytes);
        let read = from
            .list(|from| from.text().map(String::from))
            .and_then(|tasks| Ok(Self { record: SubmissionRecord::unpack(from.bytes()?)?, tasks }));
        read.map_err(|damage| Error::Cluster(format!("a submission cannot be read: {damage}")))
    }

    pub(crate) fn into_outcome(self, glimpse: Option<Glimpse>, shared: &Shared) -> Outcome {
        let ledger = Arc::clone(&shared.ledger);
        let Some(Glimpse { tasks, ended, notice }) = glimpse else {
            return Outcome::recorded(self.record.into(), ledger);
        };
        let [computed, cached, aborted, not_eligible] = ended;
        let counts = Counts { computed, cached, aborted, not_eligible };
        let record = SubmissionRecord { counts, ..self.record };
        Outcome::unfinished(tasks, record.into(), ledger).held_up_by(notice)
    }
}

/// What only its owner knows of a running submission: how far it has got, and what holds it up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Glimpse {
    tasks: u64,
    ended: [u64; 4],
    notice: Option<String>,
}

/// One engine's run of a tracked submission.
pub struct Charge {
    /// The run.
    pub run: Running,
    /// How it ends here. The sender hangs up if it was bad input, and is to leave no trace.
    pub parting: oneshot::Receiver<Parting>,
}

/// How an engine is done with a submission.
pub enum Parting {
    /// It has ended. That is reported once the function is told that the outcome is stored (true), or
    /// that the submission was no longer this engine's (false). The function may block.
    Ended(Box<Filing>, Box<dyn FnOnce(Result<bool, Error>) + Send>),
    /// It is left unfinished, for another engine.
    Suspended,
}

/// A submission that runs in this engine. The methods that take its lock may block.
#[derive(Clone)]
pub struct Running(pub(crate) Arc<Run>);

impl Running {
    /// Its id.
    pub fn id(&self) -> SubmissionId {
        self.0.public_id()
    }

    /// Whether its client does not wait for it.
    pub fn is_accepted(&self) -> bool {
        self.0.is_accepted()
    }

    /// Its request. This takes its lock.
    pub fn filing(&self) -> Filing {
        self.0.filing()
    }

    /// How it stands, unless it has left this engine. This takes its lock.
    pub fn glimpse(&self) -> Option<Glimpse> {
        let outcome = self.0.outcome().ok()?;
        let Counts { computed, cached, aborted, not_eligible } = outcome.counts();
        Some(Glimpse {
            tasks: outcome.task_count(),
            ended: [computed, cached, aborted, not_eligible],
            notice: outcome.notice().map(Into::into),
        })
    }

    /// Ends it as Cancelled. This takes its lock.
    pub fn cancel(&self) {
        self.0.cancel();
    }

    /// Stops it without an outcome, since it is no longer this engine's. This takes its lock.
    pub fn give_up(&self) {
        self.0.give_up();
    }
}

/// An engine that [resumes](Engine::resume) the submissions of others.
#[derive(Clone)]
pub struct Heir {
    pub(crate) shared: Weak<Shared>,
    pub(crate) runtime: runtime::Handle,
}

impl Heir {
    /// What keeps it from running this submission. One that lacked a task could answer differently.
    pub fn objection(&self, filing: &Filing) -> Option<String> {
        let Some(shared) = self.shared.upgrade() else { return Some(Error::closed().to_string()) };
        let (parser, own) = (&filing.record.parser, shared.task_names());
        if shared.parser_names().all(|name| name != parser.as_str()) {
            return Some(format!("it needs the parser `{parser}`"));
        }
        let lacking = filing.tasks.iter().find(|task| !own.contains(task));
        lacking.map(|task| format!("it may need the task `{task}`")).or_else(|| shared.objection())
    }

    /// Starts a submission again under its id, after so many engines have died while running it.
    pub fn take_over(&self, filing: Filing, crashes: u32) -> Result<Charge, Error> {
        let _runtime = self.runtime.enter();
        self.shared.upgrade().ok_or_else(Error::closed)?.take_over(&filing.record, crashes)
    }
}
