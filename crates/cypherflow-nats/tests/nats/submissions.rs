//! Any engine answers for a tracked submission, and one takes it over when its engine stops.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use cypherflow::{
    Engine, EngineBuilder, Error, Outcome, Query, Spec, Status, Submission, SubmissionId,
};
use cypherflow_nats::Cluster;
use cypherflow_tests::{Nats, wait_until};
use tokio::sync::watch;

use crate::{
    checkpoints::connect,
    support::{join, options},
};

/// A task that waits until it is opened. It runs in the engine that has it.
#[derive(Clone, Default)]
struct Gate {
    is_open: watch::Sender<bool>,
    arrivals: Arc<AtomicUsize>,
}

impl Gate {
    fn builder(&self) -> EngineBuilder {
        let this = self.clone();
        let spec = Spec::new("Gate", "(g:Gate)", "g.value IS NOT NULL").input("own", "(g)");
        Engine::builder().task(spec.compute_async(move |inputs| {
            this.arrivals.fetch_add(1, SeqCst);
            let mut is_open = this.is_open.subscribe();
            async move {
                is_open.wait_for(|&is_open| is_open).await?;
                Ok([("value", inputs.get::<&str>("g", "text")?.len() as i64)])
            }
        }))
    }

    async fn server(&self, nats: &Nats) -> Engine {
        let engine = join(nats, "server").engine(self.builder()).unwrap();
        engine.resume().await.unwrap();
        engine
    }

    fn wait_for_arrivals(&self, count: usize) {
        wait_until("they are at the gate", || self.arrivals.load(SeqCst) >= count);
    }

    fn open(&self) {
        self.is_open.send_replace(true);
    }
}

fn gated(text: impl Into<String>) -> Submission {
    Submission::cypher("CREATE (g:Gate {text: $text}) RETURN g.value").param("text", text.into())
}

async fn outcome(engine: &Engine, id: SubmissionId) -> Outcome {
    engine.outcome_anywhere(id).await.unwrap().expect("the cluster knows it")
}

async fn end(engine: &Engine, id: SubmissionId) -> Outcome {
    engine.ended(id).await.unwrap();
    outcome(engine, id).await
}

