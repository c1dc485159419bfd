//! A table with both sizes of each figure side by side.

use crate::{
    rounds::Measured,
    table::{self, Table},
};

pub fn report(measured: &[Measured]) -> String {
    let mut table = Table::new(["Workload", "Sizes", "Usual", "Ten times that", "Growth"]);
    for pairs in measured.chunk_by(|a, b| a.workload.name == b.workload.name) {
        let workload = pairs[0].workload;
        let mut sizes = Vec::from_iter(pairs.iter().map(|it| table::count(it.size))).join("; ");
        for figure in &workload.figures {
            let medians = [true, false].map(|is_usual| {
                let pair = pairs.iter().find(|it| (it.entry.contender == super::OURS) == is_usual);
                Ok::<_, String>(pair.ok_or("not run")?.figure(figure.key)?.median)
            });
            let growth = match medians {
                [Ok(usual), Ok(large)] => table::times(large / usual),
                _ => String::new(),
            };
            let [usual, large] = medians.map(|median| match median {
                Ok(median) => table::amount(median, figure.unit),
                Err(reason) => table.excuse(&reason),
            });
            let title = format!("`{}`: {}", workload.name, figure.title);
            table.row([title, std::mem::take(&mut sizes), usual, large, growth]);
        }
    }
    format!("## Scale\n\n{table}")
}
