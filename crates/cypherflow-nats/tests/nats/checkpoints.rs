//! The log stays short, and those who have missed its start lose nothing.

use async_nats::jetstream::{self, stream::State};
use cypherflow::{Engine, Error, Forget, Query};
use cypherflow_nats::Options;
use cypherflow_tests::Nats;
use tempfile::TempDir;
use tokio::task::JoinSet;

use crate::{
    facts::{computed, doubler, engine, number},
    relay::Relay,
    support::options,
};

const NOTES: &str = "MATCH (n:Note) RETURN sum(n.value)";

fn eager(options: Options) -> Options {
    options.checkpoint_bytes(0)
}

pub async fn connect(nats: &Nats) -> jetstream::Context {
    let servers = Vec::from_iter(nats.url().split(',').map(String::from));
    jetstream::new(async_nats::connect(servers).await.unwrap())
}

async fn state(nats: &Nats, stream: &str) -> State {
    connect(nats).await.get_stream(stream).await.unwrap().cached_info().state.clone()
}

/// Reads until the log has lost all that it has now.
pub async fn outrun(nats: &Nats, engine: &Engine) {
    let last = state(nats, "cypherflow_log").await.last_sequence;
    for _ in 0..500 {
        for _ in 0..50 {
            engine.catch_up().await.unwrap();
        }
        if state(nats, "cypherflow_log").await.first_sequence > last + 1 {
            return;
        }
    }
    panic!("the log is not trimmed");
}

#[tokio::test(flavor = "multi_thread")]
async fn new_returning_and_paused_engines_load_a_checkpoint() {
    let (nats, folder) = (Nats::single(), TempDir::new().unwrap());
    let relay = Relay::to(&nats);
    let returning = || engine(eager(options(&nats)), doubler().data_folder(folder.path()));
    let first = engine(eager(options(&nats)), doubler());
    let paused = engine(eager(relay.options()), doubler());
    first.query("CREATE CONSTRAINT FOR (n:Note) REQUIRE n.value IS UNIQUE").await.unwrap();
    returning().query("CREATE (:Note {value: 1}), (:Note {value: 2})").await.unwrap();
    paused.query("CREATE (:Note {value: 10})").await.unwrap();
    assert_eq!((computed(&returning(), 1).await, computed(&first, 2).await), (1, 1));
    let mut watch = paused.watch(NOTES);
    assert_eq!(watch.next().await.unwrap().added, [(0, vec![13.into()])]);

    relay.hold(true);
    first.query("MATCH (n:Note {value: 2}) DELETE n CREATE (:Note {value: 100})").await.unwrap();
    first.forget(Forget::new().matching("MATCH (d:Double {value: 2}) RETURN d")).await.unwrap();
    assert_eq!(computed(&first, 3).await, 1);
    outrun(&nats, &first).await;
    relay.hold(false);

    assert_eq!(watch.next().await.unwrap().added, [(0, vec![111.into()])]);
    let all = [paused, returning(), engine(eager(options(&nats)), doubler())];
    for (engine, done) in all.iter().zip(0..) {
        assert_eq!(number(engine, NOTES).await, 111 + 1000 * done);
        assert_eq!(number(engine, "MATCH (d:Double) RETURN sum(d.value)").await, 10);
        assert_eq!((computed(engine, 2).await, computed(engine, 3).await), (0, 0));
        assert!(engine.query("CREATE (:Note {value: 100})").await.is_err());
        engine
            .query("MATCH (n:Note) WHERE n.value % 10 = 1 SET n.value = n.value + 1000")
            .await
            .unwrap();
    }
    all[1].catch_up().await.unwrap();
    drop(all);
    let saved = doubler().data_folder(folder.path()).for_backup().build().unwrap();
    assert_eq!(number(&saved, NOTES).await, 3111);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_streams_stay_small_though_writes_are_larger_than_a_message() {
    let nats = Nats::with_settings(1, "max_payload: 150000");
    let both = [(); 2].map(|()| engine(eager(options(&nats)), Engine::builder()));
    let (size, write) = (200_000, "MERGE (d:Doc) SET d.text = $text");
    for round in 0..30 {
        let text = "x".repeat(size + round);
        both[round % 2].query(Query::new(write).param("text", text)).await.unwrap();
    }
    outrun(&nats, &both[0]).await;
    let late = engine(options(&nats), Engine::builder());
    assert_eq!(number(&late, "MATCH (d:Doc) RETURN size(d.text)").await, size as i64 + 29);

    outrun(&nats, &both[0]).await;
    let [log, checkpoints] = ["cypherflow_log", "cypherflow_checkpoints"];
    assert!(state(&nats, log).await.bytes < 3 * size as u64);
    assert!(state(&nats, checkpoints).await.bytes < 4 * size as u64);
    assert!(state(&nats, "OBJ_cypherflow_objects").await.bytes < size as u64);
}

#[tokio::test]
async fn engines_that_each_make_one_write_trim_the_log_too() {
    let nats = Nats::single();
    for _ in 0..12 {
        let write =
            Query::new("MERGE (d:Doc) SET d.text = $text, d.count = coalesce(d.count, 0) + 1");
        let once = engine(eager(options(&nats)), Engine::builder());
        once.query(write.param("text", "x".repeat(10_000))).await.unwrap();
    }
    assert!(state(&nats, "cypherflow_log").await.bytes < 80_000);
    let late = engine(options(&nats), Engine::builder());
    assert_eq!(number(&late, "MATCH (d:Doc) RETURN d.count").await, 12);
}

#[tokio::test(flavor = "multi_thread")]
async fn trimming_and_the_death_of_the_leader_lose_no_write() {
    let mut nats = Nats::cluster();
    let all = [(); 3].map(|()| engine(eager(options(&nats)), Engine::builder()));
    let (jetstream, mut clients) = (connect(&nats).await, JoinSet::new());
    let log = jetstream.get_stream("cypherflow_log").await.unwrap();
    let leader = log.cached_info().cluster.as_ref().and_then(|it| it.leader.clone()).unwrap();
    for (engine, client) in all.iter().cloned().zip(0..) {
        clients.spawn(async move {
            // After an error a write may have taken effect or not, so it is one that can be repeated.
            let write = "MERGE (n:Note {value: $value})";
            for value in (1..=100).map(|step| 3 * step - client) {
                while let Err(error) = engine.query(Query::new(write).param("value", value)).await {
                    assert!(matches!(error, Error::Contended(_) | Error::Cluster(_)), "{error}");
                }
            }
        });
    }
    while number(&all[0], "MATCH (n:Note) RETURN count(n)").await < 100 {}
    nats.kill(leader[1..].parse().unwrap());
    clients.join_all().await;

    assert!(state(&nats, "cypherflow_log").await.first_sequence > 1);
    for engine in all.iter().chain([&engine(options(&nats), Engine::builder())]) {
        assert_eq!(number(engine, NOTES).await, 300 * 301 / 2);
    }
}
