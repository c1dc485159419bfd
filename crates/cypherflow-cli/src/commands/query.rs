//! `query`: plain Cypher on either graph.

use std::{
    io::{self, IsTerminal},
    ops::ControlFlow,
};

use clap::{Arg, ArgMatches, Command};
use cypherflow::{GraphName, Query};

use crate::{
    ProgressBar,
    arguments::{one_of, option, param_argument, read_params, read_text, text_argument},
    error::Error,
    interrupt::Interrupt,
    output::{Format, RowPrinter, print_changes},
    progress::Unit,
    session::Session,
};

pub(super) const GRAPHS: &[(&str, GraphName)] =
    &[("experience", GraphName::Experience), ("submissions", GraphName::Submissions)];

pub(super) fn describe(command: Command) -> Command {
    command.about("Read either graph, or write facts, in Cypher; this never computes").args([
        text_argument("CYPHER", "The statement"),
        graph_argument(),
        param_argument(),
    ])
}

pub(super) fn graph_argument() -> Arg {
    let graph = option("graph", "GRAPH").value_parser(one_of(GRAPHS));
    graph.default_value("experience").help("The graph to query")
}

pub(super) fn read_graph(matches: &ArgMatches) -> GraphName {
    matches.get_one("graph").copied().unwrap_or_default()
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let query =
        Query::new(read_text(matches)?).on(read_graph(matches)).params(read_params(matches));
    answer(session, query, &session.interrupts.catch())
}

/// Runs a statement until it ends or Ctrl-C is pressed, and prints its rows.
pub(super) fn answer(
    session: &Session,
    query: Query<'_>,
    interrupt: &Interrupt<'_>,
) -> Result<(), Error> {
    let bar = ProgressBar::new("Querying, rows so far:", None, Unit::Items);
    let rows_reach_screen = session.format != Format::Table && io::stdout().is_terminal();
    let (mut printer, mut printed) = (RowPrinter::new(session.format), Ok(()));
    let rest = session.engine.stream_blocking(query.cancel_on(interrupt.flag()), |columns, row| {
        if rows_reach_screen {
            bar.finish()
        } else {
            bar.inc(1)
        }
        printed = printer.row(columns, &row);
        if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    bar.finish();
    printed?;
    let rest = rest?;
    printer.finish(&rest)?;
    Ok(print_changes(session.format, rest.stats())?)
}
