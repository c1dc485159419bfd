//! Explanations, dry runs and lineages.

use std::{
    collections::BTreeMap,
    io::{self, Write},
    time::{Duration, UNIX_EPOCH},
};

use cypherflow::{
    ArcStr, Cause, Derivation, Difference, Explanation, Forecast, Lineage, Outcome, Prospect, Step,
    TaskState, Value,
};
use cypherflow_server::explained;

use super::{
    Console, Format, Table, outcome::MAX_LISTED, print_table, printable, shortened, write_json_line,
};

/// How many of the relationships that a derivation read are shown to a person.
const READS: usize = 10;

pub(crate) fn print_explanations(
    console: &dyn Console,
    format: Format,
    of: &Outcome,
    all: &[Explanation],
    limit: usize,
) -> io::Result<()> {
    let page = &all[..all.len().min(limit)];
    if format == Format::Csv {
        return print_as_rows(console, page.iter().map(|it| (it.task.state.name(), it)), []);
    }
    let mut out = console.out();
    if format == Format::Json {
        write_json_line(&mut out, &explained::Explanations::new(of.id(), all.len(), page, false))?;
        return out.flush();
    }
    writeln!(out, "Submission {}: {}", of.id(), printable(&shortened(of.expression())))?;
    if all.is_empty() {
        writeln!(out, "No task ran; {} were cached.", of.counts().cached)?;
    }
    write_explanations(&mut out, all, limit, |it| it.task.state.name())?;
    out.flush()
}

/// The first few in full, and a tally of all if there are more.
fn write_explanations(
    out: &mut impl Write,
    all: &[Explanation],
    limit: usize,
    state: impl Fn(&Explanation) -> ArcStr,
) -> io::Result<()> {
    all.iter().take(limit).try_for_each(|it| write_explanation(out, it, &state(it)))?;
    if all.len() <= limit {
        return Ok(());
    }
    let mut counts = BTreeMap::<_, usize>::new();
    for it in all {
        *counts.entry((it.after.is_some(), &*it.task.name, it.cause.name())).or_default() += 1;
    }
    writeln!(out, "\nThose are the first {limit} of {}:", all.len())?;
    let mut table = Table::new(["task", "cause", "root cause", "count"]);
    for ((follows, task, cause), count) in counts {
        table.push([task, cause, if follows { "no" } else { "yes" }, &count.to_string()]);
    }
    table.write(out)
}

fn write_explanation(out: &mut impl Write, it: &Explanation, state: &str) -> io::Result<()> {
    let task = &it.task;
    let mut line = |text: String| writeln!(out, "{}", printable(&text));
    line(String::new())?;
    line(format!("task {} {}, {state}: {}", task.id, task.name, shortened(&task.output)))?;
    let mut field = |name: &str, text: String| line(format!("  {name:<9}{text}"));
    if it.differences.is_empty() {
        field("why", it.summary())?;
    }
    it.differences.iter().try_for_each(|difference| field("changed", difference.to_string()))?;
    if it.omitted > 0 {
        field("", format!("and {} more", it.omitted))?;
    }
    if let Some(derivation) = &it.derivation {
        let role = if task.state == TaskState::Cached { "from" } else { "earlier" };
        field(role, format!("{}, {}", derivation.maker(), dated(derivation)))?;
    }
    if let Cause::Retried { submission, .. } = &it.cause {
        field("earlier", format!("submission {submission}"))?;
    }
    it.after.iter().try_for_each(|id| field("after", format!("task {id}")))?;
    it.within.iter().try_for_each(|id| field("within", format!("the expansion of task {id}")))?;
    if let Some(reason) = task.reason.as_ref().filter(|_| task.state == TaskState::Aborted) {
        field("aborted", reason.to_string())?;
    }
    let mut log = task.log.iter().flat_map(|log| log.lines()).enumerate();
    log.try_for_each(|(at, text)| field(if at == 0 { "log" } else { "" }, text.into()))
}

fn dated(derivation: &Derivation) -> String {
    let time = UNIX_EPOCH + Duration::from_millis(derivation.time);
    format!("derivation {} at {}", derivation.key, humantime::format_rfc3339_seconds(time))
}

/// A row for each difference, or else for each task. `others` have no explanation.
fn print_as_rows<'a>(
    console: &dyn Console,
    all: impl Iterator<Item = (ArcStr, &'a Explanation)>,
    others: impl IntoIterator<Item = Vec<Value>>,
) -> io::Result<()> {
    const COLUMNS: [&str; 12] = [
        "id",
        "task",
        "node",
        "state",
        "why",
        "cause",
        "subject",
        "old",
        "new",
        "derivation",
        "after",
        "log",
    ];
    let rows = all.flat_map(|(state, it)| {
        let row = move |difference: Option<&Difference>| {
            let sides = difference.map(|it| [it.old.clone(), it.new.clone()]).unwrap_or_default();
            let mut row = head(&it.task, &state, Some(it.summary()));
            row.extend([it.cause.name().into(), difference.map(Difference::subject).into()]);
            row.extend(sides.map(Option::unwrap_or_default));
            row.push(it.derivation.as_ref().map(|it| it.key.to_string()).into());
            row.extend([it.after.map(|id| id as i64).into(), it.task.log.clone().into()]);
            row
        };
        it.differences.iter().map(Some).chain(it.differences.is_empty().then_some(None)).map(row)
    });
    let padded = rows.chain(others).map(|mut row| {
        row.resize(COLUMNS.len(), Value::Null);
        row
    });
    print_table(console, Format::Csv, &COLUMNS, padded)
}

