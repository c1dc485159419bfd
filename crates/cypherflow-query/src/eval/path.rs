//! Paths and their parts, made from the elements of a match.

use std::sync::Arc;

use cypherflow_graph::{Hop, NodeId, PathRef, Value};

use smallvec::SmallVec;

use crate::{
    error::Result,
    plan::{Expr, PathPart},
    run::{CELL, Machine, node_id},
};

/// One relationship pattern's part of a path.
#[derive(Clone, Copy)]
enum Segment<'t> {
    Single(Hop),
    Forwards(&'t [Hop]),
    /// Hops that were taken from right to left, starting at this node.
    Backwards(&'t [Hop], NodeId),
}

impl Segment<'_> {
    #[inline]
    fn len(self) -> usize {
        match self {
            Self::Single(_) => 1,
            Self::Forwards(hops) | Self::Backwards(hops, _) => hops.len(),
        }
    }

    #[inline]
    fn get(self, at: usize) -> Hop {
        match self {
            Self::Single(hop) => hop,
            Self::Forwards(hops) => hops[at],
            Self::Backwards(hops, end) => {
                let at = hops.len() - 1 - at;
                Hop { node: at.checked_sub(1).map_or(end, |before| hops[before].node), ..hops[at] }
            }
        }
    }
}

impl Machine<'_> {
    pub(super) fn path(&mut self, part: PathPart, elements: &[Expr]) -> Result<Value> {
        let value = self.path_part(part, elements).unwrap_or_default();
        if let Value::PathRef(path) = &value {
            self.allocate(path.hops.len() * CELL)?;
        } else if let Value::List(items) = &value {
            self.allocate(items.len() * CELL)?;
        }
        Ok(value)
    }

    /// `None` for null.
    #[inline]
    fn path_part(&self, part: PathPart, elements: &[Expr]) -> Option<Value> {
        let start = self.node_at(&elements[0])?;
        if let [_, pair @ ..] = elements
            && pair.len() == 2
        {
            return part_of(part, start, &[self.segment(pair)?]);
        }
        let segments = elements[1..].chunks_exact(2).map(|pair| self.segment(pair));
        part_of(part, start, &segments.collect::<Option<SmallVec<[_; 4]>>>()?)
    }

    #[inline(always)]
    fn node_at(&self, element: &Expr) -> Option<NodeId> {
        node_id(self.peek(element)?).ok()?
    }

    #[inline(always)]
    fn segment(&self, pair: &[Expr]) -> Option<Segment<'_>> {
        let node = self.node_at(&pair[1])?;
        Some(match self.peek(&pair[0])? {
            Value::Integer(stretch) => match self.trail.read(*stretch) {
                (hops, false) => Segment::Forwards(hops),
                (hops, true) => Segment::Backwards(hops, node),
            },
            Value::RelRef(rel) => Segment::Single(Hop { rel: *rel, node }),
            Value::Relationship(rel) => Segment::Single(Hop { rel: rel.id, node }),
            _ => return None,
        })
    }
}

#[inline(always)]
fn part_of(part: PathPart, start: NodeId, segments: &[Segment]) -> Option<Value> {
    let len: usize = segments.iter().map(|segment| segment.len()).sum();
    let position = |at: i64, len| usize::try_from(if at < 0 { at + len as i64 } else { at }).ok();
    let hops = || all_hops(segments, len);
    Some(match part {
        PathPart::Length => Value::Integer(len as i64),
        PathPart::Relationship(at) => Value::RelRef(hop_at(segments, position(at, len)?)?.rel),
        PathPart::Node(at) => match position(at, len + 1)?.checked_sub(1) {
            Some(at) => Value::NodeRef(hop_at(segments, at)?.node),
            None => Value::NodeRef(start),
        },
        PathPart::Path => Value::PathRef(Arc::new(PathRef { start, hops: hops() })),
        PathPart::Relationships => hops().into_iter().map(|hop| Value::RelRef(hop.rel)).collect(),
    })
}

#[inline(always)]
fn hop_at(segments: &[Segment], mut at: usize) -> Option<Hop> {
    for segment in segments {
        match at.checked_sub(segment.len()) {
            None => return Some(segment.get(at)),
            Some(rest) => at = rest,
        }
    }
    None
}

fn all_hops(segments: &[Segment], len: usize) -> Vec<Hop> {
    let mut hops = Vec::with_capacity(len);
    for segment in segments {
        hops.extend((0..segment.len()).map(|at| segment.get(at)));
    }
    hops
}
