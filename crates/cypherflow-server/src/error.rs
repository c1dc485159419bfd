use std::{io, net::SocketAddr, path::PathBuf};

/// Why a server could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Other machines could reach an address, and nothing would keep them out.
    #[error("{0} is not a loopback address, so serving on it needs a token")]
    NeedsToken(SocketAddr),
    /// The token could not be sent in a header.
    #[error("a token is one or more visible ASCII characters, without spaces")]
    BadToken,
    /// The service's buckets would be at a path that is another route's, or none at all.
    #[error(
        "a service named `{0}` cannot serve HTTP, since its buckets could not be at /{0}; give it another name"
    )]
    BadName(String),
    /// The system refused an address.
    #[error("cannot listen for {protocol} on {address}: {cause}")]
    Bind {
        /// `HTTP` or `Bolt`.
        protocol: &'static str,
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// A certificate or key cannot be used.
    #[error("cannot use {} for TLS: {cause}", file.display())]
    Tls {
        /// The file.
        file: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The folder of files cannot be served.
    #[error(transparent)]
    Files(#[from] cypherflow::FileError),
    /// Interrupted submissions could not be resumed.
    #[error(transparent)]
    Engine(#[from] cypherflow::Error),
}
