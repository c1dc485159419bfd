use cypherflow::Engine;
use cypherflow_cli::Manifest;
use serde_json::json;

use super::*;
use crate::adder;

fn computing(settings: &str) -> Sandbox {
    let sandbox = cypherflow();
    write(&sandbox, "cypherflow.toml", format!("{JOB}{settings}"));
    sandbox
}

#[test]
fn many_gives_lists_and_optional_gives_null() {
    let sandbox = computing(
        r#"inputs.parts = { path = "(p:Part)-[r:IN]->(j)", cardinality = "many" }
        inputs.extra = { path = "(e:Extra)-[s:ON]->(j)", cardinality = "optional" }
        compute = "{out: [[x IN p | x.v], [x IN r | type(x) + x.at], e.v, labels(j), j.n]}""#,
    );
    let parts =
        "CREATE (:Part {v: 2.0})-[:IN {at: 'b'}]->(j:Job {n: 7})<-[:IN {at: 'a'}]-(:Part {v: 1})";
    let answer = sandbox.run(&[&format!("{parts} RETURN j.out")]);
    assert_eq!(answer.rows, json!([[[[1, 2.0], ["INa", "INb"], null, ["Job"], 7]]]));
    let answer = sandbox.run(&["CREATE (:Extra {v: 5})-[:ON]->(j:Job) RETURN j.out"]);
    assert_eq!(answer.rows, json!([[[[], [], 5, ["Job"], null]]]));
}

#[test]
fn a_changed_setting_or_formula_reruns_and_going_back_is_a_hit() {
    let sandbox = computing("config = { size = 200 }\ncompute = '{out: j.n * $config.size}'");
    let after = |old, new| {
        edit(&sandbox, "cypherflow.toml", old, new);
        let answer = job(&sandbox, 2);
        (answer.rows[0][0].clone(), answer.ran())
    };
    assert_eq!(after("200", "200"), (json!(400), (1, 0)));
    assert_eq!(after("200", "400"), (json!(800), (1, 0)));
    assert_eq!(after("400", "200"), (json!(400), (0, 1)));
    assert_eq!(after("*", "+"), (json!(202), (1, 0)));
    assert_eq!(after("config =", "retries = 2 # again\nconfig ="), (json!(202), (0, 1)));
}

#[test]
fn priority_chooses_and_volatile_is_never_reused() {
    let other = JOB.replace("Work", "Roll");
    let sandbox = computing(&format!(
        "compute = '{{out: 0}}'\n{other}priority = 1\nvolatile = true\ncompute = '{{out: randomUUID()}}'"
    ));
    let (first, second) = (job(&sandbox, 1), job(&sandbox, 1));
    assert_eq!((first.ran(), second.ran()), ((1, 0), (1, 0)));
    assert_ne!(first.rows, second.rows);
}

#[test]
fn a_failing_formula_aborts_its_task() {
    job(&computing("compute = '{out: 1 / j.n}'"), 0).assert_failed(&["Work", "by zero", "1 / j.n"]);
    job(&computing("compute = 'j.n'"), 0).assert_failed(&["expected a map"]);
}

#[test]
fn the_way_a_manifest_is_saved_changes_no_version() {
    let sandbox = computing("compute = '''\n{\n  out: j.n\n}'''\n");
    assert_eq!(job(&sandbox, 1).ran(), (1, 0));
    let windows = format!("\u{feff}{}", read(&sandbox, "cypherflow.toml").replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [windows.into_bytes(), utf16] {
        write(&sandbox, "cypherflow.toml", saved);
        assert_eq!(job(&sandbox, 1).ran(), (0, 1));
    }
}

#[test]
fn any_service_takes_a_manifest() {
    let sandbox = adder();
    write(&sandbox, "more.toml", format!("{JOB}compute = '{{out: j.n}}'"));
    let answer = sandbox.run(&["--tasks", "more.toml", "--parser", "cypher", &ask(3)]);
    assert_eq!(answer.rows, json!([[3]]));
}

#[test]
fn a_manifest_can_be_used_from_rust() {
    let sandbox = project("", "out $n");
    let manifest = Manifest::load(sandbox.scratch().join("cypherflow.toml")).unwrap();
    let engine = manifest.add_to(Engine::builder()).build().unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    assert_eq!(runtime.block_on(engine.run(ask(4))).unwrap().value::<i64>().unwrap(), 4);
}
