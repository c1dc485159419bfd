//! The audit demo, over the lockfiles that packages in the local cargo registry ship with.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::{
    runtime::RUNTIME,
    workload::{Entry, Figure, Job, OURS, Sample, Size, Unit, Workload, sample},
};

pub fn workloads() -> [Workload; 1] {
    [Workload {
        name: "audit",
        figures: vec![
            Figure::new("cold", "the lockfiles in the local cargo registry", Unit::Seconds),
            Figure::new("warm", "the same again", Unit::Seconds),
        ],
        entries: vec![Entry::new(OURS, Size::Fixed(1), measure)],
    }]
}

fn measure(job: &Job) -> Result<Sample> {
    let cargo_home = audit::cargo_home();
    let folder = cargo_home.join("registry/src").to_string_lossy().into_owned();
    let time = || {
        let start = Instant::now();
        let engine =
            audit::engine(cargo_home.clone()).data_folder(job.scratch.join("data")).build()?;
        let outcome = RUNTIME.block_on(engine.run(folder.clone()))?;
        engine.close();
        anyhow::Ok((start.elapsed().as_secs_f64(), outcome))
    };
    let ((cold, first), (warm, second)) = (time()?, time()?);
    ensure!(first.success()?.values() == second.success()?.values(), "the findings differ");
    ensure!(second.counts().computed == 1, "more than the survey ran again");
    Ok(sample([("cold", cold), ("warm", warm)]))
}
