//! Shortest paths, by a breadth-first search from both ends.

use std::{collections::hash_map::Entry, sync::Arc};

use cypherflow_graph::{Direction, Hop, NodeId, PathRef, RelId, Value};
use foldhash::HashMap;

use super::{CELL, Flow, Machine, walk::Walk};
use crate::{
    error::Result,
    plan::{ShortestPaths, Traversal},
};

/// What the search from one end has found.
struct Side {
    direction: Direction,
    positions: HashMap<NodeId, usize>,
    visits: Vec<Visit>,
    /// The ways into each visit but the first, as linked lists.
    ways: Vec<Way>,
    /// Where the deepest level begins in `visits`.
    level: usize,
}

struct Visit {
    node: NodeId,
    way: Option<usize>,
}

struct Way {
    rel: RelId,
    parent: usize,
    other: Option<usize>,
}

struct Search<'t> {
    traversal: &'t Traversal,
    max: usize,
    all: bool,
    banned: Option<RelId>,
}

impl Side {
    fn new(node: NodeId, direction: Direction) -> Self {
        const ROOM: usize = 96;
        let mut positions = HashMap::with_capacity_and_hasher(ROOM, Default::default());
        positions.insert(node, 0);
        let mut visits = Vec::with_capacity(ROOM);
        visits.push(Visit { node, way: None });
        Self { direction, positions, visits, ways: Vec::with_capacity(ROOM), level: 0 }
    }

    /// About what it costs to go one level deeper. Degrees matter most while there are few nodes.
    fn cost(&self, machine: &Machine) -> usize {
        let level = &self.visits[self.level..];
        let sample = &level[..level.len().min(16)];
        let degrees = sample.iter().map(|visit| machine.graph().degree(visit.node, self.direction));
        degrees.sum::<usize>().saturating_mul(level.len()) / sample.len().max(1)
    }

    /// Every way from a visit back to this side's end.
    fn routes(&self, machine: &mut Machine, visit: usize) -> Result<Vec<Vec<Hop>>> {
        let (mut routes, mut route) = (Vec::new(), Vec::new());
        let mut pending = vec![(self.visits[visit].way, 0)];
        while let Some((way, depth)) = pending.pop() {
            route.truncate(depth);
            let Some(&Way { rel, parent, other }) = way.map(|way| &self.ways[way]) else {
                machine.hold((depth + 2) * CELL)?;
                machine.tick(depth)?;
                routes.push(route.clone());
                continue;
            };
            pending.extend(other.map(|other| (Some(other), depth)));
            route.push(Hop { rel, node: self.visits[parent].node });
            pending.push((self.visits[parent].way, depth + 1));
        }
        Ok(routes)
    }
}

