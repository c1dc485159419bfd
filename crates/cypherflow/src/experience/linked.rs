//! Results, and what only queries need to know of them.

use std::{num::NonZeroU32, sync::Arc, thread};

use cypherflow_graph::Chunks;
use cypherflow_store::{Extent, Results};

use super::Lifetimes;

/// From this backlog on, the graph's adjacency is made on another thread.
const WORTH_A_THREAD: usize = 100_000;

/// Results, and what only queries need to know of them. That part is brought up to date by
/// [`link`](Self::link), so that computing does not pay for it.
#[derive(Clone)]
pub(crate) struct Linked {
    pub results: Results,
    /// How many collections in this process have led to it.
    pub sweeps: u64,
    pub(super) lifetimes: Arc<Lifetimes>,
    /// The lowest standing of any derivation.
    pub(super) lowest: Standing,
    linked_derivations: usize,
    linked_givens: usize,
    linked_orphans: usize,
    linked_revoked: usize,
    pub(super) standings: Chunks<Standing>,
    /// The derivation of each relationship.
    pub(super) origins: Chunks<u32>,
    pub(super) marks: Chunks<Mark>,
    /// For each derivation, one more than the index of the last before it with the same output.
    pub(super) earlier_producers: Chunks<Option<NonZeroU32>>,
}

/// Which readers see a derivation.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    /// None: it has been revoked or collected.
    #[default]
    Gone,
    /// Only plain queries: it is of another version, or has expired.
    Outdated,
    Current,
}

/// What the derivations say of one node.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Mark {
    /// One more than the index of the first that produced it.
    pub producer: Option<NonZeroU32>,
    /// Likewise of the last.
    pub last_producer: Option<NonZeroU32>,
    /// Whether a submission has written it, with no task to produce it.
    pub is_given: bool,
    /// Whether it came from a cluster without the derivation that produced it.
    is_orphan: bool,
    /// How often those that are not gone mention it.
    pub mentions: u32,
    /// How many current ones produced it, and how often they read it.
    pub made: u32,
    pub read: u32,
}

impl Linked {
    pub(super) fn new(results: Results, lifetimes: Arc<Lifetimes>) -> Self {
        Self {
            results,
            sweeps: 0,
            lifetimes,
            lowest: Standing::Current,
            linked_derivations: 0,
            linked_givens: 0,
            linked_orphans: 0,
            linked_revoked: 0,
            standings: Chunks::default(),
            origins: Chunks::default(),
            marks: Chunks::default(),
            earlier_producers: Chunks::default(),
        }
    }

    /// Judges its results by `lifetimes` from now on. Returns whether it must be linked anew for that.
    pub(super) fn adopt(&mut self, lifetimes: Arc<Lifetimes>) -> bool {
        let before = std::mem::replace(&mut self.lifetimes, Arc::clone(&lifetimes));
        let differs = self.results.recipes.iter().any(|it| !before.agrees_with(&lifetimes, it));
        if differs {
            *self = Self { sweeps: self.sweeps, ..Self::new(self.results.clone(), lifetimes) };
        }
        differs
    }

    pub fn is_linked(&self) -> bool {
        self.linked_derivations == self.results.derivations.len()
            && self.linked_revoked == self.results.revoked.position()
            && self.results.graph.is_linked()
    }

    pub(super) fn has_been_queried(&self) -> bool {
        self.linked_derivations > 0
    }

    pub fn extent(&self) -> Extent {
        self.results.extent()
    }

    /// About how many steps [`link`](Self::link) would take.
    pub fn backlog(&self) -> usize {
        let Results { graph, derivations, given_again, revoked, .. } = &self.results;
        (derivations.len() - self.linked_derivations)
            + (graph.graph().rel_slots() as usize - self.origins.len())
            + (given_again.position() - self.linked_givens)
            + (revoked.position() - self.linked_revoked)
    }

