use std::fmt;

use super::Span;

const HIDDEN_PREFIX: &str = "  ";

/// A variable, label, relationship type or property key, without its backticks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Name {
    /// The name itself.
    pub text: String,
    /// Where it was written.
    pub span: Span,
}

impl Name {
    /// A name that was not written anywhere.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), span: Span::default() }
    }

    /// A variable that `*` leaves out, for rewriters that must name an anonymous element.
    ///
    /// ```
    /// use cypherflow_cypher::ast::{Name, is_hidden};
    ///
    /// assert!(is_hidden(Name::hidden(7).as_str()));
    /// ```
    pub fn hidden(suffix: impl fmt::Display) -> Self {
        Self::new(format!("{HIDDEN_PREFIX}{suffix}"))
    }

    /// The name itself.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

/// Whether `*` leaves this variable out: its name starts with two spaces.
pub fn is_hidden(variable: &str) -> bool {
    variable.starts_with(HIDDEN_PREFIX)
}

impl From<&str> for Name {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Name {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
