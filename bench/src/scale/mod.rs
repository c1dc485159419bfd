//! How time and memory grow: each workload at a usual size, and at ten times that.
//!
//! Work in proportion to the input grows tenfold, and a little more once it outgrows the processor's
//! caches.

mod report;
mod shapes;
mod store;

pub use report::report;

use crate::{
    dataflow::{self, Cypherflow},
    workload::{
        Entry, Figure, Job, OURS, Sample,
        Size::Scaled,
        Unit::{Bytes, Seconds},
        Workload,
    },
};

const FACTOR: usize = 10;

pub fn workloads() -> Vec<Workload> {
    let seconds = |key, title| Figure::new(key, title, Seconds);
    let peak = || Figure::new("peak", "peak memory", Bytes);
    let runs = |title| {
        vec![seconds("cold", title), seconds("again", "again"), seconds("query", "a query"), peak()]
    };
    let chain = |job: &Job| dataflow::chain(job, &mut Cypherflow::on_disk(job.scratch)?);
    let store = vec![
        seconds("seconds", "derivations, from opening to a cached answer"),
        Figure::new("resident", "memory by then", Bytes),
        seconds("new", "then a new result"),
        seconds("query", "then a query for one node"),
        seconds("next", "another such query"),
        peak(),
        Figure::new("bytes", "size on disk", Bytes),
    ];
    vec![
        twice("wide", 100_000, vec![seconds("seconds", "parts into one input")], dataflow::fan_in),
        twice("deep", 100_000, vec![seconds("seconds", "additions in sequence")], chain),
        twice("hub", 100_000, runs("tasks that read one node"), shapes::hub),
        twice("many-tasks", 200, runs("registered tasks, each used 100 times"), shapes::many_tasks),
        twice("long-text", 100_000, runs("bytes in each of 200 properties"), shapes::long_text),
        twice("store", 1_000_000, store, store::measure),
    ]
}

fn twice(
    name: &'static str,
    usual: usize,
    figures: Vec<Figure>,
    measure: fn(&Job) -> anyhow::Result<Sample>,
) -> Workload {
    let sizes = [(OURS, usual), ("cypherflow-10x", FACTOR * usual)];
    let entries = sizes.map(|(name, size)| Entry::new(name, Scaled(size), measure)).into();
    Workload { name, figures, entries }
}
