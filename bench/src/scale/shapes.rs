//! Graphs that are large in one way each. All are run on disk, twice, and then queried.

use std::time::Instant;

use anyhow::{Result, ensure};
use cypherflow::{AnyTask, Engine, Input, NodeKey, Spec, Subgraph, Symbol};

use crate::{
    addition::{add, addition, binary},
    dataflow::{Tally, distinct_integers, tally},
    memory,
    runtime::RUNTIME,
    workload::{Job, Sample, sample},
};

const USES: usize = 100;
const TEXTS: usize = 100;

/// `size` sums that all wait for one computed node.
pub fn hub(job: &Job) -> Result<Sample> {
    let leaves = distinct_integers(job.size, job.seed);
    let types = ["AUGEND", "ADDEND"].map(Symbol::from);
    let build = || {
        let mut graph = Subgraph::new();
        let operands = [-1, -2].map(|value| number(&mut graph, value));
        let mut last = sum(&mut graph, operands, types);
        let hub = last;
        for &leaf in &leaves {
            let leaf = number(&mut graph, leaf);
            last = sum(&mut graph, [hub, leaf], types);
        }
        graph.column("value", last, "value");
        graph
    };
    let expected = Tally::cold(leaves[job.size - 1] - 3, job.size as u64 + 1);
    let query = ("MATCH (:Number {value: -3})-[r:AUGEND]->() RETURN count(r)", job.size);
    measure(job, vec![addition().compute(add)], build, expected, query)
}

/// `size` tasks that complete the same label, each from relationships of its own, in one chain.
pub fn many_tasks(job: &Job) -> Result<Sample> {
    let types = (0..job.size).map(|n| ["LEFT", "RIGHT"].map(|side| format!("{side}{n}").into()));
    let types: Vec<[Symbol; 2]> = types.collect();
    let task = |(n, [left, right]): (usize, &[Symbol; 2])| {
        binary(&format!("Task{n}"), left.as_str(), right.as_str()).compute(add)
    };
    let leaves = distinct_integers(USES * job.size, job.seed);
    let build = || {
        let mut graph = Subgraph::new();
        let mut last = number(&mut graph, 0);
        for (&leaf, &types) in leaves.iter().zip(types.iter().cycle()) {
            let leaf = number(&mut graph, leaf);
            last = sum(&mut graph, [last, leaf], types);
        }
        graph.column("value", last, "value");
        graph
    };
    let expected = Tally::cold(leaves.iter().sum(), leaves.len() as u64);
    let query = ("MATCH ()-[r:LEFT7]->() RETURN count(r)", USES);
    measure(job, types.iter().enumerate().map(task).collect(), build, expected, query)
}

/// Texts of `size` bytes, from each of which a task makes another.
pub fn long_text(job: &Job) -> Result<Sample> {
    let shout = Spec::new("Shout", "(loud:Loud)", "loud.text IS NOT NULL")
        .input("quiet", Input::one("(quiet:Quiet)-[r:SHOUTED]->(loud)"))
        .version("1")
        .compute(|inputs| {
            let text = inputs.get::<String>("quiet", "text")?.to_ascii_uppercase();
            let length = text.len() as i64;
            Ok([("text", cypherflow::Value::from(text)), ("length", length.into())])
        });
    let mut random = fastrand::Rng::with_seed(job.seed);
    let text = |_| String::from_iter((0..job.size).map(|_| random.lowercase()));
    let texts = Vec::from_iter((0..TEXTS).map(text));
    let build = || {
        let mut graph = Subgraph::new();
        for (at, text) in texts.iter().enumerate() {
            let (quiet, loud) =
                (graph.node("Quiet", [("text", text.as_str())]), graph.node("Loud", ()));
            graph.relate(quiet, "SHOUTED", loud);
            graph.column(format!("length{at}"), loud, "length");
        }
        graph
    };
    let expected = Tally::cold((TEXTS * job.size) as i64, TEXTS as u64);
    let query = ("MATCH (n:Loud) RETURN count(DISTINCT n.text)", TEXTS);
    measure(job, vec![shout], build, expected, query)
}

fn number(graph: &mut Subgraph, value: i64) -> NodeKey {
    graph.node("Number", [("value", value)])
}

fn sum(graph: &mut Subgraph, operands: [NodeKey; 2], types: [Symbol; 2]) -> NodeKey {
    let sum = graph.node("Number", ());
    operands.into_iter().zip(types).for_each(|(from, rel_type)| graph.relate(from, rel_type, sum));
    sum
}

/// The first run includes starting the engine, which compiles the specs.
fn measure(
    job: &Job,
    tasks: Vec<AnyTask>,
    build: impl Fn() -> Subgraph,
    expected: Tally,
    (query, count): (&str, usize),
) -> Result<Sample> {
    let mut lap = Laps::start();
    let engine = Engine::builder().tasks(tasks).data_folder(job.scratch).build()?;
    let run = || tally(&RUNTIME.block_on(engine.run(build()))?);
    run()?.check(expected)?;
    let cold = lap.seconds();
    run()?.check(expected.warm())?;
    let again = lap.seconds();
    let found = engine.query_blocking(query)?.value::<usize>()?;
    ensure!(found == count, "expected a count of {count}, found {found}");
    let query = lap.seconds();
    Ok(sample([("cold", cold), ("again", again), ("query", query), ("peak", memory::peak()?)]))
}

/// Times steps that follow each other.
pub struct Laps(Instant);

impl Laps {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn seconds(&mut self) -> f64 {
        std::mem::replace(self, Self::start()).0.elapsed().as_secs_f64()
    }
}
