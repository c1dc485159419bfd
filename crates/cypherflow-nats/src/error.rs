use std::fmt::Display;

/// Why a cluster cannot be joined or used.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The [options](crate::Options) are wrong.
    #[error("{0}")]
    Options(String),
    /// NATS cannot be reached, or has refused something.
    #[error("{0}")]
    Nats(String),
    /// The engine cannot be built.
    #[error(transparent)]
    Engine(#[from] cypherflow::Error),
}

impl Error {
    /// For `map_err`. It is given what could not be done, as in "append to the log".
    pub(crate) fn cannot<E: Display>(what: impl Display) -> impl FnOnce(E) -> Self {
        move |cause| Self::Nats(format!("cannot {what}: {cause}"))
    }
}

impl From<Error> for cypherflow::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Options(why) => Self::Refused(why),
            Error::Nats(why) => Self::Cluster(why),
            Error::Engine(error) => error,
        }
    }
}
