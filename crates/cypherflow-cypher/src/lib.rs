//! Cypher text to a checked syntax tree, with diagnostics. This crate knows no graph.
//!
//! ```
//! use cypherflow_cypher::{DiagnosticKind, check, parse};
//!
//! let source = "MATCH (total:Number) RETURN totl.value";
//! let statement = parse(source)?;
//! let error = check(&statement).unwrap_err();
//!
//! assert_eq!(error.kind, DiagnosticKind::UndefinedVariable);
//! assert_eq!(
//!     error.render(source),
//!     "the variable `totl` is not defined; did you mean `total`? (line 1, column 29)
//!   MATCH (total:Number) RETURN totl.value
//!                               ^^^^",
//! );
//! # Ok::<(), cypherflow_cypher::Diagnostic>(())
//! ```
//!
//! [`parse()`] builds an [`ast::Statement`], and [`check()`] finds what is wrong with one, parsed or
//! built by hand, short of knowing the procedures and the parameters' values. [`parse_pattern`],
//! [`parse_expression`] and [`check_expression`] do the same for fragments, and
//! [`split_statements`] cuts a script into statements.
//!
//! All of them take time linear in the input, and recurse no deeper than [`MAX_NESTING`] levels.

pub mod ast;
mod check;
mod diagnostic;
mod function;
mod parse;
mod span;
mod types;

pub use check::{check, check_expression};
pub use diagnostic::{Diagnostic, DiagnosticClass, DiagnosticKind, Location, render_span};
pub use function::{Aggregate, Function, Signature};
pub use parse::{parse, parse_expression, parse_pattern, split_statements};
pub use span::Span;
pub use types::Types;

/// How many levels deep a tree may be. Chains of operators, hops and clauses are not nesting.
pub const MAX_NESTING: usize = 100;
