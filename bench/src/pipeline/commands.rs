//! Additions in Python: as command tasks, and on Dask and Hamilton.

use std::fs;

use anyhow::Result;
use cypherflow::Engine;
use cypherflow_cli::Manifest;

use crate::{
    dataflow::{self, Circuit, Contender, Cypherflow},
    setup,
    workload::{Entry, Figure, Goal::Times, Job, Need, OURS, Unit, Workload},
};

const OWN: usize = 1 << 17;
const PEERS: usize = 1 << 14;

pub fn workloads() -> [Workload; 1] {
    let ours = |name, setting: &'static str| -> Entry {
        dataflow::entry(name, OWN, dataflow::tree, move |job| start(job, setting))
            .needing(Need::Python)
    };
    let rate = Figure::new("rate", "additions in Python, tasks", Unit::PerSecond);
    [Workload {
        name: "commands",
        figures: vec![rate.goal(Times(2.0, "dask")).goal(Times(20.0, "hamilton"))],
        entries: vec![
            ours(OURS, ""),
            ours("cypherflow-pipeline", "pipeline = 256"),
            dataflow::python("dask", PEERS, dataflow::tree),
            dataflow::python("hamilton", PEERS, dataflow::tree),
        ],
    }]
}

/// An engine on disk. Its processes are started by a small sum, as the peers' Python is before they
/// start their clocks.
fn start(job: &Job, setting: &str) -> Result<Cypherflow> {
    let command = serde_json::to_string(&[".venv/bin/python", "python/add.py"].map(setup::path))?;
    let manifest = format!(
        r#"[[task]]
        name = "Addition"
        output = "(sum:Number)"
        computed_when = "sum.value IS NOT NULL"
        inputs.left = {{ path = "(a:Number)-[r:AUGEND]->(sum)" }}
        inputs.right = {{ path = "(b:Number)-[s:ADDEND]->(sum)" }}
        command = {command}
        {setting}"#
    );
    let path = job.scratch.join("cypherflow.toml");
    fs::write(&path, manifest)?;
    let engine =
        Manifest::load(path)?.add_to(Engine::builder().data_folder(job.scratch.join("data")));
    let mut contender = Cypherflow::of(engine.build()?);
    // No leaf of the measured tree is negative, so none of this is reused.
    contender.run(&[&Circuit::tree(Vec::from_iter(-2048..0))])?;
    Ok(contender)
}
