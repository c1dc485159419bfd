//! Expressions that are refused.

use serde_json::json;

use crate::calculator;

#[test]
fn an_error_says_what_was_expected_and_where() {
    let calculator = calculator();
    for (expression, message, (line, column)) in [
        ("2 +", "expected a number, `-` or `(`, found the end", (1, 4)),
        ("2 +\n", "expected a number, `-` or `(`, found the end", (1, 4)),
        ("2 * * 3", "expected a number, `-` or `(`, found `*`", (1, 5)),
        ("()", "expected a number, `-` or `(`, found `)`", (1, 2)),
        ("1 +\n  π", "expected a number, `-` or `(`, found `π`", (2, 3)),
        ("inf", "expected a number, `-` or `(`, found `i`", (1, 1)),
        ("2 3", "expected an operator, found a number", (1, 3)),
        ("1.2.3", "expected an operator, found a number", (1, 4)),
        ("1e", "expected an operator, found `e`", (1, 2)),
        ("(1))", "expected an operator, found `)`", (1, 4)),
        ("1\u{1b}", "expected an operator, found `\\u{1b}`", (1, 2)),
        ("(2 + 3", "expected an operator or `)`, found the end", (1, 7)),
        ("1 + 9223372036854775808", "this integer does not fit in 64 bits", (1, 5)),
        ("-9223372036854775809", "this integer does not fit in 64 bits", (1, 2)),
        ("-9223372036854775808**1", "this integer does not fit in 64 bits", (1, 2)),
        (&"9".repeat(500), "this integer does not fit in 64 bits", (1, 1)),
        ("2 * 1e999", "this decimal is too large", (1, 5)),
    ] {
        let complaint = format!("{message} (line {line}, column {column})");
        calculator.call(&["run", expression]).assert_refused(2, &complaint);
    }
    assert_eq!(calculator.query(&["MATCH (n) RETURN count(n)"]), json!([[0]]));
}

#[test]
fn an_empty_expression_is_refused() {
    for expression in ["", " \n"] {
        calculator().call(&["run", expression]).assert_refused(2, "expected a number");
    }
}
