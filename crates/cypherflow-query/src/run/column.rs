//! Expressions over a batch of nodes, a column at a time.

use std::{cmp::Ordering, mem::ManuallyDrop, rc::Rc};

use cypherflow_cypher::ast::{ArithmeticOp, ComparisonOp, LogicalOp};
use cypherflow_graph::{NodeId, Symbol, Value};

use super::{CELL, Machine};
use crate::{
    error::Result,
    eval::{combine, compare, integer_arithmetic, truth},
    plan::{Kernel, Slot},
};

/// One value for each node of a batch. The typed forms hold no nulls.
#[derive(Clone)]
pub(super) enum Column {
    Uniform(Value),
    Integers(Rc<Vec<i64>>),
    Booleans(Rc<Vec<bool>>),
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
    #[inline]
    pub fn get(&self, row: usize) -> Value {
        match self {
            Self::Uniform(value) => value.clone(),
            Self::Integers(all) => Value::Integer(all[row]),
            Self::Booleans(all) => Value::Boolean(all[row]),
            Self::Values(all) => all[row].clone(),
        }
    }

    /// Lends the value in `row`, which saves counting references.
    #[inline]
    fn with<T>(&self, row: usize, visit: impl FnOnce(&Value) -> T) -> T {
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
            Self::Booleans(all) => compress(Rc::make_mut(all), keep),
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
            if !values.iter().all(|value| matches!(value, Value::Integer(_))) {
                return Column::Values(Rc::new(values));
            }
            let integer = |value: Value| ManuallyDrop::new(value).as_i64().unwrap_or_default();
            Column::Integers(Rc::new(values.into_iter().map(integer).collect::<Vec<i64>>()))
        };
        column.get_or_insert_with(read).clone()
    }
}

fn booleans(all: impl Iterator<Item = bool>) -> Column {
    Column::Booleans(Rc::new(all.collect()))
}

/// The general case: a value for each row, all of which must fit in memory at once.
fn values(
    machine: &mut Machine,
    len: usize,
    mut each: impl FnMut(&mut Machine, usize) -> Result<Value>,
) -> Result<Column> {
    let (mut all, mut weight) = (Vec::with_capacity(len), 0);
    for row in 0..len {
        let value = each(machine, row)?;
        machine.nest(&mut weight, &value)?;
        all.push(value);
    }
    machine.check_room(weight - len * CELL)?;
    Ok(Column::Values(Rc::new(all)))
}

/// Applies `op` to each pair, if both sides are integers.
#[inline]
fn zip_integers<T>(
    sides: &(Column, Column),
    mut op: impl FnMut(i64, i64) -> T,
) -> Option<Rc<Vec<T>>> {
    use Column::{Integers, Uniform};
    Some(Rc::new(match sides {
        (Integers(a), Integers(b)) => a.iter().zip(&**b).map(|(&a, &b)| op(a, b)).collect(),
        (Integers(a), Uniform(Value::Integer(b))) => a.iter().map(|&a| op(a, *b)).collect(),
        (Uniform(Value::Integer(a)), Integers(b)) => b.iter().map(|&b| op(*a, b)).collect(),
        _ => return None,
    }))
}

fn logical(
    op: LogicalOp,
    (a, b): (Column, Column),
    len: usize,
    machine: &mut Machine,
) -> Result<Column> {
    if let (Column::Booleans(a), Column::Booleans(b)) = (&a, &b) {
        let pairs = a.iter().zip(&**b);
        return Ok(match op {
            LogicalOp::And => booleans(pairs.map(|(a, b)| a & b)),
            LogicalOp::Or => booleans(pairs.map(|(a, b)| a | b)),
            LogicalOp::Xor => booleans(pairs.map(|(a, b)| a ^ b)),
        });
    }
    values(machine, len, |_, row| Ok(combine(op, a.with(row, truth)?, b.with(row, truth)?).into()))
}

