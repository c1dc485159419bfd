//! `completions`: prints a script with which a shell completes the service's commands and flags.

use std::io::{self, Write};

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

use crate::error::Error;

pub(crate) const NAME: &str = "completions";

pub(crate) fn describe(command: Command) -> Command {
    command
        .about("Print a script with which a shell completes commands and flags")
        .arg(Arg::new("SHELL").required(true).value_parser(value_parser!(Shell)))
}

pub(crate) fn execute(mut program: Command, matches: &ArgMatches) -> Result<(), Error> {
    let Some(&shell) = matches.get_one::<Shell>("SHELL") else { return Ok(()) };
    let (name, mut script) = (program.get_name().to_owned(), Vec::new());
    // Not straight to standard output, since this panics when it cannot write.
    clap_complete::generate(shell, &mut program, name, &mut script);
    Ok(io::stdout().write_all(&script)?)
}
