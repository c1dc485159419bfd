use std::{slice, sync::Arc};

use cypherflow_cypher::ast::ArithmeticOp;
use cypherflow_graph::{MAX_NESTING, Value};

use super::functions::text_of;
use crate::{
    Error, ErrorKind,
    error::{Result, described},
    run::{CELL, Machine},
};

/// `None` if the result is not an integer, does not fit, or does not exist.
#[inline]
pub(crate) fn integer_arithmetic(op: ArithmeticOp, a: i64, b: i64) -> Option<i64> {
    match op {
        ArithmeticOp::Add => a.checked_add(b),
        ArithmeticOp::Subtract => a.checked_sub(b),
        ArithmeticOp::Multiply => a.checked_mul(b),
        ArithmeticOp::Divide => a.checked_div(b),
        ArithmeticOp::Modulo => (b != 0).then(|| a.wrapping_rem(b)),
        ArithmeticOp::Power | ArithmeticOp::Concatenate => None,
    }
}

pub(crate) fn overflow() -> Error {
    Error::new(ErrorKind::Overflow, "the result does not fit in a 64-bit integer")
}

pub(super) fn negate(value: &Value) -> Result<Value> {
    match value {
        Value::Integer(integer) => integer.checked_neg().map(Value::Integer).ok_or_else(overflow),
        Value::Float(float) => Ok(Value::Float(-float)),
        other => affirm(other.clone()),
    }
}

pub(super) fn affirm(value: Value) -> Result<Value> {
    match value {
        Value::Integer(_) | Value::Float(_) | Value::Null => Ok(value),
        other => Err(Error::expected("a number", &other)),
    }
}

impl Machine<'_> {
    #[inline]
    pub fn arithmetic(&mut self, op: ArithmeticOp, a: &Value, b: &Value) -> Result<Value> {
        if let (Value::Integer(a), Value::Integer(b)) = (a, b)
            && let Some(result) = integer_arithmetic(op, *a, *b)
        {
            return Ok(Value::Integer(result));
        }
        self.arithmetic_in_general(op, a, b)
    }

    fn arithmetic_in_general(&mut self, op: ArithmeticOp, a: &Value, b: &Value) -> Result<Value> {
        use ArithmeticOp::*;
        use Value::{Integer, List, Null, String};
        let verb = match (op, a, b) {
            (_, Null, _) | (_, _, Null) => return Ok(Null),
            (Divide | Modulo, Integer(_), Integer(0)) => {
                return Err(Error::new(ErrorKind::DivisionByZero, "division by zero"));
            }
            (Add | Subtract | Multiply | Divide, Integer(_), Integer(_)) => return Err(overflow()),
            (Add, List(_), _) | (Add, _, List(_)) | (Concatenate, List(_), List(_)) => {
                return self.join_lists(a, b);
            }
            (Add, String(_), _) | (Add, _, String(_)) | (Concatenate, String(_), String(_)) => {
                if let (Some(a), Some(b)) = (text_of(a), text_of(b)) {
                    self.allocate(a.len() + b.len())?;
                    return Ok([&*a, &*b].concat().into());
                }
                "add"
            }
            (Concatenate, ..) => "concatenate",
            _ => {
                let (x, y) = (a.as_f64(), b.as_f64());
                let (verb, apply): (_, fn(f64, f64) -> f64) = match op {
                    Subtract => ("subtract", |x, y| x - y),
                    Multiply => ("multiply", |x, y| x * y),
                    Divide => ("divide", |x, y| x / y),
                    Modulo => ("take the remainder of", |x, y| x % y),
                    Power => ("take the power of", f64::powf),
                    _ => ("add", |x, y| x + y),
                };
                if let (Some(x), Some(y)) = (x, y) {
                    return Ok(Value::Float(apply(x, y)));
                }
                verb
            }
        };
        let message = format!("cannot {verb} {} and {}", described(a), described(b));
        Err(Error::new(ErrorKind::OperandType, message))
    }

    /// A side that is not a list counts as a list of itself.
    fn join_lists(&mut self, a: &Value, b: &Value) -> Result<Value> {
        let parts = [a, b].map(|side| side.as_list().unwrap_or(slice::from_ref(side)));
        self.allocate((parts[0].len() + parts[1].len()) * CELL)?;
        let list = Value::List(Arc::new(parts.concat()));
        self.weight_within(&list, MAX_NESTING)?;
        Ok(list)
    }
}
