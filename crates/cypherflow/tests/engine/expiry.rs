//! Facts that expire and weights that add up, by a clock that the test turns.

use std::time::Duration;

use cypherflow::{
    Engine, Error, GraphName, NodeId, Record, Value,
    graph::{Direction, GraphWrite},
};

use crate::support::{Dial, Runs, unary};

async fn rows(engine: &Engine, cypher: &str) -> String {
    let rows = engine.query(cypher).await.unwrap();
    let row = |row: &Vec<Value>| Vec::from_iter(row.iter().map(Value::to_string)).join(", ");
    Vec::from_iter(rows.values().iter().map(row)).join("; ")
}

fn edit<T>(engine: &Engine, edit: impl FnOnce(&mut dyn GraphWrite) -> T) -> T {
    engine.edit_facts(|graph| Ok::<_, Error>(edit(graph))).unwrap()
}

fn nodes<const N: usize>(engine: &Engine) -> [NodeId; N] {
    let create =
        |graph: &mut dyn GraphWrite, key| graph.create_node(Record::new("V", [("key", key)]));
    edit(engine, |graph| std::array::from_fn(|key| create(graph, key as i64).unwrap()))
}

fn add(engine: &Engine, [from, to]: [NodeId; 2], weight: f32, expires_at: Option<i64>) {
    edit(engine, |graph| graph.add_weight(from, "LINK".into(), to, weight, expires_at).unwrap());
}

/// Waits until the sweeper has left no more than this many relationships.
async fn swept_to(engine: &Engine, rels: usize) {
    let swept = async {
        while engine.snapshot(GraphName::Experience).estimate_rels(None) > rels {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), swept).await.expect("nothing was reclaimed");
}

const WEIGHT: &str = "MATCH ()-[r]->() RETURN r.weight";

#[tokio::test]
async fn what_has_expired_is_gone_from_every_kind_of_read_before_it_is_reclaimed() {
    let dial = Dial::default();
    let engine = dial.builder().build().unwrap();
    rows(
        &engine,
        "CREATE (h:Hub) WITH h UNWIND range(1, 5000) AS i
        CREATE (h)-[:TO]->(:N {i: i, expiresAt: CASE WHEN i > 2 THEN timestamp() + 1000 END})",
    )
    .await;
    rows(&engine, "MATCH (h:Hub) CREATE (h)-[:BRIEF {why: 1, expiresAt: 1000}]->(h), (:Brief {expiresAt: 1000})").await;
    let reads = [
        ("MATCH (n) RETURN count(*)", "5002", "3"),
        ("MATCH (n:N) RETURN sum(n.i)", "12502500", "3"),
        ("MATCH (n:N {i: 77}) RETURN n.i", "77", ""),
        ("MATCH ()-[r]->() RETURN count(r)", "5001", "2"),
        ("MATCH (h:Hub) RETURN COUNT { (h)-[:TO]->() }", "5000", "2"),
        ("CALL db.labels() YIELD label RETURN count(*)", "3", "2"),
        ("CALL db.relationshipTypes() YIELD relationshipType RETURN count(*)", "2", "1"),
        ("CALL db.propertyKeys() YIELD propertyKey RETURN count(*)", "3", "1"),
        ("RETURN timestamp()", "0", "1000"),
    ];
    for (read, before, _) in reads {
        assert_eq!(rows(&engine, read).await, before, "{read}");
    }
    // An open transaction keeps the sweeper out.
    let (mut writer, mut reader) = (engine.begin(), engine.begin());
    writer.query("MATCH (h:Hub) SET h.i = 0").await.unwrap();
    reader.query(reads[0].0).await.unwrap();
    dial.advance(1);
    for (read, _, after) in reads {
        assert_eq!(rows(&engine, read).await, after, "{read}");
    }
    for transaction in [&mut writer, &mut reader] {
        assert_eq!(transaction.query(reads[0].0).await.unwrap().values(), [[Value::from(3)]]);
    }
    assert_eq!(engine.snapshot(GraphName::Experience).estimate_rels(None), 5001);
    drop(writer);
    swept_to(&engine, 2).await;
    for (read, _, after) in reads {
        assert_eq!(rows(&engine, read).await, after, "{read}");
    }
}

#[tokio::test]
async fn writes_see_no_expired_fact_and_an_earlier_clock_brings_none_back() {
    let (dial, folder) = (Dial::default(), tempfile::tempdir().unwrap());
    let engine = dial.builder().data_folder(folder.path()).build().unwrap();
    rows(&engine, "CREATE CONSTRAINT FOR (s:S) REQUIRE s.key IS UNIQUE").await;
    rows(
        &engine,
        "CREATE (a:A)-[:R {expiresAt: 1000}]->(a)-[:R]->(s:S {key: 1, expiresAt: 1000})
        WITH s UNWIND range(1, 100) AS i CREATE (s)-[:R]->(:Leaf)",
    )
    .await;
    assert!(engine.query("CREATE (:S {key: 1})").await.is_err());
    assert!(engine.query("MATCH (a:A) DELETE a").await.is_err());
    dial.advance(1);
    assert_eq!(rows(&engine, "MERGE (s:S {key: 1}) RETURN s.expiresAt").await, "null");
    rows(&engine, "MATCH (a:A) DELETE a").await;
    drop(engine);

    let engine = Dial::default().builder().data_folder(folder.path()).build().unwrap();
    let left = "MATCH (s:S) RETURN s.key, s.expiresAt, COUNT { ()-->() } ORDER BY s.key";
    assert_eq!(rows(&engine, left).await, "1, null, 0");
    rows(&engine, "CREATE (:S {key: 2, expiresAt: timestamp() + 500})").await;
    assert_eq!(rows(&engine, left).await, "1, null, 0; 2, 500, 0");
}

