//! `shell`: statements and colon commands, typed at a terminal or piped in.

use std::{
    io::{self, IsTerminal},
    ops::ControlFlow,
};

use clap::{ArgMatches, Command};
use cypherflow::{GraphName, Params, Query, Submission};

use super::{query, run, tasks};
use crate::{
    arguments::{named, param_argument, parse_param, read_params},
    error::Error,
    output::{self, Format},
    session::Session,
    shell::{COMMANDS, Editor, Script, Step},
    text::{Lines, STANDARD_INPUT},
};

pub(super) fn describe(command: Command) -> Command {
    command
        .about("Type Cypher statements, or pipe in a script of them")
        .args([query::graph_argument(), param_argument()])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let mut shell =
        Shell { session, graph: query::read_graph(matches), params: read_params(matches) };
    if io::stdin().is_terminal() { shell.converse() } else { shell.read_script() }
}

struct Shell<'a> {
    session: &'a Session,
    graph: GraphName,
    params: Params,
}

type Next = Result<ControlFlow<()>, Error>;

impl Shell<'_> {
    /// An error is reported, and the shell goes on.
    fn converse(&mut self) -> Result<(), Error> {
        let mut editor = Editor::new(&self.session.engine, self.session.folder.as_deref())?;
        output::tell("End a statement with `;`. :help lists the commands, and Ctrl-D leaves.");
        while let Some(steps) = editor.read(self.graph)? {
            match self.take(steps) {
                Ok(ControlFlow::Break(())) => break,
                Ok(ControlFlow::Continue(())) => {}
                Err(error) if error.is_closed_pipe() => return Err(error),
                Err(error) => drop(error.report()),
            }
        }
        Ok(())
    }

    /// The first error ends a script, since what follows may depend on what failed.
    fn read_script(&mut self) -> Result<(), Error> {
        let (mut lines, mut script) = (Lines::new(STANDARD_INPUT, io::stdin()), Script::default());
        while let Some(line) = lines.next()? {
            if self.take(script.push(line))?.is_break() {
                return Ok(());
            }
        }
        self.take(script.finish()).map(drop)
    }

    fn take(&mut self, steps: Vec<Step>) -> Next {
        for step in steps {
            match step {
                Step::Statement(text) => {
                    let query = Query::new(text).on(self.graph).params(self.params.clone());
                    query::answer(self.session, query, &self.session.interrupts.catch())?;
                }
                Step::Command { name, .. } if name == ":quit" || name == ":exit" => {
                    return Ok(ControlFlow::Break(()));
                }
                Step::Command { name, argument } => self.obey(&name, &argument)?,
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    fn obey(&mut self, name: &str, argument: &str) -> Result<(), Error> {
        let refuse = |problem: &str| Error::BadInput(format!("{name}: {problem}"));
        match name {
            ":help" => print_help()?,
            ":use" => {
                let graph = named(query::GRAPHS, argument);
                self.graph = graph.ok_or_else(|| refuse("expected experience or submissions"))?;
            }
            ":run" => self.submit(argument.into())?,
            ":cypher" => self.submit(Submission::cypher(argument))?,
            ":param" if argument.is_empty() => self.print_params()?,
            ":param" => {
                // People type spaces around the `=`, which on a command line would be part of the value.
                let assignment = Vec::from_iter(argument.splitn(2, '=').map(str::trim)).join("=");
                self.params.extend([parse_param(&assignment).map_err(|problem| refuse(&problem))?]);
            }
            ":tasks" => tasks::print(self.session)?,
            _ => return Err(refuse("there is no such command; :help lists them")),
        }
        Ok(())
    }

    fn submit(&self, submission: Submission) -> Result<(), Error> {
        let interrupt = self.session.interrupts.catch();
        let handle = run::submit(self.session, submission.params(self.params.clone()))?;
        run::follow(self.session, &handle, false, &interrupt)
    }

    fn print_params(&self) -> io::Result<()> {
        let (names, values): (Vec<_>, Vec<_>) =
            self.params.iter().map(|(name, value)| (name.to_owned(), value.clone())).unzip();
        if names.is_empty() && self.session.format != Format::Json {
            output::tell("There are no parameters.");
            return Ok(());
        }
        output::print_row(self.session.format, &names, &values)
    }
}

fn print_help() -> io::Result<()> {
    use io::Write;
    let mut out = output::stdout();
    writeln!(out, "A Cypher statement may span lines, and ends with `;`. Tab completes a word.")?;
    writeln!(out, "Ctrl-C cancels a statement or clears the input.\n")?;
    for (name, argument, help) in COMMANDS {
        writeln!(out, "  {:<30}{help}", format!("{name} {argument}"))?;
    }
    out.flush()
}
