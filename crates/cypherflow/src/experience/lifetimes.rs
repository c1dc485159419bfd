//! Which results are of the engine's tasks as they are now, and until when.

use std::{cmp::Reverse, collections::BinaryHeap};

use cypherflow_store::{Derivation, Recipe, Results};
use foldhash::{HashMap, HashSet};

use crate::{clock::Clock, task::TaskSet};

pub(crate) struct Lifetimes {
    /// The digests of the engine's tasks.
    current: HashSet<[u8; 32]>,
    /// Times to live in milliseconds, by digest. Those of replaced tasks stay, for running submissions.
    ttls: HashMap<[u8; 32], u64>,
    /// Whether there is any. If not, the clock is never read.
    pub has_ttl: bool,
    pub clock: Clock,
}

impl Lifetimes {
    pub fn new(tasks: &TaskSet, clock: Clock) -> Self {
        Self::of(tasks, HashMap::default(), clock)
    }

    /// What it becomes when `tasks` replace those that it was made for.
    pub(super) fn followed_by(&self, tasks: &TaskSet) -> Self {
        Self::of(tasks, self.ttls.clone(), self.clock.clone())
    }

    fn of(tasks: &TaskSet, mut ttls: HashMap<[u8; 32], u64>, clock: Clock) -> Self {
        for task in &tasks.tasks {
            match task.spec.ttl {
                Some(ttl) => {
                    ttls.insert(task.digest, ttl.as_millis().try_into().unwrap_or(u64::MAX))
                }
                None => ttls.remove(&task.digest),
            };
        }
        let current = tasks.tasks.iter().map(|task| task.digest).collect();
        Self { current, has_ttl: !ttls.is_empty(), ttls, clock }
    }

    pub fn is_current(&self, recipe: &Recipe) -> bool {
        self.current.contains(&recipe.digest)
    }

    /// Whether both say the same of every result of `recipe`.
    pub(super) fn agrees_with(&self, other: &Self, recipe: &Recipe) -> bool {
        self.is_current(recipe) == other.is_current(recipe)
            && self.ttls.get(&recipe.digest) == other.ttls.get(&recipe.digest)
    }

    /// When `derivation` expires, by the time to live that its task has now.
    #[inline]
    pub fn expiry(&self, results: &Results, derivation: &Derivation) -> Option<u64> {
        let recipe = self.has_ttl.then(|| &results.recipes[derivation.recipe as usize])?;
        self.ttls.get(&recipe.digest).map(|&ttl| derivation.time.saturating_add(ttl))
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
