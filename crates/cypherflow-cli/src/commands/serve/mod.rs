//! `serve`: answers over HTTP, Bolt and gRPC until a signal stops it.

#[cfg(unix)]
mod descriptors;
mod entrance;
mod flags;

use std::{
    io::{self, Write},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
};

use axum::Router;
use clap::ArgMatches;
use cypherflow::Engine;
use cypherflow_server::{Listening, Page, ServeError, Server};
pub(crate) use entrance::Entrance;
pub(crate) use flags::describe;

use crate::{
    error::Error,
    interrupt::Interrupts,
    output::tell,
    remote::{self, Greeting, Holder, Landmark},
    service::Work,
    session::Session,
    signals::Signals,
};

pub(crate) const NAME: &str = "serve";

/// What a service adds to the server and its web page.
#[derive(Default)]
pub(crate) struct Web {
    pub pages: Vec<Page>,
    pub examples: Vec<String>,
    pub routes: Vec<Box<dyn FnOnce(Engine) -> Router>>,
    pub preparations: Vec<Box<dyn FnOnce(Engine) -> Work>>,
}

pub(crate) fn execute(
    session: &Session,
    matches: &ArgMatches,
    entrance: Entrance,
    web: Web,
) -> Result<(), Error> {
    let engine = session.engine(NAME)?;
    for prepare in web.preparations {
        session.runtime.block_on(prepare(engine.clone())).map_err(Error::of_service)?;
    }
    let (limits, max_import) = flags::read_limits(matches);
    #[cfg(unix)]
    descriptors::reserve(limits.connections);
    let instance = uuid::Uuid::new_v4().to_string();
    let files = matches.get_one::<PathBuf>("files").and_then(|folder| Landmark::of(folder));
    let greeting = Greeting {
        instance: instance.clone(),
        max_body: limits.body as u64,
        max_import,
        files,
        manifest: session.common.manifest.clone(),
        cluster: session.common.cluster.as_ref().map(|it| it.name.clone()),
    };

    let server = Server::new(&session.common.name, engine.clone()).limits(limits);
    let closing = Interrupts::default();
    let server = server.routes(remote::routes(engine.clone(), greeting, closing.clone()));
    let server = web.routes.into_iter().map(|it| it(engine.clone())).fold(server, Server::routes);
    let server = web.pages.into_iter().fold(server, Server::page);
    let server = web.examples.into_iter().fold(server, Server::example);
    let server = session.membership.iter().fold(server, |server, it| it.show_on(server));
    let server = entrance.apply(server);

    let signals = Signals::listen().map_err(|cause| Error::Other(cause.into()))?;
    let listening = session.runtime.block_on(server.bind())?;
    matches.get_one("budget").map_or(Ok(()), |&bytes| engine.keep_within(bytes))?;
    let schemes @ [http, ..] = match matches.contains_id("tls-cert") {
        true => ["https", "bolt+s", "grpcs"],
        false => ["http", "bolt", "grpc"],
    };
    let posted = session.folder().zip(listening.http_address()).and_then(|(folder, address)| {
        let token = entrance.token;
        let holder = Holder { url: format!("{http}://{}", reachable(address)), token, instance };
        let complain = |cause| tell(format_args!("note: other commands will need --url: {cause}"));
        holder.post(folder).map_err(complain).ok()
    });
    // A server is worth running even if nobody reads this.
    announce(&listening, schemes).ok();

    let stop = async {
        signals.reach(1).await;
        // The folder must still be this process's when its file is removed.
        drop(posted);
        closing.request();
        if let running @ 1.. = engine.totals().running {
            tell(format_args!(
                "Stopping; running submissions: {running}. They have {:?}, or until another signal.",
                limits.drain
            ));
        }
    };
    session.runtime.block_on(async {
        tokio::select! {
            biased;
            served = listening.serve(stop) => Ok(served?),
            () = signals.reach(2) => {
                tell("Not waiting any longer.");
                Ok(())
            }
        }
    })
}

fn announce(listening: &Listening, [http, bolt, grpc]: [&str; 3]) -> io::Result<()> {
    let http = listening.http_address().map(|address| format!("HTTP  {http}://{address}\n"));
    let bolt = listening.bolt_address().map(|address| format!("Bolt  {bolt}://{address}\n"));
    let grpc = listening.grpc_address().map(|address| format!("gRPC  {grpc}://{address}\n"));
    // In one write, which a reader that wants only the first line cannot cut short.
    io::stdout()
        .write_all(String::from_iter([http, bolt, grpc].into_iter().flatten()).as_bytes())?;
    io::stdout().flush()
}

/// How this machine reaches a server that listens on `address`.
fn reachable(address: SocketAddr) -> SocketAddr {
    match address {
        _ if !address.ip().is_unspecified() => address,
        SocketAddr::V4(_) => (Ipv4Addr::LOCALHOST, address.port()).into(),
        SocketAddr::V6(_) => (Ipv6Addr::LOCALHOST, address.port()).into(),
    }
}

impl From<ServeError> for Error {
    fn from(error: ServeError) -> Self {
        match &error {
            ServeError::Bind { protocol, address, cause } => {
                let advice = format!("choose another with --{}", protocol.to_lowercase());
                Self::Other(match cause.kind() {
                    io::ErrorKind::AddrInUse => format!("{address} is in use; {advice}").into(),
                    _ => format!("{error}; {advice}").into(),
                })
            }
            ServeError::NeedsToken(_) => {
                Self::BadInput(format!("{error}; give --token-file, or set CYPHERFLOW_TOKEN"))
            }
            ServeError::Files(_) => Self::BadInput(format!("--files: {error}")),
            ServeError::BadToken | ServeError::Tls { .. } => Self::BadInput(error.to_string()),
            _ => Self::Other(error.into()),
        }
    }
}
