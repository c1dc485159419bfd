//! The functions of lists, some of which take strings too.

use cypherflow_cypher::Function::*;
use cypherflow_graph::Value;

use super::Call;
use crate::{
    Error, ErrorKind,
    error::{Result, described},
    run::{CELL, Machine},
};

/// What `range` gives, before it is a list.
pub(crate) struct IntegerRange {
    pub first: i64,
    pub step: i64,
    pub len: u64,
}

impl IntegerRange {
    /// `None` if any of the arguments is null.
    pub fn new(args: &[Value]) -> Result<Option<Self>> {
        let mut bounds = [0, 0, 1];
        for (bound, arg) in bounds.iter_mut().zip(args) {
            *bound = match arg {
                Value::Integer(integer) => *integer,
                Value::Null => return Ok(None),
                other => {
                    let message = format!("range() takes integers, not {}", described(other));
                    return Err(Error::new(ErrorKind::RangeType, message));
                }
            };
        }
        let [first, last, step] = bounds;
        if step == 0 {
            return Err(Error::new(ErrorKind::OutOfRange, "the step of range() cannot be 0"));
        }
        let distance = (i128::from(last) - i128::from(first)) * i128::from(step.signum());
        let len = if distance < 0 { 0 } else { distance / i128::from(step).abs() + 1 };
        Ok(Some(Self { first, step, len: u64::try_from(len).unwrap_or(u64::MAX) }))
    }
}

pub(super) fn apply(machine: &mut Machine, call: Call) -> Result<Value> {
    Ok(match (call.function, &call.args[0]) {
        (Range, _) => {
            let Some(IntegerRange { first, step, len }) = IntegerRange::new(call.args)? else {
                return Ok(Value::Null);
            };
            machine.allocate(usize::try_from(len).unwrap_or(usize::MAX).saturating_mul(CELL))?;
            (0..len as i64).map(|at| first.wrapping_add(at.wrapping_mul(step))).collect()
        }
        (Size, Value::String(text)) => Value::Integer(text.chars().count() as i64),
        (Size, _) => Value::Integer(call.list(0)?.len() as i64),
        (IsEmpty, Value::String(text)) => text.is_empty().into(),
        (IsEmpty, Value::Map(map)) => map.is_empty().into(),
        (IsEmpty, _) => call.list(0)?.is_empty().into(),
        (Reverse, Value::String(text)) => text.chars().rev().collect::<String>().into(),
        (Reverse, _) => call.list(0)?.iter().rev().collect(),
        (Head, _) => call.list(0)?.first().into(),
        (Last, _) => call.list(0)?.last().into(),
        _ => call.list(0)?.iter().skip(1).collect(),
    })
}
