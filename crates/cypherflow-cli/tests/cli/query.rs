use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use serde_json::{Value, json};

use crate::{adder, cypherflow, output};

#[test]
fn writes_last_and_are_counted() {
    let db = cypherflow();
    let written = output(&db, &["query", "CREATE (:A {x: 1})-[:R]->(:A)"]);
    assert_eq!(
        written,
        "2 nodes created, 1 relationship created, 1 property set, 2 labels added\n"
    );
    let changed =
        db.call(&["query", "--format", "json", "MATCH (a {x: 1}) SET a.x = 2 RETURN a.x"]);
    assert_eq!(changed.stdout, "{\"columns\":[\"a.x\"],\"rows\":[[2]]}\n");
    assert_eq!(changed.stderr, "1 property set\n");
}

#[test]
fn no_rows_still_have_columns() {
    let (db, none) = (cypherflow(), "MATCH (n) RETURN n");
    assert_eq!(output(&db, &["query", none, "--format", "csv"]), "n\n");
    assert_eq!(
        output(&db, &["query", none, "--format", "json"]),
        "{\"columns\":[\"n\"],\"rows\":[]}\n"
    );
}

#[test]
fn reads_the_history() {
    let adder = adder();
    adder.run(&["1 + 2"]);
    let rows = adder.query(&["--graph", "submissions", "MATCH (s:Submission) RETURN s.expression"]);
    assert_eq!(rows, json!([["1 + 2"]]));
}

#[test]
fn parameters_are_json_or_text() {
    let db = cypherflow();
    let cases = [
        ("12", json!(12)),
        ("-9223372036854775808", json!(i64::MIN)),
        ("1.0", json!(1.0)),
        ("007", json!("007")),
        ("", json!("")),
        ("a=b", json!("a=b")),
        (r#""12""#, json!("12")),
        (
            r#"{"a": [null, "\" 99999999999999999999 "]}"#,
            json!({"a": [null, "\" 99999999999999999999 "]}),
        ),
        ("0.99999999999999999999", json!(1.0)),
    ];
    for (text, value) in cases {
        assert_eq!(
            db.query(&["--memory", "RETURN $p", "--param", &format!("p={text}")]),
            json!([[value]])
        );
    }
    for (param, complaint) in [
        ("p=9223372036854775808", "64 bits"),
        ("p=[-99999999999999999999]", "64 bits"),
        ("p=1e999", "out of range"),
        ("p", "expected a name"),
    ] {
        db.call(&["query", "RETURN $p", "--param", param]).assert_refused(2, complaint);
    }
}

#[test]
fn the_status_tells_bad_input_from_failure() {
    let db = cypherflow();
    db.call(&["query", "--format", "json", "RETRN 1"]).assert_refused(2, "line 1, column 1");
    db.call(&["query", "--format", "csv", "RETURN 1 / 0"]).assert_refused(1, "zero");
}

#[test]
fn plans_are_shown() {
    let (db, explain) = (cypherflow(), "EXPLAIN MATCH (n) RETURN n");
    let json: Value = db.call(&["query", explain, "--format", "json"]).json();
    let plan = json["plan"].as_str().unwrap().trim_end();
    assert_eq!(output(&db, &["query", explain]).trim_end(), plan);
    assert_eq!(db.call(&["query", explain, "--format", "csv"]).stderr.trim_end(), plan);
}

#[test]
fn text_cannot_drive_a_terminal() {
    let (db, param) = (cypherflow(), "p=\x1b[2J\r\n\u{9b}\u{202e}");
    let table = output(&db, &["query", "RETURN $p AS `\x07`, [$p], {`\x1b`: 1}", "--param", param]);
    assert!(table.contains(r"\u001b[2J\r\n\u009b\u202e"), "{table}");
    let error = db.call(&["query", "RETURN `\x1b[2J`"]).stderr;
    let is_raw = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    assert!(!table.contains(is_raw) && !error.contains(is_raw), "{table:?} {error:?}");
}

#[test]
fn text_cannot_run_in_a_spreadsheet() {
    let cypher =
        "RETURN '=1+1' AS `@a`, ' +x' AS b, -1 AS c, '-1' AS d, \"'tis\" AS e, [1, 2] AS f";
    let csv = output(&cypherflow(), &["query", cypher, "--format", "csv"]);
    assert_eq!(csv, "'@a,b,c,d,e,f\n'=1+1,' +x,-1,'-1,'tis,\"[1,2]\"\n");
}

#[test]
fn rows_stream_and_a_closed_pipe_ends_quietly() {
    let endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN a, b";
    let db = cypherflow();
    for format in ["csv", "json"] {
        let mut command = db.command(&["query", endless, "--format", format]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        assert!(!BufReader::new(child.stdout.take().unwrap()).fill_buf().unwrap().is_empty());
        let ended = child.wait_with_output().unwrap();
        assert_eq!((ended.status.code(), &*ended.stderr), (Some(0), &b""[..]));
    }
}
