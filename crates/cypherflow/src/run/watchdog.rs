//! A task that has always been quick may be slow on its next input, while it holds the driver's
//! thread. The watchdog notices within a few milliseconds, and starts a second driver that carries
//! on with the rest of the submission until the first has its thread back. It also sees to it
//! that computed tasks reach the ledger when their driver is not getting on with that.

use std::{
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicU8, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use super::{Run, flights};
use crate::engine::Shared;

const TICK: Duration = Duration::from_millis(2);
/// It keeps ticking for this many ticks after the last call, so that a busy engine never has to wake it.
const IDLE_TICKS: u32 = 50;

const ASLEEP: u8 = 0;
const TICKING: u8 = 1;
/// A call has begun since the last tick.
const CALLED: u8 = 2;

#[derive(Default)]
pub(crate) struct Watchdog {
    state: AtomicU8,
    /// `None` inside if the system refused a thread.
    thread: OnceLock<Option<Thread>>,
}

/// The calls that one run's drivers make on their own threads.
#[derive(Default)]
pub(super) struct Stalls {
    /// The latest, while it has not returned.
    current: Option<u32>,
    /// What `current` was at the last tick.
    seen: Option<u32>,
    /// Those for which another driver has been started.
    relieved: Vec<u32>,
}

impl Stalls {
    #[inline]
    pub fn begin(&mut self, instance: u32) {
        self.current = Some(instance);
    }

    /// Returns whether another driver was started for this call.
    #[inline]
    pub fn end(&mut self, instance: u32) -> bool {
        self.current.take_if(|current| *current == instance);
        let was_relieved = self.is_stalled(instance);
        self.relieved.retain(|&other| other != instance);
        was_relieved
    }

    #[inline]
    pub fn is_stalled(&self, instance: u32) -> bool {
        self.relieved.contains(&instance)
    }
}

impl Watchdog {
    /// Called as a driver begins a call on its own thread, and when a task is left to be recorded.
    #[inline]
    pub(super) fn watch(&self, shared: &Arc<Shared>) {
        if self.state.load(SeqCst) != CALLED && self.state.swap(CALLED, SeqCst) == ASLEEP {
            let shared = Arc::downgrade(shared);
            let builder = thread::Builder::new().name("cypherflow-watchdog".into());
            let spawn =
                || builder.spawn(move || patrol(&shared)).ok().map(|it| it.thread().clone());
            self.thread.get_or_init(spawn).iter().for_each(Thread::unpark);
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.thread.get().into_iter().flatten().for_each(Thread::unpark);
    }
}

fn patrol(engine: &Weak<Shared>) {
    let mut idle_ticks = 0;
    while let Some(shared) = engine.upgrade() {
        let (began, state) = (Instant::now(), &shared.watchdog.state);
        let was_called = state.swap(TICKING, SeqCst) == CALLED;
        let calls = shared.runs().iter().filter(|run| run.check_stall()).count();
        idle_ticks = if was_called || calls > 0 { 0 } else { idle_ticks + 1 };
        let sleeps = idle_ticks > IDLE_TICKS
            && state.compare_exchange(TICKING, ASLEEP, SeqCst, SeqCst).is_ok();
        drop(shared);
        if sleeps {
            thread::park();
        } else {
            // With thousands of submissions, looking at them all must not take a core.
            thread::sleep(TICK.max(20 * began.elapsed()));
        }
    }
}

impl Run {
    /// Relieves a driver that is in the same call as at the last tick. Returns whether the run needs
    /// to be looked at again.
    fn check_stall(self: &Arc<Self>) -> bool {
        let Some(mut state) = self.state.try_lock() else { return true };
        let mut news = Vec::new();
        let is_recording = self.record_leftovers(&mut state, &mut news);
        let (current, seen) = (state.stalls.current, state.stalls.seen);
        state.stalls.seen = current;
        let stalled = current.filter(|_| current == seen);
        if let Some(instance) = stalled {
            state.stalls.current = None;
            state.stalls.relieved.push(instance);
            state.machine.iter().for_each(|machine| machine.task(instance).lane.observe(TICK));
        }
        let is_busy = self.mind_grants(&mut state) || current.is_some() || is_recording;
        drop(state);
        flights::deliver(&self.shared, news);
        if stalled.is_some() {
            let run = Arc::clone(self);
            self.runtime.spawn_blocking(move || run.runtime.block_on(run.drive(stalled)));
        }
        is_busy
    }
}
