//! The engine that users hold, and the state that its submissions share.

mod anywhere;
mod background;
mod batch;
mod builder;
mod dry_run;
mod execute;
mod journal;
mod load;
mod lookup;
mod parse;
mod premises;
mod procedures;
mod query;
mod shared;
mod stream;
mod transaction;
mod writer;

use std::{fmt, sync::Arc};

pub use builder::EngineBuilder;
pub(crate) use builder::Precondition;
use cypherflow_store::Request;
pub use dry_run::{Forecast, Prospect};
pub(crate) use execute::off_thread;
pub use load::{LoadLimits, Totals};
pub(crate) use load::{STRIDE, Share};
pub use query::{GraphName, Query};
pub(crate) use shared::{Counters, Shared};
pub use stream::RowStream;
use tokio::sync::oneshot;
pub use transaction::Transaction;

use crate::{
    Error, FileSweep, Files, Handle, Outcome, Prepared, Spec, Submission,
    run::{Driver, HeldThread, Origin, Posting, Run},
    submission::{Mode, Tracking, Work},
};

/// Runs submissions and queries. Clones are cheap and share everything.
///
/// When the last clone and the last [`Handle`] are dropped, running submissions are cancelled and
/// the data folder is flushed and unlocked.
#[derive(Clone)]
pub struct Engine(Arc<Owner>);

/// Closes the engine. Background work holds only the [`Shared`] part, so it cannot keep it open.
struct Owner {
    shared: Arc<Shared>,
    files: Files,
}

/// In a cluster, the last says when other engines can find a tracked submission.
type Started = (Driver, Work, Option<oneshot::Receiver<Result<(), Error>>>);

impl Engine {
    pub(crate) fn shared(&self) -> &Arc<Shared> {
        &self.0.shared
    }

    /// Starts to describe an engine.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Submits and waits. Dropping the future cancels the submission.
    ///
    /// The error is for bad input. A submission that fails is an [`Outcome`] with its errors.
    pub async fn run(&self, submission: impl Into<Submission>) -> Result<Outcome, Error> {
        HeldThread::check()?;
        let (driver, work, _) = self.start_anywhere(submission.into()).await?;
        driver.outcome(work).await
    }

    /// Starts a submission in the background, on the current tokio runtime.
    pub fn submit(&self, submission: impl Into<Submission>) -> Result<Handle, Error> {
        let (driver, work, _) = self.start(submission.into(), true)?;
        Ok(self.spawn(driver, work))
    }

    /// Parses, checks and plans a Cypher submission once, to submit it many times.
    pub fn prepare(&self, cypher: &str) -> Result<Prepared, Error> {
        self.0.shared.prepare(cypher, &self.0.shared.tasks.current())
    }

    /// Does now what dropping the last clone would do: cancels running submissions, then flushes and
    /// unlocks the data folder. Watches end. With a data folder, later submissions and writes fail.
    pub fn close(&self) {
        self.0.shared.close();
    }

    /// The time by the engine's [clock](EngineBuilder::clock), in milliseconds since 1970. A fact whose
    /// `expiresAt` is this or less has expired.
    pub fn now(&self) -> i64 {
        cypherflow_query::Clock::timestamp(&self.0.shared.clock)
    }

    /// The specs of the engine's tasks, in the order of registration, and then those [offered](Self::offer).
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = Spec> + use<> {
        Vec::from_iter(self.0.shared.tasks.current().tasks.iter().map(|task| task.spec.clone()))
            .into_iter()
    }

    /// The names of the engine's parsers. The first is the default, and `cypher` is the last.
    pub fn parsers(&self) -> impl Iterator<Item = &str> {
        self.0.shared.parser_names()
    }

    /// Its stored files. One that is stored through this handle is not [collected](Self::collect) for
    /// an hour, though nothing names it.
    pub fn files(&self) -> &Files {
        &self.0.files
    }

    /// Starts to remove stored files.
    pub fn sweep_files(&self) -> FileSweep {
        self.0.shared.sweep_files()
    }

    fn spawn(&self, driver: Driver, work: Work) -> Handle {
        let handle = Handle { run: Arc::clone(&driver.run), _engine: self.clone() };
        tokio::spawn(driver.drive(work));
        handle
    }

    /// [`start`](Self::start), off the async threads if there is much to parse.
    async fn start_anywhere(&self, submission: Submission) -> Result<Started, Error> {
        if self.0.shared.parses_quickly(&submission) {
            return self.start(submission, false);
        }
        let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        let engine = self.clone();
        let started = runtime.spawn_blocking(move || engine.start(submission, false)).await;
        started.unwrap_or_else(|error| Err(Error::Internal(error.to_string())))
    }

    fn start(&self, submission: Submission, has_handle: bool) -> Result<Started, Error> {
        if let Some(why) = self.0.shared.objection() {
            return Err(Error::Refused(why));
        }
        let is_tracked = submission.tracking != Tracking::Untracked;
        let is_watched = has_handle || is_tracked;
        let is_accepted = submission.tracking == Tracking::Accepted;
        let request = is_tracked.then(|| {
            let params = submission.params.iter().map(|(name, value)| (name.into(), value.clone()));
            let mut params = params.collect();
            submission.folder.put_into(&mut params);
            Request { params, crashes: 0 }
        });
        let (mode, folder) = (submission.mode, submission.folder.clone());
        let (expression, parser, work) = self.0.shared.parse(submission)?;
        let docket = self.0.shared.docket.get().filter(|_| is_tracked && mode != Mode::DryRun);
        let (posting, parting) = docket.map(|_| Posting::new(None)).unzip();
        let origin = Origin {
            posting,
            resumes: None,
            expression,
            parser,
            is_watched,
            is_accepted,
            request,
            mode,
            folder,
            observed: None,
        };
        let run = Run::new(&self.0.shared, origin)?;
        if let Work::Cypher(_, params) = &work {
            self.0.shared.files.spare(params);
        }
        let stored = docket.zip(parting).map(|(docket, parting)| {
            let (sender, stored) = oneshot::channel();
            docket.enter(run.charge(parting), sender);
            stored
        });
        Ok((Driver::new(run), work, stored))
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks: Vec<_> = self.tasks().map(|spec| spec.name).collect();
        f.debug_struct("Engine").field("tasks", &tasks).finish_non_exhaustive()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.close();
    }
}
