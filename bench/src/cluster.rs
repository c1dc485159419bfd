//! Tasks on worker processes, through a `nats-server` on loopback.
//!
//! The engine has a data folder and no task of its own. Its workers are the `worker` command. Starting
//! processes is not timed, for Cypherflow or for Dask.

use std::{
    process::{Command, ExitCode},
    time::Instant,
};

use anyhow::{Context, Result};
use cypherflow::Engine;
use cypherflow_cli::Service;
use cypherflow_nats::{Cluster, Options};
use cypherflow_tests::{Nats, Running};

use crate::{
    addition::{add, addition},
    dataflow::{
        self, Circuit, Contender, Cypherflow, Method, SLEEP, Timed, independent, time_each, tree,
    },
    workload::{Figure, Goal::Times, Job, OURS, Unit::PerSecond, Workload},
};

/// For trivial tasks. `python/dataflow.py` gives Dask as many.
const WORKERS: usize = 2;
const OWN: usize = 1 << 16;
const DASK: usize = 1 << 12;
/// How many sleeping tasks a worker has at once, and in all.
const SLOTS: usize = 4;
const SLEEPS: usize = 64 * SLOTS;

pub fn workloads() -> Vec<Workload> {
    let trivial = |name, title, method: Method| Workload {
        name,
        figures: vec![Figure::new("rate", title, PerSecond).goal(Times(10.0, "dask-distributed"))],
        entries: vec![
            dataflow::entry(OURS, OWN, method, |job| Remote::start(job, WORKERS, false)),
            dataflow::python("dask-distributed", DASK, method),
        ],
    };
    let sizes = [(OURS, 8), ("cypherflow-on-4", 4), ("cypherflow-on-2", 2), ("cypherflow-on-1", 1)];
    let rate = Figure::new("rate", "50 ms sleeps on 8 workers of 4 slots, tasks", PerSecond);
    let nearly_linear = |&(name, workers): &(_, usize)| Times(0.9 * 8.0 / workers as f64, name);
    let sleeping = |(name, workers)| {
        let start = move |job: &Job| Remote::start(job, workers, true);
        dataflow::entry(name, SLEEPS * workers, independent, start)
    };
    vec![
        trivial("remote", "independent additions on 2 workers, tasks", independent),
        trivial("remote-tree", "a tree of additions on 2 workers, tasks", tree),
        Workload {
            name: "workers",
            figures: vec![sizes[1..].iter().map(nearly_linear).fold(rate, Figure::goal)],
            entries: sizes.map(sleeping).into(),
        },
    ]
}

/// The whole of a worker process.
pub fn work(url: &str, sleeps: bool) -> ExitCode {
    let task = match sleeps {
        false => addition().compute(add),
        true => addition().slots(SLOTS).compute_async(|inputs| async move {
            tokio::time::sleep(SLEEP).await;
            add(&inputs)
        }),
    };
    let words = ["bench", "worker", "--nats", url].map(Into::into);
    Service::new("bench", Engine::builder().task(task)).main_with(words.into())
}

/// Dropping it ends its processes, NATS last.
struct Remote {
    engine: Cypherflow,
    deadline: Instant,
    _workers: Vec<Running>,
    _nats: Nats,
}

impl Remote {
    fn start(job: &Job, count: usize, sleeps: bool) -> Result<Self> {
        let (nats, mut workers) = (Nats::single(), Vec::new());
        for _ in 0..count {
            let mut command = Command::new(std::env::current_exe()?);
            command.args(["worker", &nats.url()]).args(sleeps.then_some("--sleeps"));
            command.env_clear().current_dir(job.scratch);
            workers.push(Running::start(command));
        }
        workers.iter_mut().for_each(|worker| _ = worker.line());
        let builder = Engine::builder().data_folder(job.scratch.join("data"));
        let engine = Cypherflow::of(Cluster::connect(Options::new(nats.url()))?.engine(builder)?);
        let mut remote = Self { engine, deadline: job.deadline, _workers: workers, _nats: nats };
        // No measured operand is negative, so none of this is reused.
        remote.run(&[&Circuit::pairs(Vec::from_iter(-128..0))])?;
        Ok(remote)
    }
}

impl Contender for Remote {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        time_each(circuits, async |circuit| {
            let answer =
                tokio::time::timeout_at(self.deadline.into(), self.engine.evaluate(circuit));
            answer.await.context("timed out")?
        })
    }
}
