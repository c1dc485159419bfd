use std::cmp::Ordering;

use cypherflow_graph::Value;

use super::{Machine, budget::effort, table::Produced};
use crate::{
    error::Result,
    plan::{Slot, Sort},
};

/// Runs of this many rows are sorted between two looks at the limits, and then merged.
const RUN: usize = 1 << 14;

/// Sorts rows, keeping equal ones in the order of their arrival.
pub(super) struct Sorter<'p> {
    sort: &'p Sort,
    rows: Produced,
    /// The keys of each row, end to end.
    keys: Vec<Value>,
    /// How many rows are wanted.
    pub top: Option<usize>,
    /// Whether the first `top` rows are sorted, so that a later row must beat the last of them.
    bounded: bool,
    bytes: usize,
    /// About what one comparison may cost.
    effort: usize,
}

#[inline]
pub(super) fn directed(order: Ordering, descending: bool) -> Ordering {
    if descending { order.reverse() } else { order }
}

impl<'p> Sorter<'p> {
    pub fn new(sort: &'p Sort, top: Option<usize>) -> Self {
        Self {
            sort,
            rows: Produced::default(),
            keys: Vec::new(),
            top,
            bounded: false,
            bytes: 0,
            effort: 1,
        }
    }

    fn key(&self, row: usize) -> &[Value] {
        let width = self.sort.keys.len();
        &self.keys[row * width..][..width]
    }

    #[inline]
    fn compare<'v>(&self, a: impl IntoIterator<Item = &'v Value>, b: &[Value]) -> Ordering {
        let orders = a.into_iter().zip(b).zip(&self.sort.keys);
        let mut orders = orders.map(|((a, b), key)| directed(a.order(b), key.1));
        orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }

    /// The keys that a row must come before to be wanted, if that is known yet.
    #[inline]
    pub fn bound(&self) -> Option<&[Value]> {
        self.top.filter(|_| self.bounded).map(|top| self.key(top - 1))
    }

    pub fn descends(&self) -> bool {
        self.sort.keys[0].1
    }

    #[inline]
    pub fn push(
        &mut self,
        machine: &mut Machine,
        keeps: &[Slot],
        parent: Option<usize>,
    ) -> Result<()> {
        let key = self.sort.keys.iter().map(|key| machine.get(key.0));
        if self.top == Some(0) || self.bound().is_some_and(|bound| self.compare(key, bound).is_ge())
        {
            return machine.tick(self.effort);
        }
        let held = machine.budget.held;
        for &(slot, _) in &self.sort.keys {
            self.effort = self.effort.max(effort(machine.get(slot)));
            self.keys.push(machine.hold_slot(slot)?);
        }
        self.rows.push(machine, keeps, parent)?;
        self.bytes += machine.budget.held - held;
        match self.top {
            Some(top) if self.rows.rows >= top.saturating_mul(2).max(16) => {
                self.compact(machine, top)
            }
            _ => Ok(()),
        }
    }

    /// Drops all but the best `top` rows.
    fn compact(&mut self, machine: &mut Machine, top: usize) -> Result<()> {
        let freed = self.bytes / self.rows.rows * (self.rows.rows - top);
        self.bytes -= freed;
        machine.budget.release_to(machine.budget.held - freed);
        let order = self.order(machine)?;
        self.keys = order.iter().flat_map(|&row| self.key(row)).cloned().collect();
        self.rows.select(&order);
        self.bounded = true;
        Ok(())
    }

    /// The rows that are wanted, in order.
    fn order(&self, machine: &mut Machine) -> Result<Vec<usize>> {
        let mut order = self.order_integers().map_or_else(|| self.order_values(machine), Ok)?;
        order.truncate(self.top.unwrap_or(usize::MAX));
        Ok(order)
    }

    /// One integer key is sorted beside its row, where comparing it touches no other memory.
    fn order_integers(&self) -> Option<Vec<usize>> {
        let [(_, descending)] = *self.sort.keys else { return None };
        let flip = if descending { !0 } else { 0 };
        let pairs = self.keys.iter().zip(0..).map(|(key, row)| Some((key.as_i64()? ^ flip, row)));
        let mut pairs: Vec<(i64, usize)> = pairs.collect::<Option<_>>()?;
        pairs.sort_unstable();
        Some(pairs.into_iter().map(|pair| pair.1).collect())
    }

    fn order_values(&self, machine: &mut Machine) -> Result<Vec<usize>> {
        let mut order: Vec<usize> = (0..self.rows.rows).collect();
        let mut run = (RUN / self.effort).max(2);
        loop {
            // The standard sort finds the sorted halves, and only merges them.
            for rows in order.chunks_mut(run) {
                rows.sort_by(|&a, &b| self.compare(self.key(a), self.key(b)));
                machine.tick(rows.len().saturating_mul(self.effort))?;
            }
            if run >= order.len() {
                return Ok(order);
            }
            run *= 4;
        }
    }

    pub fn finish(mut self, machine: &mut Machine) -> Result<Produced> {
        let order = self.order(machine)?;
        self.rows.select(&order);
        machine.release(self.keys.len() * super::CELL);
        Ok(self.rows)
    }
}
