//! Expressions over a batch of nodes, a column at a time.

use std::{mem::ManuallyDrop, rc::Rc};

use cypherflow_graph::{NodeId, Symbol, Value};

use super::{
    Machine,
    kernels::{arithmetic, booleans, comparison, logical, values},
};
use crate::{
    error::Result,
    eval::truth,
    plan::{Kernel, Slot},
};

/// One value for each node of a batch. The typed forms hold no nulls, apart from `Truths`.
#[derive(Clone)]
pub(super) enum Column {
    Uniform(Value),
    Integers(Rc<Vec<i64>>),
    Floats(Rc<Vec<f64>>),
    Booleans(Rc<Vec<bool>>),
    Truths(Rc<Vec<Option<bool>>>),
    Values(Rc<Vec<Value>>),
}

/// The nodes of a batch, and those of their properties that have been read.
pub(super) struct Nodes {
    ids: Vec<NodeId>,
    /// Filters that have yet to be applied to `ids`, which an aggregation may never read.
    masks: Vec<Rc<Vec<bool>>>,
    pub len: usize,
    slot: Slot,
    properties: Vec<(Symbol, Option<Column>)>,
}

impl Column {
    fn of(values: Vec<Value>) -> Self {
        // Numbers have nothing to drop.
        let numbers = |values: Vec<Value>| values.into_iter().map(ManuallyDrop::new);
        if values.iter().all(|value| matches!(value, Value::Integer(_))) {
            Self::Integers(Rc::new(numbers(values).map(|it| it.as_i64().unwrap_or(0)).collect()))
        } else if values.iter().all(|value| matches!(value, Value::Float(_))) {
            Self::Floats(Rc::new(numbers(values).map(|it| it.as_f64().unwrap_or(0.0)).collect()))
        } else {
            Self::Values(Rc::new(values))
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Uniform(value) => value.clone(),
            Self::Integers(all) => Value::Integer(all[row]),
            Self::Floats(all) => Value::Float(all[row]),
            Self::Booleans(all) => Value::Boolean(all[row]),
            Self::Truths(all) => all[row].into(),
            Self::Values(all) => all[row].clone(),
        }
    }

    /// Lends the value in `row`, which saves counting references.
    #[inline]
    pub fn with<T>(&self, row: usize, visit: impl FnOnce(&Value) -> T) -> T {
        match self {
            Self::Uniform(value) => visit(value),
            Self::Values(all) => visit(&all[row]),
            _ => visit(&ManuallyDrop::new(self.get(row))),
        }
    }

    /// Which of `len` rows are true.
    pub fn truths(&self, len: usize) -> Result<Rc<Vec<bool>>> {
        match self {
            Self::Booleans(all) => Ok(all.clone()),
            Self::Truths(all) => Ok(Rc::new(all.iter().map(|&it| it == Some(true)).collect())),
            _ => (0..len)
                .map(|row| Ok(self.with(row, truth)? == Some(true)))
                .collect::<Result<_>>()
                .map(Rc::new),
        }
    }

    fn retain(&mut self, keep: &[bool]) {
        match self {
            Self::Uniform(_) => {}
            Self::Integers(all) => compress(Rc::make_mut(all), keep),
            Self::Floats(all) => compress(Rc::make_mut(all), keep),
            Self::Booleans(all) => compress(Rc::make_mut(all), keep),
            Self::Truths(all) => compress(Rc::make_mut(all), keep),
            Self::Values(all) => {
                let mut keep = keep.iter();
                Rc::make_mut(all).retain(|_| keep.next() == Some(&true));
            }
        }
    }
}

/// Keeps the items where `keep` is true, without a branch that could be mispredicted.
fn compress<T: Copy>(items: &mut Vec<T>, keep: &[bool]) {
    let mut kept = 0;
    let all = items.as_mut_slice();
    for (at, &keep) in keep[..all.len()].iter().enumerate() {
        all[kept] = all[at];
        kept += usize::from(keep);
    }
    items.truncate(kept);
}

impl Nodes {
    pub fn new(slot: Slot, keys: &[Symbol]) -> Self {
        Self {
            ids: Vec::new(),
            masks: Vec::new(),
            len: 0,
            slot,
            properties: keys.iter().map(|&key| (key, None)).collect(),
        }
    }