impl Search<'_> {
    /// The hops of one shortest path, or of all.
    fn between(&self, machine: &mut Machine, from: NodeId, to: NodeId) -> Result<Vec<Vec<Hop>>> {
        if from == to {
            return Ok(vec![Vec::new()]);
        }
        let direction = self.traversal.link.direction;
        let (mut left, mut right) =
            (Side::new(from, direction), Side::new(to, direction.reversed()));
        let (mut meetings, mut hops) = (Vec::new(), Vec::new());
        for _ in 0..self.max {
            let forward = left.cost(machine) <= right.cost(machine);
            let (near, far) = if forward { (&mut left, &right) } else { (&mut right, &left) };
            self.deepen(machine, near, far, &mut meetings, &mut hops)?;
            if !meetings.is_empty() || near.level == near.visits.len() {
                break;
            }
        }
        let mut paths = Vec::new();
        for node in meetings {
            let onward = right.routes(machine, right.positions[&node])?;
            for back in left.routes(machine, left.positions[&node])? {
                let nodes = back.iter().rev().skip(1).map(|hop| hop.node).chain([node]);
                let out: Vec<_> =
                    back.iter().rev().zip(nodes).map(|(hop, node)| Hop { node, ..*hop }).collect();
                for rest in &onward {
                    machine.hold((out.len() + rest.len() + 4) * CELL)?;
                    machine.tick(out.len() + rest.len())?;
                    paths.push([&out[..], rest].concat());
                }
            }
        }
        Ok(paths)
    }

    /// Adds a level to `near`, and notes its nodes that `far` has reached too.
    fn deepen(
        &self,
        machine: &mut Machine,
        near: &mut Side,
        far: &Side,
        meetings: &mut Vec<NodeId>,
        hops: &mut Vec<Hop>,
    ) -> Result<()> {
        let end = near.visits.len();
        for parent in std::mem::replace(&mut near.level, end)..end {
            machine.graph().expand(
                near.visits[parent].node,
                near.direction,
                &self.traversal.link.types,
                hops,
            );
            machine.tick(1 + hops.len())?;
            machine.check_room((near.visits.len() + near.ways.len()) * 3 * CELL)?;
            for hop in hops.drain(..) {
                let entry = near.positions.entry(hop.node);
                let known = matches!(&entry, Entry::Occupied(at) if !self.all || *at.get() < end);
                if known || Some(hop.rel) == self.banned || !machine.allows(self.traversal, hop)? {
                    continue;
                }
                let at = *entry.or_insert(near.visits.len());
                if at == near.visits.len() {
                    near.visits.push(Visit { node: hop.node, way: None });
                    meetings.extend(far.positions.contains_key(&hop.node).then_some(hop.node));
                }
                let other = near.visits[at].way.replace(near.ways.len());
                near.ways.push(Way { rel: hop.rel, parent, other });
                if !self.all && !meetings.is_empty() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// The shortest trails that leave `node` and come back: each first hop, then the shortest way
    /// back without it. If `any`, the first that is short enough will do.
    fn cycles(&self, machine: &mut Machine, node: NodeId, any: bool) -> Result<Vec<Vec<Hop>>> {
        let (mut firsts, mut cycles) = (Vec::new(), Vec::<Vec<Hop>>::new());
        self.traversal.link.hops(machine.graph(), node, None, &mut firsts);
        for first in firsts {
            let longest =
                cycles.first().map_or(self.max, |best| best.len() - usize::from(!self.all));
            if longest == 0 || any && !cycles.is_empty() {
                break;
            }
            if !machine.allows(self.traversal, first)? {
                continue;
            }
            let back = Search { max: longest - 1, banned: Some(first.rel), ..*self };
            for mut cycle in back.between(machine, first.node, node)? {
                cycle.insert(0, first);
                if cycles.first().is_some_and(|best| best.len() > cycle.len()) {
                    cycles.clear();
                }
                cycles.push(cycle);
            }
        }
        Ok(cycles)
    }

    /// The shortest trails of at least one hop, or of none if the traversal allows that.
    fn run(
        &self,
        machine: &mut Machine,
        from: NodeId,
        to: NodeId,
        any: bool,
    ) -> Result<Vec<Vec<Hop>>> {
        let held = machine.budget.held;
        let found = match from == to && self.traversal.min > 0 {
            true => self.cycles(machine, from, any),
            false => self.between(machine, from, to),
        };
        machine.budget.release_to(held);
        found
    }
}

impl Machine<'_> {
    /// Whether a traversal whose least length is 0 or 1 leads from `from` to `to`.
    pub(super) fn connects(
        &mut self,
        traversal: &Traversal,
        from: NodeId,
        to: NodeId,
    ) -> Result<bool> {
        let search = Search { traversal, max: traversal.max, all: false, banned: None };
        Ok(!search.run(self, from, to, true)?.is_empty())
    }

    pub(super) fn shortest(&mut self, shortest: &ShortestPaths) -> Result<Vec<Value>> {
        let traversal = &shortest.traversal;
        let Some((from, Some(to))) = self.traversal_ends(traversal)? else { return Ok(Vec::new()) };
        let search = Search { traversal, max: traversal.max, all: shortest.all, banned: None };
        let candidates = search.run(self, from, to, false)?;
        let Some(least) = candidates.first().map(Vec::len) else { return Ok(Vec::new()) };
        let mut paths = Vec::new();
        for hops in candidates.into_iter().filter(|_| least >= traversal.min) {
            paths.extend(self.checked(shortest, from, hops)?);
        }
        // No shortest path will do, so try every trail, by length.
        let mut length = least.max(traversal.min);
        while paths.is_empty()
            && length <= traversal.max
            && self.try_length(shortest, from, length, &mut paths)?
        {
            length += 1;
        }
        Ok(paths)
    }

    /// Adds the acceptable trails of exactly `length`, and returns whether there may be longer ones.
    fn try_length(
        &mut self,
        shortest: &ShortestPaths,
        from: NodeId,
        length: usize,
        paths: &mut Vec<Value>,
    ) -> Result<bool> {
        let (mark, base, held) = (self.trail.mark(), self.trail.len(), self.budget.held);
        self.trail.begin_pattern();
        let Some(mut walk) = Walk::new(self, &shortest.traversal)? else { return Ok(false) };
        (walk.min, walk.max) = (length, length);
        while (shortest.all || paths.is_empty()) && walk.next(self, &shortest.traversal)? {
            if let Some(path) = self.checked(shortest, from, self.trail.since(base).to_vec())? {
                self.hold_value(&path)?;
                paths.push(path);
            }
        }
        self.trail.restore(mark);
        self.budget.release_to(held);
        Ok(walk.reached_max)
    }

    /// The path, if it satisfies the conditions on it.
    fn checked(
        &mut self,
        shortest: &ShortestPaths,
        start: NodeId,
        hops: Vec<Hop>,
    ) -> Result<Option<Value>> {
        self.allocate(hops.len() * CELL)?;
        let path = Value::PathRef(Arc::new(PathRef { start, hops }));
        let Some(check) = &shortest.check else { return Ok(Some(path)) };
        self.set(shortest.traversal.link.rel, path.clone());
        Ok(self.run(check, &mut |_| Ok(Flow::Break(())))?.is_break().then_some(path))
    }
}
