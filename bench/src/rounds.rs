//! Runs every pair in a child process, contenders in turn, and gathers the figures.

use std::{
    collections::BTreeMap,
    process::Command,
    time::{Duration, Instant},
};

use anyhow::Result;

use crate::{
    Settings, process,
    statistics::Spread,
    workload::{Entry, Need, Sample, Workload},
};

/// A child outlives its own deadline by this much, so that it can kill the processes it started.
const GRACE: Duration = Duration::from_secs(3);

/// All samples of one contender on one workload.
pub struct Measured<'a> {
    pub workload: &'a Workload,
    pub entry: &'a Entry,
    pub size: usize,
    samples: Result<Vec<Sample>, String>,
}

impl Measured<'_> {
    /// A figure over all repeats. One failure spoils it.
    pub fn figure(&self, key: &str) -> Result<Spread, String> {
        let read = |sample: &Sample| sample.get(key).cloned().unwrap_or(Err("n/a".into()));
        self.samples.as_ref()?.iter().map(read).collect::<Result<_, _>>().map(Spread::of)
    }

    pub fn has_failure_of_ours(&self) -> bool {
        let is_whole = |samples: &Vec<Sample>| {
            samples.iter().flat_map(Sample::values).all(|figure| figure.is_ok())
        };
        self.entry.is_ours() && !self.samples.as_ref().is_ok_and(is_whole)
    }
}

/// `missing` says why a need could not be met.
pub fn run<'a>(
    workloads: &'a [Workload],
    repeats: u64,
    settings: &Settings,
    missing: &BTreeMap<Need, String>,
) -> Result<Vec<Measured<'a>>> {
    let mut all = Vec::new();
    for workload in workloads {
        let mut pairs = Vec::from_iter(workload.entries.iter().map(|entry| {
            let obstacle = entry.need.and_then(|need| missing.get(&need));
            let samples = obstacle.map_or(Ok(Vec::new()), |why| Err(format!("not run: {why}")));
            Measured { workload, entry, size: entry.size.at(settings.scale), samples }
        }));
        for seed in 0..repeats {
            for pair in &mut pairs {
                let Ok(samples) = &mut pair.samples else { continue };
                if seed > 0 && pair.entry.is_measured_once {
                    continue;
                }
                let (scratch, start) = (settings.scratch_folder()?, Instant::now());
                let mut child = Command::new(std::env::current_exe()?);
                child.args(["one", workload.name, pair.entry.contender]);
                child.arg(format!("--seed={seed}")).arg(format!("--scale={}", settings.scale));
                child.arg(format!("--timeout={}", settings.timeout));
                child.arg("--scratch").arg(scratch.path());
                let deadline = start + Duration::from_secs_f64(settings.timeout) + GRACE;
                match process::json(&mut child, b"", deadline) {
                    Ok(sample) => samples.push(sample),
                    Err(error) => pair.samples = Err(format!("failed: {error:#}")),
                }
                let (name, contender) = (workload.name, pair.entry.contender);
                eprintln!("{name} {}/{repeats} {contender}: {:.1?}", seed + 1, start.elapsed());
            }
        }
        all.extend(pairs);
    }
    Ok(all)
}
