//! Drives a submission's lifecycle on tokio: threads, the cache, shared work and the clock.
//!
//! A run's machine is behind a lock that is never held while a task computes. Whichever thread has
//! news for it (a finished computation, a cancellation) applies it, and wakes the run's driver if
//! that gives it something to do.
//! Locks are taken in this order: a run's state, the table of flights, the ledger.

mod drive;
mod finish;
mod flights;
mod handle;
mod lane;
mod outcome;
mod watchdog;
mod wave;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::{Instant, SystemTime},
};

use cypherflow_graph::ArcStr;
use cypherflow_store::SubmissionId;
pub(crate) use drive::Driver;
pub(crate) use flights::Flights;
pub use handle::{Events, Handle, Progress};
pub(crate) use lane::Lane;
pub use outcome::Outcome;
use parking_lot::Mutex;
use tokio::{runtime, sync::Notify};
pub(crate) use watchdog::Watchdog;

use crate::{
    Error, Inputs,
    engine::Shared,
    lifecycle::Machine,
    submission::{Ending, Site},
};

/// One submission, from its start until nobody holds its handle.
pub(crate) struct Run {
    shared: Arc<Shared>,
    runtime: runtime::Handle,
    id: SubmissionId,
    expression: ArcStr,
    parser: ArcStr,
    /// The same moment on both clocks, the second in milliseconds since 1970.
    started: (Instant, u64),
    span: tracing::Span,
    /// Whether it has a handle, through which events may be asked for.
    is_watched: bool,
    cancelled: AtomicBool,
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
    waves: wave::Waves,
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
    pub fn new(
        shared: &Arc<Shared>,
        expression: ArcStr,
        parser: ArcStr,
        is_watched: bool,
    ) -> Result<Arc<Self>, Error> {
        let runtime = runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        let id = shared.counters.next_submission();
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let run = Arc::new(Self {
            shared: Arc::clone(shared),
            runtime,
            id,
            span: tracing::info_span!("submission", %id, %parser),
            expression,
            parser,
            started: (Instant::now(), since_1970.as_millis() as u64),
            is_watched,
            cancelled: AtomicBool::new(false),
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

    fn site(&self) -> Site<'_> {
        Site {
            shared: &self.shared,
            id: self.id,
            cancelled: &self.cancelled,
            logged: self.is_watched,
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
        if self.is_watched {
            self.news.notify_waiters();
        }
    }
}
