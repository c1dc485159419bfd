//! Operators on columns: a typed loop where the columns allow, and otherwise value by value.

use std::{cmp::Ordering, rc::Rc};

use cypherflow_cypher::ast::{ArithmeticOp, ComparisonOp, LogicalOp};
use cypherflow_graph::Value;

use super::{CELL, Machine, column::Column, sort::directed};
use crate::{
    error::Result,
    eval::{combine, compare, integer_arithmetic, truth},
};

pub(super) fn booleans(all: impl Iterator<Item = bool>) -> Column {
    Column::Booleans(Rc::new(all.collect()))
}

/// The general case: a value for each row, all of which must fit in memory at once.
pub(super) fn values(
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

/// Applies `op` to each pair, if one side is floats and the other is exactly so.
#[inline]
fn zip_floats<T>(sides: &(Column, Column), op: impl Fn(f64, f64) -> T) -> Option<Rc<Vec<T>>> {
    use Column::{Floats, Uniform};
    let exact = |value: &Value| value.as_f64().filter(|&float| value.order(&float.into()).is_eq());
    Some(Rc::new(match sides {
        (Floats(a), Floats(b)) => a.iter().zip(&**b).map(|(&a, &b)| op(a, b)).collect(),
        (Floats(a), Uniform(b)) => exact(b).map(|b| a.iter().map(|&a| op(a, b)).collect())?,
        (Uniform(a), Floats(b)) => exact(a).map(|a| b.iter().map(|&b| op(a, b)).collect())?,
        _ => return None,
    }))
}

macro_rules! zip_numbers {
    ($sides:expr, $op:tt) => {
        zip_integers($sides, |a, b| a $op b).or_else(|| zip_floats($sides, |a, b| a $op b))
    };
}

pub(super) fn logical(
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

pub(super) fn comparison(
    op: ComparisonOp,
    sides: (Column, Column),
    len: usize,
    machine: &mut Machine,
) -> Result<Column> {
    let typed = match op {
        ComparisonOp::Equal => zip_numbers!(&sides, ==),
        ComparisonOp::NotEqual => zip_numbers!(&sides, !=),
        ComparisonOp::Less => zip_numbers!(&sides, <),
        ComparisonOp::LessOrEqual => zip_numbers!(&sides, <=),
        ComparisonOp::Greater => zip_numbers!(&sides, >),
        ComparisonOp::GreaterOrEqual => zip_numbers!(&sides, >=),
    };
    if let Some(typed) = typed {
        return Ok(Column::Booleans(typed));
    }
    let mut truths = Vec::with_capacity(len);
    let mut test = |a: &Value, b: &Value| {
        truths.push(if a.is_null() { None } else { compare(op, a, b) });
        machine.tick_for(a)
    };
    match &sides {
        (Column::Values(all), Column::Uniform(b)) => all.iter().try_for_each(|a| test(a, b)),
        (a, b) => (0..len).try_for_each(|row| a.with(row, |a| b.with(row, |b| test(a, b)))),
    }?;
    Ok(match truths.contains(&None) {
        false => booleans(truths.into_iter().map(|truth| truth == Some(true))),
        true => Column::Truths(Rc::new(truths)),
    })
}

pub(super) fn arithmetic(
    op: ArithmeticOp,
    sides: (Column, Column),
    len: usize,
    machine: &mut Machine,
) -> Result<Column> {
    let floats = match op {
        ArithmeticOp::Add => zip_floats(&sides, |a, b| a + b),
        ArithmeticOp::Subtract => zip_floats(&sides, |a, b| a - b),
        ArithmeticOp::Multiply => zip_floats(&sides, |a, b| a * b),
        ArithmeticOp::Divide => zip_floats(&sides, |a, b| a / b),
        _ => None,
    };
    if let Some(floats) = floats {
        return Ok(Column::Floats(floats));
    }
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
    let flip = if descending { !0 } else { 0 };
    match keys {
        Column::Integers(keys) => least(keys, flip, top, bound.and_then(Value::as_i64)),
        Column::Floats(keys) => {
            let bound =
                if let Some(Value::Float(bound)) = bound { Some(rank(*bound)) } else { None };
            least(&keys.iter().copied().map(rank).collect::<Vec<_>>(), flip, top, bound)
        }
        _ => {
            let order = |a: &Value, b: &Value| directed(a.order(b), descending);
            let tail = len
                .checked_sub(top)
                .and_then(|first| (first..len).map(|row| keys.get(row)).max_by(order));
            let last = tail.iter().chain(bound).min_by(|a, b| order(a, b));
            let in_time =
                |key: &Value| last.is_none_or(|last| order(key, last) != Ordering::Greater);
            (0..len).map(|row| keys.with(row, in_time)).collect()
        }
    }
}

/// An integer that orders as `ORDER BY` orders the float: both zeros alike, and NaN last.
fn rank(float: f64) -> i64 {
    let magnitude = float.abs().to_bits() as i64;
    match float {
        _ if float.is_nan() => i64::MAX,
        ..0.0 => -magnitude,
        _ => magnitude,
    }
}

/// [`contenders`] for keys that ascend once their bits are flipped by `flip`.
fn least(keys: &[i64], flip: i64, top: usize, bound: Option<i64>) -> Vec<bool> {
    let (len, mut last) = (keys.len(), bound.map_or(i64::MAX, |bound| bound ^ flip));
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

/// The positions of the `keys` that come no later than `bound`, if there are few.
pub(super) fn few_contenders(keys: &[i64], bound: i64, descending: bool) -> Option<Vec<usize>> {
    const PART: usize = 32;
    let mut rows = Vec::new();
    for (part, start) in keys.chunks(PART).zip((0..).step_by(PART)) {
        if any_contender(part, bound, descending) {
            let contends = |&row: &usize| any_contender(&keys[row..=row], bound, descending);
            rows.extend((start..start + part.len()).filter(contends));
            if rows.len() > keys.len() / 16 {
                return None;
            }
        }
    }
    Some(rows)
}

#[inline]
fn any_contender(keys: &[i64], bound: i64, descending: bool) -> bool {
    let flip = if descending { !0 } else { 0 };
    // The sign of a difference, corrected for overflow. Unlike a comparison of 64-bit integers, every
    // processor can do this on several at once.
    let is_later = |key: i64| {
        let (a, b) = (bound ^ flip, key ^ flip);
        let difference = a.wrapping_sub(b);
        difference ^ ((a ^ b) & (difference ^ a))
    };
    keys.iter().fold(-1, |all, &key| all & is_later(key)) >= 0
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_contender_is_found_across_the_whole_range() {
        let edges = [i64::MIN, i64::MIN + 1, -1, 0, 1, i64::MAX - 1, i64::MAX];
        for (key, bound) in edges.into_iter().flat_map(|key| edges.map(|bound| (key, bound))) {
            assert_eq!(super::any_contender(&[key], bound, false), key <= bound);
            assert_eq!(super::any_contender(&[key], bound, true), key >= bound);
        }
    }
}
