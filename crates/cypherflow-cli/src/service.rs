//! A service's `main`: reads the arguments, opens the engine, runs one command and closes it.

use std::{env, ffi::OsString, fmt, io, pin::Pin, process::ExitCode};

use clap::{ArgMatches, Command};
use cypherflow::{Engine, EngineBuilder};
use cypherflow_server::{Page, axum::Router};
use tracing_subscriber::{filter::Targets, prelude::*};

use crate::{
    Invocation, Manifest,
    arguments::{self, Common, Place},
    cluster,
    commands::{self, completions, init, serve},
    error::{BoxError, Error},
    interrupt::Interrupts,
    output,
    session::Session,
};

/// What the service's own code does.
pub(crate) type Work = Pin<Box<dyn Future<Output = Result<(), BoxError>>>>;
type Handler = Box<dyn Fn(Invocation) -> Work>;

/// A program with all the commands, over an engine with its tasks and parsers.
#[must_use]
pub struct Service {
    program: Command,
    engine: EngineBuilder,
    commands: Vec<(Command, Handler)>,
    web: serve::Web,
}

impl Service {
    /// A service with this name. Leave the data folder out of `engine`: the flags choose it.
    pub fn new(name: impl Into<String>, engine: EngineBuilder) -> Self {
        Self {
            program: Command::new(name.into()),
            engine,
            commands: Vec::new(),
            web: serve::Web::default(),
        }
    }

    /// Sets the first line of the help.
    pub fn about(self, about: impl Into<String>) -> Self {
        Self { program: self.program.about(about.into()), ..self }
    }

    /// Adds `--version`, which prints this.
    pub fn version(self, version: impl Into<String>) -> Self {
        Self { program: self.program.version(version.into()), ..self }
    }

    /// Adds a page of the service's own to those that `serve` shows.
    pub fn page(mut self, page: Page) -> Self {
        self.web.pages.push(page);
        self
    }

    /// Adds an expression to those that the web page offers to try.
    pub fn example(mut self, expression: impl Into<String>) -> Self {
        self.web.examples.push(expression.into());
        self
    }

    /// Adds HTTP routes of the service's own to those of `serve`, as
    /// [`Server::routes`](cypherflow_server::Server::routes) does.
    pub fn routes(mut self, routes: impl FnOnce(Engine) -> Router + 'static) -> Self {
        self.web.routes.push(Box::new(routes));
        self
    }

