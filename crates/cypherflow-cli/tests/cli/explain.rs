//! `explain`, `run --dry-run` and `run --verify`.

use serde_json::{Value, json};

use crate::*;

fn json(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    serde_json::from_str(&output(sandbox, &[arguments, &["--format", "json"]].concat())).unwrap()
}

#[test]
fn submissions_tasks_derivations_and_results_can_each_be_named() {
    let adder = adder();
    assert_eq!(adder.call(&["explain"]).status, 2);
    output(&adder, &["run", "2 + 3"]);
    let id = json(&adder, &["run", "2 + 4"])["id"].take();
    let last = json(&adder, &["explain"]);
    let task = &last["explanations"][0]["task"];
    assert_eq!(last["explanations"][0]["differences"][0]["old"]["value"], 3);
    assert_eq!(json(&adder, &["explain", id.as_str().unwrap()]), last);
    assert_eq!(json(&adder, &["explain", &task["id"].to_string()]), last);
    assert!(output(&adder, &["explain"]).contains(".value: 3 → 4"));
    assert!(output(&adder, &["explain", "--format", "csv"]).contains(".value\",3,4,"));

    let lineage = json(&adder, &["explain", task["derivation"].as_str().unwrap()]);
    assert_eq!(lineage["rows"].as_array().unwrap().len(), 2);
    assert_eq!(
        json(&adder, &["explain", "MATCH (n {value: $n}) RETURN n", "--param", "n=6"]),
        lineage
    );

    for wrong in ["999", "abc", &"f".repeat(32), "RETURN 1", "CREATE (n:Fact) RETURN n"] {
        assert_eq!(adder.call(&["explain", wrong]).status, 2, "{wrong}");
    }
}

#[test]
fn a_dry_run_leaves_nothing_and_verifying_computes_again() {
    let adder = adder();
    let run = |flag: &str| json(&adder, &["run", flag, "2 + 3"])["counts"].take();
    for _ in 0..2 {
        assert_eq!(run("--dry-run"), json!({"Cached": 0, "WouldRun": 1, "Depends": 0}));
    }
    assert_eq!([&run("--verify")["Computed"], &run("--verify")["Computed"]], [1, 1]);
    assert_eq!(run("--dry-run")["Cached"], 1);
    assert_eq!(
        adder.call(&["run", "--parser", "cypher", "--dry-run", "CREATE (:Unknown)"]).status,
        1
    );
    assert_eq!(adder.call(&["run", "--dry-run", "--verify", "1"]).status, 2);
}
