//! The commands with no tasks but those of a manifest.

use std::process::ExitCode;

use cypherflow::Engine;
use cypherflow_cli::Service;

fn main() -> ExitCode {
    Service::new("cypherflow", Engine::builder())
        .about("Runs the tasks of a manifest, and keeps results and facts in a graph that Cypher can query")
        .version(env!("CARGO_PKG_VERSION"))
        .main()
}
