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
    /// The text says what is wrong with the request, and what to do instead.
    #[error("{0}")]
    BadInput(String),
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
            Self::Engine(error) if error.is_bad_input() => BAD_INPUT.into(),
            Self::Usage(_) | Self::BadInput(_) | Self::BadLine { .. } | Self::Read { .. } => {
                BAD_INPUT.into()
            }
            _ => ExitCode::FAILURE,
        }
    }
}
