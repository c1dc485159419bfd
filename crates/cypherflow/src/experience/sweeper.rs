//! The thread that tells live submissions when facts expire, and reclaims those in small steps.
//!
//! Nothing that a reader sees depends on it. It takes only a turn that nobody else wants.

use std::{
    sync::{
        Arc, OnceLock, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

use crate::{Error, engine::Shared};

/// How many nodes, relationships and contributions are reclaimed in one turn.
const STEP: usize = 1024;
/// How often it looks at the clock while something is overdue, or if the clock is not the system's.
const TICK: Duration = Duration::from_millis(10);
/// How long it sleeps at most, since the system's clock may be set.
const NAP: Duration = Duration::from_secs(1);
/// How long it lets expired facts gather once it has caught up, so that they share a commit.
const REST: Duration = Duration::from_millis(200);

#[derive(Default)]
pub(crate) struct Sweeper {
    thread: OnceLock<Thread>,
    is_stopped: AtomicBool,
}

impl Sweeper {
    pub fn start(shared: &Arc<Shared>) -> Result<(), Error> {
        let weak = Arc::downgrade(shared);
        let thread = thread::Builder::new().name("cypherflow-sweeper".into());
        let thread = thread
            .spawn(move || serve(&weak))
            .map_err(|error| Error::Internal(format!("cannot start a thread: {error}")))?;
        shared.facts.sweeper.thread.get_or_init(|| thread.thread().clone());
        Ok(())
    }

    pub fn wake(&self) {
        self.thread.get().into_iter().for_each(Thread::unpark);
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
        self.wake();
    }
}

fn serve(shared: &Weak<Shared>) {
    let mut not_before = Instant::now() + REST;
    while let Some(shared) = shared.upgrade()
        && !shared.facts.sweeper.is_stopped.load(SeqCst)
    {
        let pause = match shared.facts.time_to_deadline() {
            None => NAP,
            Some(Duration::ZERO) => {
                shared.facts.changed.notify_waiters();
                if Instant::now() >= not_before {
                    match step(&shared) {
                        Ok(Some(true)) => continue,
                        Ok(Some(false)) => not_before = Instant::now() + REST,
                        Ok(None) => {}
                        // The writer has logged it.
                        Err(_) => not_before = Instant::now() + NAP,
                    }
                }
                TICK
            }
            Some(_) if shared.clock.0.is_some() => TICK,
            Some(left) => left.min(NAP),
        };
        drop(shared);
        thread::park_timeout(pause);
    }
}

/// Returns whether more is overdue, or nothing if someone else is writing.
fn step(shared: &Shared) -> Result<Option<bool>, Error> {
    let Some(mut turn) = shared.facts.try_turn() else { return Ok(None) };
    turn.keep_time()?;
    let has_more = turn.reclaim(STEP)?;
    shared.commit(turn).map(|()| Some(has_more))
}
