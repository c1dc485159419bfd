//! What one process leaves for the next.

use serde_json::{Value, json};

use crate::calculator;

#[test]
fn the_second_run_is_cached_from_disk() {
    let calculator = calculator();
    for ran in [(5, 0), (0, 5)] {
        let answer = calculator.run(&["(2 + 3) * 4"]);
        assert_eq!((answer.ran(), answer.counts.not_eligible), (ran, 10));
        assert_eq!(answer.rows, json!([[20]]));
    }
}

#[test]
fn a_step_is_reused_however_its_operands_came_about() {
    let calculator = calculator();
    calculator.run(&["(2 + 3) * 4"]);
    assert_eq!(calculator.run(&["(1 + 4) * 4"]).ran(), (2, 3));
}

#[test]
fn operands_of_other_steps_roles_or_types_make_no_hit() {
    let calculator = calculator();
    for (expression, value, ran) in [
        ("1+4", json!(5), (3, 0)),
        ("2+3", json!(5), (3, 0)),
        ("1+3", json!(4), (1, 2)),
        ("1.0+3", json!(4.0), (2, 1)),
        ("4-1", json!(3), (1, 2)),
        ("1-4", json!(-3), (1, 2)),
    ] {
        let answer = calculator.run(&[expression]);
        assert_eq!((answer.ran(), answer.rows), (ran, json!([[value]])), "{expression}");
    }
}

#[test]
fn an_abort_is_tried_again_and_other_branches_finish() {
    let calculator = calculator();
    for ran in [(5, 0), (0, 5)] {
        let answer = calculator.run(&["(1/0) + 2*3"]);
        answer.assert_failed(&["Division", "division by zero"]);
        assert_eq!((answer.ran(), answer.counts.aborted), (ran, 1));
    }
    let dependents = "MATCH (t:Task {name: 'Addition', state: 'NotEligible'})
                      WHERE t.reason CONTAINS 'division by zero' RETURN count(t)";
    assert_eq!(calculator.query(&["--graph", "submissions", dependents]), json!([[2]]));
}

#[test]
fn each_way_to_a_number_is_a_derivation_of_its_own() {
    let calculator = calculator();
    ["5+0", "1+4", "2+3"].iter().for_each(|sum| drop(calculator.run(&[sum])));

    let ways = "MATCH (a)-[r:AUGEND]->(:Number {value: 5})<-[s:ADDEND]-(b)
                WHERE r.derivation = s.derivation
                RETURN a.value, b.value, r.task, r.version ORDER BY a.value";
    let expected =
        json!([[1, 4, "Addition", "1"], [2, 3, "Addition", "1"], [5, 0, "Addition", "1"]]);
    assert_eq!(calculator.query(&[ways]), expected);

    // 5 is its own augend, and the walk ends all the same.
    let ancestors = "MATCH (a)-[*]->(:Number {value: 5}) RETURN DISTINCT a.value ORDER BY a.value";
    assert_eq!(calculator.query(&[ancestors]), json!([[0], [1], [2], [3], [4], [5]]));
}

#[test]
fn the_submissions_graph_outlives_its_process() {
    let calculator = calculator();
    let ids = ["2 + 3", "(2 + 3) / 0"].map(|expression| calculator.run(&[expression]).id);
    let history = |cypher| -> Value { calculator.query(&["--graph", "submissions", cypher]) };

    assert_eq!(
        history(
            "MATCH (s:Submission)
             RETURN s.id, s.expression, s.parser, s.status, s.startedAt <= s.finishedAt ORDER BY s.id"
        ),
        json!([
            [ids[0], "2 + 3", "calculator", "Succeeded", true],
            [ids[1], "(2 + 3) / 0", "calculator", "Failed", true],
        ])
    );
    assert_eq!(
        history(
            "MATCH (:Submission {status: 'Failed'})-[:HAS_TASK]->(t:Task)-[:OUTPUTS]->(n)
             WHERE t.state <> 'NotEligible' RETURN n.value, t.name, t.transitions[2..] ORDER BY n.value"
        ),
        json!([
            [0, "Number", ["Fireable", "Computing", "Computed"]],
            [2, "Number", ["Fireable", "Cached"]],
            [3, "Number", ["Fireable", "Cached"]],
            [5, "Addition", ["Fireable", "Cached"]],
            [null, "Division", ["Fireable", "Computing", "Aborted"]],
        ])
    );
    assert_eq!(
        history(
            "MATCH (t:Task) RETURN count(t), count(DISTINCT t.id), count(DISTINCT t.derivation),
                                   count(t.derivation) + count(t.reason)"
        ),
        json!([[23, 23, 4, 23]])
    );
}
