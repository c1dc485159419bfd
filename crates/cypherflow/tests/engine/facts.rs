//! Facts: writing them, and giving them to tasks.

use std::sync::{Arc, atomic::AtomicBool};

use cypherflow::{Engine, GraphName, Input, Limits, Query, Spec};

use crate::support::*;

fn shop() -> (Engine, Runs) {
    let runs = Runs::default();
    let spec = Spec::new("Price", "(t:Total)", "t.value IS NOT NULL")
        .input("lines", Input::many("(s:stock)<-[line:ITEM]-(o:order)-[p:PRICED_AS]->(t)"));
    let engine = engine([runs.task(spec, |inputs| {
        let mut total = 0;
        for line in inputs.matches("lines")? {
            total += line.get::<i64>("s", "price")? * line.get::<i64>("line", "quantity")?;
        }
        Ok([("value", total)])
    })]);
    query(
        &engine,
        "CREATE (o:order {key: 'a', bucket: 'mine'})-[:ITEM {quantity: 2}]->(:stock {key: 'pen', price: 3}),
                (o)-[:ITEM {quantity: 1}]->(:stock {key: 'ink', price: 10})",
    );
    (engine, runs)
}

const PRICE: &str = "MATCH (o:order)-[:ITEM]->(:stock) MERGE (o)-[:PRICED_AS]->(t:Total) RETURN DISTINCT o.key, t.value";

fn error(engine: &Engine, text: &str) -> String {
    engine.query_blocking(text).unwrap_err().to_string()
}

#[tokio::test]
async fn tasks_read_copies_so_a_change_reruns_and_never_rewrites_provenance() {
    let (engine, runs) = shop();
    for (price, expected, expected_runs) in
        [(3, "'a', 16", 1), (4, "'a', 18", 1), (3, "'a', 16", 0)]
    {
        query(&engine, &format!("MATCH (s:stock {{key: 'pen'}}) SET s.price = {price}"));
        assert_eq!((answer(&engine, PRICE).await, runs.take()), (expected.into(), expected_runs));
    }
    let lineage = "MATCH (s:Snapshot {key: 'pen'})<-[r:ITEM]-(o:Snapshot)-[p]->(t:Total) WHERE r.derivation = p.derivation
                   RETURN s.bucket, s.price, o.bucket, o._bucket, t.value ORDER BY t.value";
    assert_eq!(
        query(&engine, lineage),
        "'stock', 3, 'order', 'mine', 16; 'stock', 4, 'order', 'mine', 18"
    );
    assert_eq!(query(&engine, "MATCH (o:order)-[r]->() RETURN count(r)"), "2");
}

#[tokio::test]
async fn matched_relationships_come_along_whatever_the_form() {
    let (engine, runs) = shop();
    let starts = [
        "MATCH (o:order) OPTIONAL MATCH (o)-[:ITEM]->() MERGE",
        "MATCH (o:order)-[*1..2]->() MERGE",
        "MATCH (x:order)-[:ITEM]->() WITH x AS o MERGE",
        "MATCH (o:order)-[:ITEM]->() WITH DISTINCT o CREATE",
        "MATCH (x:order)-[:ITEM]->() WITH collect(DISTINCT x) AS all UNWIND all AS o CREATE",
        "MATCH (x:order)-[*]->() WITH DISTINCT x WITH head(collect(x)) AS o CREATE",
        "CALL () { MATCH (o:order)-[:ITEM]->(s) RETURN o, s } MERGE",
        "CALL () { MATCH (o:order)-[:ITEM]->({price: 3}) RETURN o UNION MATCH (o:order)-[:ITEM]->({price: 10}) RETURN o } MERGE",
        "MATCH (o:order)-[r:ITEM]->(s) MERGE (o)-[:ITEM {quantity: r.quantity}]->(s) MERGE",
        "MATCH (o:order)-[:ITEM]->(s) WITH o, count(s) AS lines WHERE lines > 1 CREATE",
    ];
    for start in starts {
        let text = format!("{start} (o)-[:PRICED_AS]->(t:Total) RETURN DISTINCT t.value");
        assert_eq!(answer(&engine, text).await, "16", "{start}");
    }
    assert_eq!(runs.take(), 1);
}

