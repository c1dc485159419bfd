//! Puts the steps of a pattern in order, in time about linear in its size.
//!
//! From a start, it follows edges outwards, taking first those that close a cycle. Each condition
//! counts the slots that it still waits for, and is placed when none are left.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, VecDeque},
    mem::take,
};

use cypherflow_cypher::{
    Function,
    ast::{Length, LogicalOp, Quantifier, Shortest, UnaryOp},
};
use cypherflow_graph::Direction;
use smallvec::SmallVec;

use super::{
    Compiler,
    pattern::{Edge, Pattern},
    start::Start,
};
use crate::{
    Pass,
    plan::{Expand, Expr, Link, Op, Operation, ShortestPaths, Slot, StepFilter, Traversal},
};

/// Alternative plans and joins are considered for patterns of up to this many slots and conditions.
pub(super) const SMALL_PATTERN: usize = 48;

pub(super) struct Planner<'p, 'a> {
    pub compiler: &'p mut Compiler<'a>,
    pub pattern: &'p Pattern,
    /// One for each of the pattern's slots.
    slots: Vec<SlotState>,
    /// The conditions, and then the derived values.
    pub items: Vec<Item>,
    pub followed: Vec<bool>,
    /// Edges that may be followed now.
    frontier: VecDeque<usize>,
    pub starts: BinaryHeap<Reverse<Start>>,
    /// Conditions that wait for nothing.
    ready: Vec<usize>,
    /// Filters that come after every step.
    last: Vec<Expr>,
    pub ops: Vec<Op>,
}

#[derive(Clone, Default)]
pub(super) struct SlotState {
    bound: bool,
    pub is_node: bool,
    pub is_rel: bool,
    /// The items that read it.
    pub readers: SmallVec<[usize; 2]>,
    edges: SmallVec<[usize; 2]>,
    /// The item that derives it.
    source: Option<usize>,
}

pub(super) struct Item {
    pub waits_for: usize,
    pub placed: bool,
}

impl Compiler<'_> {
    pub(super) fn order(&mut self, pattern: &Pattern) -> Vec<Op> {
        let uses_trail = pattern.edges.iter().any(|edge| edge.contested || edge.length.is_some());
        let mut ops = Vec::from_iter(uses_trail.then_some(Op::NewTrail));
        let planner = Planner::new(self, pattern);
        let (rivals, around) = (planner.rivals(), planner.around());
        if rivals.len() + around.iter().count() < 2 {
            ops.extend(planner.plan(None));
            return ops;
        }
        let sources = rivals.iter().map(|&start| planner.source(start)).collect();
        ops.push(Op::Choose { around, sources, targets: Vec::new() });
        for start in around.map(|_| None).into_iter().chain(rivals.into_iter().map(Some)) {
            ops.extend(Planner::new(self, pattern).plan(start));
            ops.push(Op::Jump(0));
        }
        ops
    }
}

impl<'p, 'a> Planner<'p, 'a> {
    pub fn new(compiler: &'p mut Compiler<'a>, pattern: &'p Pattern) -> Self {
        let mut planner = Self {
            compiler,
            pattern,
            slots: vec![SlotState::default(); pattern.slots.len()],
            items: Vec::new(),
            followed: vec![false; pattern.edges.len()],
            frontier: VecDeque::new(),
            starts: BinaryHeap::new(),
            ready: Vec::new(),
            last: Vec::new(),
            ops: Vec::new(),
        };
        planner.index();
        planner.offer_scans();
        (0..pattern.conditions.len()).for_each(|condition| planner.review(condition));
        planner
    }

    /// Notes which items and edges each slot is part of.
    fn index(&mut self) {
        let pattern = self.pattern;
        let derived = pattern.derived.iter().map(|(slot, expr)| (Some(*slot), expr));
        let items = pattern.conditions.iter().map(|test| (None, test)).chain(derived);
        for (item, (defines, expr)) in items.enumerate() {
            let mut waits_for = 0;
            expr.for_each_slot(&mut |slot| {
                if let Some(state) =
                    self.state_mut(slot).filter(|s| s.readers.last() != Some(&item))
                {
                    state.readers.push(item);
                    waits_for += 1;
                }
            });
            self.items.push(Item { waits_for, placed: false });
            if let Some(state) = defines.and_then(|slot| self.state_mut(slot)) {
                state.source = Some(item);
            }
        }
        for node in pattern.nodes() {
            self.state_mut(node).into_iter().for_each(|state| state.is_node = true);
        }
        for (at, edge) in pattern.edges.iter().enumerate().filter(|(_, e)| e.shortest.is_none()) {
            for slot in [edge.left, edge.rel, edge.right] {
                match self.state_mut(slot) {
                    Some(state) => {
                        state.edges.push(at);
                        state.is_rel = slot == edge.rel && edge.length.is_none();
                    }
                    None if slot == edge.rel => self.frontier.push_front(at),
                    None => self.frontier.push_back(at),
                }
            }
        }
        // A path whose elements were all bound before waits for nothing.
        let conditions = pattern.conditions.len();
        let known = (pattern.derived.iter().zip(&self.items[conditions..]))
            .filter_map(|((slot, _), item)| (item.waits_for == 0).then_some(*slot));
        known.collect::<Vec<_>>().into_iter().for_each(|slot| self.bind(slot));
    }

