use cypherflow_tests::Finished;
use serde_json::{Value, json};

use crate::{adder, output};

#[test]
fn shows_the_rows_then_the_tasks_and_finds_them_cached_later() {
    let adder = adder();
    let expected = "\
┌───────┐
│ value │
╞═══════╡
│ 5     │
└───────┘
┌──────┬──────┬──────────┬───────────────────┐
│ node │ task │ state    │ output            │
╞══════╪══════╪══════════╪═══════════════════╡
│ 0    │ Add  │ Computed │ (:Sum {value: 5}) │
└──────┴──────┴──────────┴───────────────────┘
Succeeded: 1 Computed, 0 Cached, 0 Aborted, 0 NotEligible
";
    assert_eq!(output(&adder, &["run", "2 + 3"]), expected);
    assert_eq!(adder.run(&["2 + 3"]).ran(), (0, 1));
    assert_eq!(output(&adder, &["run", "2 + 3", "--format", "csv"]), "value\n5\n");
}

#[test]
fn a_failure_shows_its_reasons() {
    let cypher =
        "CREATE (:Term {value: 'x'})-[:PART_OF]->(:Sum:Term)-[:PART_OF]->(s:Sum) RETURN s.value";
    let failed = adder().call(&["run", "--parser", "cypher", cypher]);
    assert_eq!(failed.status, 1, "{failed:?}");
    for text in
        ["│ null", "│ Aborted", "│ NotEligible", "what it reads failed", "Failed: 0 Computed"]
    {
        assert!(failed.stdout.contains(text), "{text}: {failed:?}");
    }
    assert!(failed.stderr.starts_with("error: Add aborted"), "{failed:?}");
}

#[test]
fn many_tasks_are_tallied() {
    let cypher = "UNWIND range(1, 50) AS i CREATE (:Term {value: i})-[:PART_OF]->(:Sum)";
    let shown = output(&adder(), &["run", "--parser", "cypher", cypher]);
    assert!(shown.contains("│ Add  │ Computed │ 50    │"), "{shown}");
    assert_eq!(shown.lines().count(), 6, "{shown}");
}

#[test]
fn an_expression_may_start_with_a_minus() {
    let adder = adder();
    for arguments in [&["-2 + 3"][..], &["-2+3", "--memory"], &["--memory", "--", "-2+3"]] {
        assert_eq!(adder.run(arguments).rows, json!([[1]]));
    }
    adder.call(&["run", "-(1+2)"]).assert_refused(2, "expected integers");
    for arguments in [&["run", "--evnts"][..], &["run", "--evnts", "-2"], &["run", "-2", "--evnts"]]
    {
        adder.call(arguments).assert_refused(2, "unexpected argument '--evnts'");
    }
}

#[test]
fn reads_standard_input() {
    let finished =
        adder().call_with_input(&["run", "-", "--format", "csv"], "\u{feff}1 +\r\n2\r\n");
    assert_eq!(finished.stdout, "value\n3\n");
}

#[test]
fn events_go_to_standard_error() {
    let finished = adder().call(&["run", "--events", "--format", "json", "1 + 1"]);
    assert_eq!(finished.answer().rows, json!([[2]]));
    let state = |line| serde_json::from_str::<Value>(line).unwrap()["state"].take();
    let states = Vec::from_iter(finished.stderr.lines().map(state));
    assert_eq!(states, ["Instantiated", "Eligible", "Fireable", "Computing", "Computed"]);
}

#[test]
fn flags_choose_the_data_folder() {
    let adder = adder();
    assert!(output(&adder, &["tasks"]).contains("terms (many): (term:Term)-[r:PART_OF]->(sum)"));
    assert_eq!(adder.call(&["tasks", "--format", "json"]).rows()[1][0], "Nap");
    output(&adder, &["--memory", "run", "1"]);
    assert_eq!(adder.scratch().read_dir().unwrap().count(), 0);

    output(&adder, &["--name", "other", "run", "1"]);
    assert_eq!(adder.run(&["1", "--data", ".cypherflow/other"]).ran(), (0, 1));
    assert!(!adder.data_folder().exists());
    adder.call(&["--memory", "run", "1", "--data", "d"]).assert_refused(2, "together");
    adder.call(&["run", "1", "--name", "../up"]).assert_refused(2, "not a path");
    adder.call(&["run", "1", "--parser", "nope"]).assert_refused(2, "sum, cypher");
}

#[test]
fn a_service_has_commands_of_its_own() {
    let adder = adder();
    let finished = adder.call(&["doubles", "3", "--format", "csv"]);
    assert_eq!((&*finished.stdout, &*finished.stderr), ("sums\n3\n", ""));
    adder.call(&["doubles", "many"]).assert_refused(2, "invalid value");
}

#[test]
fn rust_log_turns_on_tracing() {
    let finished = Finished::of(adder().command(&["run", "1"]).env("RUST_LOG", "cypherflow=info"));
    assert!(finished.stderr.contains("finished status=Succeeded"), "{finished:?}");
}
