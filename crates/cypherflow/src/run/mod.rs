//! Drives a submission's lifecycle on tokio: threads, the cache, shared work and the clock.
//!
//! A run's machine is behind a lock that is never held while a task computes. Whichever thread has
//! news for it (a finished computation, a cancellation) applies it, and wakes the run's driver if
//! that gives it something to do.
//! Locks are taken in this order: a run's state, the table of flights, the ledger.

mod drive;
mod events;
mod expand;
mod finish;
mod flights;
mod handle;
mod held_thread;
mod holdings;
mod inspect;
mod lane;
mod outcome;
mod posting;
mod sharing;
mod tidings;
mod tracking;
mod watchdog;
mod wave;

use std::{
    sync::{Arc, OnceLock, atomic::AtomicBool},
    time::Instant,
};

use cypherflow_graph::{ArcStr, Record};
use cypherflow_store::{Request, SubmissionId};
pub(crate) use drive::Driver;
pub use events::Events;
pub(crate) use flights::Flights;
use foldhash::HashMap;
pub use handle::{Handle, Progress};
pub(crate) use held_thread::HeldThread;
pub(crate) use lane::{Lane, caught, describe, panicked};
pub use outcome::Outcome;
use parking_lot::Mutex;
pub(crate) use posting::Posting;
pub(crate) use tidings::{Arrival, Tidings};
use tokio::{runtime, sync::Notify};
pub(crate) use watchdog::Watchdog;

use crate::{
    Error, Inputs, WorkingFolder,
    engine::{Share, Shared},
    files::Reading,
    lifecycle::{Machine, Produced},
    live::Observed,
    submission::{Ending, Mode, Projection, Site},
    task::{Logs, TaskSet},
};

/// Where a submission came from, and who may come back for it.
pub(crate) struct Origin {
    /// The id that it had in an earlier process.
    pub resumes: Option<SubmissionId>,
    pub expression: ArcStr,
    pub parser: ArcStr,
    /// Whether events may be asked for while it runs.
    pub is_watched: bool,
    /// Whether its client does not wait for it.
    pub is_accepted: bool,
    pub mode: Mode,
    pub folder: WorkingFolder,
    /// Only if it is a step of a live submission.
    pub observed: Option<Observed>,
    /// Only if it is tracked.
    pub request: Option<Request>,
    /// Only if it is tracked in a cluster.
    pub posting: Option<Posting>,
}

/// One submission, from its start until nobody holds its handle.
pub(crate) struct Run {
    shared: Arc<Shared>,
    runtime: runtime::Handle,
    id: SubmissionId,
    origin: Origin,
    share: Share,
    /// The engine's tasks as they were when it was first built, unless those were its own.
    tasks: OnceLock<Option<Arc<TaskSet>>>,
    reading: Reading,
    /// The same moment on both clocks, the second in milliseconds since 1970.
    started: (Instant, u64),
    span: tracing::Span,
    cancelled: AtomicBool,
    logs: Arc<Logs>,
    state: Mutex<State>,
    /// Wakes drivers: there may be work, or an outcome.
    wake: Notify,
    /// Wakes handles: there may be events, or an outcome.
    news: Notify,
}

#[derive(Default)]
struct State {
    phase: Phase,
    /// While tasks can still change. Then it moves to `settled`, to be read without the lock.
    machine: Option<Machine>,
    settled: Option<Arc<Machine>>,
    ending: Option<Ending>,
    outcome: Option<Result<Outcome, Error>>,
    /// Whether its client has been given its id, so that it must leave a history. `None` until either
    /// that happens or it is refused.
    is_announced: Option<bool>,
    /// Whether its final record has been made.
    is_recorded: bool,
    /// Whether it is left for the next process to finish.
    is_suspended: bool,
    waves: wave::Waves,
    /// What a live submission keeps of it: its nodes as they were written, and its `RETURN`.
    written: Vec<Record>,
    projection: Option<Projection>,
    /// What is left to do for each expansion once its tasks have ended.
    expansions: HashMap<u32, expand::Rest>,
    /// The cached result of each task that is being computed in order to verify it.
    expected: HashMap<u32, Produced>,
    /// Its memory is used again by the next task.
    spare_inputs: Option<Inputs>,
    stalls: watchdog::Stalls,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Phase {
    #[default]
    Building,
    Running,
    /// Some thread has taken on reading its rows and recording it.
    Ending,
}

impl State {
    fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref().or(self.settled.as_deref())
    }

