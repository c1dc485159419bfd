//! The command's side: sends a job to a server, and shows what comes back.

use std::{
    fmt::Display,
    io::{self, BufReader, Read},
    net::IpAddr,
    path::Path,
    sync::Arc,
    thread,
    time::Duration,
};

use serde::Deserialize;
use tokio::{runtime::Handle, sync::oneshot};
use ureq::{
    Agent, Body, Proxy, RequestBuilder, SendBody,
    http::{Response, Uri},
    tls::TlsConfig,
};

use super::{
    Credentials, Holder, Landmark,
    upload::Upload,
    wire::{self, DATA, ERRORS, Greeting, INSTANCE, JOB, Order, PATH, Report},
};
use crate::{
    ProgressBar,
    commands::Job,
    error::Error,
    interrupt::Interrupt,
    output::{Console, Format, Stream},
};

/// How long a server has to accept a connection, and to greet. Jobs take as long as they need.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) struct Client {
    link: Link,
    greeting: Greeting,
    /// Says who holds the data folder, if that is why the server is used.
    locked: Option<cypherflow::Error>,
}

struct Link {
    agent: Agent,
    url: String,
    token: Option<String>,
    /// The only server that may answer, if the address alone does not say which is meant.
    instance: Option<String>,
}

impl Client {
    pub fn at(url: &Uri, credentials: &Credentials) -> Result<Self, Error> {
        let link = Link::new(url, credentials.token()?, None, credentials)?;
        Ok(Self { greeting: link.greet()?, link, locked: None })
    }

    /// The server that holds `folder`. If the holder is anything else, the error is `locked`.
    pub fn of_holder(
        folder: &Path,
        locked: cypherflow::Error,
        credentials: &Credentials,
    ) -> Result<Self, Error> {
        let found = Holder::find(folder).and_then(|it| Some((it.url.parse::<Uri>().ok()?, it)));
        let Some((url, holder)) = found else { return Err(locked.into()) };
        let link = Link::new(&url, holder.token, Some(holder.instance), credentials)?;
        match link.greet() {
            Ok(greeting) => Ok(Self { link, greeting, locked: Some(locked) }),
            Err(cause) => Err(Error::Other(format!("{locked}; {cause}").into())),
        }
    }

    /// The error for a `command` that needs the engine in its own process.
    pub fn refuse(&self, command: &str) -> Error {
        let url = &self.link.url;
        match &self.locked {
            Some(locked) => Error::Other(
                format!("{locked}, the server at {url}; `{command}` cannot go through a server, so stop that one, or use another folder").into(),
            ),
            None => Error::BadInput(format!(
                "`{command}` cannot go through the server at {url}; name a data folder with --data"
            )),
        }
    }

    pub fn check_manifest(&self, digest: &str) -> Result<(), Error> {
        if self.greeting.manifest.as_deref() == Some(digest) {
            return Ok(());
        }
        let url = &self.link.url;
        Err(Error::BadInput(format!(
            "the server that holds the data folder has another manifest, or other versions of its \
             tasks; start it again, or use its tasks with --url {url}"
        )))
    }

    pub fn check_cluster(&self, name: &str) -> Result<(), Error> {
        match self.greeting.cluster.as_deref() == Some(name) {
            true => Ok(()),
            false => Err(Error::BadInput(format!(
                "the process that holds the data folder is not in the cluster `{name}`; use another \
                 folder, or --memory"
            ))),
        }
    }

    /// Returns once the server has the job, with all its files.
    pub fn start(
        &self,
        job: Job,
        format: Format,
        bar: &ProgressBar,
        interrupt: &Interrupt<'_>,
    ) -> Result<Started<'_>, Error> {
        let (link, outlives_its_reader) = (&self.link, job.outlives_its_reader());
        let folder = Landmark::working_folder(self.greeting.files.as_ref());
        let mut order = Order { job, format, folder };
        let mut upload = Upload::new(&mut order, &self.greeting, bar, interrupt)?;
        let request = link.dress(link.agent.post(link.path("")));
        let request = request.content_type("application/octet-stream");
        let sent = request.send(SendBody::from_reader(&mut upload));
        let response = upload.failure.map_or_else(|| link.check(sent), Err)?;
        let id = response.headers().get(JOB).and_then(|id| id.to_str().ok());
        let id = id.ok_or_else(|| link.stranger())?.into();
        Ok(Started { link, id, outlives_its_reader, body: response.into_body() })
    }
}

/// A job that a server is performing. Dropping it cancels the job.
pub(crate) struct Started<'a> {
    link: &'a Link,
    id: String,
    outlives_its_reader: bool,
    body: Body,
}

