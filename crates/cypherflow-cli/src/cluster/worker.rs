//! `worker`: computes the service's tasks for a cluster, until a signal stops it.

use std::{
    convert::Infallible,
    io::{self, Write},
    time::Duration,
};

use clap::{ArgMatches, Command};
use cypherflow::{EngineBuilder, cluster::Offers};
use cypherflow_nats::Cluster;
use tokio::{runtime, time};

use super::Settings;
use crate::{
    arguments::{option, parse_time},
    error::Error,
    output::{printable, tell},
    signals::Signals,
};

pub(super) const NAME: &str = "worker";

pub(super) fn describe(command: Command) -> Command {
    let drain = option("drain", "SECONDS").value_parser(parse_time).default_value("30");
    command
        .about("Compute the service's tasks for a cluster, until a signal stops it")
        .arg(drain.help("How long running calls may go on after a signal to stop"))
}

pub(super) fn execute(
    settings: Settings,
    engine: &EngineBuilder,
    matches: &ArgMatches,
) -> Result<(), Error> {
    let Settings { name, member, options, .. } = settings;
    let (offers, cluster) = (engine.offers()?, Cluster::connect(options)?);
    let worker = cluster.worker(engine)?;
    let failed = |cause: io::Error| Error::Other(cause.into());
    let signals = Signals::listen().map_err(failed)?;
    let runtime = runtime::Builder::new_current_thread().enable_time().build().map_err(failed)?;

    let tasks = Vec::from_iter(offers.pinned.iter().map(|it| &*it.spec.name)).join(", ");
    let ready = format!("Worker {member} is ready in the cluster {name}, with {tasks}");
    // A worker is worth running even if nobody reads this.
    writeln!(io::stdout(), "{}", printable(&ready)).ok();

    let drain = matches.get_one::<Duration>("drain").copied().unwrap_or_default();
    runtime.block_on(async {
        tokio::select! {
            () = signals.reach(1) => {}
            _ = report_objections(&offers) => {}
        }
        tell(format_args!("Stopping. Running calls have {drain:?}, or until another signal."));
        tokio::select! {
            biased;
            () = worker.stop() => {}
            _ = time::timeout(drain, signals.reach(2)) => {
                tell("Not waiting any longer; other workers will take its calls.");
            }
        }
    });
    Ok(())
}

/// Says when the worker stops taking work, as it does once its manifest is edited.
async fn report_objections(offers: &Offers) -> Infallible {
    let mut before = None;
    loop {
        time::sleep(Duration::from_secs(1)).await;
        let now = offers.pinned.first().and_then(|offer| offer.objection());
        match &now {
            _ if now == before => {}
            Some(why) => tell(format_args!("note: taking no work: {why}")),
            None => tell("note: taking work again"),
        }
        before = now;
    }
}
