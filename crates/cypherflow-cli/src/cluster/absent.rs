//! Stands for the module `cluster` in a build without NATS.

use std::env;

use clap::{Arg, ArgMatches, Command};
use cypherflow::{Engine, EngineBuilder};
use cypherflow_server::Server;

use crate::error::Error;

#[derive(Clone, Copy)]
enum Never {}

pub(crate) struct Settings {
    pub name: String,
    never: Never,
}

pub(crate) struct Membership(Never);

pub(crate) fn describe() -> [Command; 0] {
    []
}

pub(crate) fn has_command(_: &str) -> bool {
    false
}

pub(crate) fn execute(
    _: &str,
    _: Option<Settings>,
    _: &EngineBuilder,
    _: &ArgMatches,
) -> Result<(), Error> {
    Err(absent())
}

fn absent() -> Error {
    Error::BadInput("CYPHERFLOW_NATS is set, but this program lacks the feature `nats`".into())
}

impl Settings {
    pub fn describe() -> impl Iterator<Item = Arg> {
        std::iter::empty()
    }

    pub fn is_given(_: &ArgMatches) -> bool {
        false
    }

    pub fn read(_: &ArgMatches, _: &str) -> Result<Option<Self>, Error> {
        let is_asked = env::var_os("CYPHERFLOW_NATS").is_some_and(|urls| !urls.is_empty());
        if is_asked { Err(absent()) } else { Ok(None) }
    }

    pub fn refuse_stray(_: &ArgMatches) -> Result<(), Error> {
        Ok(())
    }

    pub fn join(&self, _: &EngineBuilder) -> Result<Membership, Error> {
        match self.never {}
    }
}

impl Membership {
    pub fn engine(&self, _: EngineBuilder) -> Result<Engine, cypherflow::Error> {
        match self.0 {}
    }

    pub fn show_on(&self, _: Server) -> Server {
        match self.0 {}
    }

    pub fn stop_working(&mut self) {}

    pub fn leave(&self) {}
}