    pub fn link(&mut self) {
        let is_first = !self.has_been_queried();
        if self.backlog() < WORTH_A_THREAD {
            self.mark();
        } else {
            // Not on the pool, whose threads may be waiting for the lock that the caller holds.
            let mut graph = self.results.graph.clone();
            thread::scope(|scope| {
                thread::Builder::new().spawn_scoped(scope, || graph.link()).ok();
                self.mark();
            });
            self.results.graph = graph;
        }
        self.results.graph.link();
        if is_first && self.results.swept_nodes > 0 {
            self.close_gaps();
        }
    }

    /// Takes in what the derivations say. This reads elements by index alone.
    fn mark(&mut self) {
        let results = &self.results;
        let linked = std::mem::replace(&mut self.linked_orphans, results.orphans.position());
        for node in results.orphans.since(linked) {
            self.marks.slot(node as usize).is_orphan = true;
            self.lowest = self.lowest.min(Standing::Outdated);
        }
        let mut last_recipe = (u32::MAX, Standing::Gone);
        for (index, derivation) in results.whole(self.linked_derivations) {
            if last_recipe.0 != derivation.recipe {
                let is_current =
                    self.lifetimes.is_current(&results.recipes[derivation.recipe as usize]);
                last_recipe = (
                    derivation.recipe,
                    if is_current { Standing::Current } else { Standing::Outdated },
                );
                self.lowest = self.lowest.min(last_recipe.1);
            }
            let current = u32::from(last_recipe.1 == Standing::Current);
            *self.standings.slot(index as usize) = last_recipe.1;
            let output = self.marks.slot(derivation.output as usize);
            output.producer = output.producer.or(NonZeroU32::new(index + 1));
            *self.earlier_producers.slot(index as usize) =
                std::mem::replace(&mut output.last_producer, NonZeroU32::new(index + 1));
            output.made += current;
            output.mentions += 1;
            for rel in results.read_by(index) {
                self.origins.push(index);
                for node in [rel.from, rel.to] {
                    let mark = self.marks.slot(node as usize);
                    // As in 5 + 0, a derivation may be the first to produce what it was given.
                    let is_own = rel.from == rel.to && mark.producer == NonZeroU32::new(index + 1);
                    mark.is_given |= (mark.producer.is_none() || is_own)
                        && node >= results.swept_nodes
                        && !mark.is_orphan;
                    mark.read += current;
                    mark.mentions += 1;
                }
            }
        }
        for node in results.given_again.since(self.linked_givens) {
            self.marks.slot(node as usize).is_given = true;
        }
        let revoked = Vec::from_iter(results.revoked.since(self.linked_revoked));
        (self.linked_derivations, self.linked_givens, self.linked_revoked) =
            (results.derivations.len(), results.given_again.position(), results.revoked.position());
        revoked.into_iter().for_each(|index| self.demote(index, Standing::Gone));
    }

    fn close_gaps(&mut self) {
        // A node that has lost its producers is outdated, though no derivation is.
        let is_orphan = |mark: &Mark| mark.read > 0 && mark.made == 0 && !mark.is_given;
        if self.marks.entries(0).any(|(_, mark)| is_orphan(mark)) {
            self.lowest = self.lowest.min(Standing::Outdated);
        }
        self.results.graph.pack();
        self.marks.pack(|mark| *mark == Mark::default());
        self.standings.pack(|&standing| standing == Standing::Gone);
        self.earlier_producers.pack(Option::is_none);
    }

    pub(super) fn standing(&self, derivation: u32) -> Standing {
        self.standings.get(derivation as usize).copied().unwrap_or_default()
    }

    /// Lowers the standing of a derivation that has been linked.
    pub(super) fn demote(&mut self, index: u32, to: Standing) {
        let from = self.standing(index);
        if from <= to {
            return;
        }
        (*self.standings.slot(index as usize), self.lowest) = (to, self.lowest.min(to));
        let (current, gone) =
            (u32::from(from == Standing::Current), u32::from(to == Standing::Gone));
        for node in self.results.read_by(index).flat_map(|rel| [rel.from, rel.to]) {
            let mark = self.marks.slot(node as usize);
            mark.read -= current;
            mark.mentions -= gone;
        }
        let output = self.marks.slot(self.results.derivations[index as usize].output as usize);
        output.made -= current;
        output.mentions -= gone;
    }
}
