//! What only workers do. The rest is in `behaviour`.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use cypherflow::{AnyTask, Engine, Handle, Output, Spec, Status, Submission, Value};
use cypherflow_nats::{Cluster, Options, Worker};
use cypherflow_tests::Nats;

use crate::{
    behaviour::support::*,
    support::{join, options},
};

const SHORT_LEASE: Duration = Duration::from_millis(800);

fn worker_with(options: Options, tasks: impl IntoIterator<Item = AnyTask>) -> Worker {
    Cluster::connect(options).unwrap().worker(Engine::builder().tasks(tasks)).unwrap()
}

/// One with no code, which knows the tasks of the workers so far.
fn bare_engine(options: Options) -> Engine {
    Cluster::connect(options).unwrap().engine(Engine::builder()).unwrap()
}

/// The sum of the [`unary`] task `name` over a range.
fn fan(name: &str, range: &str) -> String {
    format!(
        "UNWIND range({range}) AS n CREATE (:Given {{value: n}})-[:IN]->(o:{name}) RETURN sum(o.value)"
    )
}

fn copy(runs: &Runs, spec: Spec) -> AnyTask {
    runs.task(spec, |inputs| Ok([("value", inputs.get::<Value>("a", "value")?)]))
}

async fn value_of(handle: &Handle) -> i64 {
    soon(handle.wait()).await.unwrap().value().unwrap()
}

/// How many messages one of the cluster's streams holds, and how many it has ever had.
async fn messages(nats: &Nats, stream: &str) -> (u64, u64) {
    let client = async_nats::connect(nats.url().split(',').next().unwrap()).await.unwrap();
    let stream = async_nats::jetstream::new(client).get_stream(stream).await.unwrap();
    (stream.cached_info().state.messages, stream.cached_info().state.last_sequence)
}

async fn until_at_most(count: u64, nats: &Nats, stream: &str) {
    soon(async { while messages(nats, stream).await.0 > count {} }).await;
}

#[tokio::test]
async fn quick_calls_share_messages_and_the_stream_empties() {
    for nats in [Nats::single(), Nats::cluster()] {
        let runs = Runs::default();
        // The second finds the queue made, and changes its limits.
        let _workers = [unary("Copy"), unary("Copy").concurrency(3)]
            .map(|spec| worker_with(options(&nats), [copy(&runs, spec)]));
        let engine = bare_engine(options(&nats));
        assert_eq!(answer(&engine, fan("Copy", "1, 10000")).await, "50005000");
        assert_eq!(runs.take(), 10_000);
        until_at_most(0, &nats, "cypherflow_work").await;
        assert!(messages(&nats, "cypherflow_work").await.1 < 5000);
    }
}

#[test]
fn a_worker_refuses_what_it_cannot_offer() {
    let (nats, runs) = (Nats::single(), Runs::default());
    let unpinned = Spec::new("Loose", "(n:N)", "n.x IS NOT NULL").input("own", "(n)");
    let builder = Engine::builder().task(copy(&runs, unary("Copy")));
    let refusal = |cluster: &Cluster, builder| cluster.worker(builder).unwrap_err().to_string();
    let (cluster, none) = (join(&nats, "w"), Engine::builder());
    let loose = Engine::builder().task(copy(&runs, unpinned));
    assert_mentions(&refusal(&cluster, &loose), &["pinned versions", "Loose"]);
    assert_mentions(&refusal(&cluster, &none), &["at least one task"]);
    let no_room = Cluster::connect(options(&nats).slots(0)).unwrap();
    assert_mentions(&refusal(&no_room, &builder), &["at least one slot"]);
    let _first = cluster.worker(&builder).unwrap();
    assert_mentions(&refusal(&cluster, &builder), &["has a worker already"]);
}

#[tokio::test]
async fn a_worker_takes_only_what_it_has_room_for_and_others_take_the_rest() {
    let (nats, gates) = (Nats::single(), [Gate::new(), Gate::new()]);
    let start = |gate: &Gate| {
        worker_with(options(&nats).slots(3), [gate.task(unary("A")), gate.task(unary("B"))])
    };
    let _first = start(&gates[0]);
    let engine = bare_engine(options(&nats));
    let handles = ["A", "B"].map(|name| engine.submit(fan(name, "1, 100")).unwrap());
    until(|| gates[0].started.get() == 3).await;
    assert!(messages(&nats, "cypherflow_work").await.0 <= 2 * 32 + 3);
    gates[1].open();
    let _second = start(&gates[1]);
    until(|| gates[1].started.get() == 197).await;
    gates[0].open();
    assert_eq!((value_of(&handles[0]).await, value_of(&handles[1]).await), (5050, 5050));
    assert_eq!((gates[0].started.get(), gates[1].started.get()), (3, 197));
}

