//! The tasks of an engine as they change: its own, and those that it has been offered.

use std::{
    borrow::Cow,
    sync::{Arc, OnceLock},
};

use parking_lot::{Mutex, RwLock};

use super::{AnyTask, CompiledTask, TaskSet};
use crate::{Engine, Error, engine::Shared};

pub(crate) struct Roster {
    /// Those that the engine was built with.
    pub own: Arc<TaskSet>,
    /// Unset until the first offer, so that an engine without any takes no lock.
    extended: OnceLock<RwLock<Arc<TaskSet>>>,
    /// Held by the one who replaces the set.
    turn: Mutex<()>,
    /// Brings the set up to date with the cluster.
    pub on_announcement: OnceLock<Box<dyn Fn() + Send + Sync>>,
    /// Why that has failed, until it succeeds.
    pub doubt: Mutex<Option<String>>,
}

impl Roster {
    pub fn new(own: TaskSet) -> Self {
        Self {
            own: own.into(),
            extended: OnceLock::new(),
            turn: Mutex::new(()),
            on_announcement: OnceLock::new(),
            doubt: Mutex::default(),
        }
    }

    /// Fails while the cluster may have other tasks. Called after catching up with its log.
    pub fn check_current(&self) -> Result<(), Error> {
        let failed = |why| Err(Error::Cluster(format!("its tasks may have changed: {why}")));
        self.doubt.lock().as_ref().map_or(Ok(()), failed)
    }

    /// The current set, unless that is [`own`](Self::own).
    #[inline]
    pub fn extended(&self) -> Option<Arc<TaskSet>> {
        self.extended.get().map(|set| Arc::clone(&set.read()))
    }

    #[inline]
    pub fn current(&self) -> Cow<'_, Arc<TaskSet>> {
        self.extended().map_or(Cow::Borrowed(&self.own), Cow::Owned)
    }
}

impl Engine {
    /// Gives a running engine further tasks, in place of all that it was offered before. Its own tasks
    /// keep their names, and a task whose spec has not changed keeps its function. Returns what is wrong
    /// with those that are left out.
    ///
    /// A submission keeps the tasks that it started with, and a live one is evaluated again.
    ///
    /// ```
    /// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
    /// let engine = cypherflow::Engine::builder().build()?;
    /// let answer = cypherflow::Spec::new("Answer", "(a:Answer)", "a.value IS NOT NULL")
    ///     .input("itself", "(a)")
    ///     .compute(|_| Ok([("value", 42)]));
    /// assert!(engine.offer([answer]).is_empty());
    /// let outcome = engine.run("CREATE (a:Answer) RETURN a.value").await?;
    /// assert_eq!(outcome.success()?.values(), [[42.into()]]);
    /// # Ok(()) }
    /// ```
    #[must_use]
    pub fn offer(&self, tasks: impl IntoIterator<Item: Into<AnyTask>>) -> Vec<Error> {
        self.shared().offer(tasks.into_iter().map(Into::into).collect())
    }
}

impl Shared {
    pub(crate) fn offer(&self, offered: Vec<AnyTask>) -> Vec<Error> {
        let Roster { own, extended, turn, .. } = &*self.tasks;
        let (_turn, before) = (turn.lock(), self.tasks.current());
        let (mut set, mut errors) = (before.successor(), Vec::new());
        let kept = own.tasks.iter().cloned().map(Ok);
        let offered = offered.into_iter().filter(|task| own.named(&task.spec.name).is_none());
        let compile = |task: AnyTask| match before.named(&task.spec.name) {
            Some(known) if known.spec == task.spec => Ok(Arc::clone(known)),
            _ => CompiledTask::new(task, &self.files).map(Arc::new),
        };
        for task in kept.chain(offered.map(compile)) {
            errors.extend(task.and_then(|task| set.add(task)).err());
        }
        if set.tasks.iter().map(Arc::as_ptr).ne(before.tasks.iter().map(Arc::as_ptr)) {
            // Whoever sees the new set must find its labels and its results ready.
            self.kinds.adopt(&set);
            self.ledger.adopt(&set);
            let set = Arc::new(set);
            *extended.get_or_init(|| Arc::clone(&set).into()).write() = Arc::clone(&set);
            self.facts.changed.notify_waiters();
        }
        errors
    }
}
