//! `backup` and `restore`: a data folder as one file, and back.

use std::{
    fs::File,
    io::{self, IsTerminal, Read, Write},
    path::{Path, PathBuf},
};

use clap::{Arg, ArgMatches, Command, value_parser};
use cypherflow::{BackupSummary, RestoreError};

use super::{Job, Occasion, Site};
use crate::{
    arguments::Place, error::Error, export, interrupt::Interrupt, output::tell, session::Session,
    text::STANDARD_INPUT,
};

pub(crate) const RESTORE: &str = "restore";

fn file_argument(help: &'static str) -> Arg {
    Arg::new("FILE").required(true).value_parser(value_parser!(PathBuf)).help(help)
}

fn read_file(matches: &ArgMatches) -> Option<&Path> {
    matches.get_one::<PathBuf>("FILE").map(PathBuf::as_path).filter(|&path| path != "-")
}

pub(super) fn describe(command: Command) -> Command {
    let about = "Write results, facts, history and stored files to one file, even while serving";
    command.about(about).arg(file_argument("The file to write; - is standard output"))
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    match read_file(matches) {
        Some(path) => export::replace(path, |file| {
            session.perform_into(Job::Backup, Occasion::Last, Some(file))
        }),
        None if io::stdout().is_terminal() => {
            Err(Error::BadInput("a backup is not text; name a file, or redirect the output".into()))
        }
        None => session.perform(Job::Backup, Occasion::Last),
    }
}

/// Fails once its job has been cancelled.
struct Cancellable<'a, W>(W, &'a Interrupt<'a>);

impl<W: Write> Write for Cancellable<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.check().map_err(|cancelled| io::Error::other(cancelled.to_string()))?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

pub(super) fn perform(site: &Site<'_>) -> Result<(), Error> {
    let written = site.engine.backup(Cancellable(site.console.out(), site.interrupt));
    let BackupSummary { derivations, submissions, files, damaged, .. } = written?;
    site.console.tell(format_args!("Backed up the facts; derivations: {derivations}, submissions: {submissions}, files: {files}."));
    if damaged > 0 {
        site.console.tell(format_args!(
            "Damaged files, which were left out and will be computed again: {damaged}."
        ));
    }
    Ok(())
}

pub(super) fn describe_restore(command: Command) -> Command {
    command
        .about("Make a new data folder from a backup")
        .arg(file_argument("The backup; - is standard input"))
}

/// It has no session, which would make the folder.
pub(crate) fn restore(place: &Place, matches: &ArgMatches) -> Result<(), Error> {
    let Place::Folder(folder) = place else {
        return Err(Error::BadInput("`restore` makes a data folder; name one with --data".into()));
    };
    let path = read_file(matches);
    let file = path.map_or(STANDARD_INPUT.into(), |path| path.display().to_string());
    let backup: Box<dyn Read> = match path.map(File::open) {
        Some(Ok(backup)) => Box::new(backup),
        Some(Err(cause)) => return Err(Error::Read { file, cause }),
        None => Box::new(io::stdin()),
    };
    cypherflow::restore(backup, folder).map_err(|error| match error {
        RestoreError::Store(error) => Error::Engine(error.into()),
        RestoreError::Unusable(_) => Error::BadInput(format!("{file}: {error}")),
        RestoreError::Occupied(_) => Error::BadInput(error.to_string()),
    })?;
    tell(format_args!("Restored {}.", folder.display()));
    Ok(())
}