#[tokio::test]
async fn a_call_runs_once_and_keeps_its_slot_for_many_leases() {
    let (nats, gate) = (Nats::single(), Gate::new());
    let options = || options(&nats).lease(SHORT_LEASE);
    let _workers = [(); 2].map(|()| worker_with(options(), [gate.task(unary("A").concurrency(1))]));
    let handle = bare_engine(options()).submit(fan("A", "1, 2")).unwrap();
    until(|| gate.started.get() > 0).await;
    tokio::time::sleep(3 * SHORT_LEASE).await;
    assert_eq!((gate.started.get(), gate.dropped.get()), (1, 0));
    gate.open();
    assert_eq!((value_of(&handle).await, gate.started.get()), (3, 2));
}

#[tokio::test]
async fn concurrency_and_rate_hold_across_engines_and_workers() {
    let (nats, starts) = (Nats::single(), Arc::new(Mutex::new(Vec::new())));
    let (running, most) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let (noted, seen) = (Arc::clone(&starts), Arc::clone(&most));
    let limited = unary("Limited").blocking().concurrency(2).compute(move |_| {
        seen.fetch_max(running.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(10));
        running.fetch_sub(1, SeqCst);
        Ok([("value", 1)])
    });
    let period = Duration::from_millis(300);
    let paced = unary("Paced").rate(4, period).compute(move |_| {
        noted.lock().unwrap().push(SystemTime::now());
        Ok([("value", 1)])
    });
    let _workers = [(); 3].map(|()| worker_with(options(&nats), [limited.clone(), paced.clone()]));
    let (first, second) = (bare_engine(options(&nats)), bare_engine(options(&nats)));
    let began = SystemTime::now();
    for name in ["Paced", "Limited"] {
        let sums =
            tokio::join!(answer(&first, fan(name, "1, 8")), answer(&second, fan(name, "9, 16")));
        assert_eq!(sums, ("8".into(), "8".into()));
    }
    assert!(most.load(SeqCst) <= 2);
    for (number, start) in (0..).zip(&*starts.lock().unwrap()) {
        assert!(*start >= began + period * (number / 4), "start {number} is early");
    }
}

#[tokio::test]
async fn a_call_says_which_worker_it_lacks_and_fails_after_the_wait() {
    let (nats, runs, others) = (Nats::single(), Runs::default(), Runs::default());
    let engine = |wait| {
        let cluster = Cluster::connect(options(&nats).worker_wait(wait)).unwrap();
        cluster.engine(Engine::builder().task(copy(&others, unary("Copy")))).unwrap()
    };
    let _others = [unary("Copy").version("2"), unary("Copy").config(7)]
        .map(|spec| worker_with(options(&nats), [copy(&others, spec)]));
    let lack = "no worker for task Copy version 1 \
                (on offer: version 1 with another spec or config, version 2)";
    let errors = failure(&engine(SHORT_LEASE), apply("Copy", 1)).await;
    assert_mentions(&errors, &[lack, "after a wait of 800ms"]);

    let handle = engine(Duration::MAX).submit(apply("Copy", 1)).unwrap();
    until(|| handle.outcome().unwrap().notice() == Some(lack)).await;
    let _worker = worker_with(options(&nats), [copy(&runs, unary("Copy"))]);
    assert_eq!((value_of(&handle).await, runs.get(), others.get()), (1, 1, 0));
    assert_eq!(handle.outcome().unwrap().notice(), None);
}

#[tokio::test]
async fn a_worker_whose_code_has_changed_takes_no_work() {
    let (nats, runs, is_stale) =
        (Nats::single(), Runs::default(), Arc::new(AtomicBool::new(false)));
    let seen = Arc::clone(&is_stale);
    let check = move || if seen.load(SeqCst) { Err("it has changed".into()) } else { Ok(()) };
    let builder = Engine::builder().task(copy(&runs, unary("Copy"))).precondition(check);
    let _worker = join(&nats, "w").worker(builder).unwrap();
    let engine = bare_engine(options(&nats));
    assert_eq!(answer(&engine, apply("Copy", 1)).await, "1");
    is_stale.store(true, SeqCst);
    let handle = engine.submit(apply("Copy", 2)).unwrap();
    until(|| handle.outcome().unwrap().notice().is_some()).await;
    assert_eq!(runs.get(), 1);
    is_stale.store(false, SeqCst);
    assert_eq!(value_of(&handle).await, 2);
}

