//! Operators that have more rows to give.

use std::sync::Arc;

use cypherflow_graph::{Hop, NodeId, RelId, Symbol, Value};

use super::{Machine, batch::Batch, reach::Reach, stage::Frame, trail::Mark, walk::Walk};
use crate::{
    error::Result,
    plan::{Link, Op, Slot},
};

/// A place to come back to. It is dropped as it gives its last row, where that can be known.
pub(super) struct Choice {
    /// The operator's position.
    pub at: usize,
    trail: Mark,
    cursor: Cursor,
}

pub(super) enum Cursor {
    /// Part of the machine's `ids`, which name relationships if `rels`.
    Ids {
        slot: Slot,
        window: Window,
        rels: bool,
    },
    Scan {
        slot: Slot,
        window: Window,
        label: Option<Symbol>,
        more: Option<NodeId>,
    },
    Batch(Box<Batch>),
    /// Part of the machine's `hops`.
    Hops(Window),
    /// Rows laid end to end.
    Values {
        values: Arc<Vec<Value>>,
        next: usize,
        bytes: usize,
    },
    Range {
        slot: Slot,
        next: i64,
        step: i64,
        left: u64,
    },
    /// The same row again.
    Repeat(usize),
    Walk(Box<Walk>),
    Reach(Box<Reach>),
    Optional,
}

/// The top of a stack of candidates, of which `next..end` are still to be tried.
#[derive(Clone, Copy)]
pub(super) struct Window {
    start: u32,
    next: u32,
    end: u32,
}

impl Window {
    #[inline]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, next: start as u32, end: end as u32 }
    }

    /// The next candidate. Taking the last takes them all off the stack.
    #[inline]
    fn next<T: Copy>(&mut self, stack: &mut Vec<T>) -> Option<T> {
        let item = (self.next < self.end).then(|| stack[self.next as usize]);
        self.next += 1;
        stack.truncate(if self.is_spent() { self.start } else { self.end } as usize);
        item
    }

    #[inline]
    fn is_spent(&self) -> bool {
        self.next >= self.end
    }
}

impl Machine<'_> {
    /// A cursor over rows that are laid end to end, unless there are none.
    pub(super) fn rows(&mut self, values: Arc<Vec<Value>>) -> Result<Option<Cursor>> {
        if values.is_empty() {
            return Ok(None);
        }
        let bytes = self.claim(&Value::List(values.clone()));
        self.hold(bytes)?;
        Ok(Some(Cursor::Values { values, next: 0, bytes }))
    }

    /// Opens a choice, from which the first row will be taken like any other.
    #[inline]
    pub(super) fn open(&mut self, frame: &mut Frame, at: usize, cursor: Cursor) -> Option<usize> {
        frame.choices.push(Choice { at, trail: self.trail.mark(), cursor });
        None
    }

    /// Takes a row from the newest choice, and returns where to go on with it.
    #[inline]
    pub(super) fn resume(&mut self, frame: &mut Frame) -> Result<Option<usize>> {
        let Some(Choice { at, trail, cursor }) = frame.choices.last_mut() else { return Ok(None) };
        let (op, mut next) = (&frame.stage.ops[*at], *at + 1);
        match cursor {
            // A walk goes back along the trail by itself.
            Cursor::Walk(_) => self.trail.restore_base(*trail),
            _ => self.trail.restore(*trail),
        }
        let (found, spent) = match (cursor, op) {
            (Cursor::Hops(window), Op::Expand(expand)) => {
                let hop = window.next(&mut self.hops);
                (hop.is_some_and(|hop| self.take_hop(&expand.link, hop)), window.is_spent())
            }
            (Cursor::Ids { slot, window, rels }, _) => {
                let id = window.next(&mut self.ids);
                let value = |id: NodeId| {
                    if *rels { Value::RelRef(RelId(id.0)) } else { Value::NodeRef(id) }
                };
                (id.map(|id| self.set(*slot, value(id))).is_some(), window.is_spent())
            }
            (Cursor::Scan { slot, window, label, more }, _) => {
                if let Some(from) = more.filter(|_| window.is_spent()) {
                    self.ids.truncate(window.start as usize);
                    *more = self.access.graph().scan(*label, from, &mut self.ids);
                    *window = Window::new(window.start as usize, self.ids.len());
                    self.tick(64)?;
                }
                let node = window.next(&mut self.ids);
                let found = node.map(|node| self.set(*slot, Value::NodeRef(node))).is_some();
                (found, window.is_spent() && more.is_none())
            }
            (Cursor::Batch(batch), Op::BatchScan(scan)) => {
                let skipped = batch.next(self, scan, frame.stage, *at, &mut frame.output)?;
                next += skipped.unwrap_or(0);
                (skipped.is_some(), skipped.is_none())
            }
            (Cursor::Values { values, next, bytes }, op) => {
                *next += self.load(op, &values[*next..]);
                let spent = *next >= values.len();
                if spent {
                    self.budget.release_to(self.budget.held.saturating_sub(*bytes));
                }
                (true, spent)
            }
            (Cursor::Range { slot, next, step, left }, _) => {
                self.set(*slot, Value::Integer(*next));
                (*next, *left) = (next.wrapping_add(*step), *left - 1);
                (true, *left == 0)
            }
            (Cursor::Repeat(left), _) => {
                *left -= 1;
                (true, *left == 0)
            }
            (Cursor::Walk(walk), Op::Walk(traversal)) => {
                let found = walk.next(self, traversal)?;
                (found, !found)
            }
            (Cursor::Reach(reach), Op::Reach(traversal)) => {
                let found = reach.next(self, traversal)?;
                (found, !found)
            }
            (Cursor::Optional, Op::Optional { slots, matched, after }) => {
                let missed = self.get(*matched).is_null();
                slots.clone().filter(|_| missed).for_each(|slot| self.set(slot, Value::Null));
                next = *after;
                (missed, true)
            }
            _ => unreachable!("each operator opens its own kind of cursor"),
        };
        if spent {
            frame.choices.pop();
        }
        Ok(found.then_some(next))
    }

    #[inline]
    pub(super) fn take_hop(&mut self, link: &Link, hop: Hop) -> bool {
        if link.contested && !self.trail.take(hop) {
            return false;
        }
        self.set(link.rel, Value::RelRef(hop.rel));
        self.set(link.to, Value::NodeRef(hop.node));
        true
    }

    /// Fills the slots that `op` binds from the start of `values`, and returns how many it has.
    pub(super) fn load(&mut self, op: &Op, values: &[Value]) -> usize {
        match op {
            Op::Unwind(slot, _) => self.fill([*slot], values),
            Op::Shortest(shortest) => self.fill([shortest.traversal.link.rel], values),
            Op::HashJoin(join) => self.fill(join.slots.iter().copied(), values),
            Op::Call(call) => self.fill(call.slots.clone(), values),
            Op::Subquery { slots, .. } => self.fill(slots.clone(), values),
            Op::Merge(merge) => self.fill(merge.slots.clone(), values),
            _ => unreachable!("no other operator gives rows of values"),
        }
    }

    #[inline]
    pub(super) fn fill(
        &mut self,
        slots: impl IntoIterator<Item = Slot>,
        values: &[Value],
    ) -> usize {
        slots.into_iter().zip(values).map(|(slot, value)| self.set(slot, value.clone())).count()
    }
}
