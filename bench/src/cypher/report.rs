//! The Cypher tables: a row for each question, and how far ahead Cypherflow is over all of them.

use super::{BYTES, FLOOR};
use crate::{
    rounds::Measured,
    table::{self, Table, amount, times, verdict},
    workload::{Figure, Unit},
};

const MEAN_GOAL: f64 = 2.0;
const WORST_GOAL: f64 = 1.0;
const BYTES_GOAL: f64 = 100.0;

/// One of our contenders on one question, against the fastest peer.
struct Lead<'a> {
    contender: &'a str,
    title: &'a str,
    ratio: f64,
}

pub fn report(measured: &[Measured]) -> String {
    let workloads = Vec::from_iter(measured.chunk_by(|a, b| a.workload.name == b.workload.name));
    // Every workload has the same contenders.
    let contenders = workloads[0].iter().map(|pair| pair.entry);
    let ours = Vec::from_iter(contenders.clone().filter(|e| e.is_ours()).map(|e| e.contender));
    let ratios = Vec::from_iter(ours.iter().map(|name| format!("Lead of {name}")));
    let headings = contenders.map(|entry| entry.contender).chain(ratios.iter().map(String::as_str));

    let (mut table, mut leads) = (Table::new(["Query"].into_iter().chain(headings)), Vec::new());
    for pairs in &workloads {
        for figure in &pairs[0].workload.figures {
            add_row(&mut table, &mut leads, figure, pairs);
        }
    }
    let sizes = workloads.iter().map(|pairs| {
        format!("`{}` has {} nodes", pairs[0].workload.name, table::count(pairs[0].size))
    });
    format!(
        "## Cypher\n\n{table}\n{}. `cypherflow` holds the graph as facts, and `cypherflow-results` \
         as results. A lead says how many times as fast as the fastest peer, which is in bold. \
         Peers are called from Python: `RETURN 1` shows the least that a call costs, and is no part \
         of the summary.\n\n{}",
        Vec::from_iter(sizes).join(" and "),
        summary(&ours, &leads, measured),
    )
}

fn add_row<'a>(
    table: &mut Table,
    leads: &mut Vec<Lead<'a>>,
    figure: &'a Figure,
    pairs: &'a [Measured],
) {
    let median = |pair: &Measured| pair.figure(figure.key).map(|spread| spread.median);
    let peers = pairs.iter().filter(|pair| !pair.entry.is_ours() && figure.key != FLOOR);
    let fastest = peers.filter_map(|pair| median(pair).ok()).min_by(f64::total_cmp);

    let mut cells = vec![figure.title.to_owned()];
    cells.extend(pairs.iter().map(|pair| match median(pair) {
        Ok(seconds) if Some(seconds) == fastest => format!("**{}**", amount(seconds, figure.unit)),
        Ok(seconds) => amount(seconds, figure.unit),
        Err(reason) => table.excuse(&reason),
    }));
    for pair in pairs.iter().filter(|pair| pair.entry.is_ours()) {
        let ratio = fastest.zip(median(pair).ok()).map(|(theirs, ours)| theirs / ours);
        let (contender, title) = (pair.entry.contender, figure.title);
        leads.extend(ratio.map(|ratio| Lead { contender, title, ratio }));
        cells.push(ratio.map(times).unwrap_or_default());
    }
    table.row(cells);
}

fn summary(ours: &[&str], leads: &[Lead], measured: &[Measured]) -> Table {
    let mut table = Table::new(["Contender", "Figure", "Value", "Goal"]);
    for &contender in ours {
        let mut add = |figure, value, goal: String, is_met| {
            table.row([contender.to_owned(), figure, value, verdict(&goal, is_met)]);
        };
        let leads = Vec::from_iter(leads.iter().filter(|lead| lead.contender == contender));
        if let Some(&&Lead { title, ratio, .. }) =
            leads.iter().min_by(|a, b| a.ratio.total_cmp(&b.ratio))
        {
            let logarithms: f64 = leads.iter().map(|lead| lead.ratio.ln()).sum();
            let mean = (logarithms / leads.len() as f64).exp();
            let figure = format!("geometric mean of {} leads", leads.len());
            add(figure, times(mean), times(MEAN_GOAL), mean >= MEAN_GOAL);
            add(format!("worst: {title}"), times(ratio), times(WORST_GOAL), ratio >= WORST_GOAL);
        }
        let is_on_dag = |pair: &&Measured| {
            pair.entry.contender == contender && pair.workload.name == super::DAG.name
        };
        if let Some(Ok(bytes)) = measured.iter().find(is_on_dag).map(|pair| pair.figure(BYTES)) {
            let [value, goal] = [bytes.median, BYTES_GOAL].map(|value| amount(value, Unit::Bytes));
            add("memory for a node or edge".into(), value, goal, bytes.median < BYTES_GOAL);
        }
    }
    table
}
