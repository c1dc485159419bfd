//! Going outward from a node, breadth first.

use cypherflow_graph::{Direction, GraphRead, Hop, NodeId, RelId, WEIGHT};
use foldhash::HashSet;

use super::{
    Degree, Timestamp,
    stored::{self, NAMES},
};
use crate::Error;

/// How many nodes and relationships, together, one call of `illuminate` may return.
pub const MAX_NEIGHBOURHOOD: usize = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Along {
    /// Outgoing links between vertices. Those of one pair are one edge.
    Edges,
    /// Every relationship, either way.
    Everything,
}

/// What to look for.
#[derive(Clone, Copy)]
pub(super) struct Walk {
    pub along: Along,
    pub step: u32,
    pub top_k: u32,
}

/// A relationship that was followed.
pub(super) struct Arm {
    pub from: NodeId,
    pub to: NodeId,
    pub rel: RelId,
    pub weight: f32,
    pub expiration: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Found {
    pub nodes: Vec<(NodeId, Degree)>,
    pub arms: Vec<Arm>,
}

impl Walk {
    /// Gives up once it has looked at more than `effort` relationships.
    pub fn from(self, graph: &dyn GraphRead, seed: NodeId, effort: usize) -> Result<Found, Error> {
        let mut walker = Walker { graph, along: self.along, effort, hops: Vec::new() };
        let (mut found, mut arms) = (Found::default(), Vec::new());
        let (mut queue, mut seen) = (vec![(seed, 0)], HashSet::from_iter([seed]));
        let mut followed = HashSet::default();

        while let Some(&(node, distance)) = queue.get(found.nodes.len()) {
            let mut count = |direction, is_followed: bool| {
                let neighbours = walker.look(node, direction)?;
                if is_followed && distance < self.step {
                    walker.add_arms(node, direction, &mut arms);
                }
                Ok::<_, Error>(neighbours)
            };
            let outgoing = count(Direction::Outgoing, true)?;
            let incoming = count(Direction::Incoming, self.along == Along::Everything)?;
            found.nodes.push((node, Degree { incoming, outgoing }));

            self.keep_heaviest(&mut arms);
            for arm in arms.drain(..) {
                if seen.insert(arm.to) {
                    queue.push((arm.to, distance + 1));
                }
                if self.along == Along::Edges || followed.insert(arm.rel) {
                    found.arms.push(arm);
                }
            }
            if queue.len() + found.arms.len() > MAX_NEIGHBOURHOOD {
                return Err(too_large());
            }
        }
        Ok(found)
    }

    fn keep_heaviest(self, arms: &mut Vec<Arm>) {
        let order = |a: &Arm, b: &Arm| b.weight.total_cmp(&a.weight).then(a.rel.cmp(&b.rel));
        let top_k = self.top_k as usize;
        if (1..arms.len()).contains(&top_k) {
            arms.select_nth_unstable_by(top_k, order);
            arms.truncate(top_k);
        }
        arms.sort_unstable_by(order);
    }
}

struct Walker<'g> {
    graph: &'g dyn GraphRead,
    along: Along,
    effort: usize,
    /// What the last [`look`](Self::look) saw, by neighbour.
    hops: Vec<Hop>,
}

impl Walker<'_> {
    /// Returns how many distinct neighbours lie that way.
    fn look(&mut self, node: NodeId, direction: Direction) -> Result<u32, Error> {
        let Self { graph, hops, .. } = self;
        hops.clear();
        let types = if self.along == Along::Edges { &[NAMES.link][..] } else { &[] };
        graph.expand(node, direction, types, hops);
        self.effort = self.effort.checked_sub(hops.len()).ok_or_else(too_large)?;
        if self.along == Along::Edges {
            hops.retain(|hop| graph.record(hop.node).and_then(stored::key_of).is_some());
        }
        hops.sort_unstable_by_key(|hop| (hop.node, hop.rel));
        Ok(hops.chunk_by(|a, b| a.node == b.node).count() as u32)
    }

    fn add_arms(&self, from: NodeId, direction: Direction, arms: &mut Vec<Arm>) {
        let graph = self.graph;
        let is_one_edge = |a: &Hop, b: &Hop| self.along == Along::Edges && a.node == b.node;
        let weight = |hop: &Hop| graph.rel_property(hop.rel, *WEIGHT).as_f64().unwrap_or(0.0);
        let deadline = |hop: &Hop| graph.next_expiry(hop.rel);
        // A loop has been seen on the way out.
        let is_new = |hops: &&[Hop]| direction == Direction::Outgoing || hops[0].node != from;
        arms.extend(self.hops.chunk_by(is_one_edge).filter(is_new).map(|hops| Arm {
            from,
            to: hops[0].node,
            rel: hops[0].rel,
            weight: hops.iter().map(weight).sum::<f64>() as f32,
            expiration: hops.iter().filter_map(deadline).min().map(Timestamp::from_deadline),
        }));
    }
}

fn too_large() -> Error {
    Error::Refused(format!(
        "the neighbourhood has more than {MAX_NEIGHBOURHOOD} nodes and relationships, the limit; \
         lower `step` or set `top_k`"
    ))
}
