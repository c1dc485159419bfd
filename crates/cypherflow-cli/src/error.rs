//! Why a command stopped, and the exit status that says so.

use std::{io, process::ExitCode};

use crate::output;

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;

const BAD_INPUT: u8 = 2;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error(transparent)]
    Usage(#[from] clap::Error),
    #[error(transparent)]
    Engine(#[from] cypherflow::Error),
    #[error(transparent)]
    Manifest(#[from] crate::ManifestError),
    /// The text says what is wrong with the request, and what to do instead.
    #[error("{0}")]
    BadInput(String),
    /// A server's limit is in the way.
    #[error("{0}")]
    TooLarge(String),
    #[error("{file}, line {line}: {problem}")]
    BadLine { file: String, line: u64, problem: String },
    #[error("cannot read {file}: {cause}")]
    Read { file: String, cause: io::Error },
    #[error("cannot write {file}: {cause}")]
    Write { file: String, cause: io::Error },
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("cancelled")]
    Cancelled,
    /// A submission did not succeed, and its outcome has been shown.
    #[error("the submission did not succeed")]
    Unsuccessful,
    #[error(transparent)]
    Other(BoxError),
}

impl Error {
    pub fn at(file: &str, line: u64, problem: impl ToString) -> Self {
        Self::BadLine { file: file.into(), line, problem: problem.to_string() }
    }

    pub fn conflict(flag: &str, other: &str) -> Self {
        Self::BadInput(format!("{flag} and {other} cannot be used together"))
    }

    /// For a submission that did not succeed, once its outcome has been `printed`. A closed pipe must
    /// not hide that.
    pub fn unsuccessful(printed: io::Result<()>) -> Self {
        let cause = printed.err().filter(|cause| cause.kind() != io::ErrorKind::BrokenPipe);
        cause.map_or(Self::Unsuccessful, Self::Output)
    }

    pub fn of_server(message: String, is_bad_input: bool) -> Self {
        if is_bad_input { Self::BadInput(message) } else { Self::Other(message.into()) }
    }

    /// Classifies what a service's own command returned.
    pub fn of_service(error: BoxError) -> Self {
        let known = error.downcast().map(|error| Self::Engine(*error));
        let known = known.or_else(|error| error.downcast().map(|error| Self::Usage(*error)));
        known.unwrap_or_else(Self::Other)
    }

    /// Whether the reader of the output has had enough, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        let cause = match self {
            Self::Output(cause) | Self::Write { cause, .. } => Some(cause),
            Self::Other(error) => error.downcast_ref(),
            _ => None,
        };
        cause.is_some_and(|cause: &io::Error| cause.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Whether trying the same again cannot help.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::Engine(error) => error.is_bad_input(),
            Self::Usage(_)
            | Self::Manifest(_)
            | Self::BadInput(_)
            | Self::TooLarge(_)
            | Self::BadLine { .. }
            | Self::Read { .. } => true,
            _ => false,
        }
    }

    /// Tells the user, and returns the exit status.
    pub fn report(self) -> ExitCode {
        match &self {
            _ if self.is_closed_pipe() => return ExitCode::SUCCESS,
            Self::Unsuccessful => {}
            Self::Usage(usage) => drop(usage.print()),
            error => output::tell(format_args!("error: {error}")),
        }
        match self {
            Self::Usage(help) if !help.use_stderr() => ExitCode::SUCCESS,
            error if error.is_bad_input() => BAD_INPUT.into(),
            _ => ExitCode::FAILURE,
        }
    }
}
