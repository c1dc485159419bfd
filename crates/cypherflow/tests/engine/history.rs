//! The Submissions graph.

use cypherflow::{Engine, Retention};

use crate::support::*;

const TASKS: &str = "MATCH (s:Submission)-[:HAS_TASK]->(t:Task)-[:OUTPUTS]->(n)";

#[tokio::test]
async fn it_holds_each_submission_with_its_graph_and_tasks_across_restarts() {
    let folder = tempfile::tempdir().unwrap();
    let open =
        || Engine::builder().tasks(Runs::default().arithmetic("1")).data_folder(folder.path());
    let first = run(&open().build().unwrap(), sum(2, 3)).await;
    let second = run(&open().build().unwrap(), sum(2, 3)).await;
    assert!(first.id() < second.id());
    // The history needs none of the tasks that made it.
    let engine = Engine::builder().data_folder(folder.path()).build().unwrap();

    let heads =
        "MATCH (s:Submission) RETURN s.id, s.status, s.parser, s.expression STARTS WITH 'CREATE',
                 0 < s.startedAt <= s.finishedAt ORDER BY s.id";
    let head = |id| format!("'{id}', 'Succeeded', 'cypher', true, true");
    assert_eq!(history(&engine, heads), format!("{}; {}", head(first.id()), head(second.id())));

    let produced = format!(
        "{TASKS} WHERE n.taskId = t.id RETURN t.name, t.version, t.transitions, n.value ORDER BY t.id"
    );
    assert_eq!(
        history(&engine, &produced),
        "'Add', '1', ['Instantiated', 'Eligible', 'Fireable', 'Computing', 'Computed'], 5; \
         'Add', '1', ['Instantiated', 'Eligible', 'Fireable', 'Cached'], 5"
    );
    let rejected = format!(
        "{TASKS} WHERE t.reason CONTAINS 'no match' RETURN count(DISTINCT t.id), collect(DISTINCT t.state)"
    );
    assert_eq!(history(&engine, &rejected), "4, ['NotEligible']");
    let inputs = format!(
        "{TASKS}<-[r]-(a:Number) WHERE t.state = 'Cached' AND a.graphId = s.id RETURN type(r), a.value ORDER BY a.value"
    );
    assert_eq!(history(&engine, &inputs), "'AUGEND', 2; 'ADDEND', 3");
    assert_eq!(
        history(&engine, "MATCH (t:Task {name: 'Add'}) RETURN DISTINCT t.derivation"),
        query(&engine, "MATCH ()-[r]->() RETURN DISTINCT r.derivation")
    );
}

#[tokio::test]
async fn retention_is_bounded_and_spares_provenance_and_running_submissions() {
    let (gate, folder) = (Gate::new(), tempfile::tempdir().unwrap());
    let open = |submissions| {
        let tasks = Runs::default().arithmetic("1").into_iter().chain([gate.task(unary("Slow"))]);
        let retention = Retention { submissions, ..Retention::default() };
        Engine::builder()
            .tasks(tasks)
            .retention(retention)
            .data_folder(folder.path())
            .build()
            .unwrap()
    };
    let engine = open(5);
    let running = engine.submit(apply("Slow", 1)).unwrap();
    until(|| gate.started.get() == 1).await;
    for _ in 0..30 {
        answer(&engine, sum(1, 2)).await;
    }
    let statuses = "MATCH (s:Submission) RETURN s.status, count(*) ORDER BY s.status";
    assert_eq!(history(&engine, statuses), "'Running', 1; 'Succeeded', 5");
    assert_eq!(
        history(&engine, &format!("{TASKS} WHERE s.finishedAt IS NULL RETURN t.state")),
        "'Computing'"
    );
    assert_eq!(query(&engine, "MATCH ()-[r]->(:Number {value: 3}) RETURN count(r)"), "2");
    drop((running, engine));
    // The one that made way for the last leaves the disk with the next commit, if there is one.
    let kept = history(&open(1000), statuses);
    assert!(
        matches!(kept.strip_prefix("'Cancelled', 1; 'Succeeded', "), Some("4" | "5")),
        "{kept}"
    );
}

