//! The dataflow workloads.
//!
//! Tasks are 64-bit additions, and leaves are distinct random integers. Every contender gets the
//! same [`circuit`], and its time covers building its own graph from that, running it, reading the
//! answer and freeing whatever it does not cache. Starting the engine is not timed. Answers are
//! checked against the plain total of the leaves, and so are the counts of computed and cached tasks.

mod calculator;
mod circuit;
mod contenders;
mod durable;
mod edit;
mod fan_in;
mod measure;

use std::time::Duration;

use anyhow::Result;
use circuit::Work;
pub use circuit::{Circuit, Tally, distinct_integers};
pub use contenders::{
    Contender, Timed,
    cypherflow::{Cypherflow, tally},
    time_each,
};
use contenders::{dagrs::Dagrs, python::Python, salsa, tokio};
pub use durable::{fill, reopen};
pub use fan_in::fan_in;
pub use measure::{chain, independent, tree};

use crate::{
    machine,
    workload::{
        Entry, Figure,
        Goal::{AtMost, Times},
        Job, Need, OURS, Sample,
        Size::{Fixed, Scaled},
        Unit::{Bytes, PerSecond, Seconds},
        Workload, sample,
    },
};

const LARGE: usize = 1 << 20;
const DAGRS: usize = 1 << 16;
const DASK: usize = 1 << 14;
const JOBLIB: usize = 1 << 12;

const BURN: Duration = Duration::from_millis(5);
pub const SLEEP: Duration = Duration::from_millis(50);

pub fn workloads() -> Vec<Workload> {
    let mut all = beside_peers();
    all.extend([
        real_work("cpu", "tasks of 5 ms on the processor", 1_000, Work::Burn(BURN), |tasks| {
            BURN * tasks.div_ceil(machine::cores()) as u32
        }),
        real_work("sleep", "tasks that sleep 50 ms", 10_000, Work::Sleep(SLEEP), |_| SLEEP),
    ]);
    all.extend(alone());
    all
}

fn beside_peers() -> Vec<Workload> {
    let twice_tokio = Times(2.0, "tokio");
    let rate = |title| Figure::new("rate", title, PerSecond);
    vec![
        Workload {
            name: "tree",
            figures: vec![
                rate("balanced sum, tasks").goal(twice_tokio).goal(Times(1.0, "salsa-interned")),
            ],
            entries: vec![
                entry(OURS, LARGE, measure::tree, ours),
                entry("cypherflow-trait", LARGE, measure::tree, |_| Cypherflow::with_trait()),
                entry("cypherflow-201-tasks", LARGE, measure::tree, |_| Cypherflow::crowded()),
                baseline(LARGE, measure::tree),
                salsa_interned(LARGE, measure::tree),
                salsa_inputs(LARGE, measure::tree),
                dagrs(DAGRS, measure::tree),
                python("dask", DASK, measure::tree),
            ],
        },
        Workload {
            name: "durable",
            figures: vec![
                rate("the tree on disk, tasks")
                    .goal(Times(100.0, "joblib"))
                    .goal(Times(1.0 / 3.0, "cypherflow-memory")),
            ],
            entries: vec![
                entry(OURS, LARGE, measure::tree, |job| Cypherflow::on_disk(job.scratch)),
                entry("cypherflow-memory", LARGE, measure::tree, ours),
                python("joblib", JOBLIB, measure::tree),
            ],
        },
        Workload {
            name: "warm",
            figures: vec![Figure::new("seconds", "the tree again", Seconds).goal(twice_tokio)],
            entries: vec![
                entry(OURS, LARGE, measure::warm, ours),
                baseline(LARGE, measure::warm),
                salsa_interned(LARGE, measure::warm),
            ],
        },
        Workload {
            name: "chain",
            figures: vec![rate("in sequence, tasks").goal(twice_tokio)],
            entries: vec![
                entry(OURS, LARGE, measure::chain, ours),
                baseline(LARGE, measure::chain),
                salsa_interned(LARGE, measure::chain),
                dagrs(DAGRS / 4, measure::chain),
                python("dask", DASK / 2, measure::chain),
            ],
        },
        Workload {
            name: "small",
            figures: vec![Figure::new("seconds", "one `(a+b)+(c+d)`", Seconds).goal(twice_tokio)],
            entries: vec![
                entry(OURS, 20_000, measure::small, |job| ours(job)?.by_prepared_four_terms()),
                entry("cypherflow-201-tasks", 20_000, measure::small, |_| {
                    Cypherflow::crowded()?.by_prepared_four_terms()
                }),
                baseline(20_000, measure::small),
                salsa_interned(20_000, measure::small),
                dagrs(10_000, measure::small),
                python("dask", 1_000, measure::small),
            ],
        },
        Workload {
            name: "edit",
            figures: vec![
                Figure::new("seconds", "one leaf of the live tree", Seconds)
                    .goal(Times(100.0, "salsa-inputs")),
            ],
            entries: vec![
                Entry::new(OURS, Scaled(LARGE), edit::cypherflow),
                Entry::new("salsa-inputs", Scaled(LARGE), edit::salsa),
            ],
        },
        Workload {
            name: "memory",
            figures: vec![
                Figure::new("peak", "per task, at the peak", Bytes).goal(AtMost(600.0)),
                Figure::new("kept", "per task, afterwards", Bytes).goal(AtMost(300.0)),
            ],
            entries: vec![
                entry(OURS, LARGE, measure::footprint, ours),
                baseline(LARGE, measure::footprint),
                salsa_interned(LARGE, measure::footprint),
                salsa_inputs(LARGE, measure::footprint),
                dagrs(DAGRS, measure::footprint),
            ],
        },
    ]
}