    /// Has `serve` do this before it listens, as to store the service's first facts. An error ends
    /// the program as that of a [command](Self::command) does.
    pub fn before_serving<F>(mut self, prepare: impl FnOnce(Engine) -> F + 'static) -> Self
    where
        F: Future<Output = Result<(), Box<dyn std::error::Error + Send + Sync>>> + 'static,
    {
        self.web.preparations.push(Box::new(move |engine| Box::pin(prepare(engine))));
        self
    }

    /// Adds a command of the service's own, in place of any that has the same name.
    ///
    /// Ctrl-C drops the handler's future. An error is printed, and gives exit status 2 if it is a
    /// [`clap::Error`] or a [`cypherflow::Error`] for bad input, and otherwise 1.
    ///
    /// ```no_run
    /// use cypherflow_cli::{Invocation, Service, clap::Command};
    ///
    /// let count = |invocation: Invocation| async move {
    ///     let rows = invocation.engine().query("MATCH (n) RETURN count(n) AS nodes").await?;
    ///     invocation.print(&rows)
    /// };
    /// Service::new("counter", cypherflow::Engine::builder())
    ///     .command(Command::new("count").about("Count the nodes"), count)
    ///     .main();
    /// ```
    pub fn command<F>(
        mut self,
        command: Command,
        handler: impl Fn(Invocation) -> F + 'static,
    ) -> Self
    where
        F: Future<Output = Result<(), Box<dyn std::error::Error + Send + Sync>>> + 'static,
    {
        self.commands.retain(|(earlier, _)| earlier.get_name() != command.get_name());
        self.commands.push((command, Box::new(move |invocation| Box::pin(handler(invocation)))));
        self
    }

    /// Runs the command that the program's arguments name, and returns the exit status: 0 if it
    /// succeeded, 1 if it failed and 2 for bad input.
    ///
    /// Call it once, outside any tokio runtime, as the last thing that the program does. It closes
    /// the data folder, but leaves the engine's memory and any stuck task for the exit to clear.
    pub fn main(self) -> ExitCode {
        self.main_with(env::args_os().collect())
    }

    /// Like [`main`](Self::main), with these arguments, of which the first is the program's name.
    pub fn main_with(self, words: Vec<OsString>) -> ExitCode {
        start_tracing();
        self.run(words).map_or_else(Error::report, |()| ExitCode::SUCCESS)
    }

    /// Whether it has a command of this name, built in or its own.
    pub fn has_command(&self, name: &str) -> bool {
        self.describe().find_subcommand(name).is_some()
    }

    fn run(self, words: Vec<OsString>) -> Result<(), Error> {
        let matches = arguments::parse(self.describe(), &words)?;
        let Some((name, matches)) = matches.subcommand() else { return Ok(()) };
        let own = self.commands.iter().find(|(command, _)| command.get_name() == name);
        if own.is_none() && name == init::NAME {
            return init::execute(self.program.get_name(), matches);
        }
        if own.is_none() && name == completions::NAME {
            return completions::execute(self.describe(), matches);
        }
        let serves = own.is_none() && name == serve::NAME;
        let has_no_engine = own.is_none() && cluster::has_command(name);
        let may_be_client = !serves && !has_no_engine;
        let mut common = Common::read(matches, self.program.get_name(), name, may_be_client)?;
        if own.is_none() && name == commands::backup::RESTORE {
            return commands::backup::restore(&common.place, matches);
        }
        if own.is_none() && !commands::needs_data(name) && matches!(common.place, Place::Folder(_))
        {
            common.place = Place::Memory;
        }
        let interrupts = Interrupts::default();
        // Servers and workers have their own way with signals.
        if may_be_client {
            interrupts.listen();
        }
        let entrance = serves.then(|| serve::Entrance::read(matches, &common)).transpose()?;
        let manifest = common.load_manifest(matches)?;
        let processes = manifest.as_ref().map(Manifest::processes).unwrap_or_default();
        let engine =
            manifest.into_iter().fold(self.engine, |engine, manifest| manifest.add_to(engine));
        if has_no_engine {
            let result = cluster::execute(name, common.cluster, &engine, matches);
            processes.stop();
            return result;
        }
        let engine = if own.is_none() && name == "backup" { engine.for_backup() } else { engine };
        let mut session = Session::open(engine, common, interrupts)?;
        if commands::submits(name) {
            session.check_manifest()?;
        }
        let result = match (own, entrance) {
            (Some((_, handler)), _) => invoke(name, handler, &session, matches),
            (None, Some(entrance)) => serve::execute(&session, matches, entrance, self.web),
            (None, None) => commands::execute(name, &session, matches),
        };
        session.membership.iter_mut().for_each(cluster::Membership::stop_working);
        processes.stop();
        session.close();
        result
    }

    fn describe(&self) -> Command {
        let own = || self.commands.iter().map(|(command, _)| command);
        let is_kept = |built_in: &Command| own().all(|own| own.get_name() != built_in.get_name());
        self.program
            .clone()
            .subcommand_required(true)
            .arg_required_else_help(true)
            .args(Common::describe(self.program.get_name()))
            .subcommands(commands::describe().filter(is_kept))
            .subcommands(own())
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").field("name", &self.program.get_name()).finish_non_exhaustive()
    }
}

fn invoke(
    name: &str,
    handler: &Handler,
    session: &Session,
    matches: &ArgMatches,
) -> Result<(), Error> {
    let invocation = Invocation::new(session.engine(name)?, session.format(), matches);
    let interrupt = session.interrupts.catch();
    session.runtime.block_on(async {
        tokio::select! {
            result = handler(invocation) => result.map_err(Error::of_service),
            () = interrupt.wait() => Err(Error::Cancelled),
        }
    })
}

fn start_tracing() {
    let Some(filter) = env::var("RUST_LOG").ok().filter(|filter| !filter.is_empty()) else {
        return;
    };
    match filter.parse::<Targets>() {
        Ok(targets) => {
            let log = tracing_subscriber::fmt::layer().with_writer(io::stderr);
            // A subscriber that the service has set up itself stays.
            tracing_subscriber::registry().with(log).with(targets).try_init().ok();
        }
        Err(cause) => output::tell(format_args!("note: RUST_LOG is ignored: {cause}")),
    }
}
