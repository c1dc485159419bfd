//! The server's tables: rates and latencies beside the empty handler, and memory.

use super::{BASELINE, RESIDENT};
use crate::{
    rounds::Measured,
    table::{self, Table, amount, times, verdict},
    workload::{Goal, OURS},
};

pub fn report(measured: &[Measured]) -> String {
    let (memory, load): (Vec<_>, Vec<_>) =
        measured.iter().partition(|pair| pair.workload.name == RESIDENT);
    let mut text = "## Server\n".to_owned();
    if !load.is_empty() {
        text += &format!(
            "\n{}\nA workload's name ends with its number of connections. `cypherflow` is HTTP with \
             `--memory`; its variants speak Bolt, or have a data folder.\n",
            rates(&load)
        );
    }
    if let Some(first) = memory.first() {
        let count = table::count(first.size);
        text +=
            &format!("\nResident memory over {count} cached submissions:\n\n{}", levels(&memory));
    }
    text
}

fn rates(measured: &[&Measured]) -> Table {
    let mut table = Table::new(["Workload", "Contender", "Rate", "p50", "p99", "Of axum", "Goal"]);
    for pairs in measured.chunk_by(|a, b| a.workload.name == b.workload.name) {
        let rate = |pair: &Measured| pair.figure("rate").ok().map(|spread| spread.median);
        let baseline = pairs.iter().find(|pair| pair.entry.contender == BASELINE);
        let mut title = format!("`{}`", pairs[0].workload.name);
        for pair in pairs {
            let theirs = baseline.filter(|_| pair.entry.is_ours()).and_then(|pair| rate(pair));
            let share = rate(pair).zip(theirs).map(|(ours, theirs)| ours / theirs);
            let goal = match (&*pair.workload.figures[0].goals, share) {
                (&[Goal::Times(least, _)], Some(share)) if pair.entry.contender == OURS => {
                    verdict(&times(least), share >= least)
                }
                _ => String::new(),
            };
            let mut cells = vec![std::mem::take(&mut title)];
            cells.extend(medians(&mut table, pair));
            table.row(cells.into_iter().chain([share.map(times).unwrap_or_default(), goal]));
        }
    }
    table
}

fn levels(pairs: &[&Measured]) -> Table {
    let figures = &pairs[0].workload.figures;
    let titles = figures.iter().map(|figure| figure.title);
    let mut table = Table::new(["Contender"].into_iter().chain(titles).chain(["Goal"]));
    for pair in pairs {
        let goal = figures.iter().find_map(|figure| {
            let [Goal::AtMost(most)] = *figure.goals else { return None };
            let found = pair.figure(figure.key).ok()?.median;
            Some(verdict(&amount(most, figure.unit), found <= most))
        });
        let cells = medians(&mut table, pair);
        table.row(cells.into_iter().chain([goal.unwrap_or_default()]));
    }
    table
}

/// The contender's name, and a cell for each of its figures.
fn medians(table: &mut Table, pair: &Measured) -> Vec<String> {
    let cells = pair.workload.figures.iter().map(|figure| match pair.figure(figure.key) {
        Ok(spread) => amount(spread.median, figure.unit),
        Err(reason) => table.excuse(&reason),
    });
    [pair.entry.contender.to_owned()].into_iter().chain(cells).collect()
}
