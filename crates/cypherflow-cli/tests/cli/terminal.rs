//! What happens only at a terminal, on a real pseudo-terminal.

use cypherflow_tests::Sandbox;
use rexpect::{
    process::WaitStatus,
    session::{PtySession, spawn_command},
};
use serde_json::json;

use crate::{adder, cypherflow, output, read};

const STUCK: &str = "UNWIND range(1, 3) AS i CREATE (:Nap {seconds: 100000 + i})";
const ENDLESS: &str =
    "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a * b % 7)";
/// Only keeps a broken test from hanging.
const PATIENCE_MS: u64 = 60_000;

fn start(sandbox: &Sandbox, arguments: &[&str]) -> PtySession {
    let mut command = sandbox.command(arguments);
    command.env("TERM", "xterm");
    spawn_command(command, Some(PATIENCE_MS)).unwrap()
}

#[track_caller]
fn status(mut terminal: PtySession) -> i32 {
    terminal.exp_eof().unwrap();
    match terminal.process().wait().unwrap() {
        WaitStatus::Exited(_, status) => status,
        other => panic!("{other:?}"),
    }
}

/// Presses Ctrl-C once the bar shows, and expects to be told of the cancellation.
#[track_caller]
fn cancel_at(terminal: &mut PtySession, bar: &str) {
    terminal.exp_string(bar).unwrap();
    terminal.send_control('c').unwrap();
    terminal.exp_string("cancelled").unwrap();
}

#[test]
fn ctrl_c_cancels_and_records_a_stuck_submission() {
    cancel_a_stuck_submission(&adder());
}

#[test]
fn progress_and_ctrl_c_work_through_a_server() {
    let adder = adder();
    let _server = adder.serve(&[]);
    cancel_a_stuck_submission(&adder);
}

fn cancel_a_stuck_submission(adder: &Sandbox) {
    let mut terminal = start(adder, &["run", "--parser", "cypher", STUCK]);
    cancel_at(&mut terminal, " 0/3 ");
    assert_eq!(status(terminal), 1);
    let history = adder.query(&["--graph", "submissions", "MATCH (s:Submission) RETURN s.status"]);
    assert_eq!(history, json!([["Cancelled"]]));
}

#[test]
fn ctrl_c_cancels_a_query_and_a_services_own_command() {
    for (arguments, bar) in
        [(["query", ENDLESS], "Querying"), (["doubles", "1000000000"], "Doubling")]
    {
        let adder = adder();
        let mut terminal = start(&adder, &arguments);
        cancel_at(&mut terminal, bar);
        assert_eq!(status(terminal), 1);
    }
}

#[test]
fn ctrl_c_undoes_an_import() {
    let db = cypherflow();
    let mut command = db.shell("trap : INT; yes '{}' | cypherflow import - --as jsonl --label A");
    command.env("TERM", "xterm");
    let mut terminal = spawn_command(command, Some(PATIENCE_MS)).unwrap();
    cancel_at(&mut terminal, "Importing");
    assert_eq!(status(terminal), 1);
    assert_eq!(db.query(&["MATCH (n) RETURN count(n)"]), json!([[0]]));
}

#[test]
fn there_is_no_bar_in_a_pipe() {
    let finished = adder().call(&["run", "--parser", "cypher", "CREATE (:Nap {seconds: 1})"]);
    assert_eq!((finished.status, &*finished.stderr), (0, ""));
}

#[test]
fn the_shell_completes_survives_errors_and_remembers() {
    use_the_shell(&cypherflow());
}

#[test]
fn the_shell_does_so_through_a_server() {
    let db = cypherflow();
    let _server = db.serve(&[]);
    use_the_shell(&db);
}

fn use_the_shell(db: &Sandbox) {
    output(db, &["query", "CREATE (:Person {nickname: 'Countess'})"]);
    let type_in = |terminal: &mut PtySession, keys: &str| {
        terminal.exp_string("experience> ").unwrap();
        terminal.send(keys).and_then(|_| terminal.flush()).unwrap();
    };

    let mut terminal = start(db, &["shell"]);
    type_in(&mut terminal, &format!("{ENDLESS};\r"));
    cancel_at(&mut terminal, "Querying");
    type_in(&mut terminal, "RETURN nope;\r");
    terminal.exp_string("is not defined").unwrap();
    type_in(&mut terminal, "mat\t (n:Pe\t)\rRETURN n.nic\t;\r");
    terminal.exp_string("Countess").unwrap();
    type_in(&mut terminal, "\x04");
    assert_eq!(status(terminal), 0);
    let history = read(db, ".cypherflow/cypherflow/shell-history");
    assert!(history.ends_with("MATCH (n:Person)\\nRETURN n.nickname;\n"), "{history}");

    let mut terminal = start(db, &["shell"]);
    type_in(&mut terminal, "\x1b[A\r");
    terminal.exp_string("Countess").unwrap();
    type_in(&mut terminal, ":quit\r");
    assert_eq!(status(terminal), 0);
}

#[test]
fn watch_redraws_its_answer_and_tells_of_an_edited_manifest() {
    let cypherflow = cypherflow();
    crate::write(&cypherflow, "cypherflow.toml", "");
    output(&cypherflow, &["query", "CREATE (:City {name: 'Oslo'})"]);
    let mut terminal = start(&cypherflow, &["watch", "MATCH (c:City) RETURN c.name"]);
    terminal.exp_string("Succeeded").unwrap();
    output(&cypherflow, &["query", "CREATE (:City {name: 'Rome'})"]);
    for text in ["\x1b[H\x1b[J", "Oslo", "Rome", "Succeeded"] {
        terminal.exp_string(text).unwrap();
    }
    crate::write(&cypherflow, "cypherflow.toml", "# edited");
    terminal.exp_string("cypherflow.toml has changed").unwrap();
    crate::write(&cypherflow, "cypherflow.toml", "");
    terminal.exp_string("Rome").unwrap();
    terminal.send_control('c').unwrap();
    assert_eq!(status(terminal), 0);
}
