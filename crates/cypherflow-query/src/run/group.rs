use std::sync::Arc;

use cypherflow_graph::{ArcStr, Value};

use super::{
    Machine, Table,
    aggregate::Accumulator,
    discard,
    sets::{KeySet, Seen},
};
use crate::{
    error::Result,
    plan::{Aggregation, Grouping},
};

/// The groups of an aggregation so far.
pub(super) struct Groups<'p> {
    grouping: &'p Grouping,
    keys: KeySet,
    /// The key and the group of the last row.
    key: Vec<Value>,
    last: usize,
    len: usize,
    pub columns: Vec<Totals<'p>>,
}

/// One aggregate, for every group.
pub(super) struct Totals<'p> {
    pub aggregation: &'p Aggregation,
    pub groups: Vec<Accumulator>,
    seen: Option<Box<Seen>>,
}

impl<'p> Groups<'p> {
    pub fn new(grouping: &'p Grouping) -> Self {
        // Without keys there is one group, even if there are no rows.
        let len = usize::from(grouping.keys.is_empty());
        let totals = |aggregation: &'p Aggregation| Totals {
            aggregation,
            groups: vec![Accumulator::new(aggregation.function); len],
            seen: aggregation.distinct.then(Box::default),
        };
        let columns = grouping.aggregates.iter().map(totals).collect();
        Self {
            grouping,
            keys: KeySet::default(),
            key: vec![Value::Null; grouping.keys.len()],
            last: 0,
            len,
            columns,
        }
    }

    /// Adds the row that is in the slots.
    #[inline]
    pub fn push(&mut self, machine: &mut Machine) -> Result<()> {
        let mut group = 0;
        if !self.grouping.keys.is_empty() {
            let keys = &self.grouping.keys;
            group = self.group_of(machine, |machine, at| machine.eval(&keys[at].1))?;
        }
        for totals in &mut self.columns {
            let (first, rest) = match totals.aggregation.arguments.split_first() {
                Some((first, rest)) => (machine.eval(first)?, rest),
                None => (Value::Boolean(true), &[][..]),
            };
            if let [percentile] = rest {
                let value = machine.eval(percentile)?;
                totals.groups[group]
                    .set_percentile(&value)
                    .map_err(|error| error.at(percentile.span))?;
            }
            totals.add(machine, group, first)?;
        }
        Ok(())
    }

    /// The number of the group that has the keys which `key` gives.
    #[inline]
    pub fn group_of(
        &mut self,
        machine: &mut Machine,
        mut key: impl FnMut(&mut Machine, usize) -> Result<Value>,
    ) -> Result<usize> {
        // Rows often come in runs of one group.
        let mut same = self.len > 0;
        for (at, last) in self.key.iter_mut().enumerate() {
            let value = key(machine, at)?;
            same = same && is_same(last, &value);
            discard(std::mem::replace(last, value));
        }
        if same {
            return Ok(self.last);
        }
        let (group, new) = self.keys.insert(machine, &self.key)?;
        self.last = group;
        if new {
            self.len += 1;
            machine.hold(self.columns.len() * size_of::<Accumulator>())?;
            for totals in &mut self.columns {
                totals.groups.push(Accumulator::new(totals.aggregation.function));
            }
        }
        Ok(group)
    }

    pub fn finish(mut self, machine: &mut Machine) -> Result<Table> {
        let mut table = Table::with_rows(self.len);
        let width = self.grouping.keys.len();
        for (at, &(slot, _)) in self.grouping.keys.iter().enumerate() {
            let column = self.keys.values.iter_mut().skip(at).step_by(width);
            table.put(slot, column.map(std::mem::take).collect());
        }
        for Totals { aggregation, groups, .. } in self.columns {
            let finish = |total: Accumulator| total.finish(machine, aggregation.function);
            let column: Result<Vec<_>> = groups.into_iter().map(finish).collect();
            table.put(aggregation.slot, column.map_err(|error| error.at(aggregation.span))?);
        }
        Ok(table)
    }
}

/// Equality where it costs next to nothing, and otherwise false.
#[inline]
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Integer(a), Value::Integer(b)) => a == b,
        (Value::NodeRef(a), Value::NodeRef(b)) => a == b,
        (Value::RelRef(a), Value::RelRef(b)) => a == b,
        (Value::String(a), Value::String(b)) => ArcStr::ptr_eq(a, b),
        (Value::List(a), Value::List(b)) => Arc::ptr_eq(a, b),
        (Value::Map(a), Value::Map(b)) => Arc::ptr_eq(a, b),
        _ => false,
    }
}

impl Totals<'_> {
    #[inline]
    pub fn add(&mut self, machine: &mut Machine, group: usize, value: Value) -> Result<()> {
        let is_new = match &mut self.seen {
            _ if value.is_null() => false,
            Some(seen) => seen.insert(machine, group, &value)?,
            None => true,
        };
        if !is_new {
            discard(value);
            return Ok(());
        }
        self.groups[group].add(machine, value).map_err(|error| error.at(self.aggregation.span))
    }
}
