//! When processes start and end.

use std::{fs::File, io::Read, process::Command, thread};

use cypherflow_tests::{Running, Served, Signal, wait_until};
use serde_json::{Value, json};

use super::*;

/// Job 0 never ends, and neither does the child that it starts. Both hold the named pipe `alive`.
const HANG: &str =
    "if [ $n = 0 ]; then exec 3> alive; sleep 600 & echo $$ >&2; echo $$ > hung; wait; fi; out $n";

/// Gives a function that waits until the processes of job 0 have started and ended.
fn hung(sandbox: &Sandbox) -> impl FnOnce() + use<> {
    let path = sandbox.scratch().join("alive");
    assert!(Command::new("mkfifo").arg(&path).status().unwrap().success());
    let reader = thread::spawn(move || File::open(path).unwrap().read_to_end(&mut Vec::new()));
    move || wait_until("the processes have ended", || reader.is_finished())
}

pub(super) fn submit(server: &Served, n: u32) -> Value {
    server.post("/v1/submissions", json!({"expression": ask(n)})).1
}

fn start_hanging(sandbox: &Sandbox) -> Running {
    let running = Running::start(sandbox.command(&["run", "--format", "json", &ask(0)]));
    wait_until("the job has started", || !lines(sandbox, "hung").is_empty());
    running
}

#[test]
fn processes_start_when_needed_stay_and_end_with_the_program() {
    let sandbox = project("concurrency = 2", "out $$");
    write(&sandbox, "work.sh", format!("echo >> started\n{}", read(&sandbox, "work.sh")));
    crate::output(&sandbox, &["tasks"]);
    assert_eq!(lines(&sandbox, "started").len(), 0);
    assert_eq!(jobs(&sandbox, 50).ran(), (50, 0));
    let started = lines(&sandbox, "started").len();
    assert!((1..=2).contains(&started), "{started}");
    assert_eq!(jobs(&sandbox, 50).ran(), (0, 50));
    assert_eq!(lines(&sandbox, "started").len(), started);
}

#[test]
fn a_program_that_ends_after_each_answer_works() {
    let sandbox = project("concurrency = 1", "out $n; exit");
    assert_eq!(jobs(&sandbox, 20).rows, Value::from_iter((1..=20).map(|n| json!([n]))));
    assert_eq!(lines(&sandbox, "calls").len(), 20);
}

#[test]
fn a_timeout_ends_the_process_and_its_children_and_frees_the_slot() {
    let sandbox = project("concurrency = 1\ntimeout = '3s'", HANG);
    let (ended, server) = (hung(&sandbox), sandbox.serve(&[]));
    let answer = submit(&server, 0);
    assert!(answer["errors"][0].as_str().unwrap().contains("timed out"), "{answer}");
    ended();
    assert_eq!(submit(&server, 1)["rows"], json!([[1]]));
    let logs = sandbox.query(&[
        "--graph",
        "submissions",
        "MATCH (t:Task {state: 'Aborted'}) RETURN t.log",
    ]);
    assert_eq!(logs, json!([lines(&sandbox, "hung")]));
}

#[test]
fn cancelling_ends_them_and_frees_the_slot() {
    for settings in ["concurrency = 1", "concurrency = 1\npipeline = 8"] {
        let sandbox = project(settings, HANG);
        let (ended, server) = (hung(&sandbox), sandbox.serve(&[]));
        let running = start_hanging(&sandbox);
        running.signal(Signal::INT);
        assert_eq!(running.finish().answer().status, "Cancelled");
        ended();
        assert_eq!(submit(&server, 1)["rows"], json!([[1]]));
    }
}

#[test]
fn killing_a_worker_fails_its_call_and_frees_the_slot() {
    let sandbox = project("concurrency = 1", HANG);
    let (ended, server) = (hung(&sandbox), sandbox.serve(&[]));
    let running = start_hanging(&sandbox);
    assert!(sandbox.shell("kill -9 $(cat hung)").status().unwrap().success());
    running.finish().answer().assert_failed(&["SIGKILL"]);
    ended();
    assert_eq!(submit(&server, 1)["rows"], json!([[1]]));
}

#[test]
fn none_outlives_an_engine_that_is_killed() {
    let sandbox = project("", HANG);
    let ended = hung(&sandbox);
    start_hanging(&sandbox).signal(Signal::KILL);
    ended();
}
