//! Static types, and what arithmetic makes of them.

use super::{Checked, fail};
use crate::ast::ArithmeticOp;
use crate::{DiagnosticKind, Span, Types};

/// What a value may be and, if it is a list, what its items may be.
#[derive(Clone, Copy)]
pub struct Type {
    pub value: Types,
    items: Types,
}

impl From<Types> for Type {
    fn from(value: Types) -> Self {
        Self { value, items: Types::ANY }
    }
}

impl Type {
    pub const ANY: Self = Self { value: Types::ANY, items: Types::ANY };

    pub fn list_of(items: Types) -> Self {
        Self { value: Types::LIST, items }
    }

    /// The type of what iterating over this gives.
    pub fn item(self) -> Self {
        if self.value == Types::LIST { self.items.into() } else { Self::ANY }
    }

    pub fn or(self, other: Self) -> Self {
        Self { value: self.value.or(other.value), items: self.items.or(other.items) }
    }

    /// Refuses the value at `span` if it can be none of `expected`.
    pub fn require(self, expected: Types, span: Span) -> Checked<Self> {
        self.require_as(DiagnosticKind::InvalidArgumentType, expected, span)
    }

    pub fn require_as(self, kind: DiagnosticKind, expected: Types, span: Span) -> Checked<Self> {
        if self.value.overlaps(expected) {
            return Ok(self);
        }
        fail(kind, format!("expected {expected}, found {}", self.value), span)
    }
}

/// The type of `left op right`, where each side comes with its place.
pub fn arithmetic(op: ArithmeticOp, left: (Type, Span), right: (Type, Span)) -> Checked<Type> {
    const JOINABLE: Types = Types::STRING.or(Types::LIST);
    let both = |types| left.0.require(types, left.1).and_then(|_| right.0.require(types, right.1));
    let (a, b) = (left.0.value, right.0.value);
    let result = match op {
        ArithmeticOp::Add if a == Types::LIST || b == Types::LIST => Types::LIST,
        ArithmeticOp::Add if a.or(b).overlaps(JOINABLE) => JOINABLE.or(Types::NUMBER),
        ArithmeticOp::Concatenate => both(JOINABLE).map(|_| JOINABLE)?,
        _ => {
            both(Types::NUMBER)?;
            match (a, b) {
                (Types::FLOAT, _) | (_, Types::FLOAT) => Types::FLOAT,
                _ if op == ArithmeticOp::Power => Types::FLOAT,
                (Types::INTEGER, Types::INTEGER) => Types::INTEGER,
                _ => Types::NUMBER,
            }
        }
    };
    Ok(result.into())
}
