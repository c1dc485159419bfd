//! The engine that users hold, and the state that its submissions share.

mod background;
mod builder;
mod execute;
mod journal;
mod load;
mod lookup;
mod procedures;
mod query;
mod shared;
mod stream;
mod transaction;
mod writer;

use std::{fmt, sync::Arc};

pub use builder::EngineBuilder;
use cypherflow_graph::ArcStr;
use cypherflow_store::Request;
pub use load::{LoadLimits, Totals};
pub(crate) use load::{STRIDE, Share};
pub use query::{GraphName, Query};
pub(crate) use shared::Shared;
pub use stream::RowStream;
pub use transaction::Transaction;

use crate::{
    Error, ExpressionParser, Handle, Outcome, Prepared, Spec, Submission,
    run::{Driver, Origin, Run},
    submission::{CYPHER, Source, Tracking, Work},
};

/// Text of up to this many bytes is quick enough to parse on an async thread.
const QUICK_TEXT: usize = 8 * 1024;

/// Runs submissions and queries. Clones are cheap and share everything.
///
/// When the last clone and the last [`Handle`] are dropped, running submissions are cancelled and
/// the data folder is flushed and unlocked.
#[derive(Clone)]
pub struct Engine(Arc<Owner>);

/// Closes the engine. Background work holds only the [`Shared`] part, so it cannot keep it open.
struct Owner {
    shared: Arc<Shared>,
    /// The first is the default.
    parsers: Vec<Box<dyn ExpressionParser>>,
}

impl Engine {
    /// Starts to describe an engine.
    pub fn builder() -> EngineBuilder {
        EngineBuilder::default()
    }

    /// Submits and waits. Dropping the future cancels the submission.
    ///
    /// The error is for bad input. A submission that fails is an [`Outcome`] with its errors.
    pub async fn run(&self, submission: impl Into<Submission>) -> Result<Outcome, Error> {
        let (driver, work) = self.start_anywhere(submission.into()).await?;
        driver.outcome(work).await
    }

    /// Starts a submission in the background, on the current tokio runtime.
    pub fn submit(&self, submission: impl Into<Submission>) -> Result<Handle, Error> {
        let (driver, work) = self.start(submission.into(), true)?;
        Ok(self.spawn(driver, work))
    }

    /// Parses, checks and plans a Cypher submission once, to submit it many times.
    pub fn prepare(&self, cypher: &str) -> Result<Prepared, Error> {
        let Shared { submissions, tasks, procedures, .. } = &*self.0.shared;
        submissions.get_or_try_insert(cypher, || Prepared::parse(cypher, tasks, procedures))
    }

    /// Does now what dropping the last clone would do: cancels running submissions, then flushes and
    /// unlocks the data folder. With a data folder, later submissions and writes fail.
    pub fn close(&self) {
        self.0.shared.close();
    }

    /// The specs of the engine's tasks, in the order of registration.
    pub fn tasks(&self) -> impl ExactSizeIterator<Item = &Spec> {
        self.0.shared.tasks.tasks.iter().map(|task| &task.spec)
    }

    /// The names of the engine's parsers. The first is the default, and `cypher` is the last.
    pub fn parsers(&self) -> impl Iterator<Item = &str> {
        self.0.parsers.iter().map(|parser| parser.name()).chain(["cypher"])
    }

    fn spawn(&self, driver: Driver, work: Work) -> Handle {
        let handle = Handle { run: Arc::clone(&driver.run), _engine: self.clone() };
        tokio::spawn(driver.drive(work));
        handle
    }

    /// [`start`](Self::start), off the async threads if there is much to parse.
    async fn start_anywhere(&self, submission: Submission) -> Result<(Driver, Work), Error> {
        if !matches!(&submission.source, Source::Text { text, .. } if text.len() > QUICK_TEXT) {
            return self.start(submission, false);
        }
        let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        let engine = self.clone();
        let started = runtime.spawn_blocking(move || engine.start(submission, false)).await;
        started.unwrap_or_else(|error| Err(Error::Internal(error.to_string())))
    }

    fn start(&self, submission: Submission, has_handle: bool) -> Result<(Driver, Work), Error> {
        let is_tracked = submission.tracking != Tracking::Untracked;
        let is_watched = has_handle || is_tracked;
        let is_accepted = submission.tracking == Tracking::Accepted;
        let request = is_tracked.then(|| {
            let params = submission.params.iter().map(|(name, value)| (name.into(), value.clone()));
            Request { params: params.collect(), crashes: 0 }
        });
        let (expression, parser, work) = self.parse(submission)?;
        let origin = Origin { resumes: None, expression, parser, is_watched, is_accepted, request };
        Ok((Driver::new(Run::new(&self.0.shared, origin)?), work))
    }

    /// The expression and the parser's name as the history shows them, and what is to be done.
    fn parse(&self, submission: Submission) -> Result<(ArcStr, ArcStr, Work), Error> {
        let Submission { source, params, .. } = submission;
        let (expression, parser, submission) = match source {
            Source::Text { parser, text }
                if let Some(parser) = self.parser(parser.as_deref())? =>
            {
                let mut parsed =
                    parser.parse(&text).map_err(|error| Error::Syntax(error.render(&text)))?;
                // The parser's own parameters win, so that a caller cannot change what it read.
                for (name, value) in params.iter() {
                    if parsed.params.get(name).is_none() {
                        parsed = parsed.param(name.to_owned(), value);
                    }
                }
                (text, parser.name().into(), parsed)
            }
            source => {
                let (expression, parser) = match &source {
                    Source::Text { text, .. } => (text.clone(), CYPHER),
                    Source::Prepared(prepared) => (prepared.text().clone(), CYPHER),
                    Source::Ast(_) => (ArcStr::new(), arcstr::literal!("ast")),
                    Source::Graph(_) => (ArcStr::new(), arcstr::literal!("subgraph")),
                };
                (expression, parser, Submission::from(source).params(params))
            }
        };
        Ok((expression, parser, self.compile(submission)?))
    }

    /// The parser with this name, or the default one; `None` if that is Cypher.
    fn parser(&self, name: Option<&str>) -> Result<Option<&dyn ExpressionParser>, Error> {
        let found =
            self.0.parsers.iter().find(|known| name.is_none_or(|name| known.name() == name));
        match name {
            Some(name) if found.is_none() && name != CYPHER => {
                let known = Vec::from_iter(self.parsers()).join(", ");
                Err(Error::Refused(format!("there is no parser `{name}`; there are: {known}")))
            }
            _ => Ok(found.map(Box::as_ref)),
        }
    }

    fn compile(&self, Submission { source, params, .. }: Submission) -> Result<Work, Error> {
        let Shared { tasks, procedures, .. } = &*self.0.shared;
        let prepared = match source {
            Source::Graph(graph) => return Ok(Work::Graph(graph)),
            Source::Prepared(prepared) => prepared,
            Source::Text { text, .. } => self.prepare(&text)?,
            Source::Ast(statement) => Prepared::new(*statement, "", tasks, procedures)?,
        };
        Ok(Work::Cypher(prepared, params))
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tasks: Vec<_> = self.tasks().map(|spec| &spec.name).collect();
        f.debug_struct("Engine").field("tasks", &tasks).finish_non_exhaustive()
    }
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.shared.close();
    }
}
