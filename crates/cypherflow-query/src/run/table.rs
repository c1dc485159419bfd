use cypherflow_graph::Value;
use foldhash::HashMap;

use super::{CELL, Machine};
use crate::{
    error::Result,
    plan::{Slot, Stage},
};

/// The rows between two stages, as a column for each slot that is still to be read.
///
/// A slot without a column has the same value in every row, and still holds it. So one row needs no
/// columns at all, and a stage that keeps its rows as they are leaves the other columns alone.
#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub(super) rows: usize,
    columns: Option<Box<HashMap<Slot, Vec<Value>>>>,
}

/// The rows that a stage has produced so far.
#[derive(Default)]
pub(super) struct Produced {
    pub rows: usize,
    /// The row of the old table that each came from, if that has columns.
    parents: Vec<usize>,
    /// One for each slot that the stage keeps.
    columns: Vec<Vec<Value>>,
}

impl Table {
    /// The one row that the slots hold.
    #[inline]
    pub fn unit() -> Self {
        Self { rows: 1, columns: None }
    }

    pub(super) fn with_rows(rows: usize) -> Self {
        Self { rows, columns: None }
    }

    pub fn len(&self) -> usize {
        self.rows
    }

    /// A table of one of the rows.
    pub fn only(&self, row: usize) -> Self {
        let columns = self.columns.as_ref().map(|columns| {
            Box::new(
                columns.iter().map(|(&slot, column)| (slot, vec![column[row].clone()])).collect(),
            )
        });
        Self { rows: 1, columns }
    }

    pub(super) fn has_columns(&self) -> bool {
        self.columns.as_ref().is_some_and(|columns| !columns.is_empty())
    }

    pub(super) fn put(&mut self, slot: Slot, column: Vec<Value>) {
        self.columns.get_or_insert_default().insert(slot, column);
    }

    /// The columns of those of `slots` that have one.
    #[inline]
    pub(super) fn columns(&self, slots: &[Slot]) -> Vec<(Slot, &[Value])> {
        let Some(columns) = &self.columns else { return Vec::new() };
        slots.iter().filter_map(|slot| Some((*slot, columns.get(slot)?.as_slice()))).collect()
    }

    /// Moves a lone row into the slots.
    pub(super) fn unpack_if_single(&mut self, machine: &mut Machine) {
        if self.rows == 1 {
            for (slot, mut column) in self.columns.take().into_iter().flat_map(|columns| *columns) {
                machine.set(slot, column.pop().unwrap_or_default());
            }
        }
    }

    /// Becomes the table after `stage`.
    pub(super) fn advance(
        &mut self,
        machine: &mut Machine,
        stage: &Stage,
        new: Produced,
    ) -> Result<()> {
        if let Some(columns) = &mut self.columns {
            let dropped = stage.drops.iter().filter_map(|slot| columns.remove(slot)).count();
            machine.release((dropped * self.rows + new.parents.len()) * CELL);
            if !new.parents.iter().copied().eq(0..self.rows) {
                machine.release(columns.len() * self.rows * CELL);
                for column in columns.values_mut() {
                    machine.hold(new.rows * CELL)?;
                    machine.tick(new.rows)?;
                    *column = gather(column, &new.parents);
                }
            }
        }
        self.rows = new.rows;
        if new.rows == 0 {
            self.columns = None;
        }
        stage.keeps.iter().zip(new.columns).for_each(|(&slot, column)| self.put(slot, column));
        Ok(())
    }
}

impl Produced {
    /// Adds the row that is in the slots.
    #[inline]
    pub fn push(
        &mut self,
        machine: &mut Machine,
        keeps: &[Slot],
        parent: Option<usize>,
    ) -> Result<()> {
        if self.rows == 0 {
            self.columns.resize(keeps.len(), Vec::new());
        }
        self.rows += 1;
        if let Some(parent) = parent {
            machine.hold(CELL)?;
            self.parents.push(parent);
        }
        for (column, &slot) in self.columns.iter_mut().zip(keeps) {
            column.push(machine.hold_slot(slot)?);
        }
        Ok(())
    }

    /// Keeps only the rows at `order`, in that order.
    pub fn select(&mut self, order: &[usize]) {
        self.rows = order.len();
        if !self.parents.is_empty() {
            self.parents = gather(&self.parents, order);
        }
        for column in &mut self.columns {
            *column = order.iter().map(|&row| std::mem::take(&mut column[row])).collect();
        }
    }
}

fn gather<T: Clone>(items: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| items[row].clone()).collect()
}