    pub fn state(&self, slot: Slot) -> Option<&SlotState> {
        self.slots.get(slot.checked_sub(self.pattern.slots.start)?)
    }

    fn state_mut(&mut self, slot: Slot) -> Option<&mut SlotState> {
        self.slots.get_mut(slot.checked_sub(self.pattern.slots.start)?)
    }

    pub fn is_bound(&self, slot: Slot) -> bool {
        self.state(slot).is_none_or(|state| state.bound)
    }

    pub fn has(&self, pass: Pass) -> bool {
        self.compiler.passes.has(pass)
    }

    pub fn plan(mut self, mut first: Option<Start>) -> Vec<Op> {
        let pattern = self.pattern;
        loop {
            if let Some(edge) = self.frontier.pop_front_if(|_| first.is_none()) {
                if !std::mem::replace(&mut self.followed[edge], true) {
                    self.place_ready(false);
                    self.follow(&pattern.edges[edge]);
                }
            } else if let Some(start) = first.take().or_else(|| self.best_start()) {
                self.place_ready(false);
                self.begin(start);
            } else {
                break;
            }
        }
        for edge in pattern.edges.iter().filter(|edge| edge.shortest.is_some()) {
            self.place_ready(false);
            self.shortest(edge);
        }
        self.place_ready(true);
        take(&mut self.last).into_iter().for_each(|test| self.filter(test));
        pattern.derived.iter().for_each(|(slot, _)| self.derive(*slot));
        self.ops
    }

    /// Notes that the steps so far bind `slot`.
    pub fn bind(&mut self, slot: Slot) {
        let Some(state) = self.state_mut(slot).filter(|state| !state.bound) else { return };
        state.bound = true;
        let (readers, edges) = (take(&mut state.readers), take(&mut state.edges));
        for at in edges {
            let Edge { left, right, length, .. } = self.pattern.edges[at];
            if self.is_bound(left) && self.is_bound(right) && length.is_none() {
                self.frontier.push_front(at);
            } else {
                self.frontier.push_back(at);
            }
        }
        for item in readers {
            self.items[item].waits_for -= 1;
            match item.checked_sub(self.pattern.conditions.len()) {
                None => self.review(item),
                Some(at) if self.items[item].waits_for == 0 => {
                    self.bind(self.pattern.derived[at].0)
                }
                Some(_) => {}
            }
        }
    }

    fn review(&mut self, condition: usize) {
        match self.items[condition].waits_for {
            0 => self.ready.push(condition),
            1 => self.offer_lookup(condition),
            _ => {}
        }
    }

    /// The conditions that wait for nothing, in the order in which they were written.
    fn take_ready(&mut self) -> Vec<Expr> {
        self.ready.sort_unstable();
        let ready = self.ready.drain(..);
        let ready = ready.filter(|&at| !std::mem::replace(&mut self.items[at].placed, true));
        ready.map(|at| self.pattern.conditions[at].clone()).collect()
    }

    /// Whether `test` cannot fail. Reading a property of an element that has been deleted does.
    fn is_safe(&self, test: &Expr) -> bool {
        let may_read_deleted = self.compiler.deletes
            && test.any(&|op| matches!(op, Operation::Property(_)))
            && !test.reads_only(|slot| self.pattern.slots.contains(&slot));
        test.is_safe_test() && !may_read_deleted
    }

    fn place_ready(&mut self, complete: bool) {
        for test in self.take_ready() {
            if !self.has(Pass::Pushdown) || test.is_random() {
                self.last.push(test);
            } else if complete || self.is_safe(&test) {
                self.filter(test);
            } else {
                let passed = self.compiler.new_slot();
                let either = [Expr::slot(passed), test.clone()];
                self.last.push(Expr::new(Operation::Logical(LogicalOp::Or), either, test.span));
                test.for_each_slot(&mut |slot| self.derive(slot));
                self.ops.push(Op::Sieve { test, passed });
            }
        }
    }

    fn filter(&mut self, test: Expr) {
        test.for_each_slot(&mut |slot| self.derive(slot));
        self.ops.push(Op::Filter(test));
    }

    /// Makes the value of `slot`, if it is a derived one that has not been made yet.
    pub fn derive(&mut self, slot: Slot) {
        let Some(item) = self.state(slot).and_then(|state| state.source) else { return };
        if !std::mem::replace(&mut self.items[item].placed, true) {
            let value = self.pattern.derived[item - self.pattern.conditions.len()].1.clone();
            value.for_each_slot(&mut |slot| self.derive(slot));
            self.ops.push(Op::Let(slot, value));
        }
    }

