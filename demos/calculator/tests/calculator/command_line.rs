//! The shape of the output, and where data goes.

use serde_json::{Value, json};

use crate::calculator;

#[test]
fn run_prints_exactly_these_keys() {
    let mut printed: Value = calculator().call(&["run", "--format", "json", "(2 + 3) * 4"]).json();
    assert!(printed["id"].take().is_string());
    let expected = json!({
        "id": null, "status": "Succeeded", "columns": ["value"], "rows": [[20]],
        "counts": {"Computed": 5, "Cached": 0, "Aborted": 0, "NotEligible": 10}, "errors": [],
    });
    assert_eq!(printed, expected);
}

#[test]
fn query_prints_columns_and_rows() {
    let printed: Value =
        calculator().call(&["query", "--format", "json", "RETURN 1 AS one"]).json();
    assert_eq!(printed, json!({"columns": ["one"], "rows": [[1]]}));
}

#[test]
fn the_exit_status_tells_success_failure_and_bad_input_apart() {
    let calculator = calculator();
    for (arguments, status) in [
        (&["run", "1 + 1"][..], 0),
        (&["run", "-2**2"], 0),
        (&["tasks"], 0),
        (&["run", "1 / 0"], 1),
        (&["run", "1 +"], 2),
        (&["run", "--parser", "lisp", "(+ 1 1)"], 2),
        (&["run", "--parser", "cypher", "MATCH ("], 2),
        (&["query", "RETURN $missing"], 2),
        (&["run"], 2),
    ] {
        assert_eq!(calculator.call(arguments).status, status, "{arguments:?}");
    }
}

#[test]
fn data_goes_to_the_default_folder_the_chosen_one_or_nowhere() {
    let calculator = calculator();
    assert_eq!(calculator.run(&["--memory", "1 + 2"]).ran(), (3, 0));
    assert_eq!(calculator.scratch().read_dir().unwrap().count(), 0);

    assert_eq!(calculator.run(&["--data", "elsewhere", "1 + 2"]).ran(), (3, 0));
    assert!(!calculator.data_folder().exists());
    assert_eq!(calculator.run(&["1 + 2"]).ran(), (3, 0));
    assert!(calculator.data_folder().is_dir());
    assert_eq!(calculator.run(&["--data", "elsewhere", "1 + 2"]).ran(), (0, 3));
}

#[test]
fn the_tasks_have_pinned_versions() {
    let tasks = "CALL cypherflow.tasks() YIELD name, version RETURN version, collect(name)";
    let names =
        ["Number", "Addition", "Subtraction", "Multiplication", "Division", "Exponentiation"];
    assert_eq!(calculator().query(&[tasks]), json!([["1", names]]));
}
