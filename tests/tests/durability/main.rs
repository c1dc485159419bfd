//! What a data folder survives, tested with real processes, signals and failing writes.
#![cfg(unix)]

mod collecting;
mod conversation;
mod crash;
mod fixture;
mod full_disk;
mod refusal;

use cypherflow_tests::Sandbox;

/// The files of a data folder that hold its data.
const FILES: [&str; 2] = ["format", "store.redb"];

fn probe() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_probe"))
}

/// A submission that squares a root with these properties.
fn square(properties: &str) -> String {
    format!("CREATE (:Root {{{properties}}})-[:SQUARED]->(s:Square) RETURN s.value")
}