impl Started<'_> {
    /// Shows the job to its end. Ctrl-C only asks the server to stop it, so that what is reported is
    /// what became of the work.
    pub fn follow(
        self,
        console: &dyn Console,
        bar: &ProgressBar,
        interrupt: &Interrupt<'_>,
        runtime: &Handle,
    ) -> Result<(), Error> {
        let Self { link, id, outlives_its_reader, body } = self;
        thread::scope(|scope| {
            let (_following, ended) = oneshot::channel::<()>();
            scope.spawn(move || {
                let is_interrupted = runtime.block_on(async {
                    tokio::select! { _ = ended => false, () = interrupt.wait() => true }
                });
                if is_interrupted {
                    let request = link.dress(link.agent.delete(link.path(&format!("/{id}"))));
                    if let Err(error) = link.check(request.call()) {
                        crate::output::tell(format_args!("note: it is not cancelled: {error}"));
                    }
                }
            });
            let mut frames = BufReader::with_capacity(1 << 16, body.into_reader());
            let mut shown = Ok(());
            let result = loop {
                let frame = read_frame(&mut frames).map_err(|cause| link.lost(cause))?;
                let latest = match frame {
                    Frame::Bytes(Stream::Errors, bytes) => {
                        console.write(Stream::Errors, &bytes).or(Ok(()))
                    }
                    Frame::Bytes(stream, bytes) => console.write(stream, &bytes),
                    Frame::Report(Report::Cue(cue)) => console.cue(cue),
                    Frame::Report(Report::Progress(reading)) => {
                        bar.set(reading);
                        Ok(())
                    }
                    Frame::Report(Report::Succeeded) => break shown.map_err(Error::Output),
                    Frame::Report(Report::Unsuccessful) => break Err(Error::unsuccessful(shown)),
                    Frame::Report(Report::Failed { message, is_bad_input }) => {
                        break Err(Error::of_server(message, is_bad_input));
                    }
                };
                shown = if outlives_its_reader { shown.and(latest) } else { Ok(latest?) };
            };
            // Reading to the end leaves the connection for a shell's next statement.
            io::copy(&mut frames, &mut io::sink()).ok();
            result
        })
    }
}

enum Frame {
    Bytes(Stream, Vec<u8>),
    Report(Report),
}

fn read_frame(frames: &mut impl Read) -> io::Result<Frame> {
    let (mut content, (kind, length)) = (Vec::new(), wire::read_head(frames)?);
    wire::read_content(frames, length, &mut content)?;
    Ok(match kind {
        DATA => Frame::Bytes(Stream::Output, content),
        ERRORS => Frame::Bytes(Stream::Errors, content),
        _ => Frame::Report(serde_json::from_slice(&content)?),
    })
}

impl Link {
    fn new(
        url: &Uri,
        token: Option<String>,
        instance: Option<String>,
        credentials: &Credentials,
    ) -> Result<Self, Error> {
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_ascii_lowercase();
        let is_here = |ip: IpAddr| ip.to_canonical().is_loopback() || ip.is_unspecified();
        let is_here = host == "localhost" || host.parse().is_ok_and(is_here);
        let is_holder = instance.is_some();
        #[allow(deprecated, reason = "it is the provider that builds with cargo alone")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider)
            .root_certs(credentials.roots()?)
            // A holder's certificate is for its public name. Its lock shows that it still has the port.
            .disable_verification(is_holder && is_here);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(Proxy::try_from_env().filter(|_| !is_here && !is_holder))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(PATIENCE))
            // A kept connection may have been closed meanwhile, and a job must not be sent twice.
            .max_idle_age(Duration::from_secs(1));
        let url = url.to_string().trim_end_matches('/').into();
        Ok(Self { agent: config.build().into(), url, token, instance })
    }

    /// Finds a wrong address or token before anything is read or sent.
    fn greet(&self) -> Result<Greeting, Error> {
        let request = self.dress(self.agent.get(self.path("")));
        let request = request.config().timeout_global(Some(PATIENCE)).build();
        self.check(request.call())?.body_mut().read_json().map_err(|_| self.stranger())
    }

    fn path(&self, rest: &str) -> String {
        format!("{}{PATH}{rest}", self.url)
    }

    fn dress<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let token = self.token.iter().map(|token| ("authorization", format!("Bearer {token}")));
        let headers = token.chain(self.instance.iter().map(|id| (INSTANCE, id.clone())));
        headers.fold(request, |request, (name, value)| request.header(name, value))
    }

    fn check(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<Response<Body>, Error> {
        #[derive(Deserialize)]
        struct Refusal {
            error: String,
        }
        let url = &self.url;
        let mut response = sent.map_err(|cause| {
            let cause = cause.into_io().to_string();
            let hints = [
                ("UnknownIssuer", "; trust its authority with --tls-ca"),
                ("CaUsedAsEndEntity", "; the server's own certificate must have CA:FALSE"),
            ];
            let hint = hints.iter().find(|hint| cause.contains(hint.0)).map_or("", |hint| hint.1);
            Error::Other(format!("cannot reach the server at {url}: {cause}{hint}").into())
        })?;
        let status = response.status();
        let problem = match status.as_u16() {
            200..300 => return Ok(response),
            404 | 405 => return Err(self.stranger()),
            401 if self.token.is_some() => "the token is wrong".into(),
            401 => "it needs a token; give --token-file, or set CYPHERFLOW_TOKEN".into(),
            _ => response.body_mut().read_json().map_or(status.to_string(), |it: Refusal| it.error),
        };
        let message = format!("the server at {url} refuses: {problem}");
        Err(Error::of_server(message, matches!(status.as_u16(), 400 | 401 | 413)))
    }

    fn stranger(&self) -> Error {
        Error::Other(format!("{} is not a server of this release of Cypherflow", self.url).into())
    }

    fn lost(&self, cause: impl Display) -> Error {
        let url = &self.url;
        let doubt = "the command may or may not have taken effect";
        Error::Other(format!("lost the server at {url} ({cause}); {doubt}").into())
    }
}