#[tokio::test]
async fn a_worker_that_stops_finishes_its_calls_and_one_that_is_dropped_hands_them_back() {
    let (nats, gates) = (Nats::single(), [Gate::new(), Gate::new(), Gate::new()]);
    // With this lease, nothing is recovered by waiting.
    let options = || options(&nats).slots(2).lease(Duration::from_secs(3600));
    let [stopped, dropped] = [0, 1].map(|at| worker_with(options(), [gates[at].task(unary("A"))]));
    let handle = bare_engine(options()).submit(fan("A", "1, 10")).unwrap();
    until(|| gates[..2].iter().all(|gate| gate.started.get() == 2)).await;
    let mut stopping = std::pin::pin!(stopped.stop());
    assert!(tokio::time::timeout(Duration::from_millis(50), &mut stopping).await.is_err());
    gates[0].open();
    soon(stopping).await;
    until(|| handle.progress().counts.computed == 2).await;
    drop(dropped);
    gates[2].open();
    let _last = worker_with(options(), [gates[2].task(unary("A"))]);
    assert_eq!(value_of(&handle).await, 55);
    assert_eq!(gates.map(|gate| gate.started.get()), [2, 2, 8]);
}

#[tokio::test]
async fn work_ends_when_its_engine_has_gone() {
    let (nats, gate) = (Nats::single(), Gate::new());
    let _worker = worker_with(options(&nats).slots(2), [gate.task(unary("A"))]);
    let engine = bare_engine(options(&nats));
    drop(engine.submit(fan("A", "1, 100")).unwrap());
    until(|| gate.started.get() == 2).await;
    drop(engine);
    until(|| gate.dropped.get() == gate.started.get()).await;
    until_at_most(0, &nats, "cypherflow_work").await;
}

#[tokio::test]
async fn tickets_and_queues_that_nats_has_lost_are_made_again() {
    let (nats, gate) = (Nats::single(), Gate::new());
    let _worker = worker_with(options(&nats).slots(1), [gate.task(unary("A"))]);
    let handle = bare_engine(options(&nats)).submit(fan("A", "1, 5")).unwrap();
    soon(async { while messages(&nats, "cypherflow_work").await.0 < 5 {} }).await;
    let jetstream = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    let stream = jetstream.get_stream("cypherflow_work").await.unwrap();
    stream.purge().await.unwrap();
    let digest = cypherflow::cluster::Profile::of(&unary("A")).digest;
    stream.delete_consumer(&digest[..32]).await.unwrap();
    gate.open();
    assert_eq!((value_of(&handle).await, gate.started.get()), (15, 5));
}

#[tokio::test]
async fn values_of_any_size_arrive_and_leave_nothing_behind() {
    let (nats, runs) = (Nats::with_settings(1, "max_payload: 256KB"), Runs::default());
    let _worker = worker_with(options(&nats), [copy(&runs, unary("Copy"))]);
    let engine = bare_engine(options(&nats));
    answer(&engine, fan("Copy", "1, 500")).await;
    let edge = (256 << 10) - 4096;
    let sizes = (edge - 100..edge + 20).step_by(10).chain(100_000..100_010).chain([1 << 20]);
    let texts = Vec::from_iter(sizes.map(|size| "x".repeat(size)));
    let text = "UNWIND $all AS v CREATE (:Given {value: v})-[:IN]->(o:Copy)
                RETURN collect(DISTINCT o.value = v)";
    let all = Value::from_iter(texts.iter().map(Value::from));
    assert_eq!(answer(&engine, Submission::cypher(text).param("all", all)).await, "[true]");
    assert_eq!(runs.take(), 500 + texts.len());
    // Of each object, only the note that it was deleted is left.
    let stream = "OBJ_cypherflow_calls";
    let client = async_nats::connect(nats.url()).await.unwrap();
    let mut stream = async_nats::jetstream::new(client).get_stream(stream).await.unwrap();
    soon(async { while stream.info().await.unwrap().state.bytes > 50_000 {} }).await;
    assert!(stream.cached_info().state.last_sequence > 0);
}

#[tokio::test]
async fn an_expansion_is_read_by_the_default_parser_of_its_own_service() {
    struct Unwilling;
    impl cypherflow::ExpressionParser for Unwilling {
        fn name(&self) -> &str {
            "unwilling"
        }

        fn parse(&self, _: &str) -> Result<Submission, cypherflow::ParseError> {
            Ok(Submission::cypher("CREATE (a:Via {value: 0}) RETURN a.value AS value"))
        }
    }
    let (nats, runs) = (Nats::single(), Runs::default());
    let inner = "CREATE (:Given {value: 7})-[:IN]->(o:Copy) RETURN o.value AS value";
    let via = runs.task(own("Via"), move |_| Ok(Output::expand(inner)?));
    let _workers = [via, copy(&runs, unary("Copy"))].map(|it| worker_with(options(&nats), [it]));
    let engine = join(&nats, "engine").engine(Engine::builder().parser(Unwilling)).unwrap();
    let outcome = run(&engine, ask("Via", 1)).await;
    assert_eq!((outcome.status(), show(outcome.rows())), (Status::Succeeded, "7".into()));
}
