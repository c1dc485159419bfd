//! What becomes of running submissions when a server is told to stop, or killed.

use cypherflow_tests::{Sandbox, Served, Signal, wait_until};
use serde_json::json;

use crate::{GATED, accept_gated, probe, run_gated, statuses, write};

const STOPPING: &str = "Stopping";

#[test]
fn sigterm_drains_and_flushes() {
    let probe = probe();
    let server = probe.serve(&["--drain", "600"]);
    let client = run_gated(&probe, &server);
    server.process.signal(Signal::TERM);
    server.process.wait_for(STOPPING);
    write(&probe, "open", "");

    let answer = client.finish().answer();
    assert_eq!((answer.ran(), answer.rows), ((2, 0), json!([[49]])));
    assert_eq!(server.process.finish().status, 0);
    assert!(!probe.data_folder().join("server").exists());
    assert_eq!(statuses(&probe), json!([["Succeeded"]]));
    assert_eq!(probe.run(&[GATED]).ran(), (0, 2));
}

#[test]
fn ctrl_c_and_sighup_drain_too() {
    for signal in [Signal::INT, Signal::HUP] {
        let probe = probe();
        // The tests themselves may be running under `nohup`.
        let reset = if cfg!(target_os = "linux") { "env --default-signal=HUP" } else { "" };
        let mut command = probe.shell(&format!("exec {reset} probe serve --drain 600 \"$@\""));
        command.arg("sh");
        let server = Served::start(command);
        accept_gated(&server);
        server.process.signal(signal);
        server.process.wait_for(STOPPING);
        write(&probe, "open", "");
        assert_eq!(server.process.finish().status, 0);
        assert_eq!(statuses(&probe), json!([["Succeeded"]]));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn nohup_is_respected() {
    let probe = probe();
    let mut command = probe.shell("exec nohup probe serve \"$@\"");
    command.arg("sh");
    let server = Served::start(command);
    server.process.signal(Signal::HUP);
    write(&probe, "open", "");
    assert_eq!(probe.run(&["--url", &server.http, GATED]).ran(), (2, 0));
}

/// The next server finishes the submission at `path`, computing only what was left.
#[track_caller]
fn assert_resumes(probe: &Sandbox, path: &str) {
    write(probe, "open", "");
    let server = probe.serve(&[]);
    let (_, outcome) = server.get(&format!("{path}?wait=true"));
    assert_eq!((&outcome["status"], &outcome["rows"]), (&json!("Succeeded"), &json!([[49]])));
    let id = format!("id=\"{}\"", path.rsplit('/').next().unwrap());
    let tasks = "MATCH (s:Submission {id: $id})-[:HAS_TASK]->(t) WHERE t.state <> 'NotEligible'
                 RETURN t.name, t.state ORDER BY t.name";
    assert_eq!(
        probe.query(&["--graph", "submissions", tasks, "--param", &id]),
        json!([["Gate", "Computed"], ["Square", "Cached"]])
    );
}

#[test]
fn what_outlasts_the_drain_resumes() {
    let probe = probe();
    let server = probe.serve(&["--drain", "0"]);
    let path = accept_gated(&server);
    server.stop();
    assert_resumes(&probe, &path);
}

#[test]
fn a_second_signal_stops_waiting() {
    let probe = probe();
    let server = probe.serve(&["--drain", "100000"]);
    let path = accept_gated(&server);
    // Signals in quick succession count as one.
    wait_until("it gives up", || {
        server.process.signal(Signal::TERM);
        server.process.stderr().contains("Not waiting")
    });
    assert_eq!(server.process.finish().status, 0);
    assert_resumes(&probe, &path);
}

#[test]
fn an_accepted_submission_resumes_after_a_kill() {
    let probe = probe();
    let server = probe.serve(&[]);
    let path = accept_gated(&server);
    // Whatever is reported finished is on disk, with all the results from before it.
    wait_until("the square is recorded", || {
        probe.query(&["MATCH (s:Square) RETURN s.value"]) == json!([[49]])
    });
    probe.run(&["CREATE (:Root {value: 1})-[:SQUARED]->(:Square)"]);
    server.kill();
    assert_resumes(&probe, &path);
}

#[test]
fn a_command_says_when_its_server_dies() {
    let probe = probe();
    let server = probe.serve(&[]);
    let client = run_gated(&probe, &server);
    server.kill();
    client.finish().assert_refused(1, "the server at http://127.0.0.1:");
}
