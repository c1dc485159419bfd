//! `gc`: frees memory and disk space.

use std::io::Write;

use clap::{ArgMatches, Command, value_parser};
use cypherflow::{Amounts, Collected, Collection};
use indicatif::DecimalBytes;
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site};
use crate::{
    arguments::{option, parse_size, preview_argument},
    error::Error,
    output::{Format, RowPrinter, write_json_line},
    session::Session,
};

pub(super) fn describe(command: Command) -> Command {
    command
        .about("Remove revoked, expired and outdated results, and files that nothing names")
        .args([
            option("budget", "SIZE")
                .value_parser(parse_size)
                .help("Also remove what was least recently used, down to this size"),
            option("keep-history", "N")
                .value_parser(value_parser!(usize))
                .help("Also remove all but the latest N submissions from the history"),
            preview_argument(),
        ])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let (budget, history) =
        (matches.get_one("budget").copied(), matches.get_one("keep-history").copied());
    session.perform(
        Job::Gc(Gc { budget, history, is_preview: matches.get_flag("dry-run") }),
        Occasion::Last,
    )
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Gc {
    budget: Option<u64>,
    history: Option<usize>,
    is_preview: bool,
}

impl Gc {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let collection = Collection::new().budget(self.budget).keep_history(self.history);
        let collected =
            site.runtime.block_on(site.engine.collect(collection.preview(self.is_preview)))?;
        if site.format == Format::Json {
            let mut out = site.console.out();
            write_json_line(&mut out, &collected)?;
            return Ok(out.flush()?);
        }
        let columns = ["", "derivations", "submissions", "files", "bytes"].map(String::from);
        let mut printer = RowPrinter::new(site.console, site.format);
        for (name, amounts) in [("before", collected.before), ("after", collected.after)] {
            let Amounts { derivations, submissions, files, bytes, .. } = amounts;
            let counts =
                [derivations, submissions, files, bytes].map(|count| (count as i64).into());
            printer.row(&columns, &Vec::from_iter([name.into()].into_iter().chain(counts)))?;
        }
        printer.end(&columns, None)?;
        self.remarks(&collected).into_iter().for_each(|remark| site.console.tell(remark));
        Ok(())
    }

    fn remarks(&self, collected: &Collected) -> Vec<String> {
        let Collected { revoked, outdated, expired, unused, after, bytes_for_history, .. } =
            *collected;
        let verb = if self.is_preview { "Would remove" } else { "Removed" };
        let mut remarks = vec![format!(
            "{verb} derivations: {revoked} revoked, {outdated} of other versions, {expired} expired, \
             {unused} least recently used."
        )];
        if bytes_for_history > 0 {
            let size = DecimalBytes(bytes_for_history);
            remarks.push(format!(
                "The history still mentions {size} of removed results; --keep-history frees them."
            ));
        }
        if self.budget.is_some_and(|budget| after.bytes > budget) {
            remarks.push(
                "The budget is not met: the rest is in use, or is files that facts name.".into(),
            );
        }
        remarks.extend(collected.unknown_tasks.iter().map(|(task, count)| {
            format!("This program has no task {task}, so its results stay: {count}. `forget --task` revokes them.")
        }));
        remarks
    }
}