#[tokio::test]
async fn a_deadline_is_an_integer_and_a_past_one_takes_effect_when_its_statement_ends() {
    let engine = Dial::default().builder().build().unwrap();
    for bad in ["CREATE ({expiresAt: 'soon'})", "CREATE ()-[r:R]->() SET r.expiresAt = 1.5"] {
        let error = engine.query(bad).await.unwrap_err().to_string();
        assert!(error.contains("`expiresAt`") && error.contains("integer"), "{error}");
    }
    let past =
        "CREATE (a {expiresAt: -1})-[r:R {expiresAt: 0}]->() SET a.x = 1, r.x = 2 RETURN a.x, r.x";
    assert_eq!(rows(&engine, past).await, "1, 2");
    assert_eq!(rows(&engine, "MATCH (n) RETURN count(*), COUNT { ()-->() }").await, "1, 0");
}

#[tokio::test]
async fn contributions_expire_one_by_one_and_leave_no_trace() {
    let dial = Dial::default();
    let engine = dial.builder().build().unwrap();
    let pair = nodes(&engine);
    add(&engine, pair, 1e30, Some(1000));
    add(&engine, pair, 0.5, Some(2000));
    add(&engine, pair, 0.0, Some(3000));
    rows(&engine, "MATCH ()-[r]->() SET r.note = 'kept'").await;
    for (weight, next) in [("0.5", Some(2000)), ("0.0", Some(3000)), ("", None)] {
        dial.advance(1);
        assert_eq!(rows(&engine, WEIGHT).await, weight);
        let (graph, mut hops) = (engine.snapshot(GraphName::Experience), Vec::new());
        graph.expand(pair[0], Direction::Outgoing, &[], &mut hops);
        assert_eq!(hops.first().and_then(|hop| graph.next_expiry(hop.rel)), next);
    }

    add(&engine, pair, 1.0, Some(4000));
    rows(&engine, "MATCH ()-[r]->() SET r.weight = 7").await;
    dial.advance(1);
    assert_eq!(rows(&engine, WEIGHT).await, "7");
    add(&engine, pair, 1.0, Some(5000));
    assert_eq!(rows(&engine, "MATCH ()-[r]->() RETURN properties(r)").await, "{weight: 8.0}");
    rows(&engine, "MATCH ()-[r]->() DELETE r").await;
    add(&engine, pair, 2.0, None);
    assert!(edit(&engine, |it| it
        .add_weight(pair[0], "LINK".into(), pair[1], f32::NAN, None)
        .is_err()));
    assert_eq!(rows(&engine, WEIGHT).await, "2.0");
}

#[tokio::test]
async fn a_steady_stream_around_a_hub_reuses_its_slots_and_the_file_levels_off() {
    let (dial, folder) = (Dial::default(), tempfile::tempdir().unwrap());
    let engine = dial.builder().data_folder(folder.path()).build().unwrap();
    let [hub, spokes @ ..] = nodes::<2001>(&engine);
    // The name makes the stream 40 MB long.
    let rel_type = "L".repeat(1000).into();
    for _ in 0..20 {
        dial.advance(1);
        let (until, mut hops) = (Some(engine.now() + 1000), Vec::new());
        edit(&engine, |graph| {
            spokes.iter().for_each(|&to| graph.add_weight(hub, rel_type, to, 1.0, until).unwrap());
            graph.expand(hub, Direction::Outgoing, &[], &mut hops);
        });
        assert!(hops.len() == 2000 && hops.iter().all(|hop| hop.rel.index() < 4000));
    }
    let bytes = std::fs::metadata(folder.path().join("store.redb")).unwrap().len();
    assert!(bytes < 30 << 20, "the file has {bytes} bytes");
    dial.advance(1);
    swept_to(&engine, 0).await;
}

#[tokio::test]
async fn a_live_submission_follows_the_clock_even_while_nothing_can_be_reclaimed() {
    let dial = Dial::default();
    let echo =
        Runs::default().task(unary("Echo"), |it| Ok([("value", it.get::<i64>("a", "key")?)]));
    let engine = dial.builder().task(echo).build().unwrap();
    let pair = nodes(&engine);
    add(&engine, pair, 1.0, Some(1000));
    add(&engine, pair, 2.0, Some(9000));
    rows(&engine, "MATCH (v:V {key: 1}) SET v.expiresAt = 2000").await;
    let mut watch = engine
        .watch("MATCH (a:V)-[r:LINK]->() CREATE (a)-[:IN]->(e:Echo) RETURN e.value, r.weight");
    let mut writer = engine.begin();
    writer.query("CREATE ()").await.unwrap();
    let mut table = Vec::new();
    for weight in [Some(3.0), Some(2.0), None] {
        let jump = async {
            tokio::time::sleep(Duration::from_millis(30)).await;
            dial.advance((weight != Some(3.0)).into());
        };
        let (update, ()) =
            tokio::join!(tokio::time::timeout(Duration::from_secs(120), watch.next()), jump);
        update.unwrap().unwrap().apply(&mut table);
        assert_eq!(table, Vec::from_iter(weight.map(|it| vec![Value::from(0), Value::from(it)])));
    }
}
