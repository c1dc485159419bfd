//! The distinct ends of a variable-length pattern whose least length is 0 or 1, breadth first.

use cypherflow_graph::{Direction, Hop, NodeId};

use super::{Machine, choice::Cursor, sets::NodeSet};
use crate::{error::Result, plan::Traversal};

pub(super) struct Reach {
    /// The nodes in the order in which they were found. The first is the origin.
    found: Vec<NodeId>,
    seen: NodeSet,
    expanded: usize,
    returned: usize,
    /// The depth of the next node to expand, and where that depth ends in `found`.
    depth: usize,
    depth_end: usize,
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
        let reach =
            Reach { found, seen, expanded: 0, returned, depth: 0, depth_end: 1, needs_cycle, hops };
        Ok(Some(Cursor::Reach(Box::new(reach))))
    }
}

impl Reach {
    /// Binds the next end.
    pub fn next(&mut self, machine: &mut Machine, traversal: &Traversal) -> Result<bool> {
        loop {
            while let Some(&node) = self.found.get(self.returned) {
                self.returned += 1;
                if machine.ends_at(traversal, node)? {
                    return Ok(true);
                }
            }
            if self.expanded == self.depth_end {
                (self.depth, self.depth_end) = (self.depth + 1, self.found.len());
            }
            if self.expanded == self.found.len() || self.depth == traversal.max {
                let origin = self.found[0];
                return Ok(std::mem::take(&mut self.needs_cycle)
                    && machine.ends_at(traversal, origin)?
                    && machine.connects(traversal, origin, origin)?);
            }
            self.expand(machine, traversal)?;
        }
    }

    /// Expands some nodes in a row, which lets their reads from memory overlap.
    fn expand(&mut self, machine: &mut Machine, traversal: &Traversal) -> Result<()> {
        let end = self.depth_end.min(self.expanded + 64);
        for &node in &self.found[self.expanded..end] {
            traversal.link.hops(machine.graph(), node, None, &mut self.hops);
        }
        self.expanded = end;
        machine.tick(1 + self.hops.len())?;
        machine.check_room(self.found.len() * size_of::<NodeId>())?;
        for hop in self.hops.drain(..) {
            if machine.allows(traversal, hop)? && self.seen.insert(hop.node) {
                self.found.push(hop.node);
            }
        }
        Ok(())
    }
}
