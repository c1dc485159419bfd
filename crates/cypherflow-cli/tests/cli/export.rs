use std::fs;

use cypherflow_tests::Sandbox;
use quick_xml::{Reader, events::Event};
use serde_json::Value;

use crate::{adder, cypherflow, output, read, write};

/// Values and names that a careless format would change.
const AWKWARD: &str = r#"
    UNWIND ['007', '=1+1', "'=1", "'tis", ' a ', '-', 'a,"b";\r\nc', '\u001b<&>\\', 'true', '\t'] AS text
    CREATE (:Text {text: text, `=sum`: 1, `a:int`: 1.0, ` pad`: true, `"q"`: 0.0 / 0.0});
    UNWIND ['', '1', 1, 1.0, -0.0, 1e300, 9223372036854775807, -1.0 / 0.0, 'NaN', [], [0.0 / 0.0, null],
            {`$float`: 'NaN'}, {`$$float`: {a: 1.0 / 0.0}}] AS any
    CREATE (a:`x;y`:`[z` {any: any})-[:`-A B;` {any: any, `=sum`: 2}]->(), (a)-[:LOOP]->(a);"#;

fn awkward() -> Sandbox {
    let db = cypherflow();
    let finished = db.call_with_input(&["shell"], AWKWARD);
    assert_eq!(finished.status, 0, "{finished:?}");
    db
}

#[test]
fn json_lines_and_csv_import_to_the_same_graph() {
    // A table writes the values in a list as literals, which tell all types apart.
    let everything = ["query", "MATCH (a) OPTIONAL MATCH (a)-[r]->(b) RETURN [a, r, b]"];
    let db = awkward();
    let original = output(&db, &everything);
    assert!(original.contains("any: [NaN, null]"), "{original}");
    for file in ["a.jsonl", "a.csv"] {
        let name = format!("--name={file}");
        output(&db, &["export", file]);
        output(&db, &["import", file, &name]);
        assert_eq!(output(&db, &[&everything[..], &[&name]].concat()), original, "{file}");
    }
    let csv = read(&db, "a.csv");
    assert!(csv.contains(",'=sum:int,") && csv.contains(",'=1+1\n"), "{csv}");
}

#[test]
fn graphml_is_well_formed() {
    let xml = output(&awkward(), &["export", "--as", "graphml"]);
    let (mut reader, mut elements) = (Reader::from_str(&xml), 0);
    loop {
        match reader.read_event().unwrap() {
            Event::Eof => break,
            Event::Start(tag) => {
                elements += usize::from(tag.starts_with("node ") || tag.starts_with("edge "))
            }
            _ => {}
        }
    }
    assert_eq!(elements, 36 + 26);
    assert!(xml.contains("\u{fffd}&lt;&amp;&gt;\\<") && xml.contains("&#13;\nc<"), "{xml}");
    assert!(xml.contains(r#"attr.name="a:int" attr.type="double""#), "{xml}");
}

#[test]
fn dot_is_escaped() {
    let db = cypherflow();
    output(&db, &["query", r#"CREATE (a:A {t: '"\\N&lt;\n'})-[:`R"`]->(a)"#]);
    let dot = output(&db, &["export", "--as", "dot"]);
    assert!(dot.contains(r#"[label=":A\nt: '\"\\\\N&amp;lt;\\n'"];"#), "{dot}");
    assert!(dot.contains(r#"n0 -> n0 [label="R\""];"#), "{dot}");
}

#[test]
fn exports_each_part() {
    let adder = adder();
    adder.run(&["1 + 2"]);
    output(&adder, &["query", "CREATE (:Note)"]);
    let names = |graph| {
        let name = |line| {
            let element: Value = serde_json::from_str(line).unwrap();
            element["labels"][0].as_str().or(element["type"].as_str()).unwrap().to_owned()
        };
        let mut names =
            Vec::from_iter(output(&adder, &["export", "--graph", graph]).lines().map(name));
        names.sort();
        names.dedup();
        names.join(" ")
    };
    assert_eq!(names("facts"), "Note");
    assert_eq!(names("results"), "PART_OF Sum Term");
    assert_eq!(names("experience"), "Note PART_OF Sum Term");
    assert_eq!(names("submissions"), "HAS_TASK OUTPUTS PART_OF Submission Sum Task Term");
}

#[test]
fn a_bad_destination_is_named() {
    let db = cypherflow();
    db.call(&["export", "a.xlsx"]).assert_refused(2, "add --as");
    db.call(&["export", "gone/a.csv"]).assert_refused(1, "cannot write gone/a.csv");
}

#[test]
#[cfg(unix)]
fn a_failed_export_leaves_the_old_file() {
    let db = cypherflow();
    // Small on disk, but large as CSV: every row has a cell for every key.
    let objects = (0..3000).map(|key| format!("{{\"k{key}\": 1}}\n")).collect::<String>();
    assert_eq!(
        db.call_with_input(&["import", "-", "--as", "jsonl", "--label", "A"], &objects).status,
        0
    );
    write(&db, "a.csv", "good");
    let limited = "trap '' XFSZ; ulimit -f 8000; cypherflow export a.csv";
    cypherflow_tests::Finished::of(&mut db.shell(limited)).assert_refused(1, "cannot write a.csv");
    assert_eq!(read(&db, "a.csv"), "good");
    assert_eq!(fs::read_dir(db.scratch()).unwrap().count(), 2);
}

#[test]
fn contributions_go_on_adding_up_and_expiring() {
    let (db, later) = (cypherflow(), 32_000_000_000_000i64);
    let parts = format!("[[1.5, {later}], [16777215, null], [16777214, null], [7, 1]]");
    let lines = format!(
        r#"{{"id": 0}}
           {{"start": 0, "end": 0, "type": "L", "properties": {{"a": 1}}, "contributions": {parts}}}
           {{"start": 0, "end": 0, "type": "L", "properties": {{"weight": 2}}}}
           {{"start": 0, "end": 0, "type": "GONE", "contributions": [[1, 1]]}}"#
    );
    write(&db, "first.jsonl", &lines);
    output(&db, &["import", "first.jsonl"]);
    let original = output(&db, &["export"]);
    let rels = original.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let [weighted, plain] = &Vec::from_iter(rels)[..] else { panic!("{original}") };
    let exact = serde_json::json!([[1.5, later], [33554428.0, null], [1.0, null]]);
    assert_eq!((&weighted["contributions"], &weighted["properties"]["a"]), (&exact, &1.into()));
    assert_eq!((plain.get("contributions"), &plain["properties"]["weight"]), (None, &2.into()));
    let sorted = |text: &str| {
        let rel: Value = serde_json::from_str(text.lines().nth(1).unwrap()).unwrap();
        let mut parts = rel["contributions"].as_array().unwrap().clone();
        parts.sort_by_key(Value::to_string);
        (parts, rel["properties"].clone(), text.lines().count())
    };
    for file in ["a.jsonl", "a.csv"] {
        let name = format!("--name={file}");
        output(&db, &["export", file]);
        output(&db, &["import", file, &name]);
        assert_eq!(sorted(&output(&db, &["export", &name])), sorted(&original), "{file}");
    }
}
