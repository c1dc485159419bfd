//! What a service's own command is given.

use std::{error::Error, sync::Mutex};

use clap::ArgMatches;
use cypherflow::{Engine, Rows};

use crate::{
    ProgressBar,
    output::{self, Format, Terminal},
    progress::{Unit, WeakBar},
};

/// One call of a command that [`Service::command`](crate::Service::command) added.
#[derive(Debug)]
pub struct Invocation {
    engine: Engine,
    arguments: ArgMatches,
    format: Format,
    bars: Mutex<Vec<WeakBar>>,
}

impl Invocation {
    pub(crate) fn new(engine: &Engine, format: Format, arguments: &ArgMatches) -> Self {
        Self {
            engine: engine.clone(),
            arguments: arguments.clone(),
            format,
            bars: Mutex::default(),
        }
    }

    /// The engine, on the data folder that the flags chose.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The command's arguments.
    pub fn arguments(&self) -> &ArgMatches {
        &self.arguments
    }

    /// Clears any progress bar, and prints `rows` in the chosen `--format`. Return the error from
    /// the handler: a closed pipe then ends the program quietly.
    pub fn print(&self, rows: &Rows) -> Result<(), Box<dyn Error + Send + Sync>> {
        if let Ok(mut bars) = self.bars.lock() {
            bars.drain(..).for_each(|bar| bar.finish());
        }
        Ok(output::print_rows(&Terminal::default(), self.format, rows)?)
    }

    /// A bar for work on `total` items, if that is known.
    pub fn progress(&self, label: &str, total: impl Into<Option<u64>>) -> ProgressBar {
        let bar = ProgressBar::new(label, total.into(), Unit::Items);
        if let Ok(mut bars) = self.bars.lock() {
            bars.push(bar.downgrade());
        }
        bar
    }
}
