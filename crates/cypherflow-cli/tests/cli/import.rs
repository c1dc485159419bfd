use cypherflow_tests::{Finished, Sandbox};
use serde_json::{Value, json};

use crate::{cypherflow, output, write};

/// Imports a file into a new folder. `flags` are separated by spaces.
fn import(file: &str, contents: impl AsRef<[u8]>, flags: &str) -> (Sandbox, Finished) {
    let db = cypherflow();
    write(&db, file, contents);
    let finished =
        db.call(&Vec::from_iter(["import", file].into_iter().chain(flags.split_whitespace())));
    (db, finished)
}

/// The properties of the nodes that a file gives.
#[track_caller]
fn imported(file: &str, contents: impl AsRef<[u8]>, flags: &str) -> Value {
    let (db, finished) = import(file, contents, &format!("--label A {flags}"));
    assert_eq!(finished.status, 0, "{finished:?}");
    db.query(&["MATCH (n:A) RETURN collect(properties(n))"])[0][0].take()
}

#[track_caller]
fn assert_refused(file: &str, contents: impl AsRef<[u8]>, flags: &str, complaint: &str) {
    let (db, finished) = import(file, contents, flags);
    finished.assert_refused(2, complaint);
    assert_eq!(db.query(&["MATCH (n) RETURN count(n)"]), json!([[0]]));
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let expected = json!([{"name": "Böll, H.", "n": 1.5, "ok": true}, {"name": "Ada", "n": 2.0}]);
    let clean = "name,n,ok\n\"Böll, H.\",1.5,true\nAda,2,\n";
    let cases = [
        (clean, ""),
        (&format!("\u{feff}{}", clean.replace('\n', "\r\n")), ""),
        (&clean.replace('\n', "\r"), ""),
        (clean.trim_end(), ""),
        ("name;n;ok\nBöll, H.;1.5;TRUE\nAda;2;\n", ""),
        ("name;n;ok\nBöll, H.;1,5;TRUE\nAda;2;\n", "--decimal-comma"),
        ("name\tn\tok\nBöll, H.\t1.5E+00\tTrue\nAda\t2\t\n", ""),
        ("sep=#\nname#n#ok\nBöll, H.#1.5#true\nAda#2#\n", ""),
        ("\nn , name , ok,\n\n1.5, \"Böll, H.\", true,\n  \n,,,\n2, Ada, ,\n,,,\n", ""),
        ("name:STRING,n:Float,ok:bool,x:ignore\n\"Böll, H.\",1.5,true,?\nAda,2,,?\n", ""),
        (&format!("Members \"2024\n\n{clean}"), "--skip 2"),
    ];
    for (contents, flags) in cases {
        assert_eq!(imported("a.CSV", contents, flags), expected, "{contents:?}");
    }
    let utf16 =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(imported("a.txt", utf16, "--as csv"), expected);
}

#[test]
fn digits_that_a_number_would_spoil_stay_text() {
    for code in ["007", "1e5", "+4930", "99999999999999999999"] {
        let (db, finished) = import("a.csv", format!("x\n12\n{code}\n"), "--label A");
        let note = format!("a.csv, line 3: the column `x` is read as text, because of `{code}`");
        assert!(finished.stderr.contains(&note), "{finished:?}");
        assert_eq!(db.query(&["MATCH (n) RETURN n.x"]), json!([["12"], [code]]));
    }
    assert_eq!(
        imported("a.csv", "x,y\n007,1\n", "--column x:int --column y:string"),
        json!([{"x": 7, "y": "1"}])
    );
}

#[test]
fn a_bad_or_unclear_csv_row_is_named_and_nothing_is_stored() {
    let cases = [
        ("x,y\r\n1,\"a\r\nb\"\r\n\r\nn/a,c\r\n", "a.csv, line 5: `n/a` in the column `x`"),
        ("x:int\n1\n1.5\n", "line 3: in the column `x`, `1.5` is not an integer"),
        ("x:float\n1e999\n", "line 2: in the column `x`, `1e999` is not a number"),
        ("x;y\n1,5;a\n", "line 2: `1,5` in the column `x` has a decimal comma"),
        ("x;y\n1.234;a\n", "line 2: `1.234` in the column `x` may have"),
        (
            "x\n0.5\n9007199254740993\n",
            "line 3: `9007199254740993` in the column `x` would be rounded",
        ),
        ("x\ntrue\nmaybe\n", "line 3: `maybe`"),
        ("x,y\n1,2\n3\n", "line 3: the row has 1 of the 2 cells"),
        ("x,y\n1,\"open\n2,b\n", "line 2: a quote in this row is never closed"),
        ("x,y\n1,\"open\n2,\"b\"x\n", "line 2: a quoted cell goes on"),
        ("Members\n\nx;y\n1;2\n", "add --skip 2"),
        ("Members,,\nx,y,z\n1,2,3\n", "add --skip 1"),
        ("x,y;z\n1,2;3\n", "add --separator"),
        ("x,x\n1,2\n", "line 1: two columns are named `x`"),
        ("x:date\n1\n", "line 1: the header `x:date` names no known type"),
        ("x,taskId\n1,\n2,3\n", "line 3: the engine sets `taskId`"),
        (":ID\n1\n1\n", "line 3: an earlier node has the id `1`"),
        (
            ":ID,:START_ID,:END_ID,:TYPE\n,1,2,R\n1,,,\n",
            "line 2: no node in these files has the id `2`",
        ),
        ("", "a.csv is empty"),
    ];
    for (contents, complaint) in cases {
        assert_refused("a.csv", contents, "--label A", complaint);
    }
    assert_refused("a.csv", b"x\nok\nB\xf6ll\n", "--label A", "line 3: this is not UTF-8");
    assert_refused("a.csv", "x\n1\n", "", "add --label");
    assert_refused("a.csv", "x\n1\n", "--label A --column y:int", "no CSV file has a column `y`");
    assert_refused("a.xlsx", "x\n1\n", "--label A", "--as csv");
    cypherflow().call(&["import", "gone.csv"]).assert_refused(2, "cannot read gone.csv");
}