    /// Takes what is needed to end the run, whose tasks have all ended.
    fn settle(&mut self) -> Option<(Arc<Machine>, Ending)> {
        let machine = Arc::clone(self.settled.insert(Arc::new(self.machine.take()?)));
        let ending = self.ending.take()?;
        ending.settle_claims(&machine);
        Some((machine, ending))
    }

    /// The machine, while `instance` waits to be reported on.
    #[inline]
    fn waiting(&mut self, instance: u32) -> Option<&mut Machine> {
        self.machine.as_mut().filter(|machine| machine.is_active(instance))
    }
}

impl Run {
    /// Registers a submission with the engine.
    pub fn new(shared: &Arc<Shared>, origin: Origin) -> Result<Arc<Self>, Error> {
        let runtime = runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        shared.ledger.check_room()?;
        let share = shared.load.admit(origin.resumes.is_some())?;
        let id = origin.resumes.unwrap_or_else(|| shared.counters.next_submission());
        let run = Arc::new(Self {
            shared: Arc::clone(shared),
            runtime,
            id,
            span: tracing::info_span!("submission", %id, parser = %origin.parser),
            reading: Reading::of_submission(&shared.files, origin.folder.clone()),
            origin,
            share,
            tasks: OnceLock::new(),
            started: (Instant::now(), shared.clock.now()),
            cancelled: AtomicBool::new(false),
            logs: Arc::default(),
            state: Mutex::default(),
            wake: Notify::new(),
            news: Notify::new(),
        });
        shared.running.insert(id.sequence, Arc::clone(&run));
        Ok(run)
    }

    pub fn id(&self) -> SubmissionId {
        self.id
    }

    pub fn started(&self) -> Instant {
        self.started.0
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.origin.is_watched
    }

    /// What a live submission keeps of a run that has ended, unless it was answered by reading.
    pub fn take_remains(&self) -> Option<(Arc<Machine>, Vec<Record>, Projection)> {
        let State { settled, written, projection, .. } = &mut *self.state.lock();
        Some((settled.clone()?, std::mem::take(written), projection.take()?))
    }

    /// Waits until `look` finds something.
    async fn when<T>(&self, mut look: impl FnMut(&State) -> Option<T>) -> T {
        loop {
            let news = self.news.notified();
            if let Some(found) = look(&self.state.lock()) {
                return found;
            }
            news.await;
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancelled.load(std::sync::atomic::Ordering::Relaxed)
    }

    fn site(&self) -> Site<'_> {
        let roster = &self.shared.tasks;
        let pin = || match &self.origin.observed {
            Some(observed) => Some(Arc::clone(&observed.tasks)),
            None => roster.extended(),
        };
        Site {
            shared: &self.shared,
            tasks: self.tasks.get_or_init(pin).as_ref().unwrap_or(&roster.own),
            id: self.id,
            cancelled: &self.cancelled,
            logged: self.is_watched(),
            share: &self.share,
            reading: self.origin.observed.as_ref().map_or(&self.reading, |it| &it.files),
            observed: self.origin.observed.as_ref(),
        }
    }

    /// `moment` in milliseconds since 1970.
    #[inline]
    fn time_of(&self, moment: Instant) -> u64 {
        let since = moment.saturating_duration_since(self.started.0);
        self.started.1 + since.as_secs() * 1000 + u64::from(since.subsec_millis())
    }

    fn notify(&self) {
        self.wake.notify_waiters();
        self.tell_handles();
    }

    #[inline]
    fn tell_handles(&self) {
        if self.is_watched() {
            self.news.notify_waiters();
        }
    }
}
