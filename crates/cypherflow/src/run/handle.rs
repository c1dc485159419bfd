use std::{fmt, sync::Arc};

use cypherflow_store::{Counts, SubmissionId};

use super::{Events, Outcome, Run};
use crate::{Engine, Error};

/// A submission that is running in the background, or has ended.
///
/// The submission goes on if its handle is dropped, for as long as the engine lives.
///
/// ```
/// # use cypherflow::{Engine, Spec, TaskState};
/// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
/// # let greet = Spec::new("Greet", "(g:Greeting)", "g.text IS NOT NULL").input("name", "(g)")
/// #     .compute(|inputs| Ok([("text", format!("Hello, {}", inputs.get::<&str>("g", "name")?))]));
/// # let engine = Engine::builder().task(greet).build()?;
/// let handle = engine.submit("CREATE (g:Greeting {name: 'Ada'}) RETURN g.text")?;
/// let (mut events, mut states) = (handle.events(), Vec::new());
/// while let Some(event) = events.next().await {
///     states.push(event.state);
/// }
/// assert_eq!(states.last(), Some(&TaskState::Computed));
/// assert_eq!(handle.wait().await?.value::<&str>()?, "Hello, Ada");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Handle {
    pub(crate) run: Arc<Run>,
    /// Keeps the engine open.
    pub(crate) _engine: Engine,
}

/// How far a submission has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// The tasks that have ended.
    pub counts: Counts,
    /// How many tasks there are; 0 while the submission's graph is still being built.
    pub tasks: u64,
}

impl Handle {
    /// The submission's id.
    pub fn id(&self) -> SubmissionId {
        self.run.public_id()
    }

    /// Waits for the end. With a data folder, that is once the submission is on disk.
    ///
    /// A submission that fails or is cancelled is an [`Outcome`] too. The error is for bad input that
    /// shows only when the graph is built, such as a missing parameter.
    pub async fn wait(&self) -> Result<Outcome, Error> {
        super::HeldThread::check()?;
        self.run.when(|state| state.outcome.clone()).await
    }

    /// How the submission stands now, without waiting.
    pub fn outcome(&self) -> Result<Outcome, Error> {
        self.run.outcome()
    }

    /// Ends the submission. Work that no other submission waits for is dropped; a compute function
    /// that is holding a thread runs to its end, but is not waited for.
    pub fn cancel(&self) {
        self.run.cancel();
    }

    /// How far the submission has got.
    pub fn progress(&self) -> Progress {
        let state = self.run.state.lock();
        let progress =
            state.machine().map(|it| Progress { counts: it.counts(), tasks: it.task_count() });
        progress.unwrap_or_default()
    }

    /// Every transition of every task, from the first, however late this is called. A slow reader
    /// does not slow the submission.
    pub fn events(&self) -> Events {
        Events::live(self.clone())
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Handle({})", self.id())
    }
}
