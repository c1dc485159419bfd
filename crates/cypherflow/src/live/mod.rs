//! Live submissions, which are brought up to date when what they read changes.

mod diff;
mod editor;
mod keeper;
mod reads;
mod settled;
mod table;

use std::{fmt, future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use cypherflow_graph::Value;
use cypherflow_store::{Counts, Status, SubmissionId};
pub use editor::Editor;
use editor::{Edit, Inbox};
use keeper::Keeper;
pub(crate) use reads::Observed;
use tokio::{
    task::JoinHandle,
    time::{Instant, sleep_until},
};

use crate::{Engine, Error, Submission};

/// Changes to facts start an update at most this often, so that a burst becomes a few updates.
const PACE: Duration = Duration::from_millis(10);
/// How soon an update that found the engine busy is tried again.
const BUSY_PAUSE: Duration = Duration::from_millis(200);

/// How a live submission's answer has changed. The first update adds all of its rows.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Update {
    /// The latest submission, in the history, that built its whole graph. Tasks that ran since are in
    /// later ones with the same expression.
    pub submission: SubmissionId,
    /// What a fresh submission's status would be.
    pub status: Status,
    /// The names of the columns.
    pub columns: Arc<[String]>,
    /// The rows that have gone, each with its place among the old rows, in order.
    pub removed: Vec<(usize, Vec<Value>)>,
    /// The rows that have come, each with its place among the new rows, in order.
    pub added: Vec<(usize, Vec<Value>)>,
    /// How the tasks ended that this update looked at.
    pub counts: Counts,
    /// Why it has failed. It goes on, and succeeds again when the cause is gone.
    pub errors: Vec<String>,
    /// Why a read is answered from Experience, and not computed.
    pub notice: Option<String>,
}

impl Update {
    /// Turns the rows before this update into those after it.
    pub fn apply(&self, rows: &mut Vec<Vec<Value>>) {
        let mut removed = self.removed.iter().map(|row| row.0).peekable();
        let old = std::mem::take(rows).into_iter().enumerate();
        let mut kept = old.filter(|(at, _)| removed.next_if_eq(at).is_none()).map(|(_, row)| row);
        for (at, row) in &self.added {
            rows.extend(kept.by_ref().take(at.saturating_sub(rows.len())));
            rows.push(row.clone());
        }
        rows.extend(kept);
    }
}

/// A live submission. See [`Engine::watch`]. Dropping it cancels an update that is under way.
pub struct Watch {
    engine: Engine,
    inbox: Arc<Inbox>,
    stage: Stage,
    /// When changes to facts may start the next update.
    not_before: Instant,
    /// Whether an update is due at that time, whatever has changed.
    is_due: bool,
}

type Updated = (Box<Keeper>, Result<Option<Update>, Error>);

enum Stage {
    Idle(Box<Keeper>),
    Updating(JoinHandle<Updated>),
    /// An update has panicked, or the runtime has shut down.
    Broken,
}

impl Engine {
    /// Keeps a submission's answer current: when a fact that it read or would now match changes or
    /// expires, or its [owner](Editor) changes it, [`Watch::next`] gives the rows that differ.
    ///
    /// ```
    /// use cypherflow::{Engine, Spec};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// let gross = Spec::new("Gross", "(g:Gross)", "g.value IS NOT NULL")
    ///     .input("item", "(i:Item)-[r:COSTS]->(g)")
    ///     .compute(|inputs| Ok([("value", inputs.get::<i64>("i", "net")? * 12 / 10)]));
    /// let engine = Engine::builder().task(gross).build()?;
    /// engine.query("CREATE (:Item {key: 'pen', net: 10}), (:Item {key: 'ink', net: 20})").await?;
    ///
    /// let mut watch = engine.watch("MATCH (i:Item) CREATE (i)-[:COSTS]->(g:Gross) RETURN i.key, g.value");
    /// assert_eq!(watch.next().await?.added.len(), 2);
    ///
    /// engine.query("MATCH (i:Item {key: 'ink'}) SET i.net = 50").await?;
    /// let update = watch.next().await?;
    /// assert_eq!(update.added, [(1, vec!["ink".into(), 60.into()])]);
    /// assert_eq!(update.counts.total(), 1);
    /// # Ok(()) }
    /// ```
    pub fn watch(&self, submission: impl Into<Submission>) -> Watch {
        let submission = submission.into();
        let inbox = Arc::new(Inbox::new(&submission));
        let keeper = Keeper::new(self.clone(), Arc::clone(&inbox), submission);
        let stage = Stage::Idle(Box::new(keeper));
        Watch { engine: self.clone(), inbox, stage, not_before: Instant::now(), is_due: true }
    }
}

impl Watch {
    /// The first answer, and after that each change to it. Work is done only while this is awaited, so
    /// whatever has changed meanwhile becomes one update. An edit always gets one, even if it changes
    /// no row. Nothing is lost if the future is dropped.
    ///
    /// An error means that the submission is bad input as things stand. The rows stay as they were, and
    /// it is tried again at the next change. It needs a runtime with a clock.
    pub async fn next(&mut self) -> Result<Update, Error> {
        loop {
            self.wait_for_change().await;
            if let Some(mut keeper) = self.take_idle() {
                let runtime =
                    tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
                let edits = self.inbox.take_edits();
                (self.not_before, self.is_due) = (Instant::now() + PACE, false);
                self.stage = Stage::Updating(runtime.spawn_blocking(move || {
                    let update = keeper.update(edits);
                    (keeper, update)
                }));
            }
            let Stage::Updating(updating) = &mut self.stage else {
                return Err(Error::Internal("the live submission has stopped".into()));
            };
            let joined = updating.await;
            self.stage = Stage::Broken;
            let (keeper, update) = joined.map_err(|error| Error::Internal(error.to_string()))?;
            self.stage = Stage::Idle(keeper);
            match update {
                Ok(None) => {}
                Ok(Some(update)) => return Ok(update),
                Err(Error::Busy(_)) => {
                    (self.not_before, self.is_due) = (Instant::now() + BUSY_PAUSE, true)
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// A handle with which to change the submission, from any thread.
    pub fn editor(&self) -> Editor {
        Editor(Arc::clone(&self.inbox))
    }

    fn take_idle(&mut self) -> Option<Box<Keeper>> {
        match std::mem::replace(&mut self.stage, Stage::Broken) {
            Stage::Idle(keeper) => return Some(keeper),
            other => self.stage = other,
        }
        None
    }

    async fn wait_for_change(&mut self) {
        let Stage::Idle(keeper) = &mut self.stage else { return };
        loop {
            let mut edited = pin!(self.inbox.edited.notified());
            let mut written = pin!(self.engine.shared().facts.changed.notified());
            let is_due = self.is_due || keeper.is_behind();
            if self.inbox.has_edits() || (is_due && Instant::now() >= self.not_before) {
                return;
            }
            let mut paced = pin!(sleep_until(self.not_before));
            poll_fn(|context| {
                let outside = if is_due {
                    paced.as_mut().poll(context)
                } else {
                    written.as_mut().poll(context)
                };
                if outside.is_ready() { Poll::Ready(()) } else { edited.as_mut().poll(context) }
            })
            .await;
        }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.inbox.close();
        // Giving a large graph's memory back takes a while, and this may be an async thread.
        if let (Some(keeper), Ok(runtime)) =
            (self.take_idle(), tokio::runtime::Handle::try_current())
        {
            keeper.retire(&runtime);
        }
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Watch").finish_non_exhaustive()
    }
}