    /// Takes the next batch of a scan, and returns where that goes on.
    pub fn refill(
        &mut self,
        machine: &Machine,
        label: Option<Symbol>,
        from: NodeId,
    ) -> Option<NodeId> {
        self.clear();
        let more = machine.graph().scan(label, from, &mut self.ids);
        self.len = self.ids.len();
        more
    }

    #[inline]
    pub fn ids(&mut self) -> &[NodeId] {
        if !self.masks.is_empty() {
            self.masks.drain(..).for_each(|keep| compress(&mut self.ids, &keep));
        }
        &self.ids
    }

    pub fn clear(&mut self) {
        self.ids.clear();
        self.masks.clear();
        self.len = 0;
        self.forget();
    }

    /// Drops the properties that have been read.
    pub fn forget(&mut self) {
        self.properties.iter_mut().for_each(|property| property.1 = None);
    }

    /// Keeps the nodes at these positions.
    pub fn select(&mut self, rows: &[usize]) {
        let ids = self.ids();
        let kept: Vec<_> = rows.iter().map(|&row| ids[row]).collect();
        self.clear();
        self.len = kept.len();
        self.ids.extend(kept);
    }

    pub fn retain(&mut self, keep: Rc<Vec<bool>>) {
        // Bytes add up many at a time, and this few cannot overflow one.
        let sums = keep.chunks(128).map(|part| part.iter().map(|&keep| u8::from(keep)).sum::<u8>());
        match sums.map(usize::from).sum() {
            0 => self.clear(),
            kept if kept == keep.len() => {}
            kept => {
                self.len = kept;
                self.properties
                    .iter_mut()
                    .flat_map(|property| &mut property.1)
                    .for_each(|column| column.retain(&keep));
                self.masks.push(keep);
            }
        }
    }

    pub fn eval(&mut self, machine: &mut Machine, kernel: &Kernel) -> Result<Column> {
        let len = self.len;
        match kernel {
            Kernel::Uniform(expr) => machine.eval(expr).map(Column::Uniform),
            Kernel::Property(at) => Ok(self.property(machine, *at)),
            Kernel::Each(expr) => values(machine, len, |machine, row| {
                machine.set(self.slot, Value::NodeRef(self.ids()[row]));
                machine.eval(expr)
            }),
            Kernel::IsNull(operand) => {
                let operand = self.eval(machine, operand)?;
                Ok(booleans((0..len).map(|row| operand.with(row, Value::is_null))))
            }
            Kernel::Not(operand) => match self.eval(machine, operand)? {
                Column::Booleans(all) => Ok(booleans(all.iter().map(|truth| !truth))),
                other => values(machine, len, |_, row| {
                    Ok(other.with(row, truth)?.map(|truth| !truth).into())
                }),
            },
            Kernel::Logical(op, sides) => {
                logical(*op, self.eval_both(machine, sides)?, len, machine)
            }
            Kernel::Compare(op, sides) => {
                comparison(*op, self.eval_both(machine, sides)?, len, machine)
            }
            Kernel::Arithmetic(op, sides) => {
                arithmetic(*op, self.eval_both(machine, sides)?, len, machine)
            }
        }
    }

    fn eval_both(
        &mut self,
        machine: &mut Machine,
        [a, b]: &[Kernel; 2],
    ) -> Result<(Column, Column)> {
        Ok((self.eval(machine, a)?, self.eval(machine, b)?))
    }

    fn property(&mut self, machine: &Machine, at: usize) -> Column {
        if self.properties[at].1.is_none() {
            self.ids();
        }
        let (key, column) = &mut self.properties[at];
        let read = || {
            let mut integers = Vec::new();
            if machine.graph().node_integers(&self.ids, *key, &mut integers) {
                return Column::Integers(Rc::new(integers));
            }
            let mut values = Vec::with_capacity(self.ids.len());
            machine.graph().node_properties(&self.ids, *key, &mut values);
            Column::of(values)
        };
        column.get_or_insert_with(read).clone()
    }
}
