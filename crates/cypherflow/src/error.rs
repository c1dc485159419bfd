use cypherflow_cypher::Diagnostic;
use cypherflow_graph::GraphError;
use cypherflow_store::{Status, StoreError, SubmissionId};

/// Why the engine could not do what was asked.
///
/// A task that fails is not an error of the engine: its submission ends with an
/// [`Outcome`](crate::Outcome) whose status is Failed.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A task's spec is wrong.
    #[error("task `{task}`: {message}")]
    Spec {
        /// The task's name.
        task: String,
        /// What is wrong, and where.
        message: String,
        /// Its parts, if it is in the spec's Cypher.
        mistake: Option<Box<crate::SpecMistake>>,
    },
    /// An expression, in Cypher or for another parser, cannot be read. The text says where.
    #[error("{0}")]
    Syntax(String),
    /// A parser [broke down](crate::ParseError::breakdown), so its expression may well be right.
    #[error("{0}")]
    Parser(String),
    /// Cypher could not be planned or run.
    #[error(transparent)]
    Cypher(#[from] cypherflow_query::Error),
    /// The request breaks one of the engine's rules. The text says which, and what to do instead.
    #[error("{0}")]
    Refused(String),
    /// A write breaks a constraint on facts.
    #[error(transparent)]
    Graph(#[from] GraphError),
    /// The data folder cannot be opened or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Stored files cannot be listed, synced or removed, or a backup cannot be written.
    #[error("{0}")]
    Io(std::sync::Arc<std::io::Error>),
    /// A value was asked of a submission that did not succeed.
    #[error("the submission ended {status}{}", errors.iter().map(|error| format!("\n  {error}")).collect::<String>())]
    Unsuccessful {
        /// How it ended.
        status: Status,
        /// Why.
        errors: Vec<String>,
    },
    /// A query on Submissions would expand more of the history than its memory limit allows.
    #[error(
        "expanding the submissions that the query enters takes more than its memory limit of {limit} \
         bytes; start from fewer of them, as in MATCH (:Submission {{id: $id}})-[:HAS_TASK]->(t)"
    )]
    HistoryTooLarge {
        /// The limit.
        limit: usize,
    },
    /// The engine has as much work as its [limits](crate::Engine::limit_load) allow.
    #[error("the engine is busy: {0}; try again shortly")]
    Busy(String),
    /// A submission's graph is beyond the engine's [limits](crate::Engine::limit_load).
    #[error("the submission's graph has more than {limit} nodes and relationships, the limit")]
    TooLarge {
        /// The limit.
        limit: u64,
    },
    /// The engine was [suspended](crate::Engine::suspend) before the submission ended.
    #[error("the service has stopped; submission {0} resumes when it starts again")]
    Suspended(SubmissionId),
    /// The engine stopped before the submission ended, or was taken for dead by its cluster.
    #[error("submission {0} has passed to another engine of the cluster; ask any for it by its id")]
    Moved(SubmissionId),
    /// A write of facts ran into one of the [`WriteLimits`](crate::WriteLimits), rested on a read
    /// that is out of date, or was undone with another. It has changed nothing, and may succeed if it
    /// is tried again.
    #[error("{0}")]
    Contended(String),
    /// The engine's cluster cannot be reached or used. A write may have taken effect all the same.
    #[error("the cluster is unavailable: {0}")]
    Cluster(String),
    /// The engine has been [closed](crate::Engine::close).
    #[error("the engine has been closed")]
    Closed,
    /// Rows do not have the shape or the types that were asked for.
    #[error("{0}")]
    Read(String),
    /// The call was made outside a tokio runtime.
    #[error("this call needs a tokio runtime")]
    NoRuntime,
    /// A fault in the engine itself.
    #[error("internal error: {0}")]
    Internal(String),
}

impl Error {
    /// Whether the request itself is wrong, so that trying it again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Spec { .. } | Self::Syntax(_) | Self::Refused(_) | Self::TooLarge { .. } => true,
            Self::Cypher(error) => error.is_bad_input(),
            _ => false,
        }
    }

    pub(crate) fn closed() -> Self {
        Self::Closed
    }

    pub(crate) fn syntax(mistake: Diagnostic, text: &str) -> Self {
        Self::Syntax(mistake.render(text))
    }
}
