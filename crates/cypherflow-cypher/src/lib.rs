//! Cypher text to a checked syntax tree, with diagnostics. This crate knows no graph.
//!
//! The functions that work on the tree have these signatures:
//!
//! ```text
//! parse(text: &str) -> Result<ast::Statement, Diagnostic>
//! parse_expression(text: &str) -> Result<ast::Expr, Diagnostic>
//! parse_pattern(text: &str) -> Result<ast::Path, Diagnostic>
//! check(statement: &ast::Statement) -> Result<(), Diagnostic>
//! check_expression(expr: &ast::Expr, variables: &[(&str, Types)]) -> Result<(), Diagnostic>
//! split_statements(text: &str) -> (Vec<&str>, &str)   // the finished statements, and the rest
//! ```

pub mod ast;
mod diagnostic;
mod function;
mod parse;
mod span;
mod types;

pub use diagnostic::{Diagnostic, DiagnosticClass, DiagnosticKind, Location, render_span};
pub use function::{Aggregate, Function, Signature};
pub use parse::{parse, parse_expression, parse_pattern, split_statements};
pub use span::Span;
pub use types::Types;

/// How many levels deep a tree may be. Chains of operators, hops and clauses are not nesting.
pub const MAX_NESTING: usize = 100;
