//! Collecting while submissions go on.

use std::time::Instant;

use anyhow::{Result, ensure};
use cypherflow::{Collection, Engine, Spec, Submission};

use crate::{
    memory,
    runtime::RUNTIME,
    workload::{Entry, Figure, Job, OURS, Sample, Size, Unit, Workload, sample},
};

pub fn workloads() -> [Workload; 1] {
    [Workload {
        name: "gc",
        figures: vec![
            Figure::new("collect", "collecting down to half the size", Unit::Seconds),
            Figure::new("pause", "the slowest submission meanwhile", Unit::Seconds),
            Figure::new("before", "resident memory before any collection", Unit::Bytes),
            Figure::new("after", "the same afterwards", Unit::Bytes),
        ],
        entries: vec![Entry::new(OURS, Size::Scaled(1_000_000), measure)],
    }]
}

fn measure(job: &Job) -> Result<Sample> {
    let spec = Spec::new("Double", "(d:Double)", "d.value IS NOT NULL").version("1");
    let double = spec
        .input("half", "(h:Half)-[r:DOUBLED]->(d)")
        .compute(|inputs| Ok([("value", 2 * inputs.get::<i64>("h", "value")?)]));
    let engine = Engine::builder().task(double).data_folder(job.scratch).build()?;
    let doubles = |count: usize| {
        let text = "UNWIND range(1, $count) AS n CREATE (:Half {value: n})-[:DOUBLED]->(:Double)";
        Submission::cypher(text).param("count", count as i64)
    };

    RUNTIME.block_on(async {
        engine.run(doubles(job.size)).await?.success()?;
        engine.run(doubles(1)).await?;
        let before = memory::resident()?;
        let size = engine.collect(Collection::new().keep_history(0)).await?.after.bytes;

        let (start, collector) = (Instant::now(), engine.clone());
        let collection = Collection::new().budget(size / 2);
        let collecting = tokio::spawn(async move { collector.collect(collection).await });
        let mut pause = 0f64;
        while !collecting.is_finished() {
            let asked = Instant::now();
            ensure!(engine.run(doubles(1)).await?.counts().cached == 1, "a used result went");
            pause = pause.max(asked.elapsed().as_secs_f64());
        }
        let (collected, seconds) = (collecting.await??, start.elapsed().as_secs_f64());
        ensure!(collected.unused >= job.size as u64 / 2, "too little went: {collected:?}");
        Ok(sample([
            ("collect", seconds),
            ("pause", pause),
            ("before", before),
            ("after", memory::resident()?),
        ]))
    })
}
