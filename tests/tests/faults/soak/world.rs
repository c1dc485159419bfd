//! What the loads know of the servers and of the faults, by which they judge a failure.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use cypherflow_tests::Sandbox;
use fastrand::Rng;

use super::clients::{Address, Attempt};

/// A request that takes this long has hung, fault or no fault. A cluster gives up after 30 seconds.
pub const HANG: Duration = Duration::from_secs(90);

pub struct World {
    pub sandbox: Sandbox,
    pub addresses: Mutex<Vec<Address>>,
    pub faults: Spells,
    /// Of whatever removes results or history.
    pub removals: Spells,
    has_ended: AtomicBool,
    tally: Mutex<BTreeMap<String, u64>>,
}

/// Counts the starts and the ends of something, and so is odd while that lasts.
#[derive(Default)]
pub struct Spells(AtomicU64);

pub struct End<'a>(&'a World);

impl Spells {
    pub fn now(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub fn any_since(&self, then: u64) -> bool {
        then % 2 == 1 || self.now() != then
    }

    pub fn during<T>(&self, act: impl FnOnce() -> T) -> T {
        self.0.fetch_add(1, SeqCst);
        let result = act();
        self.0.fetch_add(1, SeqCst);
        result
    }
}

impl World {
    pub fn new(sandbox: Sandbox) -> Self {
        let (addresses, faults, removals, has_ended, tally) = Default::default();
        Self { sandbox, addresses, faults, removals, has_ended, tally }
    }

    pub fn goes_on(&self) -> bool {
        !self.has_ended.load(SeqCst)
    }

    /// So that one thread's panic ends them all.
    pub fn end_on_drop(&self) -> End<'_> {
        End(self)
    }

    /// Sends a request to any server. It may fail only if it met a fault, and may never hang.
    #[track_caller]
    pub fn attempt<T>(
        &self,
        what: &str,
        rng: &mut Rng,
        request: impl FnOnce(&Address) -> Attempt<T>,
    ) -> Option<T> {
        let (faults, start) = (self.faults.now(), Instant::now());
        let address = rng.choice(self.addresses.lock().unwrap().iter()).unwrap().clone();
        let result = request(&address);
        assert!(start.elapsed() < HANG, "{what} hung: {:?}", result.err());
        if let Err(error) = &result {
            assert!(self.faults.any_since(faults), "{what} failed with no fault: {error}");
            thread::sleep(Duration::from_millis(20));
        }
        self.count(if result.is_ok() { what } else { "(failed during a fault)" });
        result.ok()
    }

    /// Repeats a step until the end, which it must have had the time to pass some times.
    pub fn repeat(&self, mut step: impl FnMut() -> Option<()>) {
        let mut passed = 0;
        while self.goes_on() || passed < 10 && self.faults.now().is_multiple_of(2) {
            passed += u64::from(step().is_some());
        }
    }

    pub fn count(&self, what: &str) {
        *self.tally.lock().unwrap().entry(what.into()).or_default() += 1;
    }

    pub fn tally(&self) -> BTreeMap<String, u64> {
        self.tally.lock().unwrap().clone()
    }
}

impl Drop for End<'_> {
    fn drop(&mut self) {
        self.0.has_ended.store(true, SeqCst);
    }
}
