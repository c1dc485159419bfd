//! The distinct ends of a variable-length pattern whose least length is 0 or 1, breadth first.

use std::hint::black_box;

use cypherflow_graph::{Direction, Hop, NodeId};

use super::{Machine, choice::Cursor, sets::NodeSet};
use crate::{error::Result, plan::Traversal};

/// A depth of more nodes than this is worth sorting.
const SORTED: usize = 2048;
/// The records of this many nodes are fetched together, so that the waits for memory overlap.
const FETCHED: usize = 32;

pub(super) struct Reach {
    /// The nodes in the order in which they were found. The first is the origin.
    found: Vec<NodeId>,
    seen: NodeSet,
    expanded: usize,
    returned: usize,
    /// The depth of the nodes that have not been expanded.
    depth: usize,

    /// Whether the origin still needs a search of its own: without a direction, the way back to it
    /// could be the way out.
    needs_cycle: bool,
    hops: Vec<Hop>,
}

impl Machine<'_> {
    pub(super) fn reach(&mut self, traversal: &Traversal) -> Result<Option<Cursor>> {
        let Some((origin, target)) = self.traversal_ends(traversal)? else { return Ok(None) };
        if let Some(target) = target {
            let found =
                self.ends_at(traversal, target)? && self.connects(traversal, origin, target)?;
            return Ok(found.then_some(Cursor::Repeat(1)));
        }
        let needs_cycle = traversal.min > 0 && traversal.link.direction == Direction::Both;
        let mut seen = NodeSet::default();
        if traversal.min == 0 || needs_cycle {
            seen.insert(origin);
        }
        let (found, returned, hops) = (vec![origin], traversal.min, Vec::new());
        let reach = Reach { found, seen, expanded: 0, returned, depth: 0, needs_cycle, hops };
        Ok(Some(Cursor::Reach(Box::new(reach))))
    }
}

impl Reach {
    /// Binds the next end.
    pub fn next(&mut self, machine: &mut Machine, traversal: &Traversal) -> Result<bool> {
        loop {
            while let Some(&node) = self.found.get(self.returned) {
                if !traversal.accept.is_empty() && self.returned.is_multiple_of(FETCHED) {
                    let ahead = self.found[self.returned..].iter().take(FETCHED);
                    black_box(ahead.filter_map(|&node| machine.graph().labels_of(node)).count());
                }
                self.returned += 1;
                if machine.ends_at(traversal, node)? {
                    return Ok(true);
                }
            }

            if self.expanded == self.found.len() || self.depth == traversal.max {
                let origin = self.found[0];
                return Ok(std::mem::take(&mut self.needs_cycle)
                    && machine.ends_at(traversal, origin)?
                    && machine.connects(traversal, origin, origin)?);
            }
            self.deepen(machine, traversal)?;
        }
    }

    /// Finds the next depth. In the order of their ids, its nodes are then read with few cache misses.
    fn deepen(&mut self, machine: &mut Machine, traversal: &Traversal) -> Result<()> {
        let end = self.found.len();
        for at in (self.expanded..end).step_by(64) {
            let (nodes, link) = (&self.found[at..end.min(at + 64)], &traversal.link);
            machine.graph().expand_all(nodes, link.direction, &link.types, &mut self.hops);
            machine.tick(1 + self.hops.len())?;
            for hop in self.hops.drain(..) {
                if machine.allows(traversal, hop)? && self.seen.insert(hop.node) {
                    self.found.push(hop.node);
                }
            }
        }
        if self.found.len() - end > SORTED {
            self.found[end..].sort_unstable();
        }
        (self.expanded, self.depth) = (end, self.depth + 1);
        machine.check_room(self.found.len() * size_of::<NodeId>())
    }
}
