//! Tasks that return a submission, and wait for its answer.
//!
//! The driver is given each expansion to [build](Step::Build) as a machine of its own, which is then
//! [grafted](Machine::graft) onto this one. Its tasks are thus scheduled, batched, counted and
//! recorded like any others, and nothing nests. Once they have ended, the driver is given it back to
//! [read](Step::Read). Equal expansions are one result, and so are evaluated once.

use std::ops::Range;

use cypherflow_graph::{ArcStr, Properties, Symbol};
use cypherflow_store::{Key, TaskState};
use foldhash::HashMap;

use super::{Detail, Machine, Produced, graft::Graft};
use crate::names::{EXPANDED, RETURNED};

/// These end a recursion that has no base case.
const MAX_DEPTH: u32 = 100_000;
const MAX_EXPANSIONS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Expansions {
    pub all: Vec<Expansion>,
    /// By the index of their `:Expansion` nodes among the results.
    by_result: HashMap<u32, u32>,
    /// In the order of their nodes.
    pub grafts: Vec<Graft>,
    due: Vec<Due>,
    /// How many tasks wait for an answer.
    waiting: usize,
    /// How many expansions are with the driver, or due to go there.
    away: usize,
    /// The expansion of each task that has been given an answer.
    answered: HashMap<u32, u32>,
}

pub(super) struct Expansion {
    pub produced: Produced,
    depth: u32,
    /// The derivations that it is cached as, for the tasks that have returned it.
    derivations: Vec<u32>,
    waiters: Vec<u32>,
    /// Its place among the grafts, from when it has been built.
    pub graft: Option<u32>,
    ending: Option<Result<Properties, Setback>>,
}

/// Why an expansion has no answer.
#[derive(Clone)]
pub(crate) enum Setback {
    /// The message of the failure at the bottom of it.
    Failed(ArcStr),
    /// A dry run stopped at this failure.
    Withheld(u32),
}

enum Due {
    Build(u32),
    Read(u32),
    Answer { instance: u32, expansion: u32 },
}

/// What the driver is to do about an expansion.
pub(crate) enum Step {
    /// Build it, then call [`Machine::graft`].
    Build { expansion: u32, stored: Produced },
    /// Evaluate its `RETURN` on `own`, unless it has had a setback, then call [`Machine::conclude`].
    Read { expansion: u32, own: Option<Box<Machine>>, setback: Option<Setback> },
    /// Complete a task with its answer.
    Answer(Answer),
}

/// The properties that an expansion has worked out for an active task.
pub(crate) struct Answer {
    pub instance: u32,
    pub properties: Properties,
}

impl Expansions {
    /// Whether this many active tasks all wait for expansions that wait for other nodes.
    #[inline]
    pub fn hold_up(&self, active: usize) -> bool {
        active == self.waiting && self.away == 0
    }

    pub fn count_settled(&mut self, node: u32) {
        let Some(at) = self.graft_at(node) else { return };
        self.grafts[at].unsettled -= 1;
        self.check_settled(at);
    }

    pub fn check_settled(&mut self, at: usize) {
        if self.grafts[at].unsettled == 0 {
            self.away += 1;
            self.due.push(Due::Read(self.grafts[at].expansion));
        }
    }

    pub fn graft_at(&self, node: u32) -> Option<usize> {
        self.grafts.partition_point(|graft| graft.nodes.start <= node).checked_sub(1)
    }

    pub fn come_back(&mut self) {
        self.away -= 1;
    }
}

impl Machine {
    pub(super) fn expansions(&mut self) -> &mut Expansions {
        self.expansions.get_or_insert_default()
    }

    #[cold]
    pub(super) fn wait_for_expansion(&mut self, instance: u32, produced: Produced) {
        let node = self.instances[instance as usize].node;
        let (expansions, derivation) = (self.expansions(), produced.derivation);
        let expansion = match expansions.by_result.get(&produced.result) {
            Some(&known) => known,
            None => {
                let above = expansions.graft_at(node).map(|at| expansions.grafts[at].expansion);
                let depth = above.map_or(1, |above| expansions.all[above as usize].depth + 1);
                if depth > MAX_DEPTH || expansions.all.len() >= MAX_EXPANSIONS {
                    let reason = format!(
                        "a submission may have {MAX_EXPANSIONS} expansions, nested {MAX_DEPTH} deep"
                    );
                    return self.abort(instance, &reason);
                }
                let number = expansions.all.len() as u32;
                expansions.by_result.insert(produced.result, number);
                let (derivations, waiters, graft, ending) = (Vec::new(), Vec::new(), None, None);
                expansions.all.push(Expansion {
                    produced,
                    depth,
                    derivations,
                    waiters,
                    graft,
                    ending,
                });
                expansions.away += 1;
                expansions.due.push(Due::Build(number));
                number
            }
        };
        let entry = &mut expansions.all[expansion as usize];
        if entry.ending.is_some() {
            expansions.due.push(Due::Answer { instance, expansion });
        } else {
            entry.waiters.push(instance);
            entry.derivations.push(derivation);
            expansions.waiting += 1;
        }
    }

