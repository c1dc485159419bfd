//! The commands that every service has. Each module describes one to clap, and executes it.

pub(crate) mod backup;
pub(crate) mod completions;
mod explain;
mod export;
mod fetch;
mod forget;
mod gc;
mod import;
pub(crate) mod init;
mod job;
mod query;
mod run;
pub(crate) mod serve;
mod shell;
mod tasks;
mod watch;

use clap::{ArgMatches, Command};
pub(crate) use job::{Job, Occasion, Site};

use crate::{error::Error, session::Session};

type Execute = fn(&Session, &ArgMatches) -> Result<(), Error>;
type Describe = fn(Command) -> Command;

/// All but `serve`, which takes more of the service than its engine, and `init`, `restore` and
/// `completions`, which take less.
const COMMANDS: &[(&str, Describe, Execute)] = &[
    ("run", run::describe, run::execute),
    ("watch", watch::describe, watch::execute),
    ("query", query::describe, query::execute),
    ("explain", explain::describe, explain::execute),
    ("tasks", tasks::describe, tasks::execute),
    ("shell", shell::describe, shell::execute),
    ("import", import::describe, import::execute),
    ("export", export::describe, export::execute),
    ("fetch", fetch::describe, fetch::execute),
    ("forget", forget::describe, forget::execute),
    ("gc", gc::describe, gc::execute),
    ("backup", backup::describe, backup::execute),
];

pub(crate) fn describe() -> impl Iterator<Item = Command> {
    let commands = COMMANDS.iter().map(|(name, describe, _)| describe(Command::new(name)));
    commands
        .chain([
            backup::describe_restore(Command::new(backup::RESTORE)),
            serve::describe(Command::new(serve::NAME)),
            init::describe(Command::new(init::NAME)),
            completions::describe(Command::new(completions::NAME)),
        ])
        .chain(crate::cluster::describe())
}

pub(crate) fn needs_data(name: &str) -> bool {
    name != "tasks"
}

pub(crate) fn submits(name: &str) -> bool {
    matches!(name, "run" | "watch" | "shell")
}

pub(crate) fn execute(name: &str, session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let mut named = COMMANDS.iter().filter(|command| command.0 == name);
    named.try_for_each(|(_, _, execute)| execute(session, matches))
}
