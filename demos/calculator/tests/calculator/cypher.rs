//! The calculator's tasks, driven by Cypher.

use serde_json::json;

use crate::calculator;

#[test]
fn a_pattern_is_computed_and_shares_the_cache_with_expressions() {
    let calculator = calculator();
    let sum = "MATCH (:Number {value: 2})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4})
               RETURN s.value";
    for ran in [(3, 0), (0, 3)] {
        let answer = calculator.run(&["--parser", "cypher", sum]);
        assert_eq!((answer.ran(), answer.rows, answer.notice), (ran, json!([[6]]), None));
    }
    assert_eq!(calculator.run(&["2 + 4"]).ran(), (0, 3));
}

#[test]
fn each_task_reads_its_roles() {
    let calculator = calculator();
    for (left, right, value) in [
        ("AUGEND", "ADDEND", 8),
        ("MINUEND", "SUBTRAHEND", 4),
        ("MULTIPLICAND", "MULTIPLIER", 12),
        ("DIVIDEND", "DIVISOR", 3),
        ("BASE", "EXPONENT", 36),
    ] {
        let cypher = format!(
            "CREATE (:Number {{value: $a}})-[:{left}]->(n:Number)<-[:{right}]-(:Number {{value: $b}})
             RETURN n.value"
        );
        let answer = calculator.run(&["--parser=cypher", "--param=a=6", "--param=b=2", &cypher]);
        assert_eq!(answer.rows, json!([[value]]));
    }
}

#[test]
fn a_query_finds_what_was_computed_and_computes_nothing() {
    let calculator = calculator();
    let operands = "MATCH (a)-[r]->(:Number {value: 20}) RETURN a.value, type(r) ORDER BY a.value";
    assert_eq!(calculator.query(&[operands]), json!([]));
    calculator.run(&["(2 + 3) * 4"]);
    assert_eq!(calculator.query(&[operands]), json!([[4, "MULTIPLIER"], [5, "MULTIPLICAND"]]));

    let sum = "MATCH (:Number {value: 2})-[:AUGEND]->(s)<-[:ADDEND]-(:Number {value: 4}) RETURN s";
    assert_eq!(calculator.query(&[sum]), json!([]));
}

#[test]
fn an_answer_from_experience_never_pairs_the_operands_of_two_sums() {
    let calculator = calculator();
    calculator.run(&["(1 + 4) * (2 + 3)"]);
    let sums = "MATCH (a:Number)-[:AUGEND]->(:Number {value: 5})<-[:ADDEND]-(b:Number)
                RETURN a.value, b.value ORDER BY a.value";
    let answer = calculator.run(&["--parser", "cypher", sums]);
    assert_eq!((answer.ran(), answer.rows), ((0, 0), json!([[1, 4], [2, 3]])));
    assert!(answer.notice.is_some());
}

#[test]
fn a_written_value_must_be_a_finite_number() {
    for value in ["'two'", "[2]", "0.0 / 0.0"] {
        let cypher = format!(
            "CREATE (:Number {{value: {value}}})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {{value: 1}})
             RETURN s.value"
        );
        let answer = calculator().run(&["--parser", "cypher", &cypher]);
        answer.assert_failed(&["Number aborted", "expected a finite number"]);
    }
}

#[test]
fn a_misspelt_role_fails_and_the_nearest_task_is_named() {
    let cypher = "CREATE (:Number {value: 1})-[:AUGEND]->(s:Number)<-[:ADEND]-(:Number {value: 1})
                  RETURN s.value";
    calculator().run(&["--parser", "cypher", cypher]).assert_failed(&["Addition", "ADDEND"]);
}
