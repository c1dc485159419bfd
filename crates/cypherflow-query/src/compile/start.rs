//! Where a pattern starts.

use std::cmp::Reverse;

use cypherflow_cypher::{
    Function,
    ast::{ComparisonOp, PredicateOp},
};
use cypherflow_graph::Labels;

use super::order::{Planner, SMALL_PATTERN};
use crate::{
    Pass,
    plan::{Expr, Key, Lookup, Op, Operation, Slot, Source},
};

/// At most this many starts are compared when a plan runs.
const MAX_RIVALS: usize = 4;

/// A way to find an element without following an edge. The least is the most promising.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Start {
    rank: Rank,
    pub slot: Slot,
    /// The condition that it looks up.
    condition: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Id,
    LabelAndProperty,
    Property,
    Label,
    All,
}

impl Planner<'_, '_> {
    pub fn offer_scans(&mut self) {
        let pattern = self.pattern;
        for slot in pattern.slots.clone() {
            if self.state(slot).is_some_and(|state| state.is_node) {
                let rank = if self.labels(slot).is_some() { Rank::Label } else { Rank::All };
                self.offer(Start { rank, slot, condition: None });
            }
        }
    }

    /// Offers a condition that waits for one slot, if that can be looked up.
    pub fn offer_lookup(&mut self, condition: usize) {
        let Some((slot, key, ..)) = self.lookup(condition) else { return };
        let rank = match key {
            Key::Id { .. } => Rank::Id,
            Key::Property(_) if self.labels(slot).is_some() => Rank::LabelAndProperty,
            Key::Property(_) => Rank::Property,
        };
        self.offer(Start { rank, slot, condition: Some(condition) });
    }

    fn offer(&mut self, mut start: Start) {
        if !self.has(Pass::CheapestStart) {
            start.rank = if start.condition.is_some() { Rank::Property } else { Rank::All };
        }
        self.starts.push(Reverse(start));
    }

    pub fn best_start(&mut self) -> Option<Start> {
        while let Some(Reverse(start)) = self.starts.pop() {
            if !self.is_bound(start.slot) {
                return Some(start);
            }
        }
        None
    }

    /// The first starts, if only the graph can tell which is the cheapest.
    pub fn rivals(&self) -> Vec<Start> {
        let size = self.pattern.slots.len() + self.pattern.conditions.len();
        if size > SMALL_PATTERN || !self.has(Pass::CheapestStart) {
            return Vec::new();
        }
        let mut all: Vec<_> = self.starts.iter().map(|start| start.0).collect();
        all.sort_unstable();
        if self.has_frontier() {
            // Only a lookup of the very next node can beat following a relationship to it.
            let next = self.next_node();
            let finds_next = |start: &Start| Some(start.slot) == next && start.condition.is_some();
            return Vec::from_iter(all.into_iter().find(finds_next));
        }
        let mut rivals: Vec<Start> = Vec::new();
        for start in all {
            let outdone = |better: &Start| match start.rank {
                _ if better.rank == Rank::Id => true,
                Rank::Id | Rank::LabelAndProperty | Rank::Property => false,
                Rank::Label => better.slot == start.slot,
                Rank::All => true,
            };
            if rivals.len() < MAX_RIVALS && !rivals.iter().any(outdone) {
                rivals.push(start);
            }
        }
        rivals
    }

    pub fn source(&self, Start { slot, condition, .. }: Start) -> Source {
        let lookup = condition.and_then(|condition| self.lookup(condition));
        let lookup = lookup.map(|(_, key, value, many)| Lookup { key, value: value.clone(), many });
        let by_id = matches!(lookup, Some(Lookup { key: Key::Id { .. }, .. }));
        let labels = self.labels(slot).filter(|_| !by_id).map(|found| found.1).unwrap_or_default();
        Source { slot, labels, lookup }
    }

    pub fn begin(&mut self, start: Start) {
        if start.condition.is_none() && self.join(start.slot) {
            return;
        }
        let source = self.source(start);
        let labels = self.labels(start.slot).filter(|_| source.labels.len() == 1);
        for condition in labels.map(|found| found.0).into_iter().chain(start.condition) {
            self.items[condition].placed = true;
        }
        if let Some(lookup) = &source.lookup {
            lookup.value.for_each_slot(&mut |slot| self.derive(slot));
        }
        self.ops.push(Op::Source(source));
        self.bind(start.slot);
    }

    /// A condition that asks for labels on `slot`, and those labels.
    fn labels(&self, slot: Slot) -> Option<(usize, Labels)> {
        let readers = &self.state(slot).filter(|_| self.has(Pass::Seek))?.readers;
        readers
            .iter()
            .take(SMALL_PATTERN)
            .find_map(|&item| Some((item, self.pattern.conditions.get(item)?.as_label_test()?.1)))
    }

    /// The slot that `condition` finds, by what key and value, and whether that is a list of values.
    fn lookup(&self, condition: usize) -> Option<(Slot, Key, &Expr, bool)> {
        let test = Some(&self.pattern.conditions[condition]).filter(|_| self.has(Pass::Seek))?;
        let (sides, many): (&[_], _) = match test.op {
            Operation::Compare(ComparisonOp::Equal) => (&[(0, 1), (1, 0)], false),
            Operation::Predicate(PredicateOp::In) => (&[(0, 1)], true),
            _ => return None,
        };
        sides.iter().find_map(|&(subject, value)| {
            let (subject, value) = (&test.args[subject], &test.args[value]);
            let slot = subject.args.first()?.as_slot().filter(|&slot| !self.is_bound(slot))?;
            let state = self.state(slot)?;
            let key = match subject.op {
                Operation::Property(key) if state.is_node => Key::Property(key),
                Operation::Function(function @ (Function::Id | Function::ElementId))
                    if state.is_node || state.is_rel =>
                {
                    Key::Id { text: function == Function::ElementId, rel: state.is_rel }
                }
                _ => return None,
            };
            let known = value.reads_only(|slot| self.is_bound(slot)) && !value.is_random();
            known.then_some((slot, key, value, many))
        })
    }
}
