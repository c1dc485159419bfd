//! The Cypher workloads: two graphs, each with its questions.
//!
//! A child loads the graph into one engine, in memory and with an index on `value`, and puts every
//! question to it. Loading is not timed. One seed gives all engines the same graph and the same
//! parameters, and no read repeats its parameters, so that a cache of results would not help. The
//! first execution of a statement warms up and plans it; its figure is the median of those that
//! follow, each from binding the parameters to holding all rows. Every answer is compared with a
//! plain search of the graph, and a write with the number of nodes that it should add.
//!
//! Cypherflow takes part twice: with the graph stored as facts, and with the same graph computed by
//! tasks. Its memory is the growth of the process's resident set while it loads, so for results it
//! includes the cache, the provenance and the history.

mod dag;
mod game;
mod graph;
mod load;
mod ours;
mod peer;
mod question;
mod report;

use anyhow::Result;
use cypherflow::Engine;
use graph::Graph;
use ours::Held;
use question::{Answered, Asked, Question};
pub use report::report;

use crate::workload::{Entry, Figure, Job, Need, OURS, Size, Unit, Workload};

const PEERS: [&str; 5] = ["ladybug", "kuzu", "neug", "kglite", "lora"];

/// The keys of the two figures that are not compared with the peers.
const FLOOR: &str = "floor";
const BYTES: &str = "bytes";

struct Dataset {
    name: &'static str,
    size: Size,
    generate: fn(&Job) -> Graph,
    /// Has tasks produce the same graph.
    compute: fn(&Graph) -> Result<Engine>,
    questions: &'static [Question],
}

const DAG: Dataset = Dataset {
    name: "dag",
    size: Size::Scaled(1_000_000),
    generate: |job| dag::generate(job.size, job.seed),
    compute: load::computed_dag,
    questions: dag::QUESTIONS,
};

const GAME: Dataset = Dataset {
    name: "tictactoe",
    size: Size::Fixed(game::BOARDS),
    generate: |_| game::generate(),
    compute: load::explored_game,
    questions: game::QUESTIONS,
};

pub fn workloads() -> Vec<Workload> {
    vec![workload(&DAG), workload(&GAME)]
}

fn workload(dataset: &'static Dataset) -> Workload {
    let Dataset { name, size, questions, .. } = *dataset;
    let figure = |question: &Question| Figure::new(question.key, question.title, Unit::Seconds);
    let ours = [(OURS, Held::AsFacts), ("cypherflow-results", Held::AsResults)]
        .map(|(name, held)| Entry::new(name, size, move |job| ours::measure(job, dataset, held)));
    let peers = PEERS.map(|name| {
        Entry::new(name, size, move |job| peer::measure(job, dataset, name)).needing(Need::Python)
    });
    let entries = ours.into_iter().chain(peers).collect();
    Workload { name, figures: questions.iter().map(figure).collect(), entries }
}

/// A question's entry in a sample.
fn marked(asked: Asked, answered: Result<Answered>) -> (String, Result<f64, String>) {
    let key = asked.question.key.to_owned();
    let seconds = answered
        .map_err(|error| format!("failed: {error:#}"))
        .and_then(|answered| asked.mark(answered).map_err(|error| format!("wrong: {error:#}")));
    (key, seconds)
}
