//! The functions of numbers.

use std::f64::consts;

use cypherflow_cypher::Function::*;
use cypherflow_graph::Value;

use super::Call;
use crate::{Error, ErrorKind, error::Result, eval::overflow};

pub(super) fn apply(call: Call) -> Result<Value> {
    let x = match (call.function, call.args) {
        (Rand, _) => return Ok(fastrand::f64().into()),
        (E, _) => return Ok(consts::E.into()),
        (Pi, _) => return Ok(consts::PI.into()),
        (Abs, [Value::Integer(x)]) => {
            return x.checked_abs().map(Value::Integer).ok_or_else(overflow);
        }
        _ => call.number(0)?,
    };
    Ok(Value::Float(match call.function {
        Sign => return Ok(Value::Integer(i64::from(x > 0.0) - i64::from(x < 0.0))),
        IsNaN => return Ok(x.is_nan().into()),
        Abs => x.abs(),
        Ceil => x.ceil(),
        Floor => x.floor(),
        Round => round(call, x)?,
        Sqrt => x.sqrt(),
        Exp => x.exp(),
        Log => x.ln(),
        Log10 => x.log10(),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Cot => x.tan().recip(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Atan2 => x.atan2(call.number(1)?),
        Haversin => (1.0 - x.cos()) / 2.0,
        Degrees => x.to_degrees(),
        Radians => x.to_radians(),
        _ => return Err(call.refuse(0)),
    }))
}

/// Without a mode, a tie goes up at precision 0, and away from zero at any other.
fn round(call: Call, x: f64) -> Result<f64> {
    let digits = if call.args.len() > 1 { call.integer(1)?.clamp(-700, 700) } else { 0 };
    let is_tie = |x: f64| x.fract().abs() == 0.5;
    let y = shift(x, digits);
    let rounded = match (call.args.len() > 2).then(|| call.text(2)).transpose()? {
        None if digits == 0 && is_tie(y) => y.ceil(),
        Some("HALF_DOWN") if is_tie(y) => y.trunc(),
        None | Some("HALF_UP" | "HALF_DOWN") => y.round(),
        Some("HALF_EVEN") => y.round_ties_even(),
        Some("UP") => y.abs().ceil().copysign(y),
        Some("DOWN") => y.trunc(),
        Some("CEILING") => y.ceil(),
        Some("FLOOR") => y.floor(),
        Some(other) => {
            let modes = "UP, DOWN, CEILING, FLOOR, HALF_UP, HALF_DOWN or HALF_EVEN";
            let message = format!("the mode of round() is {modes}, not '{other}'");
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
    };
    Ok(if rounded == y && y != 0.0 { x } else { shift(rounded, -digits) + 0.0 })
}

/// Moves the decimal point in the number as it is written, so that 1.005 is a tie at two digits.
fn shift(x: f64, digits: i64) -> f64 {
    if digits == 0 { x } else { format!("{x}e{digits}").parse().unwrap_or(x) }
}
