//! The measurements that any contender can take part in.

use anyhow::{Result, ensure};

use super::{
    circuit::{Circuit, Tally, distinct_integers},
    contenders::Contender,
};
use crate::{
    memory,
    statistics::median,
    workload::{Job, Sample, sample},
};

/// A tree of `size` leaves.
pub fn tree(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    cold(contender, &tree_of(job.size, job.seed))
}

/// A tree with `size` nodes, and so with that many clauses when it is written in Cypher.
pub fn clauses(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    cold(contender, &tree_of(job.size / 2, job.seed))
}

/// `size` additions in sequence.
pub fn chain(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    cold(contender, &Circuit::chain(distinct_integers(job.size + 1, job.seed)))
}

/// `size` additions that can all run at once.
pub fn independent(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    cold(contender, &Circuit::pairs(distinct_integers(2 * job.size, job.seed)))
}

/// The second run of a tree.
pub fn warm(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    let tree = tree_of(job.size, job.seed);
    let seconds = checked(contender, [(&tree, tree.cold()), (&tree, tree.cold().warm())])?;
    Ok(speed(tree.tasks(), seconds[1]))
}

/// The median of `size` sums of four terms, none of which has been seen before.
pub fn small(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    let sums = four_term_sums(job);
    let seconds = checked(contender, sums.iter().map(|sum| (sum, sum.cold())))?;
    Ok(sample([("seconds", median(seconds))]))
}

/// What a tree adds to the process, for each task: at most, and with only the cache left.
pub fn footprint(job: &Job, contender: &mut dyn Contender) -> Result<Sample> {
    let tree = tree_of(job.size, job.seed);
    let before = memory::resident()?;
    cold(contender, &tree)?;
    // Memory may be given back by another thread, just after the answer.
    std::thread::sleep(std::time::Duration::from_millis(500));
    let per_task = |bytes: f64| (bytes - before) / tree.tasks() as f64;
    Ok(sample([("peak", per_task(memory::peak()?)), ("kept", per_task(memory::resident()?))]))
}

pub fn tree_of(leaves: usize, seed: u64) -> Circuit {
    Circuit::tree(distinct_integers(leaves, seed))
}

pub fn four_term_sums(job: &Job) -> Vec<Circuit> {
    let leaves = distinct_integers(4 * job.size, job.seed);
    leaves.chunks(4).map(|terms| Circuit::tree(terms.to_vec())).collect()
}

pub fn cold(contender: &mut dyn Contender, circuit: &Circuit) -> Result<Sample> {
    Ok(speed(circuit.tasks(), checked(contender, [(circuit, circuit.cold())])?[0]))
}

pub fn speed(count: u64, seconds: f64) -> Sample {
    sample([("seconds", seconds), ("rate", count as f64 / seconds)])
}

/// The seconds that each circuit took, if all came out as expected.
fn checked<'a>(
    contender: &mut dyn Contender,
    cases: impl IntoIterator<Item = (&'a Circuit, Tally)>,
) -> Result<Vec<f64>> {
    let (circuits, expected): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    let runs = contender.run(&circuits)?;
    ensure!(runs.len() == circuits.len(), "ran {} of {} circuits", runs.len(), circuits.len());
    let checks = runs.iter().zip(expected);
    checks.map(|(run, expected)| run.tally.check(expected).map(|()| run.seconds)).collect()
}