#[tokio::test(flavor = "multi_thread")]
async fn any_engine_answers_waits_and_cancels() {
    let (nats, gate) = (Nats::single(), Gate::default());
    let (first, second) = (gate.server(&nats).await, gate.server(&nats).await);
    let kept = first.accept(gated("four")).await.unwrap().id();
    let cancelled = first.accept(gated("other")).await.unwrap().id();

    gate.wait_for_arrivals(2);
    let running = outcome(&second, kept).await;
    assert_eq!((running.id(), running.status(), running.task_count()), (kept, Status::Running, 1));
    second.cancel_anywhere(cancelled).await.unwrap();
    for engine in [&first, &second] {
        let outcome = end(engine, cancelled).await;
        assert_eq!((outcome.status(), outcome.counts().aborted), (Status::Cancelled, 1));
    }

    let (ended, ()) = tokio::join!(end(&second, kept), async { gate.open() });
    assert_eq!((ended.value::<i64>().unwrap(), ended.counts().computed), (4, 1));
    second.cancel_anywhere(kept).await.unwrap();
    assert_eq!(outcome(&second, kept).await.status(), Status::Succeeded);

    let awaited = first.run(gated("seven").tracked()).await.unwrap().id();
    assert_eq!(outcome(&second, awaited).await.value::<i64>().unwrap(), 5);
    let untracked = first.run(gated("seven")).await.unwrap().id();
    assert!(second.outcome_anywhere(untracked).await.unwrap().is_none());
    assert!(first.accept("RETURN $missing").await.unwrap_err().is_bad_input());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_engine_takes_over_each_under_its_id() {
    let (nats, gate, folder) = (Nats::single(), Gate::default(), tempfile::tempdir().unwrap());
    let with_folder = || join(&nats, "first").engine(gate.builder().data_folder(folder.path()));
    let (first, others) =
        (with_folder().unwrap(), [gate.server(&nats).await, gate.server(&nats).await]);
    // Every engine counts its submissions from the same number.
    let mut ids = Vec::new();
    for (length, engine) in (1..).zip([&others[0], &others[1], &first, &first, &first]) {
        ids.push(engine.accept(gated("x".repeat(length))).await.unwrap().id());
    }
    let awaited = first.submit(gated("x".repeat(6)).tracked()).unwrap();
    ids.push(awaited.id());
    gate.wait_for_arrivals(6);

    first.suspend();
    assert!(matches!(awaited.wait().await, Err(Error::Moved(id)) if id == ids[5]));
    gate.wait_for_arrivals(10);
    let returned = with_folder().unwrap();
    assert!(returned.resume().await.unwrap().is_empty());
    gate.open();

    for (length, &id) in (1..).zip(&ids) {
        for engine in others.iter().chain([&returned]) {
            assert_eq!(end(engine, id).await.value::<i64>().unwrap(), length);
        }
    }
    let (mut listed, mut queried) = (Vec::new(), Vec::new());
    for engine in others.iter().chain([&returned]) {
        listed.extend(engine.history().map(|it| it.id()));
        let query = Query::new("MATCH (s:Submission)-[:HAS_TASK]->() RETURN s.id");
        let rows = engine.query(query.on(cypherflow::GraphName::Submissions)).await.unwrap();
        queried.extend(
            rows.values()
                .iter()
                .map(|row| row[0].as_str().unwrap().parse::<SubmissionId>().unwrap()),
        );
    }
    [&mut ids, &mut listed, &mut queried].into_iter().for_each(|ids| ids.sort());
    assert_eq!((&listed, &queried, gate.arrivals.load(SeqCst)), (&ids, &ids, 10));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_orphan_waits_for_an_engine_with_its_tasks() {
    let (nats, gate) = (Nats::single(), Gate::default());
    let (first, unable) =
        (gate.server(&nats).await, join(&nats, "unable").engine(Engine::builder()).unwrap());
    unable.resume().await.unwrap();
    let kept = first.accept(gated("kept")).await.unwrap().id();
    let cancelled = first.accept(gated("other")).await.unwrap().id();
    first.suspend();

    unable.cancel_anywhere(cancelled).await.unwrap();
    assert!(tokio::time::timeout(Duration::from_millis(300), unable.ended(kept)).await.is_err());
    gate.open();
    let able = gate.server(&nats).await;
    assert_eq!(end(&unable, kept).await.value::<i64>().unwrap(), 4);
    assert_eq!(outcome(&able, cancelled).await.status(), Status::Cancelled);
    assert_eq!((able.history().len(), unable.history().len()), (1, 0));
}

#[tokio::test(flavor = "multi_thread")]
async fn closing_cancels_for_everyone() {
    let (nats, gate) = (Nats::single(), Gate::default());
    let (first, second) = (gate.server(&nats).await, gate.server(&nats).await);
    let id = first.accept(gated("text")).await.unwrap().id();
    first.close();
    assert_eq!(outcome(&second, id).await.status(), Status::Cancelled);
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_and_rows_may_be_larger_than_a_message() {
    let (nats, gate, text) = (Nats::single(), Gate::default(), "x".repeat(3 << 20));
    let (first, second) = (gate.server(&nats).await, gate.server(&nats).await);
    let submission = Submission::cypher("CREATE (g:Gate {text: 'a'}) RETURN $text");
    let id = first.accept(submission.param("text", &*text)).await.unwrap().id();
    first.suspend();
    gate.open();
    second.ended(id).await.unwrap();
    let third = gate.server(&nats).await;
    assert!(outcome(&third, id).await.value::<&str>().unwrap() == text);
}

#[tokio::test(flavor = "multi_thread")]
async fn old_outcomes_make_way_but_nothing_that_runs() {
    let (nats, gate) = (Nats::single(), Gate::default());
    let (first, second) = (gate.server(&nats).await, gate.server(&nats).await);
    let running = first.submit(gated("text").tracked()).unwrap().id();
    let accepted = first.accept("RETURN 1").await.unwrap().id();
    let quick = || first.submit(Submission::cypher("RETURN 2").tracked()).unwrap();
    let oldest = quick().wait().await.unwrap().id();
    for handle in Vec::from_iter((0..cypherflow::Retention::default().submissions).map(|_| quick()))
    {
        handle.wait().await.unwrap();
    }

    wait_until("the oldest has gone", || {
        pollster::block_on(second.outcome_anywhere(oldest)).unwrap().is_none()
    });
    assert_eq!(end(&second, accepted).await.value::<i64>().unwrap(), 1);
    assert_eq!(outcome(&second, running).await.status(), Status::Running);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_engine_says_what_holds_a_submission_up() {
    let nats = Nats::single();
    let spec = Spec::new("Gate", "(g:Gate)", "g.value IS NOT NULL").input("own", "(g)");
    let pinned = spec.version("1").compute(|_| Ok([("value", 1)]));
    let first = join(&nats, "first").engine(Engine::builder().task(pinned)).unwrap();
    let second = join(&nats, "second").engine(Engine::builder()).unwrap();
    let id = first.accept(gated("text")).await.unwrap().id();
    for engine in [&first, &second] {
        wait_until("it says so", || {
            let outcome = pollster::block_on(outcome(engine, id));
            outcome.notice().is_some_and(|it| it.contains("no worker for task Gate"))
        });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_request_leaves_nothing_behind() {
    let (nats, gate) = (Nats::single(), Gate::default());
    let cluster = Cluster::connect(options(&nats).grace(Duration::ZERO)).unwrap();
    let engine = cluster.engine(gate.builder()).unwrap();
    let handle = engine.accept(gated("x".repeat(1 << 20))).await.unwrap();
    let jetstream = connect(&nats).await;
    let messages = |name: &str| {
        let stream = tokio::task::block_in_place(|| pollster::block_on(jetstream.get_stream(name)));
        stream.unwrap().cached_info().state.messages
    };
    let streams = ["OBJ_cypherflow_objects", "KV_cypherflow_running", "KV_cypherflow_accepted"];
    assert!(matches!(streams.map(messages), [(1..), 1, 0]));
    // It stays through one round of tidying, so its end must bring about another.
    tokio::time::sleep(Duration::from_secs(3)).await;
    handle.cancel();
    wait_until("only its outcome is left", || streams.map(messages) == [0, 0, 1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_submission_waits_for_an_absent_server_only_once() {
    let (mut nats, gate) = (Nats::single(), Gate::default());
    let cluster = Cluster::connect(options(&nats).patience(Duration::from_secs(3))).unwrap();
    let engine = cluster.engine(gate.builder()).unwrap();
    nats.kill(0);
    let both = async {
        tokio::join!(engine.run(gated("awaited").tracked()), engine.accept(gated("accepted")))
    };
    // That is less than one request to a bucket is tried for.
    let ended = tokio::time::timeout(Duration::from_secs(25), both).await;
    let (awaited, accepted) = ended.expect("the engine's patience holds");
    let awaited = awaited.unwrap();
    assert!(awaited.errors()[0].contains("the cluster is unavailable"), "{awaited:?}");
    assert!(matches!(accepted, Err(Error::Cluster(_))));
}
