//! Cypherflow beside its peers, on one machine and in one run. `bench/run` builds and starts it.
//!
//! A *workload* is one job, and a *contender* is one way to do it. Every pair runs in a child
//! process of its own, with a time-out. Contenders take turns within each repeat, so that a slow
//! minute hurts them alike, and the tables give the median of the repeats. A figure counts only if
//! the answers behind it were right; otherwise the table says what went wrong. All Rust contenders
//! share this binary, its build profile and the system's allocator.
//!
//! [`dataflow`], [`cypher`], [`serve`], [`pipeline`], [`data`], [`cluster`] and [`scale`] describe the
//! workloads. To profile a pair, start its child:
//!
//! ```sh
//! perf record -g bench/target/release/bench one tree cypherflow --scale 0.5
//! ```

mod addition;
mod cluster;
mod comparison;
mod cypher;
mod data;
mod dataflow;
mod machine;
mod memory;
mod pipeline;
mod process;
mod rounds;
mod runtime;
mod scale;
mod serve;
mod setup;
mod statistics;
mod table;
mod workload;

use std::{env, path::PathBuf, process::ExitCode, time::Duration};

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};
use cypherflow_cli::Service;

use crate::{
    rounds::Measured,
    workload::{Job, Need, Workload},
};

/// Measures Cypherflow beside its peers, and prints Markdown tables.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// Which suite to run.
    #[arg(value_enum, default_value = "all")]
    suite: Suite,
    /// Run only these workloads.
    #[arg(long, value_delimiter = ',', value_name = "WORKLOAD,...")]
    only: Vec<String>,
    /// Run only these contenders.
    #[arg(long, value_delimiter = ',', value_name = "NAME,...")]
    contenders: Vec<String>,
    /// How often to measure each figure.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    repeats: u64,
    /// Leave out the peers that need Python.
    #[arg(long)]
    no_python: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Suite {
    Dataflow,
    Cypher,
    Serve,
    Pipeline,
    Data,
    Cluster,
    Scale,
    All,
}

/// What a child needs to know.
#[derive(Args)]
struct Settings {
    /// Multiplies the size of every input.
    #[arg(long, default_value_t = 1.0, value_parser = positive)]
    scale: f64,
    /// Seconds that one child process may take.
    #[arg(long, default_value_t = 120.0, value_parser = positive)]
    timeout: f64,
    /// Where to make data folders. Its disk decides the durable figures. [default: bench/target]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Lists the workloads and their contenders.
    List,
    /// Measures one pair once, in this process, and prints its figures as JSON.
    One {
        workload: String,
        contender: String,
        /// Chooses the operands and parameters.
        #[arg(long, default_value_t = 0)]
        seed: u64,
        #[command(flatten)]
        settings: Settings,
    },
    /// Writes the store that the `reopen` workload opens.
    #[command(hide = true)]
    Fill { folder: PathBuf, size: usize, seed: u64 },
    /// Runs the server that the `serve` suite compares with.
    #[command(hide = true)]
    EmptyHandler,
    /// Runs a worker of the `cluster` suite.
    #[command(hide = true)]
    Worker {
        url: String,
        #[arg(long)]
        sleeps: bool,
    },
}

type Report = fn(&[Measured]) -> String;

fn main() -> Result<ExitCode> {
    if env::args_os().nth(1).is_some_and(|word| word == setup::CALCULATOR) {
        let service = Service::new(setup::CALCULATOR, calculator::engine());
        return Ok(service.main_with(env::args_os().skip(1).collect()));
    }
    let cli = Cli::parse();
    match &cli.command {
        None => return compare(&cli),
        Some(Command::List) => {
            for workload in workloads() {
                let names = Vec::from_iter(workload.entries.iter().map(|entry| entry.contender));
                println!("{:<18}{}", workload.name, names.join(", "));
            }
        }
        Some(Command::One { workload, contender, seed, settings }) => {
            let entry = workloads()
                .filter(|known| known.name == workload)
                .flat_map(|workload| workload.entries)
                .find(|entry| entry.contender == contender)
                .with_context(|| format!("no `{workload}` by `{contender}`; see `list`"))?;
            let scratch = settings.scratch_folder()?;
            let job = Job {
                size: entry.size.at(settings.scale),
                seed: *seed,
                scratch: scratch.path(),
                deadline: std::time::Instant::now() + Duration::from_secs_f64(settings.timeout),
            };
            println!("{}", serde_json::to_string(&(entry.measure)(&job)?)?);
        }
        Some(Command::Fill { folder, size, seed }) => dataflow::fill(folder, *size, *seed)?,
        Some(Command::EmptyHandler) => serve::serve_empty_handler()?,
        Some(Command::Worker { url, sleeps }) => return Ok(cluster::work(url, *sleeps)),
    }
    Ok(ExitCode::SUCCESS)
}

