//! Random writes through engines that come and go, beside one engine that stands alone.

use cypherflow::{Engine, Query, Value, lantern::Edge};
use cypherflow_tests::Nats;
use tempfile::TempDir;

use crate::{facts::engine, support::options};

const WRITES: [&str; 9] = [
    "MERGE (i:Item {key: $a}) SET i.value = $b",
    "MERGE (i:Item {key: $a}) SET i.value = coalesce(i.value, 0) + 1",
    "CREATE (:Item {key: $a}), (:Item {key: $b + 100})",
    "MATCH (a:Item {key: $a}), (b:Item) WHERE b.key % 3 = $b % 3 MERGE (a)-[r:NEAR]->(b) SET r.by = $b",
    "MATCH (i:Item) WHERE i.key IN [$a, $b + 100] DETACH DELETE i",
    "MATCH (:Item {key: $a})-[r]-() DELETE r",
    "MATCH (i:Item {key: $a}) SET i:Marked",
    "MATCH (i:Marked) WHERE i.key < $a REMOVE i:Marked",
    "MATCH (v:Vertex {key: toString($a % 3)}) DETACH DELETE v",
];

async fn everything(engine: &Engine) -> Vec<Vec<Value>> {
    let all = "MATCH (n) OPTIONAL MATCH (n)-[r]->(m)
               RETURN n.key AS a, labels(n), n.value, type(r) AS t, r.by, r.weight, m.key AS b
               ORDER BY a, t, b";
    engine.query(all).await.unwrap().values().into()
}

#[tokio::test]
async fn engines_in_a_cluster_agree_with_one_alone() {
    let nats = Nats::single();
    for seed in 0..2 {
        let (mut rng, folders) = (fastrand::Rng::with_seed(seed), TempDir::new().unwrap());
        let start = |number: usize| {
            let (options, builder) = (options(&nats).checkpoint_bytes(0), Engine::builder());
            let builder = match number {
                0 => builder,
                _ => builder.data_folder(folders.path().join(number.to_string())),
            };
            engine(options.cluster(format!("seed-{seed}")), builder)
        };
        let (model, mut engines) = (Engine::builder().build().unwrap(), [None, None, None]);
        for engine in [&model, &start(0)] {
            engine.query("CREATE CONSTRAINT FOR (i:Item) REQUIRE i.key IS UNIQUE").await.unwrap();
        }
        for step in 0..300 {
            let number = rng.usize(..3);
            if rng.u8(..25) == 0 {
                // It stays away, at times for longer than the log goes back.
                engines[number] = None;
            }
            let number = match engines.iter().position(Option::is_some) {
                Some(running) if engines[number].is_none() && rng.u8(..12) > 0 => running,
                _ => number,
            };
            let engine = &*engines[number].get_or_insert_with(|| start(number));
            assert_eq!(everything(engine).await, everything(&model).await, "{seed}, {step}");
            let (a, b, choice) = (rng.i64(0..12), rng.i64(0..12), rng.usize(..12));
            let write = async |engine: &Engine| match WRITES.get(choice) {
                Some(&write) => {
                    engine.query(Query::new(write).param("a", a).param("b", b)).await.is_ok()
                }
                None => {
                    let edge = Edge::new((a % 3).to_string(), (b % 3).to_string(), a as f32);
                    engine.lantern().put_edges([edge]).await.is_ok()
                }
            };
            assert_eq!(write(engine).await, write(&model).await, "{seed}, {step}");
        }
    }
}