fn head(task: &cypherflow::TaskReport, state: &str, why: Option<String>) -> Vec<Value> {
    let (id, node) = (task.id as i64, i64::from(task.node));
    vec![id.into(), task.name.clone().into(), node.into(), state.into(), why.into()]
}

pub(crate) fn print_forecast(
    console: &dyn Console,
    format: Format,
    of: &Forecast,
) -> io::Result<()> {
    let would_run = || ArcStr::from(Prospect::WouldRun.name());
    match format {
        Format::Csv => {
            let others = of.tasks.iter().filter(|it| it.0 != Prospect::WouldRun);
            let others = others
                .map(|(it, task)| head(task, it.name(), task.reason.as_deref().map(Into::into)));
            print_as_rows(console, of.explanations.iter().map(|it| (would_run(), it)), others)
        }
        Format::Json => {
            let mut out = console.out();
            write_json_line(&mut out, &explained::Forecast::new(of, false))?;
            out.flush()
        }
        Format::Table => {
            let mut out = console.out();
            if !of.tasks.is_empty() {
                prospects(of).write(&mut out)?;
            }
            write_explanations(&mut out, &of.explanations, MAX_LISTED, |_| would_run())?;
            let counts = Prospect::ALL.map(|it| format!("{} {}", of.count(it), it.name()));
            writeln!(out, "\nDry run: {}", counts.join(", "))?;
            out.flush()
        }
    }
}

fn prospects(of: &Forecast) -> Table {
    if of.tasks.len() <= MAX_LISTED {
        let mut table = Table::new(["node", "task", "prospect", "output"]);
        for (prospect, task) in &of.tasks {
            table.push([
                &task.node.to_string(),
                &*task.name,
                prospect.name(),
                &shortened(&task.output),
            ]);
        }
        return table;
    }
    let (mut table, mut counts) =
        (Table::new(["task", "prospect", "count"]), BTreeMap::<_, u64>::new());
    of.tasks.iter().for_each(|(it, task)| *counts.entry((&*task.name, *it)).or_default() += 1);
    counts.iter().for_each(|((task, it), count)| table.push([task, it.name(), &count.to_string()]));
    table
}

pub(crate) fn print_lineage(console: &dyn Console, format: Format, of: &Lineage) -> io::Result<()> {
    if format == Format::Table {
        write_lineage(&mut console.out(), of)?;
    } else {
        let columns =
            ["depth", "result", "task", "version", "derivation", "time", "from", "type", "to"];
        print_table(console, format, &columns, of.steps.iter().flat_map(|step| rows_of(step, of)))?;
    }
    if !of.is_whole() {
        let shown = of.steps.len();
        console.tell(format_args!(
            "note: these are the nearest {shown} derivations; --limit shows more"
        ));
    }
    Ok(())
}

/// A row for each relationship that it read, or one if it read none.
fn rows_of<'a>(step: &'a Step, of: &'a Lineage) -> impl Iterator<Item = Vec<Value>> + 'a {
    let node = |place: usize| {
        let (id, record) = (of.results[place].id, of.results[place].record.clone());
        Value::Node(cypherflow::Node { id, record }.into())
    };
    let reads = step
        .reads
        .iter()
        .map(move |it| [node(it.from as usize), it.rel_type.into(), node(it.to as usize)]);
    reads.chain(step.reads.is_empty().then(Default::default)).map(move |read: [Value; 3]| {
        let Derivation { task, version, key, time, .. } = step.derivation.clone();
        let depth = of.results[step.output].depth as i64;
        let about = [task.into(), version.into(), key.to_string().into(), (time as i64).into()];
        [depth.into(), node(step.output)].into_iter().chain(about).chain(read).collect()
    })
}

fn write_lineage(out: &mut impl Write, of: &Lineage) -> io::Result<()> {
    let mut steps = of.steps.iter().peekable();
    let mut line = |text: String| writeln!(out, "{}", printable(&text));
    for (place, result) in of.results.iter().enumerate() {
        if result.depth > 0 && steps.peek().is_none_or(|step| step.output != place) {
            continue;
        }
        let node = |end: u32| match &of.results[end as usize] {
            _ if end as usize == place => "(it)".into(),
            it if it.derivations == 0 => format!("given {}", shortened(&it.record)),
            it => shortened(&it.record),
        };
        line(format!(
            "{}{}",
            shortened(&result.record),
            if result.is_given { ", a given" } else { "" }
        ))?;
        while let Some(Step { derivation, reads, .. }) = steps.next_if(|step| step.output == place)
        {
            line(format!(
                "  by {} version {}, {}",
                derivation.task,
                derivation.version,
                dated(derivation)
            ))?;
            for rel in reads.iter().take(READS) {
                line(format!("    {} -[:{}]-> {}", node(rel.from), rel.rel_type, node(rel.to)))?;
            }
            if reads.len() > READS {
                line(format!("    and {} more", reads.len() - READS))?;
            }
        }
    }
    out.flush()
}
