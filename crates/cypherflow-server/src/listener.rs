//! Accepting connections, in the same way for every protocol.

use std::{io, net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    time,
};
use tokio_io_timeout::TimeoutWriter;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{ServeError, Tls, app::App};

const BACKLOG: u32 = 4096;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// A client that takes nothing for this long is dropped, with whatever is held for it.
const WRITE_TIME: Duration = Duration::from_secs(300);
/// The pause after the system has refused a connection, most likely for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// A client's connection, encrypted or not.
pub(crate) type Stream = Pin<Box<dyn Duplex>>;

pub(crate) trait Duplex: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Duplex for T {}

pub(crate) struct Listener {
    protocol: &'static str,
    socket: TcpListener,
    address: SocketAddr,
    tls: Option<Tls>,
    room: Arc<Semaphore>,
}

impl Listener {
    pub fn bind(
        protocol: &'static str,
        address: SocketAddr,
        tls: Option<Tls>,
        connections: usize,
    ) -> Result<Self, ServeError> {
        let open = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let another program take the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            Ok((socket.local_addr()?, socket.listen(BACKLOG)?))
        };
        let (address, socket) =
            open().map_err(|cause| ServeError::Bind { protocol, address, cause })?;
        let room = Semaphore::new(connections.min(Semaphore::MAX_PERMITS)).into();
        Ok(Self { protocol, socket, address, tls, room })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// The connections of one server.
#[derive(Clone, Default)]
pub(crate) struct Connections {
    tasks: TaskTracker,
    halt: CancellationToken,
}

impl Connections {
    /// Until the server stops, has `converse` serve each client, given the address that it reached.
    pub fn accept<F: Future<Output = ()> + Send + 'static>(
        &self,
        listener: Listener,
        app: &Arc<App>,
        converse: impl Fn(Arc<App>, Stream, SocketAddr) -> F + Clone + Send + 'static,
    ) {
        let (connections, app) = (self.clone(), Arc::clone(app));
        let stopping = app.stopping.clone();
        let accept_all = async move {
            while let Ok(place) = Arc::clone(&listener.room).acquire_owned().await {
                let Ok((socket, _)) = listener.socket.accept().await else {
                    time::sleep(ACCEPT_PAUSE).await;
                    continue;
                };
                let (app, tls, converse) =
                    (Arc::clone(&app), listener.tls.clone(), converse.clone());
                let held = (place, app.metrics.connection(listener.protocol));
                connections.spawn(async move {
                    match prepare(socket, tls).await {
                        Ok((stream, local)) => converse(app, stream, local).await,
                        Err(error) => tracing::debug!(%error, "a connection failed at its start"),
                    }
                    drop(held);
                });
            }
        };
        self.spawn(async move { _ = stopping.run_until_cancelled(accept_all).await });
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        // A child has its own lock, which the task takes each time that it is polled.
        self.tasks.spawn(self.halt.child_token().run_until_cancelled_owned(work));
    }

    /// Waits until there are none, and none is being accepted.
    pub async fn closed(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    pub fn drop_all(&self) {
        self.halt.cancel();
    }
}

async fn prepare(socket: TcpStream, tls: Option<Tls>) -> io::Result<(Stream, SocketAddr)> {
    socket.set_nodelay(true)?;
    let local = socket.local_addr()?;
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(WRITE_TIME));
    let Some(Tls(acceptor)) = tls else { return Ok((Box::pin(socket), local)) };
    Ok((Box::pin(time::timeout(HANDSHAKE_TIME, acceptor.accept(Box::pin(socket))).await??), local))
}