#[test]
fn plain_objects_keep_their_types() {
    let lines =
        "\u{feff}{\"a\": 1, \"b\": [1.0, {\"c\": null}]}\r\n\r\n{\"a\": \"1\", \"b\": null}";
    assert_eq!(
        imported("a.NDJSON", lines, ""),
        json!([{"a": 1, "b": [1.0, {"c": null}]}, {"a": "1"}])
    );
}

#[test]
fn a_bad_json_line_is_named_and_nothing_is_stored() {
    let cases = [
        (r#"{"properties": {"a": NaN}}"#, "found `NaN}}`"),
        (r#"{"properties": {"a": 99999999999999999999}}"#, "does not fit in 64 bits"),
        (r#"[{"a": 1}]"#, "found an array"),
        (r#"{"name": "Ada"}"#, "add --label"),
        (r#"{"labels": "A"}"#, "list of strings"),
        (r#"{"start": 1, "end": 1}"#, "no type"),
        (r#"{"start": 1, "type": "R"}"#, "no `end`"),
    ];
    for (line, complaint) in cases {
        let (db, finished) = import("a.jsonl", format!("{{\"id\": 1}}\n\n{line}\n"), "");
        finished.assert_refused(2, "a.jsonl, line 3: ");
        finished.assert_refused(2, complaint);
        assert_eq!(output(&db, &["export"]), "");
    }
}

const PAIRS: &str =
    "MATCH (a)-[r]->(b) RETURN a.name, type(r), properties(r), b.name ORDER BY a.name";

#[test]
fn ids_join_files_in_any_order() {
    let db = cypherflow();
    write(&db, "lives.csv", ":start_id(P),:End_Id(C),since\n1,1,1815\n");
    write(&db, "people.csv", "id:id(P),name,:label\n1,Ada,Person;Poet\n");
    write(&db, "cities.csv", ":ID(C),name,:LABEL\n1,London,City\n");
    let counts = db.call(&[
        "import",
        "lives.csv",
        "people.csv",
        "cities.csv",
        "--type",
        "IN",
        "--format",
        "json",
    ]);
    assert_eq!(counts.rows(), json!([[2, 1]]));
    assert_eq!(db.query(&[PAIRS]), json!([["Ada", "IN", {"since": 1815}, "London"]]));
    assert_eq!(db.query(&["MATCH (p:Person:Poet) RETURN p.id"]), json!([[1]]));
}

#[test]
fn keys_name_stored_nodes() {
    let db = cypherflow();
    output(
        &db,
        &[
            "query",
            "CREATE (:P {name: 'a', k: 7}), (:P {name: 'b', k: '007'}), (:P {k: 2}), (:P {k: '2'})",
        ],
    );
    let link = |kind, input| {
        db.call_with_input(
            &["import", "-", "--as", kind, "--type", "R", "--from", "x=P.k", "--to", "y=P.k"],
            input,
        )
    };
    link("csv", "x,y\n7,007\n7,8\n")
        .assert_refused(2, "standard input, line 3: no :P node has k = '8'");
    link("csv", "x,y\n7,2\n").assert_refused(2, "line 2: 2 :P nodes have");
    link("csv", "x,Y\n7,2\n").assert_refused(2, "no column `y` among: x, Y");
    assert_eq!(link("csv", "x,y,w\n7,007,1\n").stdout, "1 relationship created\n");
    assert_eq!(link("jsonl", r#"{"x": "007", "y": 7, "w": 2}"#).status, 0);
    assert_eq!(db.query(&[PAIRS]), json!([["a", "R", {"w": 1}, "b"], ["b", "R", {"w": 2}, "a"]]));
}

#[test]
fn a_row_that_breaks_a_constraint_is_named() {
    let db = cypherflow();
    output(&db, &["query", "CREATE CONSTRAINT one FOR (a:A) REQUIRE a.x IS UNIQUE"]);
    let finished =
        db.call_with_input(&["import", "-", "--as", "csv", "--label", "A"], "x\n1\n2\n1\n");
    finished.assert_refused(2, "line 4: constraint `one`");
}
