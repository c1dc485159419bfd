//! `query`: plain Cypher on either graph.

use std::ops::ControlFlow;

use clap::{Arg, ArgMatches, Command};
use cypherflow::{GraphName, Params, Query};
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site};
use crate::{
    arguments::{Graph, one_of, option, param_argument, read_params, read_text, text_argument},
    error::Error,
    output::{Cue, RowPrinter, print_changes},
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
    let (text, graph, params) = (read_text(matches)?, read_graph(matches), read_params(matches));
    session.perform(Job::Query(Statement { text, graph, params }), Occasion::Last)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Statement {
    pub text: String,
    #[serde(with = "Graph")]
    pub graph: GraphName,
    #[serde(with = "crate::json::params")]
    pub params: Params,
}

impl Statement {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let query = Query::new(self.text).on(self.graph).params(self.params);
        let (mut printer, mut printed) = (RowPrinter::new(site.console, site.format), Ok(()));
        let query = query.working_folder(site.folder.clone()).cancel_on(site.interrupt.flag());
        let rest = site.engine.stream_blocking(query, |columns, row| {
            site.bar.inc(1);
            printed = printer.row(columns, &row);
            if printed.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        printed?;
        site.console.cue(Cue::ClearBar)?;
        let rest = rest?;
        printer.finish(&rest)?;
        Ok(print_changes(site.console, site.format, rest.stats())?)
    }
}
