//! Two steps outward in a large graph of weighted edges.

use std::{collections::HashSet, time::Instant};

use anyhow::{Result, ensure};
use cypherflow::{
    Engine,
    lantern::{Edge, Timestamp},
};

use crate::{
    runtime::RUNTIME,
    statistics::median,
    workload::{Entry, Figure, Job, OURS, Sample, Size, Unit, Workload, sample},
};

const OUT_DEGREE: usize = 10;
const BATCH: usize = 10_000;
const SEEDS: usize = 1000;

pub fn workloads() -> [Workload; 1] {
    [Workload {
        name: "illuminate",
        figures: vec![
            Figure::new("median", "a two-step illuminate", Unit::Seconds),
            Figure::new("put", "edges put by key", Unit::PerSecond),
        ],
        entries: vec![Entry::new(OURS, Size::Scaled(1_000_000), measure)],
    }]
}

fn measure(job: &Job) -> Result<Sample> {
    let (vertices, mut random) = (job.size / OUT_DEGREE, fastrand::Rng::with_seed(job.seed));
    let heads = Vec::from_iter((0..vertices * OUT_DEGREE).map(|_| random.usize(..vertices)));
    let heads_of = |tail: usize| heads[tail * OUT_DEGREE..][..OUT_DEGREE].iter().copied();
    let engine = Engine::builder().build()?;
    let (lantern, tomorrow) = (engine.lantern(), Timestamp::from_millis(engine.now() + 86_400_000));
    let edge = |(at, head): (usize, &usize)| {
        Edge::new((at / OUT_DEGREE).to_string(), head.to_string(), 1.0).until(tomorrow)
    };
    let edges = Vec::from_iter(heads.iter().enumerate().map(edge));

    RUNTIME.block_on(async {
        let start = Instant::now();
        for batch in edges.chunks(BATCH) {
            lantern.put_edges(batch.iter().cloned()).await?;
        }
        let rate = edges.len() as f64 / start.elapsed().as_secs_f64();

        let mut times = Vec::new();
        for seed in (0..SEEDS).map(|_| random.usize(..vertices)) {
            let start = Instant::now();
            let found = lantern.illuminate(seed.to_string(), 2, 0).await?;
            times.push(start.elapsed().as_secs_f64());

            let pairs = |tail| heads_of(tail).map(move |head| (tail, head));
            let expected: HashSet<_> = heads_of(seed).chain([seed]).flat_map(pairs).collect();
            ensure!(found.edges.len() == expected.len(), "wrong edges around {seed}");
        }
        Ok(sample([("median", median(times)), ("put", rate)]))
    })
}
