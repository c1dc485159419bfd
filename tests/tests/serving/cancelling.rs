//! A command that is interrupted, killed or no longer read stops its work on the server.

use std::{io::Write, process::Stdio};

use cypherflow_tests::{Finished, Running, Signal};
use serde_json::json;

use crate::{GATED, count_nodes, probe, run_gated, statuses, wait_for_status};

const ENDLESS: &str = "UNWIND range(1, 1000000) AS a UNWIND range(1, 1000000) AS b RETURN a, b";

#[test]
fn ctrl_c_cancels_a_submission_whose_events_arrive_as_they_happen() {
    let probe = probe();
    let _server = probe.serve(&[]);
    let client = Running::start(probe.command(&["run", GATED, "--events", "--format", "json"]));
    client.wait_for(r#""task":"Gate","node":2,"state":"Computing""#);
    client.signal(Signal::INT);
    assert_eq!(client.finish().answer().status, "Cancelled");
    assert_eq!(statuses(&probe), json!([["Cancelled"]]));
}

#[test]
fn a_killed_command_takes_its_submission_with_it() {
    let probe = probe();
    let server = probe.serve(&[]);
    drop(run_gated(&probe, &server));
    wait_for_status(&probe, "Cancelled");
}

#[test]
fn rows_stream_until_ctrl_c_or_a_closed_pipe() {
    let probe = probe();
    let server = probe.serve(&["--drain", "100000"]);
    let mut client = Running::start(probe.command(&["query", "--format", "csv", ENDLESS]));
    assert_eq!([client.line(), client.line()], ["a,b", "1,1"]);
    // A reader that has stalled holds nobody else up.
    probe.query(&["CREATE (:Note)"]);
    client.signal(Signal::INT);
    let Finished { status, stderr, .. } = client.finish();
    assert!(status == 1 && stderr.contains("cancelled"), "{status}: {stderr}");

    let script = format!("(probe query --format csv '{ENDLESS}'; echo $? >&2) | head -n 2");
    let Finished { stdout, stderr, .. } = Finished::of(&mut probe.shell(&script));
    assert_eq!((&*stdout, &*stderr), ("a,b\n1,1\n", "0\n"));
    server.stop();
}

#[test]
fn an_import_that_is_cut_short_stores_nothing() {
    let probe = probe();
    let _server = probe.serve(&[]);
    for signal in [Signal::INT, Signal::KILL] {
        let (reader, mut writer) = std::io::pipe().unwrap();
        let mut command = probe.command(&["import", "-", "--as", "jsonl"]);
        command.stdin(Stdio::from(reader));
        let client = Running::start(command);
        // More than a pipe holds, so the command is sending by the time that this returns.
        writer.write_all("{}\n".repeat(200_000).as_bytes()).unwrap();
        probe.query(&["MERGE (:Note)"]);
        client.signal(signal);
        if signal == Signal::INT {
            while writer.write_all(b"{}\n").is_ok() {}
            client.finish().assert_refused(1, "cancelled");
        }
    }
    probe.query(&["MERGE (:Note)"]);
    assert_eq!(count_nodes(&probe), 1);
}

#[test]
fn a_server_that_is_killed_during_an_import_leaves_no_file() {
    let (probe, temporary) = (probe(), tempfile::tempdir().unwrap());
    let mut serve = probe.command(&["serve"]);
    serve.env("TMPDIR", temporary.path());
    let server = cypherflow_tests::Served::start(serve);
    let (reader, mut writer) = std::io::pipe().unwrap();
    let mut import = probe.command(&["import", "-", "--as", "jsonl"]);
    import.stdin(Stdio::from(reader));
    let _client = Running::start(import);
    // More than the pipe and the sockets hold, so the server is storing it.
    writer.write_all(&vec![b'\n'; 48 << 20]).unwrap();
    server.kill();
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_files_of_an_import_are_kept_apart() {
    let probe = probe();
    let _server = probe.serve(&[]);
    let files = [("a.csv", "n\n1"), ("b.jsonl", r#"{"n": 2}"#), ("c.csv", "n;m\n3;0")];
    files.iter().for_each(|(name, text)| crate::write(&probe, name, text));
    probe.call(&["import", "--label", "row", "a.csv", "b.jsonl", "c.csv"]);
    let stored = probe.query(&["MATCH (r:row) RETURN r.n ORDER BY r.n"]);
    assert_eq!(stored, serde_json::json!([[1], [2], [3]]));
}
