//! The part of a command that needs the engine.
//!
//! A command reads its arguments into a [`Job`] and gives that to its session, which performs it
//! here or sends it to a server. Either way the same code runs and prints, so a new command works
//! through a server once it has a variant below.

use std::io::Write;

use cypherflow::{Engine, GraphName};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use super::{
    backup, explain::Question, export::Export, fetch, forget::Forget, gc::Gc, import::Import,
    query::Statement, run::Run, tasks, watch::Watch,
};
use crate::{
    ProgressBar,
    arguments::Graph,
    error::Error,
    import::Source,
    interrupt::Interrupt,
    output::{Console, Format, write_json_line},
    progress::Unit,
    shell::Names,
};

/// A server takes these from its clients, so none may name a file for the job to open.
#[derive(Serialize, Deserialize)]
pub(crate) enum Job {
    Run(Run),
    Watch(Watch),
    Query(Statement),
    Explain(Question),
    Tasks,
    Import(Import),
    Export(Export),
    Forget(Forget),
    Gc(Gc),
    Backup,
    /// Prints the stored file with this digest.
    Fetch(String),
    /// Prints the names that the shell completes, as JSON.
    Names(#[serde(with = "Graph")] GraphName),
}

/// What a job works with, in the process that has the engine.
pub(crate) struct Site<'a> {
    pub engine: &'a Engine,
    /// Jobs run on a thread outside it.
    pub runtime: &'a Handle,
    pub format: Format,
    pub console: &'a dyn Console,
    pub bar: &'a ProgressBar,
    pub interrupt: &'a Interrupt<'a>,
    /// Says that the server is stopping.
    pub closing: &'a Interrupt<'a>,
    pub occasion: Occasion,
    /// That of the command, which a server does not share.
    pub folder: cypherflow::WorkingFolder,
}

/// What becomes of the process after a job.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// It ends, which frees memory faster than dropping would.
    Last,
    /// It goes on to the next.
    Shell,
    /// It goes on, and others may be following the job's work.
    Server,
}

impl Job {
    pub fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        // The others do so by themselves.
        if matches!(self, Self::Explain(_) | Self::Export(_) | Self::Names(_)) {
            site.engine.catch_up_blocking()?;
        }
        match self {
            Self::Run(run) => run.perform(site),
            Self::Watch(watch) => watch.perform(site),
            Self::Query(statement) => statement.perform(site),
            Self::Explain(question) => question.perform(site),
            Self::Tasks => tasks::print(site),
            Self::Import(import) => import.perform(site),
            Self::Export(export) => export.perform(site),
            Self::Fetch(blake3) => fetch::perform(&blake3, site),
            Self::Forget(forget) => forget.perform(site),
            Self::Gc(gc) => gc.perform(site),
            Self::Backup => backup::perform(site),
            Self::Names(graph) => {
                let mut out = site.console.out();
                write_json_line(&mut out, &Names::of(&*site.engine.snapshot(graph)))?;
                Ok(out.flush()?)
            }
        }
    }

    pub fn bar(&self) -> ProgressBar {
        match self {
            Self::Run(_) => ProgressBar::new("Running tasks", None, Unit::Items),
            Self::Query(_) => ProgressBar::new("Querying, rows so far:", None, Unit::Items),
            Self::Explain(_) | Self::Watch(_) => ProgressBar::hidden(),
            Self::Import(_) => ProgressBar::new("Importing", None, Unit::Steps),
            Self::Export(_) => ProgressBar::new("Exporting", None, Unit::Steps),
            Self::Forget(_) | Self::Gc(_) | Self::Backup => ProgressBar::hidden(),
            Self::Tasks | Self::Fetch(_) | Self::Names(_) => ProgressBar::hidden(),
        }
    }

    /// The files that it reads, whose contents go to a server with it.
    pub fn files(&mut self) -> &mut [Source] {
        match self {
            Self::Import(import) => &mut import.sources,
            _ => &mut [],
        }
    }

    /// Whether it is worth finishing when its output can no longer be written.
    pub fn outlives_its_reader(&self) -> bool {
        matches!(self, Self::Run(_))
    }
}
