//! Letting other commands use the data folder of one that runs for long.
//!
//! It serves them as `serve` does, on a free loopback port, with a token that only the folder's owner
//! can read. They have the same rights as if they held the folder themselves.

use std::{net::Ipv4Addr, path::Path, time::Duration};

use cypherflow::Engine;
use cypherflow_server::{Limits, Listening, Server};

use super::{Greeting, Holder, Landmark, holder::Posted, routes};
use crate::{
    error::{BoxError, Error},
    interrupt::Interrupts,
    output::tell,
    session::Session,
};

/// Far more than a command's arguments or a statement would be.
const MAX_BODY: usize = 1 << 30;
/// How long other commands may go on once the work has ended.
const DRAIN: Duration = Duration::from_secs(2);

/// Does `work`, and meanwhile performs other commands, if this process holds a data folder.
pub(crate) fn sharing_folder(
    session: &Session,
    work: impl FnOnce() -> Result<(), Error>,
) -> Result<(), Error> {
    let closing = Interrupts::default();
    let opened = session.folder().zip(session.own_engine()).and_then(|(folder, engine)| {
        let complain = |cause| tell(format_args!("note: other commands are locked out: {cause}"));
        open(session, folder, engine, &closing).map_err(complain).ok()
    });
    let Some((listening, posted)) = opened else { return work() };
    let stop = closing.clone();
    let serving = session.runtime.spawn(listening.serve(async move { stop.watch().wait().await }));
    let result = work();
    drop(posted);
    closing.request();
    session.runtime.block_on(serving).ok();
    result
}

fn open(
    session: &Session,
    folder: &Path,
    engine: &Engine,
    closing: &Interrupts,
) -> Result<(Listening, Posted), BoxError> {
    let [instance, token] = [(); 2].map(|()| uuid::Uuid::new_v4().to_string());
    let greeting = Greeting {
        instance: instance.clone(),
        max_body: MAX_BODY as u64,
        max_import: u64::MAX,
        manifest: session.common.manifest.clone(),
        cluster: session.common.cluster.as_ref().map(|it| it.name.clone()),
        files: Landmark::of(folder),
    };
    let server = Server::new(&session.common.name, engine.clone())
        .http((Ipv4Addr::LOCALHOST, 0).into())
        .private(&token)
        .limits(Limits { body: MAX_BODY, drain: DRAIN, ..Limits::default() })
        .routes(routes(engine.clone(), greeting, closing.clone()));
    let listening = session.runtime.block_on(server.bind())?;
    let url = format!("http://{}", listening.http_address().ok_or("it has no port")?);
    Ok((listening, Holder { url, token: Some(token), instance }.post(folder)?))
}
