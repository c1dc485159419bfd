//! Writes that really fail. A limit on the size of files does that as a full disk would, without root.

use std::process::Command;

use cypherflow_tests::{Finished, Sandbox};
use serde_json::json;

use crate::{conversation::Conversation, probe, square};

const CAUSE: &str = "File too large";

/// Limits, in the shell's blocks of 512 or 1,024 bytes: no write at all, and only small ones.
const LIMITS: [u32; 2] = [0, 4096];

/// More than either limit allows.
const LARGE_RESULT: &str = "value: 3, padding: 5000000";
const LARGE_WRITE: &str = "MATCH (a:Account) SET a.balance = 0
                           CREATE (:Note {text: reduce(s = 'xxxxx', n IN range(1, 20) | s + s)})";
const FACTS: &str = "MATCH (a:Account) OPTIONAL MATCH (n:Note) RETURN a.balance, count(n)";

fn prepared() -> Sandbox {
    let probe = probe();
    probe.run(&[&square("value: 2")]);
    probe.query(&["CREATE (:Account {balance: 10})"]);
    probe
}

/// With the signal ignored, a write beyond the limit returns an error.
fn limited(probe: &Sandbox, blocks: u32, arguments: &[&str]) -> Command {
    let mut command =
        probe.shell(&format!("trap '' XFSZ; ulimit -S -f {blocks}; exec probe \"$@\""));
    command.arg("sh").args(arguments);
    command
}

#[test]
fn a_submission_or_a_write_fails_with_the_cause_and_the_folder_stays_usable() {
    for blocks in LIMITS {
        let probe = prepared();
        let call = |arguments: &[&str]| Finished::of(&mut limited(&probe, blocks, arguments));
        let large = square(LARGE_RESULT);
        call(&["run", "--format=json", &large]).answer().assert_failed(&["not be saved", CAUSE]);
        call(&["query", LARGE_WRITE]).assert_refused(1, CAUSE);
        assert_eq!(call(&["query", "--format=json", FACTS]).rows(), json!([[10, 0]]));

        assert_eq!(probe.run(&[&square("value: 2")]).ran(), (0, 1));
        assert_eq!(probe.run(&[&large]).ran(), (1, 0));
        probe.query(&[LARGE_WRITE]);
        assert_eq!(probe.query(&[FACTS]), json!([[0, 1]]));
    }
}

#[test]
fn a_process_that_lives_on_writes_again_once_there_is_room() {
    for blocks in LIMITS {
        let probe = prepared();
        let mut process = Conversation::start(limited(&probe, blocks, &["converse"]));
        let refused = process.ask(&format!("query {LARGE_WRITE}"));
        assert!(refused["error"].as_str().is_some_and(|it| it.contains(CAUSE)), "{refused}");
        assert_eq!(process.ask(&format!("query {FACTS}"))["rows"], json!([[10, 0]]));
        // The second finds the result in memory, but must not report it as saved either.
        for _ in 0..2 {
            process.run(&square(LARGE_RESULT)).assert_failed(&[CAUSE]);
        }

        assert_eq!(process.ask("unlimit"), true);
        let deposit = "query MATCH (a:Account) SET a.balance = a.balance + 1 RETURN a.balance";
        assert_eq!(process.ask(deposit)["rows"], json!([[11]]));
        assert_eq!(process.run(&square(LARGE_RESULT)).status, "Succeeded");
        process.kill();

        assert_eq!(probe.query(&[FACTS]), json!([[11, 0]]));
        let statuses = "MATCH (s:Submission) RETURN s.status ORDER BY s.id";
        assert_eq!(
            probe.query(&["--graph", "submissions", statuses]),
            json!([["Succeeded"], ["Failed"], ["Failed"], ["Succeeded"]])
        );
        assert_eq!(probe.run(&[&square(LARGE_RESULT)]).ran(), (0, 1));
    }
}

#[test]
fn a_folder_that_could_not_be_created_can_be_later() {
    let probe = probe();
    Finished::of(&mut limited(&probe, 1, &["query", "RETURN 1"])).assert_refused(1, CAUSE);
    assert_eq!(probe.run(&[&square("value: 2")]).ran(), (1, 0));
}

#[test]
fn a_folder_that_was_not_closed_can_be_read_with_no_room() {
    let probe = prepared();
    Conversation::start(probe.command(&["converse"])).run(&square("value: 3"));
    let squares = ["query", "--format=json", "MATCH (s:Square) RETURN s.value ORDER BY s.value"];
    assert_eq!(Finished::of(&mut limited(&probe, 0, &squares)).rows(), json!([[4], [9]]));
}
