//! `fetch`: copies a stored file out.

use std::{
    io::{Read, Write},
    path::PathBuf,
};

use clap::{Arg, ArgMatches, Command, value_parser};

use super::{Job, Occasion, Site};
use crate::{error::Error, export, session::Session};

const CHUNK: usize = 256 << 10;

pub(super) fn describe(command: Command) -> Command {
    command.about("Copy out a stored file, such as a task's output").args([
        Arg::new("BLAKE3").required(true).value_parser(parse_digest).help("The file's `blake3`"),
        Arg::new("FILE")
            .value_parser(value_parser!(PathBuf))
            .help("The file to write [default: standard output]"),
    ])
}

fn parse_digest(text: &str) -> Result<String, &'static str> {
    let is_digest = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_digest.then(|| text.into()).ok_or("expected 64 hexadecimal digits")
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let job = Job::Fetch(matches.get_one("BLAKE3").cloned().unwrap_or_default());
    match matches.get_one::<PathBuf>("FILE").filter(|path| path.as_os_str() != "-") {
        Some(path) => {
            export::replace(path, |file| session.perform_into(job, Occasion::Last, Some(file)))
        }
        None => session.perform(job, Occasion::Last),
    }
}

pub(super) fn perform(blake3: &str, site: &Site<'_>) -> Result<(), Error> {
    let files = site.engine.files();
    let opened = files.find(blake3).and_then(|file| files.open(&file));
    let mut reader = opened.map_err(|cause| Error::Other(cause.into()))?;
    let (mut out, mut chunk) = (site.console.out(), vec![0; CHUNK]);
    loop {
        site.interrupt.check()?;
        match reader.read(&mut chunk).map_err(|cause| Error::Other(cause.into()))? {
            0 => return Ok(out.flush()?),
            count => out.write_all(&chunk[..count])?,
        }
    }
}
