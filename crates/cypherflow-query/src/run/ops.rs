//! What each operator does with a row that reaches it.

use std::sync::Arc;

use cypherflow_cypher::Function;
use cypherflow_graph::{Direction, Hop, NodeId, Value};

use super::{
    CELL, Flow, Machine,
    batch::Batch,
    choice::{Cursor, Window},
    sets::{KeySet, Seen},
    stage::Frame,
    walk::Walk,
};
use crate::{
    Category,
    error::Result,
    eval::IntegerRange,
    plan::{Call, Expand, Expr, HashJoin, Op, Operation, Slot, Union},
};

/// What an operator remembers from row to row.
#[derive(Default)]
pub(super) enum Memory {
    #[default]
    Nothing,
    Seen(Box<Seen>),
    Joined(Box<JoinTable>),
}

/// The rows of a join's inner side, by key.
#[derive(Default)]
pub(super) struct JoinTable {
    keys: KeySet,
    rows: Vec<Arc<Vec<Value>>>,
}

impl Frame<'_> {
    fn memory(&mut self, at: usize) -> &mut Memory {
        if self.memory.len() <= at {
            self.memory.resize_with(at + 1, Memory::default);
        }
        &mut self.memory[at]
    }
}

impl Machine<'_> {
    /// Returns where the row goes on, or `None` to go back to the newest choice.
    #[inline]
    pub(super) fn enter(&mut self, frame: &mut Frame, op: &Op, at: usize) -> Result<Option<usize>> {
        let passes = match op {
            Op::Let(slot, value) => {
                self.eval(value).map(|value| self.set(*slot, value)).map(|()| true)?
            }
            Op::Filter(test) => self.holds(test)?,
            Op::Expand(expand) => return self.expand(frame, expand, at),
            Op::Update(update) => self.update(update).map(|()| true)?,
            Op::NewTrail => {
                self.trail.begin_pattern();
                true
            }
            Op::Jump(to) => return Ok(Some(*to)),
            _ => return self.enter_other(frame, op, at),
        };
        Ok(passes.then_some(at + 1))
    }

    /// Apart from [`enter`](Self::enter), to keep the main loop small.
    #[inline(never)]
    fn enter_other(&mut self, frame: &mut Frame, op: &Op, at: usize) -> Result<Option<usize>> {
        let pass_if = |passes: bool| Ok(passes.then_some(at + 1));
        let cursor = match op {
            Op::Sieve { test, passed } => return pass_if(self.sieve(test, *passed)?),
            Op::Unwind(slot, list) => self.unwind(*slot, list)?,
            Op::Source(source) => Some(self.source(source)?),
            Op::BatchScan(scan) => Some(Cursor::Batch(Box::new(Batch::new(self, scan)))),
            Op::Endpoint { rel, node, direction } => self.endpoint(*rel, *node, *direction)?,
            Op::Walk(traversal) => Walk::new(self, traversal)?.map(Box::new).map(Cursor::Walk),
            Op::Reach(traversal) => self.reach(traversal)?,
            Op::Shortest(shortest) => {
                self.shortest(shortest).and_then(|paths| self.rows(paths.into()))?
            }
            Op::Claim(rel) => {
                let hop = self.rel(*rel)?.map(|rel| Hop { rel, node: NodeId::default() });
                return pass_if(hop.is_some_and(|hop| self.trail.take(hop)));
            }
            Op::HashJoin(join) => self.probe(frame.memory(at), join)?,
            Op::Choose { around: Some(around), sources, targets } => {
                return Ok(Some(targets[self.choose_around(*around, sources)]));
            }
            Op::Choose { around: None, sources, targets } => {
                return Ok(Some(targets[self.choose(sources, frame.stage.first_operator + at)]));
            }
            Op::Optional { matched, .. } => {
                self.set(*matched, Value::Null);
                self.open(frame, at, Cursor::Optional);
                return pass_if(true);
            }
            Op::Matched(matched) => {
                self.set(*matched, Value::Boolean(true));
                return pass_if(true);
            }
            Op::Distinct(slots) => return pass_if(self.distinct(frame.memory(at), slots)?),
            Op::Skip(count) | Op::Limit(count) => {
                let left = frame.counts[*count];
                frame.counts[*count] = left.saturating_sub(1);
                let limits = matches!(op, Op::Limit(_));
                if limits && left <= 1 {
                    frame.choices.clear();
                    frame.cut = true;
                }
                return pass_if(limits == (left > 0));
            }
            Op::Call(call) => self.call(call).map_err(|error| error.at(call.span))?,
            Op::Subquery { union, slots } if slots.is_empty() => {
                self.run_union(union, &mut |_, _| Ok(Flow::Continue(())))?;
                return pass_if(true);
            }
            Op::Subquery { union, .. } => self.subquery(union)?,
            Op::Merge(merge) => match self.merge(merge)? {
                None => return pass_if(true),
                several => several,
            },
            Op::Let(..)
            | Op::Filter(_)
            | Op::Expand(_)
            | Op::Update(_)
            | Op::NewTrail
            | Op::Jump(_) => {
                return self.enter(frame, op, at);
            }
        };
        Ok(cursor.and_then(|cursor| self.open(frame, at, cursor)))
    }

    fn sieve(&mut self, test: &Expr, passed: Slot) -> Result<bool> {
        let verdict = match self.holds(test) {
            Err(error) if error.category() == Category::Runtime => None,
            other => Some(other?),
        };
        self.set(passed, Value::Boolean(verdict.is_some()));
        Ok(verdict.unwrap_or(true))
    }

    fn unwind(&mut self, slot: Slot, list: &Expr) -> Result<Option<Cursor>> {
        if let Operation::Function(Function::Range) = list.op {
            let bounds = self.eval_all(&list.args)?;
            let range = IntegerRange::new(&bounds).map_err(|error| error.at(list.span))?;
            let cursor = |IntegerRange { first, step, len }| Cursor::Range {
                slot,
                next: first,
                step,
                left: len,
            };
            return Ok(range.filter(|range| range.len > 0).map(cursor));
        }
        Ok(match self.eval(list)? {
            Value::Null => None,
            Value::List(items) => self.rows(items)?,
            item => self.rows(Arc::new(vec![item]))?,
        })
    }

    #[inline]
    fn expand(
        &mut self,
        frame: &mut Frame,
        Expand { link, given }: &Expand,
        at: usize,
    ) -> Result<Option<usize>> {
        let Some((from, to)) = self.link_ends(link)? else { return Ok(None) };
        let start = self.hops.len();
        if *given {
            let Some(rel) = self.rel(link.rel)? else { return Ok(None) };
            let ends = self.graph().ends(rel);
            let ends =
                ends.filter(|ends| link.types.is_empty() || link.types.contains(&ends.rel_type));
            let node = ends.and_then(|ends| match link.direction {
                Direction::Outgoing | Direction::Both if ends.from == from => Some(ends.to),
                Direction::Incoming | Direction::Both if ends.to == from => Some(ends.from),
                _ => None,
            });
            self.hops.extend(
                node.filter(|&node| to.is_none_or(|to| to == node)).map(|node| Hop { rel, node }),
            );
        } else {
            link.hops(self.access.graph(), from, to, &mut self.hops);
        }
        let found = self.hops.len() - start;
        self.tick(if to.is_some() { 16 } else { 0 } + found)?;
        Ok(match found {
            0 => None,
            1 => self.hops.pop().filter(|&hop| self.take_hop(link, hop)).map(|_| at + 1),
            _ => self.open(frame, at, Cursor::Hops(Window::new(start, start + found))),
        })
    }

    fn endpoint(&mut self, rel: Slot, slot: Slot, direction: Direction) -> Result<Option<Cursor>> {
        let Some(ends) = self.rel(rel)?.and_then(|rel| self.graph().ends(rel)) else {
            return Ok(None);
        };
        let start = self.ids.len();
        self.ids.push(if direction == Direction::Incoming { ends.to } else { ends.from });
        self.ids.extend((direction == Direction::Both && ends.to != ends.from).then_some(ends.to));
        Ok(Some(Cursor::Ids { slot, window: Window::new(start, self.ids.len()), rels: false }))
    }

    fn distinct(&mut self, memory: &mut Memory, slots: &[Slot]) -> Result<bool> {
        let Memory::Seen(seen) = memory else {
            *memory = Memory::Seen(Box::default());
            return self.distinct(memory, slots);
        };
        seen.insert_slots(self, slots)
    }

    fn probe(&mut self, memory: &mut Memory, join: &HashJoin) -> Result<Option<Cursor>> {
        let Memory::Joined(table) = memory else {
            *memory = Memory::Joined(Box::new(self.build(join)?));
            return self.probe(memory, join);
        };
        if table.rows.is_empty() {
            return Ok(None);
        }
        let key = self.eval(&join.probe_key)?;
        table.keys.find(&[key]).map_or(Ok(None), |group| self.rows(table.rows[group].clone()))
    }

    fn build(&mut self, join: &HashJoin) -> Result<JoinTable> {
        let mut table = JoinTable::default();
        // Not `run`, which would release what the table holds.
        let _ = self.run_stages(&join.build.stages, &mut super::Table::unit(), &mut |machine| {
            let key = machine.eval(&join.build_key)?;
            if !key.is_null() {
                let (group, new) = table.keys.insert(machine, &[key])?;
                table.rows.extend(new.then(Arc::default));
                machine.hold((join.slots.len() + 4 * usize::from(new)) * CELL)?;
                let row = join.slots.iter().map(|&slot| machine.get(slot).clone());
                Arc::make_mut(&mut table.rows[group]).extend(row);
            }
            Ok(Flow::Continue(()))
        })?;
        Ok(table)
    }

    fn call(
        &mut self,
        Call { procedure, arguments, columns, .. }: &Call,
    ) -> Result<Option<Cursor>> {
        let arguments = self.eval_all(arguments)?.into_iter().enumerate();
        let arguments = arguments.map(|(at, value)| procedure.argument(at, self.detach(&value)?));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        let found = procedure.call(self.graph(), &arguments)?;
        self.tick(usize::MAX)?;
        if procedure.signature.outputs.is_empty() {
            return Ok(Some(Cursor::Repeat(1)));
        }
        if columns.is_empty() {
            return Ok((!found.is_empty()).then_some(Cursor::Repeat(found.len())));
        }
        self.allocate(found.len() * columns.len() * CELL)?;
        let values = found.iter().flat_map(|row| columns.iter().map(|&column| row[column].clone()));
        self.rows(Arc::new(values.collect()))
    }

    fn subquery(&mut self, union: &Union) -> Result<Option<Cursor>> {
        let mut values = Vec::new();
        self.run_union(union, &mut |machine, columns| {
            for &slot in columns {
                values.push(machine.hold_slot(slot)?);
            }
            Ok(Flow::Continue(()))
        })?;
        self.rows(Arc::new(values))
    }
}
