//! The aggregate functions.

use std::{cmp::Ordering, sync::Arc};

use cypherflow_cypher::Aggregate;
use cypherflow_graph::{MAX_NESTING, Value};

use super::{Machine, discard};
use crate::{Error, ErrorKind, error::Result, eval::overflow};

/// One aggregate of one group so far.
#[derive(Clone)]
pub(super) enum Accumulator {
    Count(i64),
    /// Integers are summed apart and exactly, so that only the total can overflow.
    Sum {
        integers: i128,
        floats: Option<f64>,
        count: u64,
    },
    /// The value that compares as `wanted` with every other.
    Best {
        wanted: Ordering,
        value: Value,
    },
    Collect(Vec<Value>),
    /// Welford's method.
    Spread {
        count: f64,
        mean: f64,
        squares: f64,
    },
    Percentile {
        numbers: Vec<Value>,
        fraction: f64,
    },
}

impl Accumulator {
    pub fn new(function: Aggregate) -> Self {
        match function {
            Aggregate::Count => Self::Count(0),
            Aggregate::Sum | Aggregate::Avg => Self::Sum { integers: 0, floats: None, count: 0 },
            Aggregate::Min => Self::Best { wanted: Ordering::Less, value: Value::Null },
            Aggregate::Max => Self::Best { wanted: Ordering::Greater, value: Value::Null },
            Aggregate::Collect => Self::Collect(Vec::new()),
            Aggregate::StDev | Aggregate::StDevP => {
                Self::Spread { count: 0.0, mean: 0.0, squares: 0.0 }
            }
            Aggregate::PercentileCont | Aggregate::PercentileDisc => {
                Self::Percentile { numbers: Vec::new(), fraction: 0.0 }
            }
        }
    }

    pub fn set_percentile(&mut self, value: &Value) -> Result<()> {
        let given = number(value)?;
        if !(0.0..=1.0).contains(&given) {
            let message = format!("a percentile is between 0.0 and 1.0, and {value} is not");
            return Err(Error::new(ErrorKind::OutOfRange, message));
        }
        if let Self::Percentile { fraction, .. } = self {
            *fraction = given;
        }
        Ok(())
    }

    /// Adds a value that is not null.
    #[inline]
    pub fn add(&mut self, machine: &mut Machine, value: Value) -> Result<()> {
        match (&mut *self, &value) {
            (Self::Count(count), _) => *count += 1,
            (Self::Sum { integers, count, .. }, Value::Integer(integer)) => {
                *integers += i128::from(*integer);
                *count += 1;
            }
            _ => return self.add_other(machine, value),
        }
        discard(value);
        Ok(())
    }

    fn add_other(&mut self, machine: &mut Machine, value: Value) -> Result<()> {
        match self {
            Self::Count(count) => *count += 1,
            Self::Sum { floats, count, .. } => {
                *floats = Some(floats.unwrap_or(0.0) + number(&value)?);
                *count += 1;
            }
            Self::Best { wanted, value: best } => {
                machine.tick_for(&value)?;
                if best.is_null() {
                    machine.hold_value(&value)?;
                } else if value.order(best) != *wanted {
                    return Ok(());
                }
                *best = value;
            }
            Self::Collect(items) => {
                machine.hold_value(&value)?;
                items.push(value);
            }
            Self::Spread { count, mean, squares } => {
                let number = number(&value)?;
                let before = number - *mean;
                *count += 1.0;
                *mean += before / *count;
                *squares += before * (number - *mean);
            }
            Self::Percentile { numbers, .. } => {
                number(&value)?;
                machine.hold_value(&value)?;
                numbers.push(value);
            }
        }
        Ok(())
    }

    pub fn takes_integers(&self) -> bool {
        matches!(self, Self::Count(_) | Self::Sum { .. } | Self::Best { .. })
    }

    /// Adds a batch at once, to an accumulator that [takes them](Self::takes_integers).
    #[inline]
    pub fn add_integers(&mut self, all: &[i64]) {
        match self {
            Self::Count(count) => *count += all.len() as i64,
            Self::Sum { integers, count, .. } => {
                // Halves cannot overflow within a batch, and sum without carries.
                let high: i64 = all.iter().map(|integer| integer >> 32).sum();
                let low: i64 = all.iter().map(|integer| integer & 0xffff_ffff).sum();
                *integers += (i128::from(high) << 32) + i128::from(low);
                *count += all.len() as u64;
            }
            Self::Best { wanted, value } => {
                let all = all.iter().copied();
                let best = if wanted.is_lt() { all.min() } else { all.max() }.map(Value::Integer);
                if let Some(best) =
                    best.filter(|best| value.is_null() || best.order(value) == *wanted)
                {
                    *value = best;
                }
            }
            _ => {}
        }
    }

    pub fn finish(self, machine: &mut Machine, function: Aggregate) -> Result<Value> {
        Ok(match self {
            Self::Count(count) => count.into(),
            Self::Sum { count: 0, .. } if function == Aggregate::Avg => Value::Null,
            Self::Sum { integers, floats, count } => match (function, floats) {
                (Aggregate::Avg, _) => {
                    ((integers as f64 + floats.unwrap_or(0.0)) / count as f64).into()
                }
                (_, Some(floats)) => (integers as f64 + floats).into(),
                (_, None) => i64::try_from(integers).map_err(|_| overflow())?.into(),
            },
            Self::Best { value, .. } => value,
            Self::Collect(items) => {
                let list = Value::List(Arc::new(items));
                machine.weight_within(&list, MAX_NESTING)?;
                list
            }
            Self::Spread { count, squares, .. } => {
                let freedom = if function == Aggregate::StDev { count - 1.0 } else { count };
                (if count < 2.0 { 0.0 } else { (squares / freedom).sqrt() }).into()
            }
            Self::Percentile { mut numbers, fraction } => {
                numbers.sort_unstable_by(Value::order);
                percentile(&numbers, fraction, function)?
            }
        })
    }
}

fn percentile(sorted: &[Value], fraction: f64, function: Aggregate) -> Result<Value> {
    let Some(last) = sorted.len().checked_sub(1) else { return Ok(Value::Null) };
    if function == Aggregate::PercentileDisc {
        let rank = (fraction * sorted.len() as f64).ceil() as usize;
        return Ok(sorted[rank.saturating_sub(1).min(last)].clone());
    }
    let position = fraction * last as f64;
    let (low, high) =
        (number(&sorted[position as usize])?, number(&sorted[position.ceil() as usize])?);
    Ok((if low == high { low } else { low + (high - low) * position.fract() }).into())
}

fn number(value: &Value) -> Result<f64> {
    value.as_f64().ok_or_else(|| Error::expected("a number", value))
}
