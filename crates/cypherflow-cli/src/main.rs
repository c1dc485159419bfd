//! The commands with no tasks: a Cypher database for facts.

use std::process::ExitCode;

use cypherflow::Engine;
use cypherflow_cli::Service;

fn main() -> ExitCode {
    Service::new("cypherflow", Engine::builder())
        .about("Stores facts in a graph and queries them in Cypher")
        .version(env!("CARGO_PKG_VERSION"))
        .main()
}