fn comparison(
    op: ComparisonOp,
    sides: (Column, Column),
    len: usize,
    machine: &mut Machine,
) -> Result<Column> {
    let typed = match op {
        ComparisonOp::Equal => zip_integers(&sides, |a, b| a == b),
        ComparisonOp::NotEqual => zip_integers(&sides, |a, b| a != b),
        ComparisonOp::Less => zip_integers(&sides, |a, b| a < b),
        ComparisonOp::LessOrEqual => zip_integers(&sides, |a, b| a <= b),
        ComparisonOp::Greater => zip_integers(&sides, |a, b| a > b),
        ComparisonOp::GreaterOrEqual => zip_integers(&sides, |a, b| a >= b),
    };
    if let Some(typed) = typed {
        return Ok(Column::Booleans(typed));
    }
    let mut truths = Vec::with_capacity(len);
    for row in 0..len {
        sides.0.with(row, |a| machine.tick_for(a))?;
        truths.push(sides.0.with(row, |a| sides.1.with(row, |b| compare(op, a, b))));
    }
    Ok(match truths.contains(&None) {
        false => booleans(truths.into_iter().map(|truth| truth == Some(true))),
        true => Column::Values(Rc::new(truths.into_iter().map(Value::from).collect())),
    })
}

fn arithmetic(
    op: ArithmeticOp,
    sides: (Column, Column),
    len: usize,
    machine: &mut Machine,
) -> Result<Column> {
    let mut exact = true;
    let mut apply = |op, a, b| {
        let result = integer_arithmetic(op, a, b);
        exact &= result.is_some();
        result.unwrap_or(0)
    };
    // An operator for each loop, so that none decides anew for each row.
    let typed = match (op, &sides.1) {
        (ArithmeticOp::Add, _) => zip_integers(&sides, |a, b| apply(ArithmeticOp::Add, a, b)),
        (ArithmeticOp::Subtract, _) => {
            zip_integers(&sides, |a, b| apply(ArithmeticOp::Subtract, a, b))
        }
        (ArithmeticOp::Multiply, _) => {
            zip_integers(&sides, |a, b| apply(ArithmeticOp::Multiply, a, b))
        }
        (
            ArithmeticOp::Divide | ArithmeticOp::Modulo,
            &Column::Uniform(Value::Integer(by @ 1..)),
        ) => {
            let divisor = strength_reduce::StrengthReducedU64::new(by as u64);
            let quotient = |a: i64| ((a.unsigned_abs() / divisor) as i64).wrapping_mul(a >> 63 | 1);
            match op {
                ArithmeticOp::Divide => zip_integers(&sides, |a, _| quotient(a)),
                _ => zip_integers(&sides, |a, b| a - quotient(a) * b),
            }
        }
        _ => zip_integers(&sides, |a, b| apply(op, a, b)),
    };
    match typed.filter(|_| exact) {
        Some(typed) => Ok(Column::Integers(typed)),
        None => values(machine, len, |machine, row| {
            sides.0.with(row, |a| sides.1.with(row, |b| machine.arithmetic(op, a, b)))
        }),
    }
}

/// Marks the rows of `keys` that come no later than `bound`, nor than `top` of the others.
pub(super) fn contenders(
    keys: &Column,
    len: usize,
    top: usize,
    bound: Option<&Value>,
    descending: bool,
) -> Vec<bool> {
    let Column::Integers(keys) = keys else {
        let late = if descending { Ordering::Less } else { Ordering::Greater };
        return (0..len)
            .map(|row| bound.is_none_or(|bound| keys.with(row, |key| key.order(bound) != late)))
            .collect();
    };
    let flip = if descending { !0 } else { 0 };
    let mut last = bound.and_then(Value::as_i64).map_or(i64::MAX, |bound| bound ^ flip);
    let count = keys.iter().filter(|&key| key ^ flip <= last).count();
    if count == 0 {
        return vec![false; len];
    }
    if top > 0 && count / 2 > top {
        // The best of each of `top` parts are `top` rows, so the worst of those is a bound. Rows
        // that arrive in reverse order have theirs at the end.
        let parts = keys.chunks_exact(len / top).take(top);
        let spread = parts.filter_map(|part| part.iter().map(|key| key ^ flip).min()).max();
        let tail = keys[len - top..].iter().map(|key| key ^ flip).max();
        last = [spread, tail].into_iter().flatten().fold(last, i64::min);
    }
    keys.iter().map(|key| key ^ flip <= last).collect()
}
