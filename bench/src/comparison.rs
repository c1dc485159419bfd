//! A table with a row for each figure of each contender.

use crate::{
    rounds::Measured,
    table::{self, Table, amount},
    workload::{Figure, Goal, OURS},
};

pub fn report(title: &str, measured: &[Measured]) -> String {
    let mut table =
        Table::new(["Workload", "Contender", "Size", "Median", "Range", "Cypherflow is", "Goal"]);
    for pairs in measured.chunk_by(|a, b| a.workload.name == b.workload.name) {
        for figure in &pairs[0].workload.figures {
            add_rows(&mut table, figure, pairs);
        }
    }
    format!(
        "## {title}\n\n{table}\n\
         \"Cypherflow is\" says how many times as fast, or as small, as that row's contender. \
         Very slow peers get a smaller input; their figures are per task.\n"
    )
}

fn add_rows(table: &mut Table, figure: &Figure, pairs: &[Measured]) {
    let ours = pairs.iter().find(|pair| pair.entry.contender == OURS);
    let ours = ours.and_then(|pair| pair.figure(figure.key).ok()).map(|spread| spread.median);
    let mut title = format!("`{}`: {}", pairs[0].workload.name, figure.title);
    let show = |value| amount(value, figure.unit);
    for pair in pairs {
        let contender = pair.entry.contender;
        let cells = match pair.figure(figure.key) {
            Err(reason) => [table.excuse(&reason), String::new(), String::new(), String::new()],
            Ok(spread) => {
                let ratio = ours
                    .filter(|_| contender != OURS)
                    .map(|ours| figure.unit.advantage(ours, spread.median));
                let goal = figure.goals.iter().find_map(|&goal| match goal {
                    Goal::Times(least, peer) if peer == contender => {
                        Some(table::verdict(&table::times(least), ratio? >= least))
                    }
                    Goal::AtMost(most) if contender == OURS => {
                        Some(table::verdict(&show(most), spread.median <= most))
                    }
                    _ => None,
                });
                [
                    show(spread.median),
                    format!("{} – {}", show(spread.least), show(spread.most)),
                    ratio.map(table::times).unwrap_or_default(),
                    goal.unwrap_or_default(),
                ]
            }
        };
        let heading = [std::mem::take(&mut title), contender.into(), table::count(pair.size)];
        table.row(heading.into_iter().chain(cells));
    }
}
