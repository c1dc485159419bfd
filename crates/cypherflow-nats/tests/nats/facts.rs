//! Facts that several engines read and write.

use std::{
    sync::{
        Arc, Barrier,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use cypherflow::{
    Engine, EngineBuilder, Error, GraphName, Spec, Status, WriteLimits,
    buckets::{BucketError, Document, Put},
    lantern::Edge,
};
use cypherflow_nats::{Cluster, Options};
use cypherflow_tests::{Nats, wait_until};
use tokio::task::JoinSet;

use crate::{relay::Relay, support::options};

pub fn engine(options: Options, builder: EngineBuilder) -> Engine {
    Cluster::connect(options).unwrap().engine(builder).unwrap()
}

pub fn engines<const N: usize>(nats: &Nats) -> [Engine; N] {
    [(); N].map(|()| engine(options(nats), Engine::builder()))
}

pub async fn number(engine: &Engine, query: &str) -> i64 {
    engine.query(query).await.unwrap().value().unwrap()
}

/// Its task has no pinned version, so it needs no worker.
pub fn doubler() -> EngineBuilder {
    let spec =
        Spec::new("Double", "(d:Double)", "d.value IS NOT NULL").input("n", "(n)-[r:IN]->(d)");
    let task = spec.compute(|inputs| Ok([("value", 2 * inputs.get::<i64>("n", "value")?)]));
    Engine::builder().task(task)
}

/// How many tasks it took to compute the double of `value`.
pub async fn computed(engine: &Engine, value: i64) -> u64 {
    let ask = format!("CREATE (:Number {{value: {value}}})-[:IN]->(d:Double) RETURN d.value");
    let outcome = engine.run(ask).await.unwrap();
    assert_eq!(outcome.value::<i64>().unwrap(), 2 * value);
    outcome.counts().computed
}

const COUNTER: &str = "MATCH (c:Counter) RETURN c.value";
const STEP: &str = "MATCH (c:Counter) SET c.value = c.value + 1 RETURN c.value";

#[tokio::test]
async fn what_one_engine_has_written_every_way_in_reads_through_another() {
    let nats = Nats::single();
    let both: [_; 2] = engines(&nats);
    for round in 1..=20 {
        let (writer, reader) = (&both[round % 2], &both[1 - round % 2]);
        let (key, count) = (format!("k{round}"), round as i64);
        let put = async || writer.bucket("stock").put(&key, Document::text("new")).await.unwrap();
        let version = put().await.version;
        assert_eq!(reader.bucket("stock").get(&key).await.unwrap().unwrap().version, version);
        writer.bucket("stock").delete(&key).await.unwrap();
        assert_eq!(reader.bucket("stock").list("", None, 99).await.unwrap().keys.len(), round - 1);
        put().await;
        let buckets = reader.buckets().await.unwrap();
        assert_eq!(buckets.iter().find(|it| it.name == "stock").unwrap().count, round as u64);

        writer.lantern().put_edges([Edge::new("tea", "milk", 1.0)]).await.unwrap();
        let lit = reader.lantern().illuminate("tea", 1, 0).await.unwrap();
        assert_eq!(lit.edges, [Edge::new("tea", "milk", round as f32)]);

        let (create, read) = ("CREATE (:Note)", "MATCH (n:Note) RETURN count(n)");
        writer.query(create).await.unwrap();
        assert_eq!(number(reader, read).await, 4 * count - 3);
        writer.query_blocking(create).unwrap();
        assert_eq!(reader.query_blocking(read).unwrap().value::<i64>().unwrap(), 4 * count - 2);
        let mut transaction = writer.begin();
        transaction.query(create).await.unwrap();
        assert_eq!(reader.run(read).await.unwrap().value::<i64>().unwrap(), 4 * count - 2);
        transaction.commit().await.unwrap();
        assert_eq!(reader.run(read).await.unwrap().value::<i64>().unwrap(), 4 * count - 1);
        writer.query(create).await.unwrap();
        let row = reader.stream(read).await.unwrap().next().await.unwrap();
        assert_eq!(row, Some(vec![(4 * count).into()]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_contended_counter_loses_no_step() {
    let nats = Nats::cluster();
    let all: [_; 3] = engines(&nats);
    all[0].query("CREATE (:Counter {value: 0})").await.unwrap();
    all[0].bucket("tally").put("n", Document::text("0")).await.unwrap();
    let mut clients = JoinSet::new();
    for engine in [all.clone(), all.clone()].concat() {
        clients.spawn(async move {
            let (tally, mut seen) = (engine.bucket("tally"), Vec::new());
            for _ in 0..15 {
                seen.push(number(&engine, STEP).await);
                loop {
                    let entry = tally.get("n").await.unwrap().unwrap();
                    let next = entry.document.body.parse::<u32>().unwrap() + 1;
                    let put = Put::new(Document::text(next.to_string())).only_if(entry.version);
                    match tally.put("n", put).await {
                        Err(BucketError::Unmet(_)) => {}
                        stored => break assert!(!stored.unwrap().is_new),
                    }
                }
            }
            (seen, tally.create("once", Document::text("mine")).await.is_ok())
        });
    }
    let (seen, created): (Vec<_>, Vec<_>) = clients.join_all().await.into_iter().unzip();
    let mut seen = seen.concat();
    seen.sort_unstable();
    assert_eq!(seen, Vec::from_iter(1..=90));
    assert_eq!(created.iter().filter(|&&it| it).count(), 1);
    for engine in &all {
        assert_eq!(engine.bucket("tally").get("n").await.unwrap().unwrap().document.body, "90");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_engine_that_never_stops_writing_lets_others_have_their_turns() {
    let nats = Nats::single();
    let [busy, other] = engines(&nats);
    busy.query("CREATE (:Counter {value: 0})").await.unwrap();
    let (is_done, mut clients) = (Arc::new(AtomicBool::new(false)), JoinSet::new());
    for (busy, is_done) in vec![(busy, is_done.clone()); 8] {
        clients.spawn(async move {
            let mut steps = 0;
            while !is_done.load(SeqCst) {
                number(&busy, STEP).await;
                steps += 1;
            }
            steps
        });
    }
    for _ in 0..30 {
        number(&other, STEP).await;
    }
    is_done.store(true, SeqCst);
    let steps: i64 = clients.join_all().await.iter().sum();
    assert_eq!(number(&other, COUNTER).await, steps + 30);
}

#[tokio::test]
async fn constraints_and_transactions_hold_across_engines() {
    let nats = Nats::single();
    let limits = WriteLimits { idle: Duration::from_millis(200), ..WriteLimits::default() };
    let [a, b] = [(); 2].map(|()| engine(options(&nats), Engine::builder().write_limits(limits)));
    a.query("CREATE CONSTRAINT one FOR (c:Counter) REQUIRE c.value IS UNIQUE").await.unwrap();
    a.query("CREATE (:Counter {value: 0})").await.unwrap();
    let twice = b.query("CREATE (:Other), (:Counter {value: 0})").await.unwrap_err();
    assert!(twice.to_string().contains("one"), "{twice}");
    assert_eq!(number(&a, "MATCH (n) RETURN count(n)").await, 1);

    let mut outdated = a.begin();
    outdated.query(COUNTER).await.unwrap();
    assert_eq!(number(&b, STEP).await, 1);
    assert!(matches!(outdated.query(STEP).await, Err(Error::Contended(_))));
    drop(outdated);

    let mut idle = a.begin();
    idle.query("MATCH (c:Counter) SET c.value = 100").await.unwrap();
    assert_eq!(number(&b, STEP).await, 2);
    assert!(matches!(idle.commit().await, Err(Error::Contended(_))));
    assert_eq!(number(&a, COUNTER).await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_writer_that_is_paused_past_its_lease_is_fenced() {
    let nats = Nats::single();
    let relay = Relay::to(&nats);
    let ([other], paused) = (engines(&nats), engine(relay.options(), Engine::builder()));
    paused.query("CREATE (:Counter {value: 0})").await.unwrap();
    let mut transaction = paused.begin();
    transaction.query("MATCH (c:Counter) SET c.value = 100").await.unwrap();
    relay.hold(true);
    let commit = tokio::spawn(transaction.commit());

    assert_eq!(number(&other, STEP).await, 1);
    relay.hold(false);
    assert!(matches!(commit.await.unwrap(), Err(Error::Contended(_))));
    assert_eq!(number(&paused, STEP).await, 2);
    assert_eq!(number(&other, COUNTER).await, 2);
}

#[tokio::test]
async fn the_lease_of_a_writer_whose_end_nobody_saw_is_freed() {
    let nats = Nats::single();
    let relay = Relay::to(&nats);
    let dead = engine(relay.options(), Engine::builder());
    dead.query("CREATE (:Counter {value: 0})").await.unwrap();
    relay.hold(true);
    let [later] = engines(&nats);
    assert_eq!(number(&later, STEP).await, 1);
    relay.hold(false);
}

#[tokio::test]
async fn a_membership_has_one_engine() {
    let nats = Nats::single();
    let cluster = Cluster::connect(options(&nats)).unwrap();
    drop(cluster.engine(Engine::builder()).unwrap());
    assert!(cluster.members().iter().all(|member| !member.is_engine));
    assert!(cluster.engine(Engine::builder()).unwrap_err().to_string().contains("one engine"));
}

#[tokio::test(flavor = "multi_thread")]
async fn without_the_log_nothing_is_answered() {
    let mut nats = Nats::single();
    let engine = engine(options(&nats).patience(Duration::from_secs(2)), Engine::builder());
    engine.query("CREATE (:Counter {value: 0})").await.unwrap();
    nats.kill(0);

    let (bucket, lantern, mut watch) =
        (engine.bucket("b"), engine.lantern(), engine.watch(COUNTER));
    let (read, written, got, listed, vertex, update, outcome, forecast) = tokio::join!(
        engine.query(COUNTER),
        engine.query(STEP),
        bucket.get("k"),
        bucket.list("", None, 1),
        lantern.vertex("v"),
        watch.next(),
        engine.run(COUNTER),
        engine.dry_run(COUNTER),
    );
    let errors = [read.err(), written.err(), got.err(), listed.err(), vertex.err(), update.err()];
    let errors = errors.map(|error| error.unwrap().to_string());
    let outcome = outcome.unwrap();
    assert_eq!(outcome.status(), Status::Failed);
    for error in errors.iter().chain([&outcome.errors()[0], &forecast.unwrap().errors[0]]) {
        assert!(error.contains("its log has not answered within 2s"), "{error}");
    }

    nats.start(0);
    wait_until("it has the log again", || engine.catch_up_blocking().is_ok());
    assert_eq!(number(&engine, STEP).await, 1);
}

#[tokio::test]
async fn a_watch_follows_the_writes_of_another_engine() {
    let nats = Nats::single();
    let [a, b] = engines(&nats);
    a.query("CREATE (:Counter {value: 0})").await.unwrap();
    let mut watch = b.watch(COUNTER);
    for value in 0..5 {
        assert_eq!(watch.next().await.unwrap().added, [(0, vec![value.into()])]);
        a.query(STEP).await.unwrap();
    }
}

#[tokio::test]
async fn what_expires_is_hidden_and_reclaimed_on_every_engine() {
    let (nats, now) = (Nats::single(), Arc::new(AtomicU64::new(1000)));
    let [a, b] = [now.clone(), now.clone()].map(|now| {
        let clock = move || SystemTime::UNIX_EPOCH + Duration::from_millis(now.load(SeqCst));
        engine(options(&nats), Engine::builder().clock(clock))
    });
    a.query("UNWIND [2000, 3000, 9000] AS time CREATE (:Session {expiresAt: time})").await.unwrap();
    let sessions = "MATCH (s:Session) RETURN count(s)";
    let held = |engine: &Engine| engine.snapshot(GraphName::Experience).estimate_nodes(None);
    assert_eq!((number(&b, sessions).await, held(&b)), (3, 3));
    now.store(2000, SeqCst);
    assert_eq!(number(&b, sessions).await, 2);
    wait_until("the writer has reclaimed it", || held(&b) == 2);

    drop(a);
    now.store(3000, SeqCst);
    wait_until("the other has taken that on", || held(&b) == 1);
}

#[tokio::test]
async fn a_label_that_one_engine_gave_to_facts_is_refused_to_submissions_on_another() {
    let nats = Nats::single();
    let ([a], b) = (engines(&nats), engine(options(&nats), doubler()));
    let submit = async || b.run("CREATE (:City {value: 2})-[:IN]->(d:Double) RETURN d.value").await;
    a.query("CREATE (:City {name: 'Lyon'})").await.unwrap();
    assert!(submit().await.unwrap_err().to_string().contains(":City is a label of facts"));
    a.query("MATCH (c:City) DELETE c").await.unwrap();
    assert_eq!(submit().await.unwrap().value::<i64>().unwrap(), 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_label_goes_to_whichever_of_a_fact_and_a_result_is_first_in_the_log() {
    let nats = Nats::single();
    let (has_begun, may_end) = (Arc::new(Barrier::new(2)), Arc::new(Barrier::new(2)));
    let gates = [has_begun.clone(), may_end.clone()];
    let slow = Spec::new("Slow", "(s:Slow)", "s.value IS NOT NULL").input("n", "(n)-[r:IN]->(s)");
    let slow = slow.compute(move |_| {
        gates.iter().for_each(|gate| _ = gate.wait());
        Ok([("value", 1)])
    });
    let ([a], b) = (engines(&nats), engine(options(&nats), doubler().task(slow)));

    let running = b.submit("CREATE (:City {value: 2})-[:IN]->(:Slow)").unwrap();
    has_begun.wait();
    a.query("CREATE (:City {value: 7})").await.unwrap();
    may_end.wait();
    let errors = running.wait().await.unwrap().errors().join("");
    assert!(errors.contains(":City has become a label of facts"), "{errors}");

    let mut transaction = a.begin();
    transaction.query("CREATE (:Town {value: 9})").await.unwrap();
    b.run("CREATE (:Town {value: 3})-[:IN]->(:Double)").await.unwrap();
    assert!(matches!(transaction.commit().await, Err(Error::Contended(_))));
    let again = a.query("CREATE (:Town {value: 9})").await.unwrap_err().to_string();
    assert!(again.contains(":Town is a label of results"), "{again}");
    for engine in [&a, &b] {
        assert_eq!(
            number(engine, "MATCH (n) WHERE n:City OR n:Town RETURN sum(n.value)").await,
            10
        );
    }
}
