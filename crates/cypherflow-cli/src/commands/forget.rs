//! `forget`: revokes derivations.

use clap::{ArgAction, ArgMatches, Command, value_parser};
use cypherflow::{Key, Query};
use serde::{Deserialize, Serialize};

use super::{
    Job, Occasion, Site,
    query::{Statement, graph_argument, read_graph},
};
use crate::{
    arguments::{option, param_argument, preview_argument, read_params},
    error::Error,
    output::{Format, print_rows},
    session::Session,
};

/// How many derivations a table lists, unless more are asked for.
const LISTED: usize = 20;

pub(super) fn describe(command: Command) -> Command {
    let key = |text: &str| text.parse::<Key>().map(|key| key.to_string()).or(Err(Key::EXPECTED));
    command.about("Revoke results, so that their tasks run again").args([
        option("task", "NAME").action(ArgAction::Append).help("Those of this task"),
        option("version", "VERSION").help("Those of this version"),
        option("key", "KEY")
            .action(ArgAction::Append)
            .value_parser(key)
            .help("The derivation with this key"),
        option("match", "CYPHER")
            .help("Those whose outputs, relationships or keys this query returns"),
        graph_argument().requires("match"),
        param_argument().requires("match"),
        preview_argument(),
        option("limit", "N")
            .value_parser(value_parser!(usize))
            .help("How many to list [default: 20 in a table, and otherwise all]"),
    ])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let all = |flag| matches.get_many::<String>(flag).into_iter().flatten().cloned().collect();
    let statement =
        |text| Statement { text, graph: read_graph(matches), params: read_params(matches) };
    let forget = Forget {
        tasks: all("task"),
        version: matches.get_one("version").cloned(),
        keys: all("key"),
        statement: matches.get_one("match").cloned().map(statement),
        is_preview: matches.get_flag("dry-run"),
        limit: matches.get_one("limit").copied(),
    };
    session.perform(Job::Forget(forget), Occasion::Last)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Forget {
    tasks: Vec<String>,
    version: Option<String>,
    keys: Vec<String>,
    statement: Option<Statement>,
    is_preview: bool,
    limit: Option<usize>,
}

impl Forget {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let mut which = cypherflow::Forget::new().preview(self.is_preview);
        which = self.tasks.into_iter().fold(which, cypherflow::Forget::task);
        which = self.version.into_iter().fold(which, cypherflow::Forget::version);
        for key in self.keys {
            which = which.key(key.parse().or(Err(Error::BadInput(Key::EXPECTED.into())))?);
        }
        if let Some(Statement { text, graph, params }) = self.statement {
            let query = Query::new(text).on(graph).params(params).cancel_on(site.interrupt.flag());
            which = which.matching(query);
        }
        let forgotten = site.runtime.block_on(site.engine.forget(which))?;

        let is_table = site.format == Format::Table;
        let rows = forgotten.rows(self.limit.unwrap_or(if is_table { LISTED } else { usize::MAX }));
        if !is_table || !rows.values().is_empty() {
            print_rows(site.console, site.format, &rows)?;
        }
        let (verb, count) =
            (if self.is_preview { "Would forget" } else { "Forgot" }, forgotten.count());
        site.console
            .tell(format_args!("{verb} {count} derivation{}.", if count == 1 { "" } else { "s" }));
        for ((task, version), count) in forgotten.by_task() {
            site.console.tell(format_args!("  {task}, version {version}: {count}"));
        }
        if let count @ 1.. = forgotten.in_flight() {
            let verb = if self.is_preview { "would" } else { "will" };
            site.console
                .tell(format_args!("Still being computed, and {verb} not be cached: {count}."));
        }
        Ok(())
    }
}
