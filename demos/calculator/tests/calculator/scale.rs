//! Large expressions. Work that grew faster than their size would not end, and recursion would crash.

use calculator::MAX_NESTING;
use cypherflow_tests::{Answer, Finished};
use serde_json::json;

use crate::calculator;

fn run(expression: &str) -> Finished {
    calculator().call_with_input(&["run", "--memory", "--format", "json", "-"], expression)
}

#[track_caller]
fn check(expression: &str, value: i64, ran: (u64, u64)) {
    let answer: Answer = run(expression).answer();
    assert_eq!((&answer.rows, answer.ran()), (&json!([[value]]), ran));
}

#[test]
fn a_sum_of_a_million_terms() {
    // One Number and every Addition are computed; the other ones are the same number again.
    check(&["1"].repeat(1_000_000).join("+"), 1_000_000, (1_000_000, 999_999));
}

#[test]
fn a_balanced_tree() {
    let tree = (0..16).fold("1".to_owned(), |half, _| format!("({half}+{half})"));
    check(&tree, 1 << 16, (17, (2 << 16) - 1 - 17));
}

#[test]
fn a_long_chain_of_powers() {
    check(&format!("2{}", "**1".repeat(50_000)), 2, (4, 100_001 - 4));
}

#[test]
fn a_long_chain_of_signs() {
    check(&format!("{}5", "-".repeat(50_001)), -5, (4, 100_001 - 4));
}

#[test]
fn parentheses_nest_up_to_the_limit() {
    let nested = |depth| format!("{}0{}", "(1+".repeat(depth), ")".repeat(depth));
    check(&nested(MAX_NESTING), 1000, (1002, 999));

    let complaint = "parentheses nest more than 1000 deep (line 1, column 3001)";
    for depth in [MAX_NESTING + 1, 1_000_000] {
        let refused = run(&nested(depth));
        refused.assert_refused(2, complaint);
        assert!(refused.stderr.len() < 500, "the excerpt is not short");
    }
}
