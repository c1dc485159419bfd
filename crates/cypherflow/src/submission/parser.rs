use std::ops::Range;

use cypherflow_cypher::{Span, render_span};

use super::Submission;
use crate::Error;

/// Turns a service's own notation into a submission.
///
/// Pass values as parameters, or build a [`Subgraph`](crate::Subgraph); never splice them into text.
///
/// ```
/// use cypherflow::{ExpressionParser, ParseError, Submission};
///
/// struct Double;
///
/// impl ExpressionParser for Double {
///     fn name(&self) -> &str {
///         "double"
///     }
///
///     fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
///         let number: i64 = expression.parse().map_err(|_| ParseError::new("expected an integer"))?;
///         let cypher = "CREATE (:Number {value: $n})-[:DOUBLED]->(d:Number) RETURN d.value";
///         Ok(Submission::cypher(cypher).param("n", number))
///     }
/// }
/// ```
pub trait ExpressionParser: Send + Sync + 'static {
    /// The name by which users choose the parser.
    fn name(&self) -> &str;

    /// Reads one expression. Text in the returned submission is Cypher.
    fn parse(&self, expression: &str) -> Result<Submission, ParseError>;

    /// Whether it may wait, for another process say. It is then called off the async threads, except
    /// by [`Engine::submit`](crate::Engine::submit), which parses before it returns.
    fn blocks(&self) -> bool {
        false
    }
}

/// Why an [`ExpressionParser`] cannot read an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    message: String,
    bytes: Option<Range<usize>>,
    is_breakdown: bool,
}

impl ParseError {
    /// An error with no particular place.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), bytes: None, is_breakdown: false }
    }

    /// A fault of the parser and not of the expression, such as a process that died.
    pub fn breakdown(message: impl Into<String>) -> Self {
        Self { is_breakdown: true, ..Self::new(message) }
    }

    /// Points at these bytes of the expression. Users then see the line, the column and an excerpt.
    #[must_use]
    pub fn at(self, bytes: Range<usize>) -> Self {
        Self { bytes: Some(bytes), ..self }
    }

    pub(crate) fn into_error(self, expression: &str) -> Error {
        if self.is_breakdown {
            return Error::Parser(self.message);
        }
        let span = self.bytes.as_ref().map(|at| Span::new(at.start, at.end.max(at.start + 1)));
        Error::Syntax(render_span(&self.message, expression, span.unwrap_or_default()))
    }
}