#[tokio::test]
async fn a_label_belongs_to_one_kind() {
    let (engine, _) = shop();
    for text in ["CREATE (:Total)", "CREATE (:Snapshot)", "MATCH (o:order) SET o:Total"] {
        assert_mentions(&error(&engine, text), &["is a label of results"]);
    }
    let written = "(:stock {price: 1})<-[:ITEM {quantity: 1}]-(:order {key: 'a'})-[:PRICED_AS]->(t:Total) RETURN t.value";
    assert_mentions(&refusal(&engine, format!("CREATE {written}")).await, &["label of facts"]);
    query(&engine, "MATCH (n) DETACH DELETE n");
    assert_eq!(answer(&engine, format!("CREATE {written}")).await, "1");
    assert_mentions(&error(&engine, "CREATE (:order)"), &["is a label of results"]);
}

#[tokio::test]
async fn a_fact_cannot_be_the_source_of_a_computed_match() {
    let engine = engine([unary("Out").compute(|_| Ok([("value", 1)]))]);
    query(&engine, "CREATE (:order {key: 'a'})");
    let error = refusal(&engine, "MATCH (:order {key: 'a'})-[:IN]->(o:Out) RETURN o.value").await;
    assert_mentions(&error, &[":order is a label of facts", "MATCH (f:order) CREATE (f)-"]);
    assert_eq!(answer(&engine, "MATCH (o:order {key: 'a'}) RETURN o.key").await, "'a'");
}

#[tokio::test]
async fn results_refuse_changes() {
    let (engine, _) = calculator();
    answer(&engine, sum(1, 2)).await;
    let changes = [
        "SET n.value = 0",
        "SET r.x = 1",
        "REMOVE n:Number",
        "DELETE r",
        "DETACH DELETE n",
        "CREATE (:note)-[:ON]->(n)",
    ];
    for change in changes {
        assert_mentions(
            &error(&engine, &format!("MATCH (n:Number)-[r]->() {change}")),
            &["results cannot be changed"],
        );
    }
    assert_eq!(
        query(&engine, "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN count(n), count(r)"),
        "3, 2"
    );
    let write = Query::new("CREATE (:note)").on(GraphName::Submissions);
    assert_mentions(&engine.query_blocking(write).unwrap_err().to_string(), &["read-only"]);
    assert_mentions(&error(&engine, "CREATE (:note {taskId: 1})"), &["`taskId`"]);
}

#[test]
fn a_statement_is_atomic_and_durable() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Engine::builder().data_folder(folder.path()).build().unwrap();
    let engine = open();
    query(&engine, "CREATE CONSTRAINT one_key FOR (i:item) REQUIRE i.key IS UNIQUE");
    query(
        &engine,
        "CREATE (:item {key: 1, about: {tags: ['a']}})-[:NEXT {n: 1}]->(:item {key: 2})",
    );
    let all = "MATCH (n) OPTIONAL MATCH (n)-[r]->() RETURN n, r ORDER BY n.key";
    let before = query(&engine, all);
    let failing = [
        "MATCH (i:item) SET i.x = 1 DETACH DELETE i WITH count(*) AS n CREATE (:other {x: 1 / (n - 2)})",
        "CREATE (:item {key: 3}), (:item {key: 1.0})",
    ];
    for text in failing {
        error(&engine, text);
        assert_eq!(query(&engine, all), before);
    }
    drop(engine);
    let engine = open();
    assert_eq!(query(&engine, all), before);
    assert_mentions(&error(&engine, "CREATE (:item {key: 2})"), &["one_key"]);
}

#[test]
fn concurrent_statements_lose_no_update() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Engine::builder().data_folder(folder.path()).build().unwrap();
    let engine = open();
    std::thread::scope(|scope| {
        for _ in 0..16 {
            scope.spawn(|| {
                for _ in 0..10 {
                    let bump = "MERGE (c:counter) SET c.n = coalesce(c.n, 0) + 1 RETURN c.n";
                    let own: i64 = query(&engine, bump).parse().unwrap();
                    assert!(
                        query(&engine, "MATCH (c:counter) RETURN c.n").parse::<i64>().unwrap()
                            >= own
                    );
                }
            });
        }
    });
    drop(engine);
    assert_eq!(query(&open(), "MATCH (c:counter) RETURN c.n"), "160");
}

