//! Everything that can be known to be wrong without a graph: scopes, types, aggregation and the
//! order of clauses. One pass, which stops at the first error.

mod clause;
mod expression;
mod function;
mod grouping;
mod nesting;
mod pattern;
mod projection;
mod query;
mod scope;
mod typing;

use crate::ast::visit::Visitor;
use crate::ast::{Expr, Statement, StatementKind};
use crate::{Diagnostic, DiagnosticKind, Span, Types};
use grouping::{Aggregates, Grouping};
use scope::{Outer, Scope};

/// Finds the first error in a statement, parsed or built by hand.
///
/// It cannot see errors that depend on a procedure's signature or a parameter's value. It refuses
/// a type only where no value but null could fit, so the executor still checks the rest.
///
/// ```
/// use cypherflow_cypher::{DiagnosticKind, check, parse};
///
/// let statement = parse("MATCH (n) WHERE count(n) > 1 RETURN n")?;
/// assert_eq!(check(&statement).unwrap_err().kind, DiagnosticKind::InvalidAggregation);
/// # Ok::<(), cypherflow_cypher::Diagnostic>(())
/// ```
pub fn check(statement: &Statement) -> Result<(), Diagnostic> {
    match &statement.kind {
        StatementKind::Query(query) => {
            nesting::limit(|gauge| gauge.query(query))?;
            Checker::default().statement(query)
        }
        StatementKind::Schema(_) => Ok(()),
    }
}

/// Finds the first error in an expression that sees `variables`. It may be a pattern predicate,
/// and may not aggregate.
///
/// ```
/// use cypherflow_cypher::{Types, check_expression, parse_expression};
///
/// let condition = parse_expression("type(a) = 'AUGEND'")?;
/// assert!(check_expression(&condition, &[("a", Types::RELATIONSHIP)]).is_ok());
/// assert!(check_expression(&condition, &[("a", Types::NODE)]).is_err());
/// # Ok::<(), cypherflow_cypher::Diagnostic>(())
/// ```
pub fn check_expression(expr: &Expr, variables: &[(&str, Types)]) -> Result<(), Diagnostic> {
    nesting::limit(|gauge| gauge.expr(expr))?;
    Checker::default().within(Outer::Hidden, |checker| {
        for &(name, types) in variables {
            checker.scope.bind(name, types.into());
        }
        checker.condition_or_value(expr).map(drop)
    })
}

type Checked<T = ()> = Result<T, Diagnostic>;

#[derive(Default)]
struct Checker<'a> {
    scope: Scope<'a>,
    /// The enclosing projections that have merged rows, innermost last.
    groupings: Vec<Grouping<'a>>,
    aggregates: Aggregates,
    /// Set inside `EXISTS { }` and its kin.
    read_only: bool,
}

impl Checker<'_> {
    /// Runs `body` in a new frame of variables.
    fn within<T>(
        &mut self,
        outer: Outer,
        body: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        self.scope.push(outer);
        let outcome = body(self);
        self.scope.pop();
        outcome
    }
}

#[cold]
fn fail<T>(kind: DiagnosticKind, message: impl Into<String>, span: Span) -> Checked<T> {
    Err(Diagnostic::new(kind, message, span))
}

/// Refuses shapes that the parser never makes, and that whoever runs the tree need not expect.
fn well_formed(holds: bool, needed: &str, span: Span) -> Checked {
    if holds {
        Ok(())
    } else {
        fail(DiagnosticKind::UnexpectedSyntax, format!("expected {needed}"), span)
    }
}
