//! Which results are of the engine's tasks as they are now, and until when.

use std::{cmp::Reverse, collections::BinaryHeap};

use cypherflow_store::{Derivation, Recipe, Results};
use foldhash::HashMap;

use crate::{clock::Clock, task::TaskSet};

pub(crate) struct Lifetimes {
    /// The time to live in milliseconds, by the digest of each of the engine's tasks.
    tasks: HashMap<[u8; 32], Option<u64>>,
    /// Whether any has one. If not, the clock is never read.
    pub has_ttl: bool,
    pub clock: Clock,
}

impl Lifetimes {
    pub fn new(tasks: &TaskSet, clock: Clock) -> Self {
        let millis = |ttl: std::time::Duration| ttl.as_millis().try_into().unwrap_or(u64::MAX);
        let tasks = tasks.tasks.iter().map(|task| (task.digest, task.spec.ttl.map(millis)));
        let tasks = HashMap::from_iter(tasks);
        Self { has_ttl: tasks.values().any(Option::is_some), tasks, clock }
    }

    pub fn is_current(&self, recipe: &Recipe) -> bool {
        self.tasks.contains_key(&recipe.digest)
    }

    /// When `derivation` expires, by the time to live that its task has now.
    #[inline]
    pub fn expiry(&self, results: &Results, derivation: &Derivation) -> Option<u64> {
        let recipe = self.has_ttl.then(|| &results.recipes[derivation.recipe as usize])?;
        self.tasks.get(&recipe.digest)?.map(|ttl| derivation.time.saturating_add(ttl))
    }
}

/// The derivations that will expire, soonest first. Only readers of Experience keep it up.
#[derive(Default)]
pub(super) struct Expiring {
    queue: BinaryHeap<Reverse<(u64, u32)>>,
    seen: usize,
}

impl Expiring {
    /// Those that have expired since the last call.
    pub fn take_due(&mut self, results: &Results, lifetimes: &Lifetimes) -> Vec<u32> {
        let new = results.whole(std::mem::replace(&mut self.seen, results.derivations.len()));
        let entry = |(index, it)| Some(Reverse((lifetimes.expiry(results, it)?, index)));
        self.queue.extend(new.filter_map(entry));
        let (now, mut due) = (lifetimes.clock.now(), Vec::new());
        while let Some(&Reverse((_, index))) = self.queue.peek().filter(|next| next.0.0 <= now) {
            due.push(index);
            self.queue.pop();
        }
        due
    }
}