    fn follow(&mut self, edge: &Edge) {
        if !self.is_bound(edge.left) && !self.is_bound(edge.right) {
            self.ops.push(Op::Endpoint {
                rel: edge.rel,
                node: edge.left,
                direction: edge.direction,
            });
            self.bind(edge.left);
        }
        let link = self.link(edge);
        let to = link.to;
        if edge.length.is_none() {
            self.ops.push(Op::Expand(Expand { link, given: self.is_bound(edge.rel) }));
            self.bind(to);
        } else {
            let mut traversal = self.traversal(edge, link);
            self.bind(to);
            if self.has(Pass::Pushdown) {
                let conditions = &self.pattern.conditions;
                for &at in &self.ready {
                    let plain = conditions[at]
                        .reads_only(|slot| self.state(slot).is_none_or(|s| s.source.is_none()));
                    if plain && self.is_safe(&conditions[at]) && !self.items[at].placed {
                        self.items[at].placed = true;
                        traversal.accept.push(conditions[at].clone());
                    }
                }
            }
            self.ops.push(Op::Walk(Box::new(traversal)));
        }
        self.bind(edge.rel);
    }

    fn link(&self, edge: &Edge) -> Link {
        let (from, to, direction) = match self.is_bound(edge.left) {
            true => (edge.left, edge.right, edge.direction),
            false => (edge.right, edge.left, edge.direction.reversed()),
        };
        let (types, closes, contested) = (edge.types.clone(), self.is_bound(to), edge.contested);
        Link { from, rel: edge.rel, to, direction, types, closes, contested }
    }

    fn traversal(&mut self, edge: &Edge, link: Link) -> Traversal {
        let Length { min, max } = edge.length.unwrap_or(Length { min: 1, max: Some(1) });
        let size = |length| usize::try_from(length).unwrap_or(usize::MAX);
        let wholes = edge.list.iter().chain(&edge.path).filter_map(|&slot| self.state(slot));
        let readers: Vec<_> = wholes.flat_map(|state| state.readers.iter().copied()).collect();
        let steps = readers.into_iter().filter_map(|item| self.step_filter(edge, item)).collect();
        let (min, max, reversed) =
            (size(min), max.map_or(usize::MAX, size), link.from != edge.left);
        Traversal { link, min, max, reversed, steps, accept: Vec::new() }
    }

    /// Takes `item` if it says something of every node or relationship of `edge`.
    fn step_filter(&mut self, edge: &Edge, item: usize) -> Option<StepFilter> {
        let condition = self.pattern.conditions.get(item).filter(|_| self.has(Pass::StepFilter))?;
        let (&Operation::Quantified(quantifier, each), [list, test]) =
            (&condition.op, &*condition.args)
        else {
            return None;
        };
        let on_nodes = match list.op {
            Operation::Slot(slot) if Some(slot) == edge.list => false,
            Operation::Function(function @ (Function::Nodes | Function::Relationships))
                if edge.path.is_some() && list.args[0].as_slot() == edge.path =>
            {
                function == Function::Nodes
            }
            _ => return None,
        };
        let test = match quantifier {
            Quantifier::All => test.clone(),
            Quantifier::None => {
                Expr::new(Operation::Unary(UnaryOp::Not), [test.clone()], test.span)
            }
            Quantifier::Any | Quantifier::Single => return None,
        };
        if self.items[item].placed
            || test.is_random()
            || !test.reads_only(|slot| self.is_bound(slot))
        {
            return None;
        }
        self.items[item].placed = true;
        test.for_each_slot(&mut |slot| self.derive(slot));
        Some(StepFilter { on_nodes, item: each, test })
    }

    /// The conditions on a shortest path choose among the paths, so they become part of the search.
    fn shortest(&mut self, edge: &Edge) {
        let traversal = self.traversal(edge, self.link(edge));
        self.bind(edge.rel);
        let before = take(&mut self.ops);
        self.take_ready().into_iter().for_each(|test| self.filter(test));
        let check = std::mem::replace(&mut self.ops, before);
        // What the check derives is for its own candidates, and is derived again for the winners.
        for op in &check {
            let Op::Let(slot, _) = op else { continue };
            let item = self.state(*slot).and_then(|state| state.source);
            item.into_iter().for_each(|item| self.items[item].placed = false);
        }
        let check = (!check.is_empty()).then(|| self.compiler.program_of(check));
        let all = edge.shortest == Some(Shortest::All);
        self.ops.push(Op::Shortest(Box::new(ShortestPaths { traversal, all, check })));
    }

    /// The bound node from which the first relationship would be followed, and which way, if that is
    /// one step to a node that is not bound.
    pub fn around(&self) -> Option<(Slot, Direction)> {
        let edge = &self.pattern.edges[*self.frontier.front()?];
        let is_step = edge.length.is_none() && !self.is_bound(edge.rel);
        let link = Some(self.link(edge))
            .filter(|link| is_step && self.is_bound(link.from) && !link.closes)?;
        Some((link.from, link.direction))
    }

    /// The node that [`around`](Self::around) leads to.
    pub fn next_node(&self) -> Option<Slot> {
        self.around()?;
        Some(self.link(&self.pattern.edges[*self.frontier.front()?]).to)
    }

    pub fn has_frontier(&self) -> bool {
        !self.frontier.is_empty()
    }
}
