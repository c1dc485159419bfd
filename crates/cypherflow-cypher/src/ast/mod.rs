//! The syntax tree: plain data with public fields, made by the parser or by hand.
//!
//! - `==` and `Hash` are structural. They ignore [`Span`]s, so `a+1` equals `( a + 1 )` wherever each was written.
//! - Chains of operators and of hops are flat, so only real nesting makes a tree deep, and a checked
//!   tree is at most [`MAX_NESTING`](crate::MAX_NESTING) levels deep: recursion over it is safe.
//! - [`visit`] and [`visit_mut`] walk any part of a tree.

mod chains;
mod clause;
mod expression;
mod name;
mod pattern;
mod statement;
mod walk;

pub use crate::function::{Aggregate, Function};
pub use crate::span::Span;
pub use chains::Chains;
pub use clause::{
    Clause, ClauseKind, Imports, Match, Merge, ProcedureCall, Projection, ProjectionItem,
    RemoveItem, SetItem, SortItem, Yield, YieldItem,
};
pub use expression::{
    ArithmeticOp, Case, ComparisonOp, Expr, ExprKind, Iteration, ListComprehension, Literal,
    LogicalOp, MapProjectionItem, PatternComprehension, PredicateOp, Quantifier, Reduce,
    SubqueryKind, UnaryOp,
};
pub use name::{Name, is_hidden};
pub use pattern::{
    Direction, Hop, LabelExpr, Length, NodePattern, Path, RelationshipPattern, Shortest,
};
pub use statement::{Mode, Query, SchemaCommand, SingleQuery, Statement, StatementKind};
pub use walk::{visit, visit_mut};
