use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use async_nats::{ConnectOptions, ServerAddr};
use cypherflow::cluster::LogLimits;
use percent_encoding::percent_decode_str;

use crate::Error;

/// Which cluster to join, and how.
#[derive(Clone)]
#[must_use]
pub struct Options {
    urls: String,
    pub(crate) name: Option<String>,
    pub(crate) cluster: String,
    pub(crate) lease: Duration,
    pub(crate) slots: Option<usize>,
    pub(crate) worker_wait: Duration,
    login: Option<Login>,
    pub(crate) log: LogLimits,
    pub(crate) grace: Duration,
    credentials: Option<PathBuf>,
    tls_ca: Option<PathBuf>,
    tls_identity: Option<(PathBuf, PathBuf)>,
}

#[derive(Clone)]
enum Login {
    User(String, String),
    Token(String),
}

impl Options {
    /// The NATS servers at these addresses, with commas between. An address may have `user:password@`
    /// or `token@`, percent-encoded, and `tls://` demands TLS.
    pub fn new(urls: impl Into<String>) -> Self {
        Self {
            urls: urls.into(),
            name: None,
            cluster: "cypherflow".into(),
            lease: Duration::from_secs(10),
            slots: None,
            worker_wait: Duration::from_secs(60),
            login: None,
            log: LogLimits::default(),
            grace: Duration::from_secs(60 * 60),
            credentials: None,
            tls_ca: None,
            tls_identity: None,
        }
    }

    /// What people are to call this member. The default is its id.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The cluster's name, `cypherflow` by default. Clusters of different names share nothing.
    pub fn cluster(self, cluster: impl Into<String>) -> Self {
        Self { cluster: cluster.into(), ..self }
    }

    /// How long this member may be silent before it counts as gone, 10 s by default.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// How many calls, or batches, a worker computes at once, of all its tasks together. By default
    /// each task has its own: one for each core if it is a closure or a command, and otherwise 256.
    pub fn slots(self, slots: usize) -> Self {
        Self { slots: Some(slots), ..self }
    }

    /// How long an engine's call waits while no worker offers its task, 60 s by default.
    pub fn worker_wait(self, wait: Duration) -> Self {
        Self { worker_wait: wait, ..self }
    }

    /// Logs in as this user, unless an address says otherwise.
    pub fn user(self, user: impl Into<String>, password: impl Into<String>) -> Self {
        Self { login: Some(Login::User(user.into(), password.into())), ..self }
    }

    /// Logs in with this token, unless an address says otherwise.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { login: Some(Login::Token(token.into())), ..self }
    }

    /// How long an engine waits for the log before a request fails, 30 s by default.
    pub fn patience(self, patience: Duration) -> Self {
        Self { log: LogLimits { patience, ..self.log }, ..self }
    }

    /// How much the log grows between checkpoints at least, 16 MiB by default and never under 16 KiB.
    pub fn checkpoint_bytes(self, checkpoint_bytes: u64) -> Self {
        Self { log: LogLimits { checkpoint_bytes, ..self.log }, ..self }
    }

    /// How long a file that nothing names stays in NATS after it was last stored, an hour by default.
    /// Give every member the same.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// `time` is in seconds since 1970.
    pub(crate) fn is_past_grace(&self, time: i64) -> bool {
        u64::try_from(crate::listing::unix_seconds() - time)
            .is_ok_and(|age| age >= self.grace.as_secs())
    }

    /// A NATS credentials file, with a JWT and its seed.
    pub fn credentials(self, file: impl Into<PathBuf>) -> Self {
        Self { credentials: Some(file.into()), ..self }
    }

    /// Demands TLS, and trusts the certificates in this PEM file.
    pub fn tls_ca(self, file: impl Into<PathBuf>) -> Self {
        Self { tls_ca: Some(file.into()), ..self }
    }

    /// Demands TLS, and shows the servers this certificate.
    pub fn tls_identity(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { tls_identity: Some((certificate.into(), key.into())), ..self }
    }

    pub(crate) async fn connect(&self) -> Result<async_nats::Client, Error> {
        self.check()?;
        let (servers, login) = self.servers()?;
        let mut options = ConnectOptions::new().ping_interval(Duration::from_secs(5));
        match login {
            Some(Login::User(user, password)) => {
                options = options.user_and_password(user, password)
            }
            Some(Login::Token(token)) => options = options.token(token),
            None => {}
        }
        let unread =
            |file: &Path, cause| Error::Options(format!("cannot read {}: {cause}", file.display()));
        // The client would not say which of them is missing.
        let identity = self.tls_identity.iter().flat_map(|(certificate, key)| [certificate, key]);
        for file in self.tls_ca.iter().chain(identity) {
            tokio::fs::read(file).await.map_err(|cause| unread(file, cause))?;
        }
        if let Some(file) = &self.credentials {
            options = options.credentials_file(file).await.map_err(|cause| unread(file, cause))?;
        }
        if let Some(file) = self.tls_ca.clone() {
            options = options.add_root_certificates(file).require_tls(true);
        }
        if let Some((certificate, key)) = self.tls_identity.clone() {
            options = options.add_client_certificate(certificate, key).require_tls(true);
        }
        let places =
            Vec::from_iter(servers.iter().map(|it| format!("{}:{}", it.host(), it.port())));
        let what = format!("connect to NATS at {}", places.join(", "));
        options.connect(servers).await.map_err(Error::cannot(what))
    }

    /// The servers, with no secret left in them for a log to show, and how to log in.
    fn servers(&self) -> Result<(Vec<ServerAddr>, Option<Login>), Error> {
        let (mut servers, mut login) = (Vec::new(), None);
        for text in self.urls.split(',') {
            // The text may hold a password, so the error does not repeat it.
            let (server, own) = parse_address(text.trim()).ok_or_else(|| {
                let why = "expected NATS addresses such as nats://host:4222, with commas between; \
                           percent-encode any of , / ? # in a password";
                Error::Options(why.into())
            })?;
            servers.push(server);
            login = login.or(own);
        }
        Ok((servers, login.or_else(|| self.login.clone())))
    }

    /// Says what is wrong with them, as [`Cluster::connect`](crate::Cluster::connect) would before it
    /// connects.
    pub fn check(&self) -> Result<(), Error> {
        self.servers()?;
        let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '-';
        if !(1..=64).contains(&self.cluster.len()) || !self.cluster.chars().all(is_plain) {
            return Err(Error::Options(format!(
                "a cluster's name is 1 to 64 letters, digits and hyphens, unlike {:?}",
                self.cluster
            )));
        }
        match (Duration::from_millis(100)..=Duration::from_secs(3600)).contains(&self.lease) {
            true => Ok(()),
            false => Err(Error::Options("a lease is between 100 ms and an hour".into())),
        }
    }
}

fn parse_address(text: &str) -> Option<(ServerAddr, Option<Login>)> {
    let server: ServerAddr = text.parse().ok()?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let login = server.username().map(decode).map(|name| match server.password() {
        Some(password) => Login::User(name, decode(password)),
        None => Login::Token(name),
    });
    let mut url = server.into_inner();
    // With these, what looks like the host is more likely the start of a secret.
    let has_more = url.path().len() > 1 || url.query().is_some() || url.fragment().is_some();
    url.set_username("").and_then(|()| url.set_password(None)).ok().filter(|()| !has_more)?;
    Some((ServerAddr::from_url(url).ok()?, login))
}
