//! Several statements as one, and writers beside readers and each other.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use cypherflow::{Engine, Error, Query, Record, WriteLimits};
use tokio::task::JoinSet;

use crate::support::*;

const ALL: &str = "MATCH (n) OPTIONAL MATCH (n)-[r]->(m) RETURN n, r, m ORDER BY n.key, m.key";
const COUNT: &str = "MATCH (i:item) RETURN count(i)";

/// An engine in memory and one on disk.
fn engines() -> ([Engine; 2], tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let builder = || Engine::builder().task(unary("Out").compute(|_| Ok([("value", 1)])));
    ([builder(), builder().data_folder(folder.path())].map(|it| it.build().unwrap()), folder)
}

fn limited(wait: Duration, idle: Duration) -> Engine {
    Engine::builder().write_limits(WriteLimits { wait, idle }).build().unwrap()
}

#[tokio::test]
async fn writes_are_private_until_the_commit_and_then_durable() {
    let (engines, folder) = engines();
    for engine in engines {
        let mut transaction = engine.begin();
        transaction.query("CREATE (:item {key: 1})").await.unwrap();
        transaction.query("MATCH (i:item) CREATE (i)-[:NEXT]->(:item {key: 2})").await.unwrap();
        assert_eq!(show(&transaction.query(COUNT).await.unwrap()), "2");
        assert_eq!(query(&engine, COUNT), "0");
        assert_eq!(answer(&engine, COUNT).await, "0");
        transaction.commit().await.unwrap();
        assert_eq!(query(&engine, COUNT), "2");

        let mut unfinished = engine.begin();
        unfinished.query("MATCH (i:item) DETACH DELETE i").await.unwrap();
    }
    let engine = Engine::builder().data_folder(folder.path()).build().unwrap();
    assert_eq!(query(&engine, "MATCH (a)-[:NEXT]->(b) RETURN a.key, b.key"), "1, 2");
}

#[tokio::test]
async fn a_rollback_restores_data_constraints_and_labels() {
    let (engines, _folder) = engines();
    for engine in engines {
        query(&engine, "CREATE (:item {key: 1})-[:NEXT]->(:item {key: 2})");
        let before = query(&engine, ALL);
        let mut transaction = engine.begin();
        for text in [
            "CREATE CONSTRAINT one_key FOR (i:item) REQUIRE i.key IS UNIQUE",
            "MATCH (i:item {key: 1}) DETACH DELETE i",
            "MATCH (i:item) SET i.key = 7 CREATE (:draft)",
        ] {
            transaction.query(text).await.unwrap();
        }
        let drafted = "CREATE (:draft:Given {x: 1})-[:IN]->(o:Out) RETURN o.value";
        assert_mentions(&refusal(&engine, drafted).await, &["label of facts"]);
        transaction.roll_back();
        assert_eq!((query(&engine, ALL), query(&engine, "SHOW CONSTRAINTS")), (before, "".into()));
        assert_eq!(answer(&engine, drafted).await, "1");
    }
}

#[tokio::test]
async fn a_statement_that_breaks_a_constraint_is_undone_alone() {
    let engine = engine([]);
    query(&engine, "CREATE CONSTRAINT one_key FOR (i:item) REQUIRE i.key IS UNIQUE");
    let mut transaction = engine.begin();
    transaction.query("CREATE (:item {key: 1})").await.unwrap();
    let error = transaction.query("CREATE (:item {key: 2}), (:item {key: 1})").await.unwrap_err();
    assert_mentions(&error.to_string(), &["one_key"]);
    let error = transaction.query(Query::new("CREATE (:item)").read_only()).await.unwrap_err();
    assert_mentions(&error.to_string(), &["may only read"]);
    transaction.commit().await.unwrap();
    assert_eq!(query(&engine, "MATCH (i:item) RETURN i.key"), "1");
}

#[test]
fn waiting_writers_hold_no_thread_and_lose_no_update() {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.max_blocking_threads(1).enable_time().build().unwrap();
    let (engines, _folder) = engines();
    let bump = "MERGE (c:counter) SET c.n = coalesce(c.n, 0) + 1";
    for engine in engines {
        runtime.block_on(async {
            let mut writers = JoinSet::new();
            for engine in vec![engine.clone(); 20] {
                writers.spawn(async move {
                    let mut transaction = engine.begin();
                    transaction.query(bump).await.unwrap();
                    transaction.query(bump).await.unwrap();
                    transaction.commit().await.unwrap();
                    engine.query(bump).await.unwrap();
                });
            }
            writers.join_all().await;
        });
        assert_eq!(query(&engine, "MATCH (c:counter) RETURN c.n"), "60");
    }
}

#[tokio::test]
async fn a_wait_for_the_turn_ends_at_its_limit_or_when_cancelled() {
    let engine = limited(Duration::from_millis(1), Duration::MAX);
    let mut holder = engine.begin();
    holder.query("CREATE (:item)").await.unwrap();
    assert!(matches!(engine.query("CREATE (:item)").await, Err(Error::Contended(_))));
    assert!(matches!(engine.query_blocking("CREATE (:item)"), Err(Error::Contended(_))));
    let cancelled = Query::new("CREATE (:item)").cancel_on(Arc::new(AtomicBool::new(true)));
    assert_mentions(&engine.query(cancelled).await.unwrap_err().to_string(), &["cancelled"]);
    holder.commit().await.unwrap();
    assert_eq!(query(&engine, COUNT), "1");
}

