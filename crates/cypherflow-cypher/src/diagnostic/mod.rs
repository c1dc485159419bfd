//! What is wrong with a text, and where.

mod kind;
mod render;
mod wording;

pub use kind::{DiagnosticClass, DiagnosticKind};
pub use render::{Location, render_span};
pub(crate) use wording::{one_of, quoted, suggestion};

use crate::{MAX_NESTING, Span};

/// An error in a Cypher text. `Display` gives the message; [`render`](Self::render) adds the place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Diagnostic {
    /// What went wrong, for programs.
    pub kind: DiagnosticKind,
    /// What went wrong, for people.
    pub message: String,
    /// Where.
    pub span: Span,
}

impl Diagnostic {
    /// A diagnostic from its parts.
    pub fn new(kind: DiagnosticKind, message: impl Into<String>, span: Span) -> Self {
        Self { kind, message: message.into(), span }
    }

    pub(crate) fn too_deep(span: Span) -> Self {
        let message = format!("this is nested more than {MAX_NESTING} levels deep");
        Self::new(DiagnosticKind::LimitExceeded, message, span)
    }

    /// The message, then the line, the column and an excerpt of `source` with carets under the span.
    pub fn render(&self, source: &str) -> String {
        render_span(&self.message, source, self.span)
    }
}
