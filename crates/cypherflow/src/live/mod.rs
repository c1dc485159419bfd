//! Live submissions, which are brought up to date when what they read changes.

mod diff;
mod editor;
mod keeper;
mod outside;
mod reads;
mod settled;
mod table;
mod worker;

use std::{fmt, future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration};

use cypherflow_graph::Value;
use cypherflow_store::{Counts, Status, SubmissionId};
pub use editor::Editor;
use editor::{Edits, Inbox};
use keeper::Keeper;
pub(crate) use reads::Observed;
use tokio::{
    sync::oneshot,
    time::{Instant, sleep_until},
};

use crate::{Engine, Error, Submission};

/// Changes to facts start an update at most this often, so that a burst becomes a few updates.
const PACE: Duration = Duration::from_millis(10);
/// How soon an update that found the engine busy is tried again.
const BUSY_PAUSE: Duration = Duration::from_millis(200);
/// After this many such tries in a row, the owner is told.
const BUSY_TRIES: u32 = 10;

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
    /// How many updates in a row have found the engine busy.
    busy_tries: u32,
}

type Updated = (Box<Keeper>, Result<Option<Update>, Error>);

enum Stage {
    Idle(Box<Keeper>),
    Updating(oneshot::Receiver<Updated>),
    /// An update has panicked, or the runtime has shut down.
    Broken,
}

impl Engine {
    /// Keeps a submission's answer current: when a fact or file that it read or would now match
    /// changes, or its [owner](Editor) changes it, [`Watch::next`] gives the rows that differ.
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
        Watch {
            engine: self.clone(),
            inbox,
            stage,
            not_before: Instant::now(),
            is_due: true,
            busy_tries: 0,
        }
    }
}

impl Watch {
    /// The first answer, and after that each change to it. Work is done only while this is awaited, so
    /// whatever has changed meanwhile becomes one update. An edit always gets one, even if it changes
    /// no row. Nothing is lost if the future is dropped.
    ///
    /// An error means that the submission is bad input as things stand, or that the engine has
    /// long been too busy. The rows stay as they were, and it is tried again when that may have changed.
    /// Only [`Error::Closed`] and [`Error::Internal`] are final. It needs a runtime with a clock.
    pub async fn next(&mut self) -> Result<Update, Error> {
        loop {
            self.wait_for_change().await;
            if self.engine.shared().upkeep.is_closed() {
                return Err(Error::Closed);
            }
            if matches!(self.stage, Stage::Idle(_)) {
                self.engine.catch_up().await?;
            }
            if let Some(mut keeper) = self.take_idle() {
                let runtime =
                    tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
                let edits = self.inbox.take_edits();
                (self.not_before, self.is_due) = (Instant::now() + PACE, false);
                self.stage = Stage::Updating(worker::spawn(runtime, move || {
                    let update = keeper.update(edits);
                    (keeper, update)
                }));
            }
            let Stage::Updating(updating) = &mut self.stage else {
                return Err(stopped());
            };
            let joined = updating.await;
            self.stage = Stage::Broken;
            let (keeper, update) = joined.map_err(|_| stopped())?;
            self.stage = Stage::Idle(keeper);
            let is_busy = matches!(update, Err(Error::Busy(_)));
            self.busy_tries = if is_busy { self.busy_tries.saturating_add(1) } else { 0 };
            if is_busy {
                let pause = BUSY_PAUSE * self.busy_tries.saturating_sub(BUSY_TRIES).clamp(1, 25);
                (self.not_before, self.is_due) = (Instant::now() + pause, true);
            }
            match update.transpose() {
                Some(_) if is_busy && self.busy_tries != BUSY_TRIES => {}
                Some(update) => return update,
                None => {}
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
            let look_at = keeper.look_at();
            let is_due =
                self.is_due || keeper.is_behind() || look_at.is_some_and(|at| at <= Instant::now());
            let is_urgent = self.inbox.has_edits() || self.engine.shared().upkeep.is_closed();
            if is_urgent || (is_due && Instant::now() >= self.not_before) {
                return;
            }
            let alarm = if is_due { Some(self.not_before) } else { look_at };
            let mut alarm = pin!(alarm.map(sleep_until));
            poll_fn(|context| {
                let has_rung =
                    alarm.as_mut().as_pin_mut().is_some_and(|it| it.poll(context).is_ready());
                if has_rung || (!is_due && written.as_mut().poll(context).is_ready()) {
                    return Poll::Ready(());
                }
                edited.as_mut().poll(context)
            })
            .await;
        }
    }
}

fn stopped() -> Error {
    Error::Internal("the live submission has stopped".into())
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
