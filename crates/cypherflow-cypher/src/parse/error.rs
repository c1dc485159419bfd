//! How a rule fails, and how failures become a message.

use nom::error::{ErrorKind, ParseError};

use super::clause::CLAUSE_KEYWORDS;
use super::scan;
use crate::diagnostic::{one_of, quoted, suggestion};
use crate::{Diagnostic, DiagnosticKind, Span};

pub type Parsed<'s, T> = nom::IResult<&'s str, T, Stop>;

/// Why a rule gave up.
#[derive(Debug)]
pub enum Stop {
    /// The text is something else. [`Expectations`] know the details.
    Mismatch,
    /// The text was recognised and is wrong.
    Refused(Box<Diagnostic>),
}

impl ParseError<&str> for Stop {
    fn from_error_kind(_: &str, _: ErrorKind) -> Self {
        Self::Mismatch
    }

    fn append(_: &str, _: ErrorKind, other: Self) -> Self {
        other
    }
}

impl From<Diagnostic> for nom::Err<Stop> {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Failure(Stop::Refused(Box::new(diagnostic)))
    }
}

/// Ends the parse with this diagnostic.
#[cold]
pub fn refuse(kind: DiagnosticKind, message: impl Into<String>, span: Span) -> nom::Err<Stop> {
    Diagnostic::new(kind, message, span).into()
}

/// Something that could have come next.
#[derive(Clone, Copy, PartialEq)]
pub enum Expected {
    Symbol(&'static str),
    Keyword(&'static str),
    Clause,
    Described(&'static str),
}

/// What could have come at the farthest place that any rule reached.
#[derive(Default)]
pub struct Expectations {
    offset: usize,
    choices: Vec<Expected>,
}

impl Expectations {
    pub fn note(&mut self, offset: usize, expected: Expected) {
        if offset > self.offset {
            self.offset = offset;
            self.choices.clear();
        }
        if offset == self.offset && !self.choices.contains(&expected) {
            self.choices.push(expected);
        }
    }

    pub fn explain(&self, source: &str) -> Diagnostic {
        let rest = &source[self.offset..];
        let token = scan::token(rest);
        let span = Span::new(self.offset, self.offset + token.len());
        if let Some(meant) = token.chars().next().and_then(lookalike) {
            let message = format!("{} is not part of Cypher; write `{meant}`", quoted(token));
            return Diagnostic::new(DiagnosticKind::InvalidUnicodeCharacter, message, span);
        }
        let found = match token {
            "" => "the end of the text".to_owned(),
            _ if rest.starts_with("/*") => "a comment that is never closed".to_owned(),
            _ => quoted(token) + &suggestion(&token.to_ascii_uppercase(), self.keywords()),
        };
        let choices: Vec<_> = self.choices.iter().map(|choice| choice.describe()).collect();
        let message = format!("expected {}, found {found}", one_of(&choices));
        Diagnostic::new(DiagnosticKind::UnexpectedSyntax, message, span)
    }

    fn keywords(&self) -> impl Iterator<Item = &str> {
        let keywords = self.choices.iter().flat_map(|choice| match choice {
            Expected::Keyword(keyword) => std::slice::from_ref(keyword),
            Expected::Clause => CLAUSE_KEYWORDS,
            _ => &[],
        });
        keywords.copied()
    }
}

impl Expected {
    fn describe(self) -> String {
        match self {
            Self::Symbol(symbol) => quoted(symbol),
            Self::Clause => "a clause".to_owned(),
            Self::Keyword(text) | Self::Described(text) => text.to_owned(),
        }
    }
}

/// What a word processor probably turned into `c`.
fn lookalike(c: char) -> Option<char> {
    match c {
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        _ if !c.is_ascii() && scan::is_dash(c) => Some('-'),
        _ => None,
    }
}
