//! Expressions and patterns that are compiled alone, and run often on values of the caller's.

mod expression;
mod matcher;

pub use expression::{Expression, Predicate};
pub use matcher::{MatchScratch, PathMatcher};

use cypherflow_cypher::DiagnosticKind;

use crate::{Error, error::Result, plan::Layout};

fn refuse_parameters(layout: &Layout) -> Result<()> {
    let Some((name, span)) = layout.parameters.first() else { return Ok(()) };
    let message = format!("a parameter such as ${name} cannot be used here");
    Err(Error::invalid(DiagnosticKind::InvalidParameterUse, message, *span))
}
