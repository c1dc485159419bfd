//! `shell`: statements and colon commands, typed at a terminal or piped in.

use std::{
    io::{self, IsTerminal},
    ops::ControlFlow,
};

use clap::{ArgMatches, Command};
use cypherflow::{GraphName, Params};

use super::{
    Job, Occasion,
    query::{self, Statement},
    run::{Expression, Run},
};
use crate::{
    arguments::{named, param_argument, parse_param, read_params},
    error::Error,
    output::{self, Console, Format, Terminal},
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
        let mut editor = Editor::new(self.session)?;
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
                    let statement =
                        Statement { text, graph: self.graph, params: self.params.clone() };
                    self.session.perform(Job::Query(statement), Occasion::Shell)?;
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
            ":help" => print_help(&Terminal::default())?,
            ":use" => {
                let graph = named(query::GRAPHS, argument);
                self.graph = graph.ok_or_else(|| refuse("expected experience or submissions"))?;
            }
            ":run" => self.submit(None, argument)?,
            ":cypher" => self.submit(Some("cypher"), argument)?,
            ":param" if argument.is_empty() => self.print_params()?,
            ":param" => {
                // People type spaces around the `=`, which on a command line would be part of the value.
                let assignment = Vec::from_iter(argument.splitn(2, '=').map(str::trim)).join("=");
                self.params.extend([parse_param(&assignment).map_err(|problem| refuse(&problem))?]);
            }
            ":tasks" => self.session.perform(Job::Tasks, Occasion::Shell)?,
            _ => return Err(refuse("there is no such command; :help lists them")),
        }
        Ok(())
    }

    fn submit(&self, parser: Option<&str>, expression: &str) -> Result<(), Error> {
        let (parser, params) = (parser.map(String::from), self.params.clone());
        let expression = Expression { text: expression.into(), parser, params };
        let run = Run { expression, ..Run::default() };
        self.session.perform(Job::Run(run), Occasion::Shell)
    }

    fn print_params(&self) -> io::Result<()> {
        let (names, values): (Vec<_>, Vec<_>) =
            self.params.iter().map(|(name, value)| (name.to_owned(), value.clone())).unzip();
        if names.is_empty() && self.session.format() != Format::Json {
            output::tell("There are no parameters.");
            return Ok(());
        }
        output::print_row(&Terminal::default(), self.session.format(), &names, &values)
    }
}

fn print_help(console: &dyn Console) -> io::Result<()> {
    use io::Write;
    let mut out = console.out();
    writeln!(out, "A Cypher statement may span lines, and ends with `;`. Tab completes a word.")?;
    writeln!(out, "Ctrl-C cancels a statement or clears the input.\n")?;
    for (name, argument, help) in COMMANDS {
        writeln!(out, "  {:<30}{help}", format!("{name} {argument}"))?;
    }
    out.flush()
}