#[tokio::test]
async fn an_idle_transaction_gives_way_only_to_a_writer_that_waits() {
    let engine = limited(Duration::MAX, Duration::ZERO);
    let mut idle = engine.begin();
    idle.query("CREATE (:item {key: 1})").await.unwrap();
    tokio::time::sleep(Duration::from_millis(250)).await;
    assert_eq!(show(&idle.query(COUNT).await.unwrap()), "1");
    soon(engine.query("CREATE (:item {key: 2})")).await.unwrap();
    assert!(matches!(idle.query(COUNT).await, Err(Error::Contended(_))));
    assert!(matches!(idle.commit().await, Err(Error::Contended(_))));
    assert_eq!(query(&engine, "MATCH (i:item) RETURN i.key"), "2");
}

#[tokio::test]
async fn abandoning_a_write_rolls_the_transaction_back() {
    let engine = engine([]);
    let mut transaction = engine.begin();
    transaction.query("CREATE (:item)").await.unwrap();
    let endless = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b
                   WITH a WHERE a + b < 0 CREATE (:item)";
    tokio::time::timeout(Duration::from_millis(10), transaction.query(endless)).await.unwrap_err();
    soon(engine.query("CREATE (:other)")).await.unwrap();
    assert_mentions(&transaction.commit().await.unwrap_err().to_string(), &["rolled back"]);
    assert_eq!(query(&engine, COUNT), "0");
}

#[test]
fn a_query_inside_an_edit_sees_the_facts_as_they_were() {
    let (engines, _folder) = engines();
    for engine in engines {
        let seen = engine.edit_facts(|facts| {
            facts.create_node(Record::new("item", ()))?;
            Ok::<_, Error>(query(&engine, COUNT))
        });
        assert_eq!((seen.unwrap(), query(&engine, COUNT)), ("0".into(), "1".into()));
    }
}

/// In memory two copies of the facts take turns. On disk there is one line of them, as the twin.
#[tokio::test]
async fn random_histories_end_alike_in_memory_and_on_disk() {
    let ([memory, disk], _folder) = engines();
    let (mut random, mut snapshots) = (fastrand::Rng::with_seed(4), Vec::new());
    let statements = [
        "MERGE (:item {key: $a})",
        "MERGE (a:item {key: $a}) MERGE (b:item {key: $b}) MERGE (a)-[r:NEXT]->(b) SET r.n = $a",
        "MATCH (i:item {key: $a}) SET i.n = $b, i:marked",
        "MATCH (i:item {key: $a}) DETACH DELETE i",
        "MATCH (:item {key: $a})-[r]-() DELETE r",
        "CREATE (:item {key: -1}) WITH 0 AS zero RETURN 1 / zero",
    ];
    for _ in 0..150 {
        let steps: Vec<_> = (0..random.usize(1..4))
            .map(|_| {
                let text = statements[random.usize(..statements.len())];
                Query::new(text).param("a", random.i64(0..40)).param("b", random.i64(0..40))
            })
            .collect();
        let commits = random.u8(..5) > 0;
        if random.u8(..5) == 0 {
            snapshots.push(memory.snapshot(cypherflow::GraphName::Experience));
        }
        for engine in [&memory, &disk] {
            let mut transaction = engine.begin();
            for step in &steps {
                transaction.query(step.clone()).await.ok();
            }
            if commits {
                transaction.commit().await.unwrap();
            }
        }
        assert_eq!(query(&memory, ALL), query(&disk, ALL));
    }
    assert_ne!(query(&memory, COUNT), "0");
}

#[tokio::test]
async fn a_first_write_is_refused_only_if_what_was_read_has_changed() {
    let (engines, _folder) = engines();
    let one = "MATCH (i:item {key: 1}) RETURN i.n";
    let long = format!("{one} // {}", "x".repeat(1 << 20));
    for engine in engines {
        for (read, meanwhile, conflicts) in [
            (one, "RETURN 1", false),
            (one, "MATCH (i:item {key: 2}) SET i.n = 5", false),
            (one, "MATCH (i:item {key: 1}) SET i.n = 5", true),
            ("MATCH (i:item {key: 1}) RETURN i", "MATCH (i:item {key: 1}) SET i.m = 5", true),
            (COUNT, "CREATE (:other)", false),
            (COUNT, "CREATE (:item)", true),
            (&long, "RETURN 1", false),
            (&long, "MATCH (i:item {key: 1}) SET i.n = 5", true),
        ] {
            query(&engine, "MATCH (n) DELETE n");
            query(&engine, "CREATE (:item {key: 1, n: 0}), (:item {key: 2, n: 0})");
            let mut transaction = engine.begin();
            let seen = show(&transaction.query(read).await.unwrap());
            query(&engine, meanwhile);
            assert_eq!(show(&transaction.query(read).await.unwrap()), seen);
            let written = transaction.query("CREATE (:note)").await.map(drop);
            for result in [written, transaction.commit().await] {
                assert_eq!(matches!(result, Err(Error::Contended(_))), conflicts, "{meanwhile}");
            }
            let notes = query(&engine, "MATCH (n:note) RETURN count(n)");
            assert_eq!(notes, if conflicts { "0" } else { "1" });
        }
    }
}
