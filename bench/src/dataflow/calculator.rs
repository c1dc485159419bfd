//! The calculator's command line, from the start of its process to its exit.

use std::{collections::HashMap, ffi::OsStr};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::circuit::{Tally, distinct_integers};
use crate::{
    process, setup,
    workload::{Job, Sample, sample},
};

#[derive(Deserialize)]
struct Printed {
    rows: [[i64; 1]; 1],
    counts: HashMap<String, u64>,
}

pub fn short(job: &Job) -> Result<Sample> {
    // Each literal is a task too.
    three_ways(job, "(2 + 3) * 4", (2 + 3) * 4, 3 + 2)
}

/// A sum of `size` terms.
pub fn long(job: &Job) -> Result<Sample> {
    let terms = distinct_integers(job.size, job.seed);
    let expression = Vec::from_iter(terms.iter().map(i64::to_string)).join(" + ");
    three_ways(job, &expression, terms.iter().sum(), 2 * terms.len() as u64 - 1)
}

fn three_ways(job: &Job, expression: &str, answer: i64, tasks: u64) -> Result<Sample> {
    let run = |storage: &[&OsStr], expected| -> Result<f64> {
        let mut command = setup::calculator()?;
        command.args(["run", "--format", "json"]).args(storage).arg("-");
        let finished = process::run(&mut command, expression.as_bytes(), job.deadline)?;
        let Printed { rows: [[answer]], counts } = serde_json::from_str(&finished.output)?;
        let count = |state| counts.get(state).copied().context("a count is missing");
        Tally { answer, computed: count("Computed")?, cached: count("Cached")? }.check(expected)?;
        Ok(finished.elapsed.as_secs_f64())
    };
    let (on_disk, cold) =
        (["--data".as_ref(), job.scratch.as_ref()], || Tally::cold(answer, tasks));
    Ok(sample([
        ("cold", run(&on_disk, cold())?),
        ("cached", run(&on_disk, cold().warm())?),
        ("memory", run(&["--memory".as_ref()], cold())?),
    ]))
}
