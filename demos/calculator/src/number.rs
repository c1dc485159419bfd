//! Arithmetic: exact on integers, and never infinite or NaN.

use cypherflow::Value;

use self::Number::{Decimal, Integer};
use crate::operator::Operator;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Integer(i64),
    Decimal(f64),
}

/// Why there is no number.
#[derive(Debug, thiserror::Error)]
pub enum NumberError {
    #[error("division by zero")]
    DivisionByZero,
    #[error("integer overflow")]
    IntegerOverflow,
    #[error("decimal overflow")]
    DecimalOverflow,
    #[error("the result is not a real number")]
    NotReal,
    #[error("expected a finite number, found {0}")]
    Unfit(Value),
}

impl Number {
    /// Refuses what is not finite.
    pub fn decimal(decimal: f64) -> Result<Self, NumberError> {
        if decimal.is_nan() {
            Err(NumberError::NotReal)
        } else if decimal.is_infinite() {
            Err(NumberError::DecimalOverflow)
        } else {
            // Adding zero turns -0.0 into 0.0, which would otherwise be two nodes.
            Ok(Decimal(decimal + 0.0))
        }
    }

    /// Two integers give an integer if the exact result is whole. All else gives a decimal.
    pub fn apply(self, operator: Operator, right: Self) -> Result<Self, NumberError> {
        use Operator::{Add, Divide, Multiply, Raise, Subtract};

        let exact = |result: Option<i64>| result.map(Integer).ok_or(NumberError::IntegerOverflow);
        let (x, y) = (self.to_f64(), right.to_f64());
        match (self, operator, right) {
            (_, Divide, _) if y == 0.0 => Err(NumberError::DivisionByZero),
            (_, Raise, _) if x == 0.0 && y < 0.0 => Err(NumberError::DivisionByZero),

            (Integer(a), Add, Integer(b)) => exact(a.checked_add(b)),
            (Integer(a), Subtract, Integer(b)) => exact(a.checked_sub(b)),
            (Integer(a), Multiply, Integer(b)) => exact(a.checked_mul(b)),
            (Integer(a), Divide, Integer(b)) if a.wrapping_rem(b) == 0 => exact(a.checked_div(b)),
            (Integer(a), Raise, Integer(b)) if b >= 0 || matches!(a, 1 | -1) => exact(power(a, b)),

            (_, Add, _) => Self::decimal(x + y),
            (_, Subtract, _) => Self::decimal(x - y),
            (_, Multiply, _) => Self::decimal(x * y),
            (_, Divide, _) => Self::decimal(x / y),
            // As a float, a large odd exponent would be even, and lose the sign.
            (_, Raise, Integer(b)) if b % 2 != 0 => Self::decimal(x.powf(y).copysign(x)),
            (_, Raise, _) => Self::decimal(x.powf(y)),
        }
    }

    fn to_f64(self) -> f64 {
        match self {
            Integer(integer) => integer as f64,
            Decimal(decimal) => decimal,
        }
    }
}

/// Only 0, 1 and -1 can be raised to any exponent without overflow.
fn power(base: i64, exponent: i64) -> Option<i64> {
    match base {
        0 => Some((exponent == 0).into()),
        1 | -1 => Some(if exponent % 2 == 0 { 1 } else { base }),
        _ => base.checked_pow(exponent.try_into().ok()?),
    }
}

impl TryFrom<Value> for Number {
    type Error = NumberError;

    fn try_from(value: Value) -> Result<Self, NumberError> {
        match value {
            Value::Integer(integer) => Ok(Integer(integer)),
            Value::Float(decimal) if decimal.is_finite() => Ok(Decimal(decimal)),
            other => Err(NumberError::Unfit(other)),
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Integer(integer) => integer.into(),
            Decimal(decimal) => decimal.into(),
        }
    }
}
