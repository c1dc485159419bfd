//! One task that reads very many nodes.

use std::time::Instant;

use anyhow::Result;
use cypherflow::{Engine, Input, Labels, Spec, Subgraph, Symbol};

use super::{
    circuit::{Tally, distinct_integers},
    contenders::cypherflow::tally,
};
use crate::{
    runtime::RUNTIME,
    workload::{Job, Sample, sample},
};

/// `size` parts into one `many` input.
pub fn fan_in(job: &Job) -> Result<Sample> {
    let parts = Input::many("(p:Part)-[r:PART_OF]->(total)").fireable_when("p.value IS NOT NULL");
    let total = Spec::new("Total", "(total:Total)", "total.value IS NOT NULL")
        .input("parts", parts)
        .version("1")
        .compute(|inputs| {
            let values = inputs.matches("parts")?.map(|part| part.get::<i64>("p", "value"));
            Ok([("value", values.sum::<Result<i64, _>>()?)])
        });
    let engine = Engine::builder().task(total).build()?;
    let values = distinct_integers(job.size, job.seed);

    RUNTIME.block_on(async {
        let start = Instant::now();
        let found = tally(&engine.run(subgraph(&values)).await?)?;
        let seconds = start.elapsed().as_secs_f64();
        found.check(Tally::cold(values.iter().sum(), 1))?;
        Ok(sample([("seconds", seconds)]))
    })
}

fn subgraph(values: &[i64]) -> Subgraph {
    let (label, [key, part_of]) = (Labels::from("Part"), ["value", "PART_OF"].map(Symbol::from));
    let mut graph = Subgraph::with_capacity(values.len() + 1, values.len());
    let total = graph.node("Total", ());
    for &value in values {
        let part = graph.node(label, [(key, value)]);
        graph.relate(part, part_of, total);
    }
    graph.column("value", total, key);
    graph
}
