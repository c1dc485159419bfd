//! Every trail of a variable-length pattern, depth first, on a stack of its own.

use cypherflow_graph::{Hop, NodeId, Value};

use super::{CELL, Machine};
use crate::{
    error::Result,
    plan::{Link, Traversal},
};

pub(super) struct Walk {
    /// The hops that are still to be tried, the deepest last.
    pending: Vec<Hop>,
    /// Where each depth's hops begin in `pending`.
    levels: Vec<usize>,
    /// The length of the trail before the walk.
    base: usize,
    /// The first node, until the walk has begun.
    origin: Option<NodeId>,
    target: Option<NodeId>,
    pub min: usize,
    pub max: usize,
    /// Whether any trail has been `max` long.
    pub reached_max: bool,
    bytes: usize,
}

impl Machine<'_> {
    /// Where a link starts, and where it must end if that is bound; `None` if either is null.
    #[inline]
    pub(super) fn link_ends(&self, link: &Link) -> Result<Option<(NodeId, Option<NodeId>)>> {
        let Some(from) = self.node(link.from)? else { return Ok(None) };
        Ok(if link.closes {
            self.node(link.to)?.map(|to| (from, Some(to)))
        } else {
            Some((from, None))
        })
    }

    /// [`link_ends`](Self::link_ends), if they satisfy the traversal's conditions on every node.
    pub(super) fn traversal_ends(
        &mut self,
        traversal: &Traversal,
    ) -> Result<Option<(NodeId, Option<NodeId>)>> {
        let Some((from, to)) = self.link_ends(&traversal.link)? else { return Ok(None) };
        for step in traversal.steps.iter().filter(|step| step.on_nodes) {
            for node in [from].into_iter().chain(to) {
                self.set(step.item, Value::NodeRef(node));
                if !self.holds(&step.test)? {
                    return Ok(None);
                }
            }
        }
        Ok((traversal.min <= traversal.max).then_some((from, to)))
    }

    /// Whether a traversal may take `hop`.
    #[inline]
    pub(super) fn allows(&mut self, traversal: &Traversal, hop: Hop) -> Result<bool> {
        for step in &traversal.steps {
            self.set(
                step.item,
                if step.on_nodes { Value::NodeRef(hop.node) } else { Value::RelRef(hop.rel) },
            );
            if !self.holds(&step.test)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Binds the traversal's last node, and returns whether it may end there.
    #[inline]
    pub(super) fn ends_at(&mut self, traversal: &Traversal, node: NodeId) -> Result<bool> {
        self.set(traversal.link.to, Value::NodeRef(node));
        for test in &traversal.accept {
            if !self.holds(test)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Walk {
    pub fn new(machine: &mut Machine, traversal: &Traversal) -> Result<Option<Self>> {
        Ok(machine.traversal_ends(traversal)?.map(|(origin, target)| Self {
            pending: Vec::new(),
            levels: Vec::new(),
            base: machine.trail.len(),
            origin: Some(origin),
            target,
            min: traversal.min,
            max: traversal.max,
            reached_max: false,
            bytes: 0,
        }))
    }

    /// Puts the next trail on the machine's, and binds its end.
    pub fn next(&mut self, machine: &mut Machine, traversal: &Traversal) -> Result<bool> {
        if let Some(origin) = self.origin.take()
            && self.visit(machine, traversal, origin)?
        {
            return Ok(true);
        }
        loop {
            while self.levels.pop_if(|start| *start == self.pending.len()).is_some() {}
            let Some(hop) = self.pending.pop() else {
                machine.release(std::mem::take(&mut self.bytes));
                return Ok(false);
            };
            machine.tick(1)?;
            machine.trail.truncate(self.base + self.levels.len() - 1);
            if machine.trail.take(hop)
                && machine.allows(traversal, hop)?
                && self.visit(machine, traversal, hop.node)?
            {
                return Ok(true);
            }
        }
    }

    /// Queues the hops from `node`, and returns whether the trail to it is a match.
    #[inline]
    fn visit(
        &mut self,
        machine: &mut Machine,
        traversal: &Traversal,
        node: NodeId,
    ) -> Result<bool> {
        let depth = self.levels.len();
        if depth < self.max {
            self.levels.push(self.pending.len());
            traversal.link.hops(machine.graph(), node, None, &mut self.pending);
            let bytes = self.pending.capacity() * CELL;
            if bytes > self.bytes {
                machine.hold(bytes - std::mem::replace(&mut self.bytes, bytes))?;
            }
        } else {
            self.reached_max = true;
        }
        let ends = depth >= self.min && self.target.is_none_or(|target| target == node);
        if !ends || !machine.ends_at(traversal, node)? {
            return Ok(false);
        }
        machine.set(traversal.link.rel, machine.trail.stretch(self.base, traversal.reversed));
        Ok(true)
    }
}