    #[inline]
    pub fn has_step(&self) -> bool {
        self.expansions.as_ref().is_some_and(|expansions| !expansions.due.is_empty())
    }

    pub fn next_step(&mut self) -> Option<Step> {
        loop {
            let expansions = self.expansions.as_mut()?;
            let (instance, expansion) = match expansions.due.pop()? {
                Due::Build(expansion) => {
                    let stored = expansions.all[expansion as usize].produced.clone();
                    return Some(Step::Build { expansion, stored });
                }
                Due::Read(expansion) => return Some(self.hand_back(expansion)),
                Due::Answer { instance, expansion } => (instance, expansion),
            };
            match expansions.all[expansion as usize].ending.clone()? {
                Ok(properties) => {
                    expansions.answered.insert(instance, expansion);
                    return Some(Step::Answer(Answer { instance, properties }));
                }
                Err(Setback::Withheld(failure)) => {
                    self.end_active(
                        instance,
                        TaskState::NotEligible,
                        Detail::Upstream(failure),
                        failure,
                    );
                }
                Err(Setback::Failed(origin)) => {
                    self.abort(instance, &format!("its expansion failed: {origin}"));
                    self.failures.last_mut()?.origin = Some(origin);
                }
            }
        }
    }

    /// Takes an expansion's answer, or why it has none.
    pub fn conclude(&mut self, expansion: u32, ending: Result<Properties, Setback>) {
        let expansions = self.expansions();
        expansions.come_back();
        let entry = &mut expansions.all[expansion as usize];
        entry.ending = Some(ending);
        let waiters = std::mem::take(&mut entry.waiters);
        expansions.waiting -= waiters.len();
        expansions
            .due
            .extend(waiters.into_iter().map(|instance| Due::Answer { instance, expansion }));
    }

    /// Returns the derivations of an expansion that is not a valid submission. A task that returns it
    /// later is found out afresh.
    pub fn disown(&mut self, expansion: u32) -> Vec<u32> {
        let Expansions { all, by_result, .. } = self.expansions();
        by_result.remove(&all[expansion as usize].produced.result);
        std::mem::take(&mut all[expansion as usize].derivations)
    }

    /// The nodes of each expansion that is waited for, and the tasks that wait.
    pub(super) fn awaited_sections(&self) -> impl Iterator<Item = (Range<u32>, &[u32])> {
        self.expansions.iter().flat_map(|expansions| {
            let section = |graft: &Graft| {
                (graft.nodes.clone(), &*expansions.all[graft.expansion as usize].waiters)
            };
            expansions.grafts.iter().map(section).filter(|section| !section.1.is_empty())
        })
    }

    /// The derivations of its expansions.
    pub fn expansion_derivations(&self) -> impl Iterator<Item = u32> {
        self.expansions.iter().flat_map(|it| &it.all).map(|it| it.produced.derivation)
    }

    /// The keys of the answers that active tasks wait to see recorded.
    pub fn awaited_answers(&self) -> impl Iterator<Item = Key> {
        self.expansions.iter().flat_map(move |expansions| {
            let waiting = expansions.answered.iter().filter(|it| self.is_active(*it.0));
            waiting.filter_map(|(&instance, &expansion)| {
                let properties = expansions.all[expansion as usize].ending.clone()?.ok()?;
                Some(self.answer_key(&Answer { instance, properties }))
            })
        })
    }

    /// Aborts a task that waits for an expansion.
    pub(super) fn stop_waiting(&mut self, instance: u32, reason: &str) {
        let expansions = self.expansions();
        expansions.all.iter_mut().for_each(|it| it.waiters.retain(|&waiter| waiter != instance));
        expansions.waiting -= 1;
        self.abort(instance, reason);
    }

    /// If `instance` was answered by an expansion, what its answer came from: the `:Expansion` node,
    /// and each node in which the expansion ended.
    #[inline]
    pub(super) fn answer_sources(&self, instance: u32) -> impl Iterator<Item = (u32, Symbol)> {
        let graft = self.expansions.as_ref().and_then(|expansions| {
            let expansion = &expansions.all[*expansions.answered.get(&instance)? as usize];
            Some(&expansions.grafts[expansion.graft? as usize])
        });
        graft.into_iter().flat_map(|graft| {
            let sinks = graft.sinks.iter().map(|&sink| (sink, *RETURNED));
            [(graft.nodes.start, *EXPANDED)].into_iter().chain(sinks)
        })
    }

    /// The relationships from those sources to the nodes that they completed.
    pub(super) fn answer_links(&self) -> Vec<(u32, Symbol, u32)> {
        let mut answered = Vec::from_iter(self.expansions.iter().flat_map(|it| it.answered.keys()));
        answered.sort_unstable();
        let links = answered.into_iter().flat_map(|&instance| {
            let node = self.instances[instance as usize].node;
            self.answer_sources(instance).map(move |(from, rel_type)| (from, rel_type, node))
        });
        links.collect()
    }
}
