//! `serve`, and the commands through it, as real processes on loopback.
#![cfg(unix)]

mod access;
mod alike;
mod buckets;
mod cancelling;
mod cluster;
mod files;
mod holder;
mod joining;
mod poison;
mod starting;
mod stopping;
mod watching;

use std::fs;

use cypherflow_tests::{Running, Sandbox, Served, wait_until};
use serde_json::{Value, json};

/// Squares 7, then waits for the file `open`.
const GATED: &str =
    "CREATE (:Root {value: 7})-[:SQUARED]->(:Square)-[:BEFORE]->(g:Gate {file: 'open'})
                     RETURN g.value";
const AT_THE_GATE: &str = "at the gate";

/// Each flag that takes an address, followed by the others.
const ADDRESS_FLAGS: [[&str; 3]; 3] = [
    ["--http", "--bolt", "--grpc"],
    ["--bolt", "--grpc", "--http"],
    ["--grpc", "--http", "--bolt"],
];

fn probe() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_probe"))
}

fn write(sandbox: &Sandbox, file: &str, contents: impl AsRef<[u8]>) {
    fs::write(sandbox.scratch().join(file), contents).unwrap();
}

fn count_nodes(sandbox: &Sandbox) -> Value {
    sandbox.query(&["MATCH (n) RETURN count(n)"])[0][0].take()
}

fn statuses(sandbox: &Sandbox) -> Value {
    sandbox.query(&["--graph", "submissions", "MATCH (s:Submission) RETURN s.status"])
}

/// Submits [`GATED`] without waiting, and returns its path once it is at the gate.
fn accept_gated(server: &Served) -> String {
    let (status, accepted) =
        server.post("/v1/submissions", json!({"expression": GATED, "wait": false}));
    assert_eq!(status, 202, "{accepted}");
    server.process.wait_for(AT_THE_GATE);
    format!("/v1/submissions/{}", accepted["id"].as_str().unwrap())
}

/// The command `run` with [`GATED`], once that is at the gate.
fn run_gated(sandbox: &Sandbox, server: &Served) -> Running {
    let client = Running::start(sandbox.command(&["run", GATED, "--format", "json"]));
    server.process.wait_for(AT_THE_GATE);
    client
}

#[track_caller]
fn wait_for_status(sandbox: &Sandbox, status: &str) {
    wait_until(status, || statuses(sandbox) == json!([[status]]));
}

/// `.ci/run` runs this first, since it unpacks the server that the browser and Tilt tests need.
#[test]
fn there_is_a_nats_server() {
    let nats = Sandbox::new(cypherflow_tests::nats_server().to_str().unwrap());
    assert!(nats.call(&["--version"]).stdout.starts_with("nats-server: v2."));
}