#[tokio::test]
async fn cached_submissions_grow_neither_graph() {
    let retention = Retention { submissions: 100, ..Retention::default() };
    let engine = Engine::builder()
        .tasks(Runs::default().arithmetic("1"))
        .retention(retention)
        .build()
        .unwrap();
    let mut sizes = Vec::new();
    for count in [200, 20_000] {
        for _ in 0..count {
            engine.run(sum(1, 2)).await.unwrap();
        }
        let all = "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN count(DISTINCT n), count(r)";
        sizes.push((query(&engine, all), history(&engine, all)));
    }
    assert_eq!(sizes, vec![("3, 2".into(), "700, 800".into()); 2]);
}

#[tokio::test]
async fn retention_counts_bytes_and_large_inputs_are_not_kept_twice() {
    let retention = Retention { bytes: 50_000, ..Retention::default() };
    let task = unary("Size")
        .compute(|inputs| Ok([("value", inputs.get::<&str>("a", "value")?.len() as i64)]));
    let engine = Engine::builder().task(task).retention(retention).build().unwrap();
    let count = "MATCH (s:Submission) RETURN count(s)";
    for _ in 0..10 {
        answer(&engine, apply("Size", "x".repeat(100_000))).await;
    }
    assert_eq!(history(&engine, count), "10");
    assert_eq!(history(&engine, "MATCH (g:Given) RETURN sum(size(g.value))"), "1000000");
    answer(&engine, format!("RETURN size('{}')", "x".repeat(100_000))).await;
    assert_eq!(history(&engine, count), "1");
}

#[tokio::test]
async fn every_way_through_the_graph_finds_the_same_elements() {
    let (engine, _) = calculator();
    let sums = "UNWIND range(1, 700) AS n CREATE (a:Number {value: n})-[:AUGEND]->(:Number)<-[:ADDEND]-(a)";
    answer(&engine, sums).await;
    answer(&engine, "RETURN 1").await;
    let counts = [
        ("MATCH (n)", 2 + 1400 + 2100),
        ("MATCH (:Task)", 2100),
        ("MATCH (:Task {name: 'Add', state: 'Computed'})", 700),
        ("MATCH (:Task {id: 5.0})", 1),
        ("MATCH ()-[r]->()", 1400 + 2 * 2100),
        (
            "MATCH (n) WITH n MATCH (n)<-[r]-(m) WHERE startNode(r) = m AND endNode(r) = n",
            1400 + 2 * 2100,
        ),
        ("MATCH ()-[r]-()", 2 * (1400 + 2 * 2100)),
        ("MATCH (n:Number) WITH n MATCH (n)<-[:OUTPUTS]-(:Task)<-[:HAS_TASK]-(:Submission)", 2100),
        (
            "MATCH (n:Number) WITH n MATCH (t:Task {derivation: n.derivation}) WHERE t.id = n.taskId",
            700,
        ),
        (
            "MATCH (t:Task) WHERE properties(t).transitions = t.transitions AND size(keys(t)) = 6",
            2100,
        ),
    ];
    for (pattern, expected) in counts {
        assert_eq!(
            history(&engine, &format!("{pattern} RETURN count(*)")),
            expected.to_string(),
            "{pattern}"
        );
    }
}

#[tokio::test]
async fn expanding_is_within_the_memory_limit() {
    let limits = cypherflow::Limits { memory: 100_000, ..Default::default() };
    let engine =
        Engine::builder().tasks(Runs::default().arithmetic("1")).limits(limits).build().unwrap();
    let mut id = String::new();
    for _ in 0..200 {
        id = run(&engine, sum(1, 2)).await.id().to_string();
    }
    let all = cypherflow::Query::new("MATCH (t:Task) RETURN count(t)")
        .on(cypherflow::GraphName::Submissions);
    assert_mentions(
        &engine.query_blocking(all).unwrap_err().to_string(),
        &["memory limit of 100000"],
    );
    assert_eq!(history(&engine, "MATCH (s:Submission) RETURN count(s.status)"), "200");
    let one = format!(
        "MATCH (:Submission {{id: '{id}'}})-[:HAS_TASK]->(t:Task {{state: 'Cached'}}) RETURN t.name"
    );
    assert_eq!(history(&engine, &one), "'Add'");
}
