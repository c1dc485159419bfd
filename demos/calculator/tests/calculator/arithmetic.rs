//! Answers, and their types: in JSON, 3 differs from 3.0.

use serde_json::json;

use crate::calculator;

fn check_values(cases: &[(&str, &str)]) {
    let calculator = calculator();
    for (expression, value) in cases {
        let answer = calculator.run(&["--memory", expression]);
        assert_eq!(answer.rows.to_string(), format!("[[{value}]]"), "{expression}: {answer:?}");
    }
}

fn check_aborts(cause: &str, cases: &[(&str, &str)]) {
    let calculator = calculator();
    for (expression, task) in cases {
        let answer = calculator.run(&["--memory", expression]);
        answer.assert_failed(&[task, cause]);
        assert_eq!((answer.rows, answer.counts.aborted), (json!([[null]]), 1), "{expression}");
    }
}

#[test]
fn operators_bind_as_in_mathematics() {
    check_values(&[
        ("2 + 3 * 4", "14"),
        ("10 - 3 - 2", "5"),
        ("24 / 4 / 2", "3"),
        ("2**3**2", "512"),
        ("(2**3)**2", "64"),
        ("2 * 3**2", "18"),
        ("-2**2", "-4"),
        ("(-2)**2", "4"),
        ("2**-1", "0.5"),
        ("2**-1 * 4", "2.0"),
        ("2**-1**2", "0.5"),
        ("1--1", "2"),
        ("- - 3", "3"),
        ("-(2 + 3) * -2", "10"),
        (" 7\n\t+\r\n1 ", "8"),
    ]);
}

#[test]
fn integers_stay_exact() {
    check_values(&[
        ("6/2", "3"),
        ("007", "7"),
        ("9007199254740992 + 1", "9007199254740993"),
        ("9223372036854775806 / 2", "4611686018427387903"),
        ("9223372036854775807", "9223372036854775807"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("(-2)**63", "-9223372036854775808"),
        ("3**39", "4052555153018976267"),
        ("0**0", "1"),
        ("0**9999999999999", "0"),
        ("1**9999999999999", "1"),
        ("(-1)**9999999999999", "-1"),
        ("(-1)**-9223372036854775808", "1"),
    ]);
}

#[test]
fn all_else_is_decimal() {
    check_values(&[
        ("7/2", "3.5"),
        ("-7/2", "-3.5"),
        ("6.0/2", "3.0"),
        (".5 + 1. + 2.5e-1 + 1E2", "101.75"),
        ("0.1 + 0.2", "0.30000000000000004"),
        ("9**0.5", "3.0"),
        ("(-2)**-3", "-0.125"),
        ("(-1.0)**9007199254740993", "-1.0"),
    ]);
}

#[test]
fn zero_has_no_sign() {
    check_values(&[
        ("-0", "0"),
        ("-0.0", "0.0"),
        ("-(0.0)", "0.0"),
        ("0.0 * -1", "0.0"),
        ("(-2)**-9999999999999", "0.0"),
    ]);
}

#[test]
fn division_by_zero_aborts() {
    check_aborts(
        "division by zero",
        &[
            ("1/0", "Division"),
            ("0/0", "Division"),
            ("1.5 / -0.0", "Division"),
            ("0**-1", "Exponentiation"),
            ("0.0**-0.5", "Exponentiation"),
        ],
    );
}

#[test]
fn integer_overflow_aborts() {
    check_aborts(
        "integer overflow",
        &[
            ("9223372036854775807 + 1", "Addition"),
            ("-9223372036854775808 - 1", "Subtraction"),
            ("-(-9223372036854775808)", "Subtraction"),
            ("4294967296 * 4294967296", "Multiplication"),
            ("-9223372036854775808 / -1", "Division"),
            ("2**63", "Exponentiation"),
            ("2**4294967296", "Exponentiation"),
        ],
    );
}

#[test]
fn a_result_that_is_not_finite_aborts() {
    check_aborts(
        "decimal overflow",
        &[
            ("1e308 * 10", "Multiplication"),
            ("1 / 1e-320", "Division"),
            ("2.0**1024", "Exponentiation"),
        ],
    );
    check_aborts("not a real number", &[("(-8)**0.5", "Exponentiation")]);
}
