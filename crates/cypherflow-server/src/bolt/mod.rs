//! Bolt, the protocol of Neo4j's drivers: versions 4.1 to 4.4 and 5.1 to 5.4.
//!
//! One task serves a connection. While a request runs, it reads ahead, so that a RESET or a hang-up
//! drops the request's future, which cancels it in the engine.

mod cursor;
mod decode;
mod encode;
mod failure;
mod inbox;
mod request;
mod session;
mod unit;
mod wire;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use failure::Failure;
use session::Session;
use tokio::time::timeout;
use wire::Wire;

use crate::{app::App, listener::Stream};

/// The bytes of a message that is handled in place, and of what is read ahead or held back.
const SMALL: usize = 64 << 10;
/// How long a client has for the handshake, and then to log in.
const LOGIN_TIME: Duration = Duration::from_secs(10);
/// How long it has to take the last replies.
const CLOSING_TIME: Duration = Duration::from_secs(1);

/// Major and minor.
type Version = (u8, u8);

/// Why a request did not succeed.
enum Stop {
    Failed(Failure),
    /// A RESET voids it.
    Interrupted,
    /// The connection cannot go on.
    Fatal(Failure),
    Closed,
}

impl<E: Into<Failure>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl From<io::Error> for Stop {
    fn from(_: io::Error) -> Self {
        Self::Closed
    }
}

/// Serves one connection to its end.
pub(crate) async fn converse(app: Arc<App>, stream: Stream, local_address: SocketAddr) {
    let mut wire = match early(&app, Wire::handshake(stream)).await {
        Some(Ok(wire)) => wire,
        Some(Err(error)) => return tracing::debug!(%error, "no Bolt handshake"),
        None => return,
    };
    if let Err(Stop::Failed(why) | Stop::Fatal(why)) = talk(&app, &mut wire, local_address).await {
        wire.send(|out| out.failure(&why));
    }
    timeout(CLOSING_TIME, wire.close()).await.ok();
}

async fn talk(app: &App, wire: &mut Wire, address: SocketAddr) -> Result<(), Stop> {
    let mut session = Session::new(app, wire, address);
    while let Some(login) = early(app, session.log_in()).await {
        login?;
        session.serve().await?;
    }
    Ok(())
}

/// Waits for a client that has not logged in: not for long, and not while the server stops.
async fn early<T>(app: &App, step: impl Future<Output = T>) -> Option<T> {
    app.stopping.run_until_cancelled(timeout(LOGIN_TIME, step)).await?.ok()
}