fn workloads() -> impl Iterator<Item = Workload> {
    let suites = [
        dataflow::workloads,
        cypher::workloads,
        serve::workloads,
        pipeline::workloads,
        data::workloads,
        cluster::workloads,
        scale::workloads,
    ];
    suites.into_iter().flat_map(|workloads| workloads())
}

/// Prints the tables. Fails if one of Cypherflow's own figures could not be measured.
fn compare(cli: &Cli) -> Result<ExitCode> {
    let choose = |suite, workloads| match cli.suite == suite || cli.suite == Suite::All {
        true => cli.choose(workloads),
        false => Vec::new(),
    };
    cli.check_names()?;
    let suites: [(_, Report); 7] = [
        (choose(Suite::Dataflow, dataflow::workloads()), |all| comparison::report("Dataflow", all)),
        (choose(Suite::Cypher, cypher::workloads()), cypher::report),
        (choose(Suite::Serve, serve::workloads()), serve::report),
        (choose(Suite::Pipeline, pipeline::workloads()), |all| {
            comparison::report("Pipelines", all)
        }),
        (choose(Suite::Data, data::workloads()), |all| comparison::report("Live data", all)),
        (choose(Suite::Cluster, cluster::workloads()), |all| comparison::report("Cluster", all)),
        (choose(Suite::Scale, scale::workloads()), scale::report),
    ];
    let entries = || suites.iter().flat_map(|(all, _)| all).flat_map(|workload| &workload.entries);
    ensure!(entries().next().is_some(), "these options leave nothing to run; see `list`");

    let needs = |need| entries().any(|entry| entry.need == Some(need));
    let with_python = needs(Need::Python) && !cli.no_python;
    let missing = setup::provide(with_python);
    println!("{}", machine::describe(cli.settings.scale, cli.repeats, with_python));

    let mut failed = false;
    for (workloads, report) in suites.iter().filter(|(workloads, _)| !workloads.is_empty()) {
        let measured = rounds::run(workloads, cli.repeats, &cli.settings, &missing)?;
        println!("{}", report(&measured));
        failed |= measured.iter().any(Measured::has_failure_of_ours);
    }
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Cli {
    fn check_names(&self) -> Result<()> {
        for name in &self.only {
            let is_known = workloads().any(|workload| workload.name == name);
            ensure!(is_known, "there is no workload `{name}`; see `list`");
        }
        for name in &self.contenders {
            let mut entries = workloads().flat_map(|workload| workload.entries);
            let is_known = entries.any(|entry| entry.contender == name);
            ensure!(is_known, "there is no contender `{name}`; see `list`");
        }
        Ok(())
    }

    fn choose(&self, mut workloads: Vec<Workload>) -> Vec<Workload> {
        let allows = |list: &[String], name| list.is_empty() || list.iter().any(|n| n == name);
        workloads.retain_mut(|workload| {
            workload.entries.retain(|entry| allows(&self.contenders, entry.contender));
            allows(&self.only, workload.name) && !workload.entries.is_empty()
        });
        workloads
    }
}

impl Settings {
    fn scratch_folder(&self) -> Result<tempfile::TempDir> {
        // The system's temporary folder is often in memory, where a sync costs nothing.
        let parent = self.scratch.clone().unwrap_or_else(|| setup::path("target"));
        tempfile::tempdir_in(&parent).with_context(|| format!("writing in {}", parent.display()))
    }
}

fn positive(text: &str) -> Result<f64> {
    let number: f64 = text.parse()?;
    ensure!(number > 0.0 && number < 1e9, "expected a number above 0 and below a billion");
    Ok(number)
}
