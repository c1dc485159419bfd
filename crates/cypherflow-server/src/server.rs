//! Setting a server up, running it and stopping it.

use std::{fmt, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use axum::Router;
use cypherflow::{Engine, LoadLimits};
use tokio::{sync::Semaphore, time};
use tokio_util::sync::CancellationToken;

use crate::{
    Limits, Member, Page, ServeError, Tls,
    access::Access,
    app::App,
    http::{self, cluster::Cluster},
    listener::{Connections, Listener},
    metrics::Metrics,
};

/// How long clients have to take their last answers, once the engine has been suspended.
const FAREWELL: Duration = Duration::from_secs(1);
/// How often a draining server looks whether submissions are still running.
const DRAIN_POLL: Duration = Duration::from_millis(10);

/// Describes a server. It listens only where it is told to.
#[must_use]
pub struct Server {
    name: String,
    engine: Engine,
    cluster: Option<Cluster>,
    http: Option<SocketAddr>,
    bolt: Option<SocketAddr>,
    grpc: Option<SocketAddr>,
    token: Option<String>,
    hosts: Vec<String>,
    tls: Option<Tls>,
    limits: Limits,
    pages: Vec<Page>,
    examples: Vec<String>,
    routes: Router,
    files: Option<PathBuf>,
    secrets: Vec<PathBuf>,
    is_private: bool,
}

impl Server {
    /// A server for the service with this name.
    pub fn new(name: impl Into<String>, engine: Engine) -> Self {
        Self {
            name: name.into(),
            engine,
            cluster: None,
            http: None,
            bolt: None,
            grpc: None,
            token: None,
            hosts: Vec::new(),
            tls: None,
            limits: Limits::default(),
            pages: Vec::new(),
            examples: Vec::new(),
            routes: Router::new(),
            files: None,
            secrets: Vec::new(),
            is_private: false,
        }
    }

    /// Serves HTTP and the web page on this address.
    pub fn http(self, address: SocketAddr) -> Self {
        Self { http: Some(address), ..self }
    }

    /// Serves Bolt on this address.
    #[cfg(feature = "bolt")]
    pub fn bolt(self, address: SocketAddr) -> Self {
        Self { bolt: Some(address), ..self }
    }

    /// Serves the LanternDB protocol over gRPC on this address.
    #[cfg(feature = "grpc")]
    pub fn grpc(self, address: SocketAddr) -> Self {
        Self { grpc: Some(address), ..self }
    }

    /// Has every client show this token. Any address but a loopback one needs it.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Also answers requests for this host name, and from pages there, as behind a proxy.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Encrypts every protocol.
    pub fn tls(self, tls: Tls) -> Self {
        Self { tls: Some(tls), ..self }
    }

    /// Lets `file()` and `files()` read under this folder. Without it, they read nothing once the
    /// server has [bound](Self::bind), whoever submits to its engine.
    pub fn files(self, folder: impl Into<PathBuf>) -> Self {
        Self { files: Some(folder.into()), ..self }
    }

    /// Keeps this file or folder from being read, even if it lies among the [files](Self::files).
    pub fn secret(mut self, path: impl Into<PathBuf>) -> Self {
        self.secrets.push(path.into());
        self
    }

    /// Serves the other processes of the engine's own user, who alone must have this token, beside a
    /// program's main work. The engine is left as it is: its files are not confined, its load is not
    /// limited, and submissions are neither resumed nor suspended.
    pub fn private(self, token: impl Into<String>) -> Self {
        Self { is_private: true, ..self.token(token) }
    }

    /// Says that the engine is one of a cluster, whose `members` it then shows. That must be quick.
    pub fn cluster(
        self,
        name: impl Into<String>,
        members: impl Fn() -> Vec<Member> + Send + Sync + 'static,
    ) -> Self {
        Self { cluster: Some(Cluster { name: name.into(), members: Box::new(members) }), ..self }
    }

    /// Replaces the default limits.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Adds a page of the service's own to the web page.
    pub fn page(mut self, page: Page) -> Self {
        self.pages.push(page);
        self
    }

    /// Adds an expression that the web page offers to run.
    pub fn example(mut self, expression: impl Into<String>) -> Self {
        self.examples.push(expression.into());
        self
    }

    /// Adds HTTP routes, behind the same checks of token, host and origin. They limit the size of
    /// their own bodies. Paths under the service's name are its buckets'.
    pub fn routes(self, routes: Router) -> Self {
        Self { routes: self.routes.merge(routes), ..self }
    }

    /// Takes the addresses. Clients may connect from now on, and are answered once it
    /// [serves](Listening::serve).
    pub async fn bind(self) -> Result<Listening, ServeError> {
        let Self { name, engine, token, hosts, tls, limits, pages, examples, routes, .. } = self;
        let access = Access::new(token.as_deref(), hosts)?;
        [self.http, self.bolt, self.grpc]
            .into_iter()
            .flatten()
            .try_for_each(|it| access.check_address(it))?;
        if !self.is_private {
            self.http.map_or(Ok(()), |_| crate::buckets::check_name(&name))?;
            engine.files().confine(self.files.as_deref(), &self.secrets)?;
            engine
                .limit_load(LoadLimits { submissions: limits.submissions, elements: limits.graph });
        }
        let listen = |protocol, address: Option<SocketAddr>, tls| {
            address.map(|it| Listener::bind(protocol, it, tls, limits.connections)).transpose()
        };
        let http = listen("HTTP", self.http, tls.clone())?;
        let bolt = listen("Bolt", self.bolt, tls.clone())?;
        let grpc = listen("gRPC", self.grpc, tls.as_ref().map(Tls::with_http2))?;

        let app = Arc::new(App {
            name,
            metrics: Metrics::new(engine.clone()),
            engine,
            cluster: self.cluster,
            access,
            limits,
            stopping: CancellationToken::new(),
            body_room: http::BodyRoom::new(limits.body),
            stream_room: Semaphore::new(http::MAX_STREAMS).into(),
            watches: http::Watches::default(),
            pages,
            examples,
        });
        Ok(Listening {
            router: http::router(&app, routes),
            app,
            http,
            bolt,
            grpc,
            is_private: self.is_private,
        })
    }
}

/// A server that has its addresses.
#[must_use]
pub struct Listening {
    app: Arc<App>,
    router: Router,
    http: Option<Listener>,
    bolt: Option<Listener>,
    is_private: bool,
    grpc: Option<Listener>,
}

/// Leaves unfinished submissions for the next start before their connections are dropped, which
/// would cancel them.
struct Halt(Option<Engine>, Connections);

impl Drop for Halt {
    fn drop(&mut self) {
        self.0.iter().for_each(Engine::suspend);
        self.1.drop_all();
    }
}

impl Listening {
    /// Where it listens for HTTP, with the real port if 0 was asked for.
    pub fn http_address(&self) -> Option<SocketAddr> {
        self.http.as_ref().map(Listener::address)
    }

    /// Where it listens for Bolt, likewise.
    pub fn bolt_address(&self) -> Option<SocketAddr> {
        self.bolt.as_ref().map(Listener::address)
    }

    /// Where it listens for gRPC, likewise.
    pub fn grpc_address(&self) -> Option<SocketAddr> {
        self.grpc.as_ref().map(Listener::address)
    }

    /// Resumes interrupted submissions, and serves until `stop` ends. It then takes no more
    /// requests, gives running work [some time](Limits::drain), and [suspends](Engine::suspend) the
    /// engine. Dropping the future skips the wait.
    pub async fn serve(self, stop: impl Future<Output = ()>) -> Result<(), ServeError> {
        let Self { app, router, http, bolt, grpc, is_private } = self;
        let (engine, connections) = (app.engine.clone(), Connections::default());
        let _halt = Halt((!is_private).then(|| engine.clone()), connections.clone());
        let resumed = if is_private { 0 } else { engine.resume().await?.len() };
        tracing::info!(resumed, "serving");

        if let Some(listener) = http {
            connections.accept(listener, &app, move |app, stream, _| {
                http::converse(app, router.clone(), stream)
            });
        }
        #[cfg(feature = "bolt")]
        if let Some(listener) = bolt {
            connections.accept(listener, &app, crate::bolt::converse);
        }
        #[cfg(not(feature = "bolt"))]
        drop(bolt);
        #[cfg(feature = "grpc")]
        if let Some(listener) = grpc {
            connections.accept(listener, &app, crate::lantern::grpc::converse);
        }
        #[cfg(not(feature = "grpc"))]
        drop(grpc);

        stop.await;
        app.stopping.cancel();
        let drained = async {
            connections.closed().await;
            while !is_private && engine.totals().running > 0 {
                time::sleep(DRAIN_POLL).await;
            }
        };
        if time::timeout(app.limits.drain, drained).await.is_err() {
            tracing::warn!(running = engine.totals().running, "stopping with work unfinished");
        }
        if !is_private {
            tokio::task::spawn_blocking(move || engine.suspend()).await.ok();
        }
        time::timeout(FAREWELL, connections.closed()).await.ok();
        Ok(())
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for Listening {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (http, bolt) = (self.http_address(), self.bolt_address());
        f.debug_struct("Listening")
            .field("http", &http)
            .field("bolt", &bolt)
            .field("grpc", &self.grpc_address())
            .finish()
    }
}
