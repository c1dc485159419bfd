//! What a command works with.

use std::{mem, path::PathBuf};

use cypherflow::{Engine, EngineBuilder};
use tokio::runtime::Runtime;

use crate::{arguments::Common, error::Error, interrupt::Interrupts, output::Format};

/// Commands run on the main thread, so they answer Ctrl-C whatever holds the runtime's threads.
pub(crate) struct Session {
    pub engine: Engine,
    pub runtime: Runtime,
    pub interrupts: Interrupts,
    pub format: Format,
    /// `None` if nothing is kept on disk.
    pub folder: Option<PathBuf>,
}

impl Session {
    pub fn open(engine: EngineBuilder, Common { folder, format }: Common) -> Result<Self, Error> {
        let interrupts = Interrupts::listen();
        let runtime = Runtime::new().map_err(|cause| Error::Other(cause.into()))?;
        let engine = folder.iter().fold(engine, EngineBuilder::data_folder).build()?;
        Ok(Self { engine, runtime, interrupts, format, folder })
    }

    /// Flushes and unlocks the data folder. Dropping the rest would free every node one by one, and
    /// wait for compute functions that may never return.
    pub fn close(self) {
        self.engine.close();
        mem::forget(self);
    }
}
