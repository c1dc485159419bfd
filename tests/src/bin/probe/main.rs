//! A service for tests of durability and of serving. It has the usual commands, and `converse`.

mod converse;
mod tasks;

use std::process::ExitCode;

use cypherflow::Engine;
use cypherflow_cli::{Service, clap::Command};

fn main() -> ExitCode {
    let converse = Command::new("converse").about("Answer requests from standard input");
    Service::new(
        "probe",
        Engine::builder()
            .task(tasks::square())
            .task(tasks::gather())
            .task(tasks::gate())
            .task(tasks::nest()),
    )
    .command(converse, async |invocation| Ok(converse::serve(invocation.engine()).await?))
    .main()
}