const ENDLESS: &str =
    "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b WITH a WHERE a + b < 0";

#[tokio::test]
async fn statements_stop_at_their_limits_or_when_cancelled() {
    let limits = Limits { time: std::time::Duration::from_millis(50), ..Limits::default() };
    let limited = Engine::builder().limits(limits).build().unwrap();
    assert_mentions(
        &error(&limited, &format!("CREATE (:note) WITH 1 AS x {ENDLESS} RETURN a")),
        &["limit of 50ms"],
    );
    assert_eq!(query(&limited, "MATCH (n) RETURN count(n)"), "0");
    assert_mentions(&failure(&limited, format!("{ENDLESS} CREATE (:N)")).await, &["limit of 50ms"]);

    let (engine, _) = calculator();
    let cancelled =
        Query::new(format!("{ENDLESS} RETURN a")).cancel_on(Arc::new(AtomicBool::new(true)));
    assert_mentions(&soon(engine.query(cancelled)).await.unwrap_err().to_string(), &["cancel"]);
    for end in ["RETURN a", "CREATE (:Number)"] {
        let handle = engine.submit(format!("{ENDLESS} {end}")).unwrap();
        tokio::task::yield_now().await;
        handle.cancel();
        assert_eq!(soon(handle.wait()).await.unwrap().status(), cypherflow::Status::Cancelled);
    }
}

#[tokio::test]
async fn only_relationships_in_rows_that_reach_a_write_come_along() {
    let (engine, _) = shop();
    let (matched, priced) = ("MATCH (o:order)-[:ITEM]->(s)", "MERGE (o)-[:PRICED_AS]->(t:Total)");
    let statements = [
        (format!("{matched} WHERE s.price > 5 {priced} RETURN t.value"), "10"),
        (format!("{matched} WITH DISTINCT o, s WHERE s.price > 5 {priced} RETURN t.value"), "10"),
        (
            format!(
                "{matched} WITH DISTINCT o, s ORDER BY s.price LIMIT 1 {priced} RETURN t.value"
            ),
            "6",
        ),
        (format!("CALL () {{ {matched} {priced} RETURN t }} RETURN DISTINCT t.value"), "16"),
        (
            format!(
                "{matched} {priced} WITH DISTINCT o, t.value AS v {matched} WITH v, count(s) AS n RETURN v, n"
            ),
            "16, 2",
        ),
    ];
    for (text, expected) in statements {
        assert_eq!(answer(&engine, &text).await, expected, "{text}");
    }
}

#[tokio::test]
async fn a_relationship_may_have_its_own_version() {
    let engine =
        engine(
            [unary("Out").compute(|inputs| Ok([("value", inputs.get::<i64>("r", "version")?)]))],
        );
    let text =
        "CREATE (:Given {x: 1})-[r:IN {version: 7}]->(o:Out) RETURN o.value, r.version, r.task";
    assert_eq!(answer(&engine, text).await, "7, 7, 'Out'");
    assert_eq!(query(&engine, "MATCH ()-[r]->() RETURN r.version, r._version"), "'1', 7");
}

#[tokio::test]
async fn a_label_that_was_never_recorded_stays_free() {
    let (engine, _) = calculator();
    answer(
        &engine,
        "CREATE (:Customer {id: 1}), (a:Number {value: 1})-[:AUGEND]->(:Number)<-[:ADDEND]-(a)",
    )
    .await;
    assert_eq!(query(&engine, "CREATE (c:Customer {id: 2}) RETURN c.id"), "2");
}

#[test]
fn a_write_inside_a_write_is_refused_at_once() {
    let engine = engine([]);
    let edit = |facts: &mut dyn cypherflow::graph::GraphWrite| {
        facts.create_node(cypherflow::Record::new("Outer", ()))?;
        assert_eq!(query(&engine, "MATCH (n) RETURN count(n)"), "0");
        let refusal = engine.query_blocking("CREATE (:Inner)").unwrap_err();
        assert_mentions(&refusal.to_string(), &["inside another"]);
        Ok::<_, cypherflow::Error>(())
    };
    engine.edit_facts(edit).unwrap();
    assert_eq!(query(&engine, "MATCH (n) SET n.seen = true RETURN labels(n)"), "['Outer']");
}