/// `limit` works out the least time that so many tasks could take. It is the one row not measured.
fn real_work(
    name: &'static str,
    title: &'static str,
    tasks: usize,
    work: Work,
    limit: fn(usize) -> Duration,
) -> Workload {
    let least = move |job: &Job| Ok(sample([("seconds", limit(job.size).as_secs_f64())]));
    Workload {
        name,
        figures: vec![Figure::new("seconds", title, Seconds).goal(Times(1.0 / 1.1, "limit"))],
        entries: vec![
            entry(OURS, tasks, measure::independent, move |_| Cypherflow::in_memory(work)),
            entry("tokio-bare", tasks, measure::independent, move |_| Ok(tokio::Bare(work))),
            Entry::new("limit", Scaled(tasks), least),
        ],
    }
}

fn alone() -> Vec<Workload> {
    let workload = |name, figures, entry| Workload { name, figures, entries: vec![entry] };
    let seconds = |title| Figure::new("seconds", title, Seconds);
    let commits = |name, title, size, callers| {
        let entry = Entry::new(OURS, Scaled(size), move |job| durable::commits(job, callers));
        workload(name, vec![Figure::new("rate", title, PerSecond)], entry)
    };
    let statement = |name, size| {
        let entry = entry(OURS, size, measure::clauses, |job| Ok(ours(job)?.by_text()));
        workload(name, vec![seconds("one statement")], entry)
    };
    let calculator = |name, entry: Entry| {
        let figures = vec![
            Figure::new("cold", "on disk", Seconds),
            Figure::new("cached", "again, cached", Seconds),
            Figure::new("memory", "with `--memory`", Seconds),
        ];
        workload(name, figures, entry)
    };
    vec![
        workload(
            "reopen",
            vec![
                seconds("to the first cached answer").goal(AtMost(2.0)),
                Figure::new("bytes", "size on disk", Bytes),
            ],
            Entry::new(OURS, Scaled(LARGE), |job| Ok(reopen(job)?.2)),
        ),
        commits("commits-1", "small and durable, 1 caller", 500, 1),
        commits("commits-64", "small and durable, 64 callers", 20_000, 64),
        statement("clauses-100k", 100_000),
        statement("clauses-1m", 1_000_000),
        calculator("calculator-short", Entry::new(OURS, Fixed(3), calculator::short)),
        calculator("calculator-long", Entry::new(OURS, Scaled(1_000_000), calculator::long)),
    ]
}

pub type Method = fn(&Job, &mut dyn Contender) -> Result<Sample>;

pub fn entry<C: Contender>(
    name: &'static str,
    size: usize,
    method: Method,
    start: impl Fn(&Job) -> Result<C> + 'static,
) -> Entry {
    Entry::new(name, Scaled(size), move |job| method(job, &mut start(job)?))
}

fn ours(_: &Job) -> Result<Cypherflow> {
    Cypherflow::in_memory(Work::Nothing)
}

fn baseline(size: usize, method: Method) -> Entry {
    entry("tokio", size, method, |_| Ok(tokio::Baseline::default()))
}

fn salsa_interned(size: usize, method: Method) -> Entry {
    entry("salsa-interned", size, method, |_| Ok(salsa::Interned::default()))
}

fn salsa_inputs(size: usize, method: Method) -> Entry {
    entry("salsa-inputs", size, method, |_| Ok(salsa::Inputs::default()))
}

fn dagrs(size: usize, method: Method) -> Entry {
    entry("dagrs", size, method, |_| Ok(Dagrs))
}

pub fn python(peer: &'static str, size: usize, method: Method) -> Entry {
    entry(peer, size, method, move |job| Ok(Python::new(peer, job))).needing(Need::Python)
}
