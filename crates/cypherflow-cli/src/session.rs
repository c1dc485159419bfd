//! What a command works with: an engine in this process, or a server that has one.

use std::{io::Write, mem, path::PathBuf};

use cypherflow::{Engine, EngineBuilder, StoreError};
use tokio::runtime::Runtime;

use crate::{
    arguments::{Common, Place},
    cluster::Membership,
    commands::{Job, Occasion, Site},
    error::Error,
    interrupt::Interrupts,
    output::{Format, Terminal},
    remote::Client,
};

/// Commands run on the main thread, so they answer Ctrl-C whatever holds the runtime's threads.
pub(crate) struct Session {
    backend: Backend,
    pub membership: Option<Membership>,
    pub runtime: Runtime,
    pub interrupts: Interrupts,
    pub common: Common,
}

enum Backend {
    Local(Engine),
    Remote(Box<Client>),
}

impl Session {
    pub fn open(
        engine: EngineBuilder,
        common: Common,
        interrupts: Interrupts,
    ) -> Result<Self, Error> {
        let runtime = Runtime::new().map_err(|cause| Error::Other(cause.into()))?;
        let membership = common.cluster.as_ref().map(|it| it.join(&engine)).transpose()?;
        let build = |engine: EngineBuilder| match &membership {
            Some(membership) => membership.engine(engine),
            None => engine.build(),
        };
        let backend = match &common.place {
            Place::Memory => Backend::Local(build(engine)?),
            Place::Server(url) => Backend::Remote(Client::at(url, &common.credentials)?.into()),
            Place::Folder(folder) => match build(engine.data_folder(folder)) {
                Err(locked @ cypherflow::Error::Store(StoreError::Locked { .. })) => {
                    let client = Client::of_holder(folder, locked, &common.credentials)?;
                    common.cluster.iter().try_for_each(|it| client.check_cluster(&it.name))?;
                    Backend::Remote(client.into())
                }
                engine => Backend::Local(engine?),
            },
        };
        Ok(Self { backend, membership, runtime, interrupts, common })
    }

    pub fn format(&self) -> Format {
        self.common.format
    }

    /// `None` if nothing is kept on this machine's disk.
    pub fn folder(&self) -> Option<&PathBuf> {
        match &self.common.place {
            Place::Folder(folder) => Some(folder),
            Place::Memory | Place::Server(_) => None,
        }
    }

    /// The engine, unless a server has it.
    pub fn own_engine(&self) -> Option<&Engine> {
        if let Backend::Local(engine) = &self.backend { Some(engine) } else { None }
    }

    /// The engine, for a `command` that cannot go through a server.
    pub fn engine(&self, command: &str) -> Result<&Engine, Error> {
        match &self.backend {
            Backend::Local(engine) => Ok(engine),
            Backend::Remote(client) => Err(client.refuse(command)),
        }
    }

    /// Refuses to let a server answer with other tasks than those of the manifest here.
    pub fn check_manifest(&self) -> Result<(), Error> {
        match (&self.backend, &self.common.manifest) {
            (Backend::Remote(client), Some(digest)) => client.check_manifest(digest),
            _ => Ok(()),
        }
    }

    /// Does `job` until it ends or Ctrl-C is pressed, and prints what it prints.
    pub fn perform(&self, job: Job, occasion: Occasion) -> Result<(), Error> {
        self.perform_into(job, occasion, None)
    }

    /// With a `file`, the job's standard output goes there.
    pub fn perform_into(
        &self,
        job: Job,
        occasion: Occasion,
        file: Option<&mut dyn Write>,
    ) -> Result<(), Error> {
        let (bar, interrupt, format) = (&job.bar(), &self.interrupts.catch(), self.format());
        let console = &Terminal::new(file.map(|file| file as &mut dyn Write), bar.clone());
        let runtime = self.runtime.handle();
        match &self.backend {
            Backend::Local(engine) => {
                let folder = cypherflow::WorkingFolder::Default;
                job.perform(&Site {
                    engine,
                    runtime,
                    format,
                    console,
                    bar,
                    interrupt,
                    closing: &Interrupts::default().watch(),
                    occasion,
                    folder,
                })
            }
            Backend::Remote(client) => {
                client.start(job, format, bar, interrupt)?.follow(console, bar, interrupt, runtime)
            }
        }
    }

    /// Flushes and unlocks the data folder. Dropping the rest would free every node one by one, and
    /// wait for compute functions that may never return.
    pub fn close(self) {
        if let Backend::Local(engine) = &self.backend {
            engine.close();
        }
        self.membership.iter().for_each(Membership::leave);
        mem::forget(self);
    }
}
