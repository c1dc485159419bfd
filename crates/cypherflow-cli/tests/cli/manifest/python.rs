use std::path::Path;

use serde_json::json;

use super::*;

#[test]
#[ignore = "needs Python; .ci/run runs it"]
fn a_paragraph_reruns_only_its_chunk_and_what_depends_on_it() {
    let sandbox = cypherflow();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/documents");
    assert!(sandbox.shell(r#"cp -R "$0"/* ."#).arg(example).status().unwrap().success());
    let run = || sandbox.run(&["texts/*.txt"]);
    let computed = |answer: &Answer| {
        let tasks = "MATCH (:Submission {id: $id})-[:HAS_TASK]->(t {state: 'Computed'})-[:OUTPUTS]->(n)
            RETURN t.name, CASE t.name WHEN 'Analyse' THEN left(n.text, 11) ELSE n.file.path END ORDER BY t.name";
        sandbox.query(&[
            "--graph",
            "submissions",
            "--param",
            &format!("id=\"{}\"", answer.id),
            tasks,
        ])
    };
    let only =
        |chunk| json!([["Analyse", chunk], ["Split", "texts/bread.txt"], ["Summarise", null]]);

    let first = run();
    assert_eq!(first.ran(), (16, 0));
    let keywords = ["yeast", "dough", "flour"];
    assert_eq!(
        first.rows[0],
        json!(["texts/bread.txt", keywords, "Yeast turns flour into gas, which the dough traps."])
    );
    assert_eq!(run().ran(), (0, 16));

    edit(&sandbox, "texts/bread.txt", "A cold night", "A cool night");
    assert_eq!(computed(&run()), only("A cool nigh"));
    edit(&sandbox, "texts/bread.txt", "Bread needs", "Start early.\n\nBread needs");
    assert_eq!(computed(&run()), only("Start early"));

    write(
        &sandbox,
        "texts/tides.txt",
        format!("\u{feff}{}", read(&sandbox, "texts/tides.txt").replace('\n', "\r\n")),
    );
    assert_eq!(run().ran(), (1, 16), "the same paragraphs");
    edit(&sandbox, "summarise.py", "Picks", "Chooses");
    assert_eq!(run().ran(), (3, 14), "one task's script");
    edit(&sandbox, "worker.py", "The loop", "A loop");
    assert_eq!(run().ran(), (17, 0), "a module that all of them import");
}

#[test]
#[ignore = "needs Python; .ci/run runs it"]
fn modules_and_packages_are_part_of_the_version() {
    let sandbox = cypherflow();
    let manifest = format!("{JOB}command = ['python3', '-m', 'work']\nenv.PYTHONPATH = 'lib'");
    write(&sandbox, "cypherflow.toml", manifest);
    fs::create_dir_all(sandbox.scratch().join("lib/tools")).unwrap();
    write(&sandbox, "lib/tools/__init__.py", "from . import (\n    deep,\n)");
    let work = "import json, sys, tools\nfor line in sys.stdin:\n  print(json.dumps({'properties': {'out': tools.deep.VALUE}}))";
    write(&sandbox, "work.py", work);
    for value in [1, 2] {
        write(&sandbox, "lib/tools/deep.py", format!("VALUE = {value}"));
        assert_eq!(job(&sandbox, 1).rows, json!([[value]]));
    }
    edit(&sandbox, "work.py", "tools.deep.VALUE", "1 / 0");
    job(&sandbox, 1).assert_failed(&["exit status: 1", "ZeroDivisionError"]);
}
