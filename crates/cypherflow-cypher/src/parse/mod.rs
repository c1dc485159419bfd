//! Text to tree.
//!
//! Each rule is a method of [`Grammar`] over `&str`, and each token skips the blanks before it.
//! Rules choose between alternatives by looking ahead ([`scan`]) and then commit, so no text is
//! parsed twice.

mod atom;
mod bracket;
mod call;
mod clause;
mod error;
mod expression;
mod grammar;
mod label;
mod literal;
mod pattern;
mod projection;
mod scan;
mod schema;
mod split;
mod statement;
mod unsupported;
mod update;

use nom::Parser;
use nom::sequence::terminated;

pub use split::split_statements;

use crate::ast::{Expr, Path, Statement};
use crate::{Diagnostic, DiagnosticKind, Span};
use error::{Parsed, Stop};
use grammar::Grammar;

/// Parses one statement, which may end in a semicolon. Follow it with [`check`](crate::check()).
///
/// ```
/// let source = "MATCH (n RETURN n";
/// let error = cypherflow_cypher::parse(source).unwrap_err();
/// assert_eq!(
///     error.render(source),
///     "expected `:`, `{`, WHERE or `)`, found `RETURN` (line 1, column 10)
///   MATCH (n RETURN n
///            ^^^^^^",
/// );
/// ```
pub fn parse(text: &str) -> Result<Statement, Diagnostic> {
    whole(text, Grammar::statement)
}

/// Parses one expression.
///
/// ```
/// use cypherflow_cypher::{ast::Expr, parse_expression};
///
/// assert_eq!(parse_expression("a.value"), Ok(Expr::variable("a").property("value")));
/// ```
pub fn parse_expression(text: &str) -> Result<Expr, Diagnostic> {
    whole(text, Grammar::expr)
}

/// Parses one path pattern, which may be named.
///
/// ```
/// let path = cypherflow_cypher::parse_pattern("p = (a:Number)-[r:AUGEND]->(sum)")?;
/// assert_eq!(path.nodes().count(), 2);
/// # Ok::<(), cypherflow_cypher::Diagnostic>(())
/// ```
pub fn parse_pattern(text: &str) -> Result<Path, Diagnostic> {
    whole(text, Grammar::path)
}

fn whole<'s, T>(
    text: &'s str,
    rule: fn(&Grammar<'s>, &'s str) -> Parsed<'s, T>,
) -> Result<T, Diagnostic> {
    if u32::try_from(text.len()).is_err() {
        let message = "the text is longer than 4 GiB";
        return Err(Diagnostic::new(DiagnosticKind::LimitExceeded, message, Span::default()));
    }
    // Noting what each rule expected slows every parse, so only a second run does it.
    let mut grammar = Grammar::new(text);
    loop {
        let outcome = terminated(|i| rule(&grammar, i), |i| grammar.end(i)).parse(text);
        match outcome {
            Ok((_, tree)) => return Ok(tree),
            Err(nom::Err::Failure(Stop::Refused(diagnostic))) => return Err(*diagnostic),
            Err(_) => match grammar.into_expectations() {
                Some(expectations) => return Err(expectations.explain(text)),
                None => grammar = Grammar::noting_expectations(text),
            },
        }
    }
}
