use std::{fmt, path::Path, sync::Arc};

use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        ServerConfig,
        crypto::ring,
        pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    },
};

use crate::ServeError;

/// A certificate and its key, with which a server encrypts every protocol.
#[derive(Clone)]
pub struct Tls(pub(crate) TlsAcceptor);

impl Tls {
    /// Reads a chain of certificates, the server's own first, and its private key.
    pub fn from_pem_files(
        certificate: impl AsRef<Path>,
        key: impl AsRef<Path>,
    ) -> Result<Self, ServeError> {
        let (certificate, key) = (certificate.as_ref(), key.as_ref());
        let chain = CertificateDer::pem_file_iter(certificate).and_then(Result::from_iter);
        let chain: Vec<_> = chain.map_err(|cause| fault(certificate, cause))?;
        if chain.is_empty() {
            return Err(fault(certificate, "it holds no PEM certificate"));
        }
        let private = PrivateKeyDer::from_pem_file(key).map_err(|cause| fault(key, cause))?;
        #[allow(
            deprecated,
            reason = "it lacks post-quantum key exchange, but builds with cargo alone"
        )]
        let provider = Arc::new(ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private));
        Ok(Self(Arc::new(config.map_err(|cause| fault(key, cause))?).into()))
    }

    /// The same, offering HTTP/2 in the handshake, as gRPC's clients demand.
    pub(crate) fn with_http2(&self) -> Self {
        let mut config = ServerConfig::clone(self.0.config());
        config.alpn_protocols = vec![b"h2".into()];
        Self(Arc::new(config).into())
    }
}

fn fault(file: &Path, cause: impl ToString) -> ServeError {
    ServeError::Tls { file: file.into(), cause: cause.to_string() }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tls").finish_non_exhaustive()
    }
}
