//! `explain`: why tasks ran or did not, and how results were made.

use clap::{Arg, ArgMatches, Command, value_parser};
use cypherflow::{Bounds, Key, Lineage, Params, Query, SubmissionId, Value};
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site};
use crate::{
    arguments::{option, param_argument, read_params},
    error::Error,
    output::{Cue, Format, print_explanations, print_lineage},
    session::Session,
};

/// How many tasks or derivations a table shows by default.
const SHOWN: usize = 40;

pub(super) fn describe(command: Command) -> Command {
    command.about("Say why tasks ran or did not, or how a result was made").args([
        Arg::new("what").value_name("WHAT").help(
            "A submission's id, a task's id, a derivation's key, or Cypher that returns results \
             [default: the last submission]",
        ),
        param_argument(),
        option("limit", "N").value_parser(value_parser!(usize)).help(
            "Show this many tasks or derivations [default: 40 in a table, and otherwise all]",
        ),
    ])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let (what, limit) = (matches.get_one("what").cloned(), matches.get_one("limit").copied());
    let question = Question { what, params: read_params(matches), limit };
    session.perform(Job::Explain(question), Occasion::Last)
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Question {
    what: Option<String>,
    #[serde(with = "crate::json::params")]
    params: Params,
    limit: Option<usize>,
}

impl Question {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let (engine, mut bounds) = (site.engine, Bounds::default());
        let limit = self.limit.or((site.format == Format::Table).then_some(SHOWN));
        bounds.derivations = limit.unwrap_or(bounds.derivations);
        let limit = limit.unwrap_or(usize::MAX);
        let Some(what) = self.what.as_deref().map(str::trim) else {
            let last =
                engine.history().next().ok_or_else(|| missing("there is no submission yet"))?;
            return tasks(site, last.id(), None, limit);
        };
        let is_hex = what.chars().all(|c| c.is_ascii_hexdigit());
        let lineage = match (what.parse::<SubmissionId>(), what.parse::<Key>(), what.parse::<u64>())
        {
            (Ok(id), Ok(key), _) if what.len() == 32 => {
                if engine.outcome(id).is_some() {
                    return tasks(site, id, None, limit);
                }
                let unknown =
                    format!("{what} is neither a submission in the history nor a derivation");
                engine.lineage_of_derivation(key, bounds).ok_or_else(|| missing(unknown))?
            }
            (.., Ok(task)) => {
                let unknown = || missing(format!("no submission in the history has a task {task}"));
                return tasks(
                    site,
                    engine.submission_of(task).ok_or_else(unknown)?,
                    Some(task),
                    limit,
                );
            }
            _ if is_hex => {
                return Err(missing(
                    "a submission's id or a derivation's key has 32 hexadecimal digits",
                ));
            }
            _ => of_results(site, Query::new(what).params(self.params), bounds)?,
        };
        site.console.cue(Cue::ClearBar)?;
        Ok(print_lineage(site.console, site.format, &lineage)?)
    }
}

fn missing(what: impl Into<String>) -> Error {
    Error::BadInput(what.into())
}

fn tasks(site: &Site<'_>, id: SubmissionId, task: Option<u64>, limit: usize) -> Result<(), Error> {
    let found = site.engine.outcome(id).zip(site.engine.explain(id));
    let (outcome, mut inquiry) =
        found.ok_or_else(|| missing(format!("submission {id} has left the history")))?;
    let all = match task {
        Some(task) => Vec::from_iter(inquiry.task(task)),
        None => inquiry.all_that_ran(),
    };
    site.console.cue(Cue::ClearBar)?;
    Ok(print_explanations(site.console, site.format, &outcome, &all, limit)?)
}

fn of_results(site: &Site<'_>, query: Query, bounds: Bounds) -> Result<Lineage, Error> {
    let rows = site.engine.query_blocking(
        query.read_only().working_folder(site.folder.clone()).cancel_on(site.interrupt.flag()),
    )?;
    let values = rows.values().iter().flatten();
    let values = values.flat_map(|it| it.as_list().unwrap_or(std::slice::from_ref(it)));
    let nodes =
        values.filter_map(|it| if let Value::Node(node) = it { Some(node.id) } else { None });
    let lineage = site.engine.lineage(&Vec::from_iter(nodes), bounds);
    if lineage.results.is_empty() {
        return Err(missing("the query returned no result; return whole nodes, as in `RETURN n`"));
    }
    Ok(lineage)
}
