//! How a submission went: its events, its rows and its tasks.

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use cypherflow::{Counts, Event, Outcome, Status, TaskReport, TaskState};
use foldhash::HashMap;
use serde::Serialize;

use super::{Console, Format, Table, print_rows, printable, shortened, write_json_line};

/// Up to this many tasks get a row each.
pub(super) const MAX_LISTED: usize = 40;
/// Beyond this many tasks, expanding their reports would be a wait that users notice.
const MAX_EXPANDED: u64 = 100_000;

pub(crate) fn print_outcome(
    console: &dyn Console,
    format: Format,
    outcome: &Outcome,
) -> io::Result<()> {
    let printed = match format {
        Format::Table => {
            print_rows(console, format, outcome.rows()).and_then(|()| print_tasks(console, outcome))
        }
        Format::Json => {
            let mut out = console.out();
            write_json_line(&mut out, outcome).and_then(|()| out.flush())
        }
        Format::Csv => print_rows(console, format, outcome.rows()),
    };
    tell_remarks(console, outcome.notice(), outcome.errors());
    if outcome.status() == Status::Cancelled {
        console.tell("error: cancelled");
    }
    printed
}

pub(crate) fn tell_remarks(console: &dyn Console, notice: Option<&str>, errors: &[String]) {
    notice.iter().for_each(|notice| console.tell(format_args!("note: {notice}")));
    errors.iter().for_each(|error| console.tell(format_args!("error: {error}")));
}

fn print_tasks(console: &dyn Console, outcome: &Outcome) -> io::Result<()> {
    let (mut out, counts) = (console.out(), outcome.counts());
    if counts.total() <= MAX_EXPANDED {
        let tasks = telling_tasks(outcome);
        match tasks.len() {
            0 => {}
            1..=MAX_LISTED => list(&tasks).write(&mut out)?,
            _ => tally(&tasks).write(&mut out)?,
        }
    }
    write_summary(&mut out, outcome.status(), counts)?;
    out.flush()
}

pub(super) fn write_summary(
    out: &mut impl Write,
    status: Status,
    counts: Counts,
) -> io::Result<()> {
    let counts = counts.by_state().map(|(state, count)| format!("{count} {state}"));
    writeln!(out, "{status}: {}", Vec::from_iter(counts).join(", "))
}

/// The tasks that ran or were found cached, and for a node that failed, those that came nearest.
fn telling_tasks(outcome: &Outcome) -> Vec<TaskReport> {
    let nearness = |task: &TaskReport| {
        let was_eligible = task.transitions.iter().any(|state| state == TaskState::Eligible);
        u8::from(was_eligible) + u8::from(task.state != TaskState::NotEligible)
    };
    let (mut tasks, mut nearest) = (outcome.tasks(), HashMap::default());
    for task in &tasks {
        let best = nearest.entry(task.node).or_insert(0);
        *best = nearness(task).max(*best);
    }
    tasks.retain(|task| {
        let is_given = nearness(task) == 0 && !task.output.properties.is_empty();
        let explains_failure = outcome.status() != Status::Succeeded
            && !is_given
            && nearness(task) == nearest[&task.node];
        task.state != TaskState::NotEligible || explains_failure
    });
    tasks.sort_by_key(|task| task.node);
    tasks
}

fn list(tasks: &[TaskReport]) -> Table {
    let columns = if tasks.iter().any(|task| task.reason.is_some()) { 5 } else { 4 };
    let mut table = Table::new(&["node", "task", "state", "output", "reason"][..columns]);
    for task in tasks {
        let row = [
            task.node.to_string(),
            task.name.to_string(),
            task.state.to_string(),
            shortened(&task.output),
            shortened(task.reason.as_deref().unwrap_or_default()),
        ];
        table.push(&row[..columns]);
    }
    table
}

fn tally(tasks: &[TaskReport]) -> Table {
    let mut counts = BTreeMap::<_, u64>::new();
    for task in tasks {
        *counts.entry((task.name.as_str(), task.state)).or_default() += 1;
    }
    let mut table = Table::new(["task", "state", "count"]);
    for ((name, state), count) in counts {
        table.push([name.to_owned(), state.to_string(), count.to_string()]);
    }
    table
}

pub(crate) fn write_event(out: &mut impl Write, format: Format, event: &Event) -> io::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Line<'a> {
        task_id: u64,
        task: &'a str,
        node: u32,
        state: String,
        reason: Option<&'a str>,
    }
    let &Event { task_id, ref task, node, state, ref reason, .. } = event;
    let reason = reason.as_deref();
    if format == Format::Json {
        return write_json_line(
            out,
            &Line { task_id, task, node, state: state.to_string(), reason },
        );
    }
    let reason = reason.map(|reason| format!(": {}", printable(reason))).unwrap_or_default();
    writeln!(out, "task {task_id} {} on node {node}: {state}{reason}", printable(task))
}
