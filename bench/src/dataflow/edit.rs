//! One leaf of a live tree changes.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cypherflow::{Engine, Value};

use super::{
    circuit::{Circuit, distinct_integers},
    contenders::{cypherflow::subgraph, salsa::Editable},
};
use crate::{
    addition::{add, addition},
    runtime::RUNTIME,
    statistics::median,
    workload::{Job, Sample, sample},
};

const EDITS: usize = 21;

/// The median time in which `edit` gives a leaf a new value, and returns the new total and how many
/// additions that took.
fn time_edits(
    circuit: &Circuit,
    seed: u64,
    mut edit: impl FnMut(usize, i64) -> Result<(i64, u64)>,
) -> Result<Sample> {
    let (mut leaves, mut random) = (circuit.leaves.clone(), fastrand::Rng::with_seed(seed));
    let (mut times, depth) = (Vec::new(), u64::from(leaves.len().ilog2()));
    for _ in 0..EDITS {
        let leaf = random.usize(..leaves.len());
        leaves[leaf] += random.i64(1..1 << 40);
        let start = Instant::now();
        let (total, additions) = edit(leaf, leaves[leaf])?;
        times.push(start.elapsed().as_secs_f64());
        ensure!(total == leaves.iter().sum::<i64>(), "the total is wrong");
        ensure!((depth..=depth + 1).contains(&additions), "{additions} additions were redone");
    }
    Ok(sample([("seconds", median(times))]))
}

pub fn cypherflow(job: &Job) -> Result<Sample> {
    let circuit = Circuit::tree(distinct_integers(job.size, job.seed));
    let engine = Engine::builder().task(addition().compute(add)).build()?;
    let (graph, nodes) = subgraph(&circuit);
    let mut watch = engine.watch(graph);
    RUNTIME.block_on(watch.next())?;
    time_edits(&circuit, job.seed, |leaf, value| {
        watch.editor().set([(nodes[leaf], "value", value)])?;
        let update = RUNTIME.block_on(watch.next())?;
        let total = update.added.first().and_then(|(_, row)| row.first()).and_then(Value::as_i64);
        Ok((total.context("no row has changed")?, update.counts.computed))
    })
}

pub fn salsa(job: &Job) -> Result<Sample> {
    let circuit = Circuit::tree(distinct_integers(job.size, job.seed));
    let mut tree = Editable::new(&circuit);
    time_edits(&circuit, job.seed, |leaf, value| Ok(tree.edit(leaf, value)))
}
