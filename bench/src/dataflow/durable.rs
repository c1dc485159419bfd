//! Cypherflow's data folder: opening a large one, and sharing commits between callers.

use std::{fs, path::Path, process::Command, time::Instant};

use anyhow::Result;
use tokio::task::JoinSet;

use super::{
    circuit::{Circuit, distinct_integers},
    contenders::cypherflow::Cypherflow,
    measure,
};
use crate::{
    process,
    runtime::RUNTIME,
    workload::{Job, Sample, sample},
};

/// Stores a tree of `size` leaves.
pub fn fill(folder: &Path, size: usize, seed: u64) -> Result<()> {
    measure::cold(&mut Cypherflow::on_disk(folder)?, &measure::tree_of(size, seed)).map(drop)
}

/// From opening a full store to its first cached answer. Another process fills it, so that this
/// one starts with no memory to reuse; the files are still in the system's cache. Also gives the
/// engine, and the sum that it was asked for.
pub fn reopen(job: &Job) -> Result<(Cypherflow, Circuit, Sample)> {
    let mut filler = Command::new(std::env::current_exe()?);
    filler.arg("fill").arg(job.scratch).args([job.size.to_string(), job.seed.to_string()]);
    process::run(&mut filler, b"", job.deadline)?;
    let bytes = size_on_disk(job.scratch)? as f64;
    let known = Circuit::tree(distinct_integers(job.size, job.seed)[..2].to_vec());

    let start = Instant::now();
    let engine = Cypherflow::on_disk(job.scratch)?;
    let tally = RUNTIME.block_on(engine.evaluate(&known))?;
    let seconds = start.elapsed().as_secs_f64();
    tally.check(known.cold().warm())?;
    Ok((engine, known, sample([("seconds", seconds), ("bytes", bytes)])))
}

/// `size` small submissions, shared among callers that each wait for one before the next.
pub fn commits(job: &Job, callers: usize) -> Result<Sample> {
    let engine = Cypherflow::on_disk(job.scratch)?.by_prepared_four_terms()?;
    let mut shares = Vec::from_iter((0..callers).map(|_| Vec::new()));
    for (at, sum) in measure::four_term_sums(job).into_iter().enumerate() {
        shares[at % callers].push(sum);
    }
    let call = |share: Vec<Circuit>| {
        let engine = engine.clone();
        async move {
            for sum in share {
                engine.evaluate(&sum).await?.check(sum.cold())?;
            }
            anyhow::Ok(())
        }
    };
    RUNTIME.block_on(async {
        let start = Instant::now();
        let ends = JoinSet::from_iter(shares.into_iter().map(call)).join_all().await;
        let seconds = start.elapsed().as_secs_f64();
        ends.into_iter().collect::<Result<()>>()?;
        Ok(measure::speed(job.size as u64, seconds))
    })
}

fn size_on_disk(path: &Path) -> Result<u64> {
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|entry| size_on_disk(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}
