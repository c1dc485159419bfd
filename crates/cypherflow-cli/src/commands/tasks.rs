//! `tasks`: lists the service's tasks.

use std::io::{self, Write};

use clap::{ArgMatches, Command};
use cypherflow::{Cardinality, Spec, Value};

use super::{Job, Occasion, Site};
use crate::{
    error::Error,
    output::{self, Format, printable},
    session::Session,
};

pub(super) fn describe(command: Command) -> Command {
    command.about("List the tasks, with what each reads and produces")
}

pub(super) fn execute(session: &Session, _: &ArgMatches) -> Result<(), Error> {
    session.perform(Job::Tasks, Occasion::Last)
}

pub(super) fn print(site: &Site<'_>) -> Result<(), Error> {
    if site.format != Format::Table {
        let rows = site.engine.query_blocking("CALL cypherflow.tasks()")?;
        return Ok(output::print_rows(site.console, site.format, &rows)?);
    }
    site.engine.catch_up_blocking()?;
    let mut out = site.console.out();
    if site.engine.tasks().len() == 0 {
        writeln!(out, "There are no tasks.\n")?;
    }
    site.engine.tasks().try_for_each(|spec| write_spec(&mut out, &spec))?;
    writeln!(out, "Parsers: {}", Vec::from_iter(site.engine.parsers()).join(", "))?;
    Ok(out.flush()?)
}

/// A spec's texts are too long to stand side by side in a table.
fn write_spec(out: &mut impl Write, spec: &Spec) -> io::Result<()> {
    let traits = [
        spec.version.as_ref().map(|version| format!("version {version}")),
        (spec.priority != 0).then(|| format!("priority {}", spec.priority)),
        spec.volatile.then(|| "volatile".into()),
        spec.blocking.then(|| "blocking".into()),
    ];
    let traits = Vec::from_iter(traits.into_iter().flatten()).join(", ");
    writeln!(out, "{}", printable(&format!("{} ({traits})", spec.name)))?;

    let mut field = |name: &str, text: &str| writeln!(out, "  {name:<17}{}", printable(text));
    field("output", &spec.output)?;
    field("computed when", &spec.computed_when)?;
    for (name, input) in &spec.inputs {
        match input.cardinality {
            Cardinality::One => field("input", &format!("{name}: {}", input.path))?,
            other => field("input", &format!("{name} ({other}): {}", input.path))?,
        }
        input.fireable_when.iter().try_for_each(|condition| field("  fireable when", condition))?;
    }
    if !spec.config.is_null() {
        field("config", &spec.config.to_string())?;
    }
    if matches!(spec.policy(), Value::Map(limits) if !limits.is_empty()) {
        field("policy", &spec.policy().to_string())?;
    }
    writeln!(out)
}
