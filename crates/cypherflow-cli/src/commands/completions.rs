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

pub(crate) fn execute(program: Command, matches: &ArgMatches) -> Result<(), Error> {
    let Some(&shell) = matches.get_one::<Shell>("SHELL") else { return Ok(()) };
    let name = matches.get_one::<String>("name").map_or(program.get_name(), String::as_str);
    // The scripts do not quote it.
    if !name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)) {
        return Err(Error::BadInput(format!(
            "`{name}` is no plain name of a program; give the one to complete with --name"
        )));
    }
    let script = if shell == Shell::Bash {
        // With a hyphen in the name, clap_complete's script would complete nothing after a command.
        let plain = name.replace('-', "_");
        let registration = |name| format!("-o default {name}\n");
        script(shell, &program, &plain).replace(&registration(&*plain), &registration(name))
    } else {
        script(shell, &program, name)
    };
    Ok(io::stdout().write_all(script.as_bytes())?)
}

fn script(shell: Shell, program: &Command, name: &str) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program.clone(), name, &mut script);
    String::from_utf8_lossy(&script).into()
}
