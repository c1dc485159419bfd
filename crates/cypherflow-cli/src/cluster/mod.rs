//! Being a member of a cluster, and the commands that need no engine for that.

mod flags;
mod worker;

use clap::{Arg, ArgMatches, Command};
use cypherflow::{Engine, EngineBuilder};
use cypherflow_nats::{Cluster, Worker};
use cypherflow_server::{Member, Offer, Server};
pub(crate) use flags::Settings;

use crate::error::Error;

const WITHDRAW: &str = "withdraw";

pub(crate) struct Membership {
    name: String,
    cluster: Cluster,
    worker: Option<Worker>,
}

pub(crate) fn describe() -> [Command; 2] {
    let tasks = Arg::new("task").value_name("TASK").required(true).num_args(1..);
    let withdraw = Command::new(WITHDRAW)
        .about("Make a cluster's engines stop scheduling tasks that workers have announced")
        .arg(tasks.help("The names of the tasks"));
    [worker::describe(Command::new(worker::NAME)), withdraw]
}

pub(crate) fn has_command(name: &str) -> bool {
    matches!(name, worker::NAME | WITHDRAW)
}

pub(crate) fn execute(
    name: &str,
    settings: Option<Settings>,
    engine: &EngineBuilder,
    matches: &ArgMatches,
) -> Result<(), Error> {
    let lacking = || Error::BadInput(format!("`{name}` needs --nats, or CYPHERFLOW_NATS"));
    let settings = settings.ok_or_else(lacking)?;
    if name == worker::NAME {
        return worker::execute(settings, engine, matches);
    }
    let tasks = Vec::from_iter(matches.get_many::<String>("task").into_iter().flatten());
    Ok(Cluster::connect(settings.options)?.withdraw(&tasks)?)
}

impl Settings {
    /// Connects, and starts a worker for the tasks of `engine` if that was asked for.
    pub fn join(&self, engine: &EngineBuilder) -> Result<Membership, Error> {
        let cluster = Cluster::connect(self.options.clone())?;
        let worker = self.works.then(|| cluster.worker_beside(engine)).transpose()?;
        Ok(Membership { name: self.name.clone(), cluster, worker })
    }
}

impl Membership {
    pub fn engine(&self, builder: EngineBuilder) -> Result<Engine, cypherflow::Error> {
        Ok(self.cluster.engine(builder)?)
    }

    pub fn show_on(&self, server: Server) -> Server {
        let cluster = self.cluster.clone();
        server.cluster(&self.name, move || cluster.members().into_iter().map(shown).collect())
    }

    /// Hands back the calls that its worker has.
    pub fn stop_working(&mut self) {
        self.worker = None;
    }

    pub fn leave(&self) {
        self.cluster.leave();
    }
}

fn shown(member: cypherflow_nats::Member) -> Member {
    let offer = |it: cypherflow_nats::Offer| Offer {
        name: it.task,
        version: it.version,
        digest: it.digest,
    };
    Member {
        id: format!("{:016x}", member.id),
        name: member.name,
        is_engine: member.is_engine,
        offers: member.offers.into_iter().map(offer).collect(),
        busy: member.busy,
        capacity: member.capacity,
    }
}

impl From<cypherflow_nats::Error> for Error {
    fn from(error: cypherflow_nats::Error) -> Self {
        Self::Engine(error.into())
    }
}
