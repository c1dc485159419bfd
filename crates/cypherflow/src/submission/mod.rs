//! What users submit, and how it becomes a graph for the lifecycle.

mod arrivals;
mod build;
mod copying;
mod overlay;
mod pairing;
mod parser;
mod pattern;
mod prepare;
mod projection;
mod recall;
mod stored;
mod subgraph;

use std::borrow::Cow;

pub(crate) use build::{Built, Ending, Recall, Site, Work};
use cypherflow_cypher::ast;
use cypherflow_graph::{ArcStr, Value};
use cypherflow_query::Params;
pub(crate) use overlay::Copies;
pub use parser::{ExpressionParser, ParseError};
pub use prepare::Prepared;
pub(crate) use projection::{Projection, over_experience};
pub(crate) use stored::params_of;
pub use subgraph::{NodeKey, Subgraph};

use crate::WorkingFolder;

/// The name of the parser that every engine has.
pub(crate) const CYPHER: ArcStr = arcstr::literal!("cypher");

/// A request for a subgraph.
///
/// Text converts into a submission for the engine's default parser. So do a [`Subgraph`], a
/// [`Prepared`] statement and a built [`ast::Statement`], with no text in between.
///
/// ```
/// use cypherflow::Submission;
///
/// let doubled = Submission::cypher("MATCH (:Number {value: $n})-[:DOUBLED]->(d:Number) RETURN d.value")
///     .param("n", 21);
/// ```
#[derive(Clone, Debug)]
pub struct Submission {
    pub(crate) source: Source,
    pub(crate) params: Params,
    pub(crate) tracking: Tracking,
    pub(crate) mode: Mode,
    pub(crate) folder: WorkingFolder,
}

/// What is done about the cache's hits and misses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Compute,
    /// Misses are not computed.
    DryRun,
    /// Hits are computed too, and compared.
    Verify,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tracking {
    Untracked,
    Tracked,
    /// Tracked, for a client that does not wait.
    Accepted,
}

#[derive(Clone, Debug)]
pub(crate) enum Source {
    /// For the parser with this name, or the default one.
    Text {
        parser: Option<ArcStr>,
        text: ArcStr,
    },
    Ast(Box<ast::Statement>),
    Prepared(Prepared),
    Graph(Box<Subgraph>),
}

impl Submission {
    /// Cypher text, whichever parser is the default.
    pub fn cypher(text: impl Into<ArcStr>) -> Self {
        Self::parsed_by(CYPHER, text)
    }

    /// An expression for the parser with this name.
    pub fn parsed_by(parser: impl Into<ArcStr>, expression: impl Into<ArcStr>) -> Self {
        Source::Text { parser: Some(parser.into()), text: expression.into() }.into()
    }

    /// Sets the parameter `$name`.
    #[must_use]
    pub fn param(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        self.params.insert(name, value);
        self
    }

    /// Replaces all parameters.
    #[must_use]
    pub fn params(mut self, params: impl Into<Params>) -> Self {
        self.params = params.into();
        self
    }

    /// Says where the relative paths of `file()` and `files()` start, in it and in its expansions.
    #[must_use]
    pub fn working_folder(self, folder: WorkingFolder) -> Self {
        Self { folder, ..self }
    }

    /// Computes cached tasks again, and fails with an error for each whose result differs from the
    /// cached one. The cache stays as it is, and later tasks are given the cached results.
    #[must_use]
    pub fn verifying(self) -> Self {
        Self { mode: Mode::Verify, ..self }
    }

    /// Keeps more with its history, for whoever [looks it up](crate::Engine::outcome) by its id: the
    /// order of its events, and its rows if they take at most 64 KiB. If it was submitted as text and
    /// is unfinished at a crash, [`Engine::resume`](crate::Engine::resume) starts it again.
    #[must_use]
    pub fn tracked(self) -> Self {
        Self { tracking: Tracking::Tracked, ..self }
    }
}

impl From<Source> for Submission {
    fn from(source: Source) -> Self {
        Self {
            source,
            params: Params::default(),
            tracking: Tracking::Untracked,
            mode: Mode::Compute,
            folder: WorkingFolder::Default,
        }
    }
}

impl From<&str> for Submission {
    fn from(expression: &str) -> Self {
        Source::Text { parser: None, text: expression.into() }.into()
    }
}

impl From<&String> for Submission {
    fn from(expression: &String) -> Self {
        expression.as_str().into()
    }
}

impl From<String> for Submission {
    fn from(expression: String) -> Self {
        expression.as_str().into()
    }
}

impl From<ast::Statement> for Submission {
    fn from(statement: ast::Statement) -> Self {
        Source::Ast(Box::new(statement)).into()
    }
}

impl From<&Prepared> for Submission {
    fn from(prepared: &Prepared) -> Self {
        Source::Prepared(prepared.clone()).into()
    }
}

impl From<Subgraph> for Submission {
    fn from(graph: Subgraph) -> Self {
        Source::Graph(Box::new(graph)).into()
    }
}
