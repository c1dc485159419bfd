//! Engines that learn of tasks from workers.

use std::{thread, time::Duration};

use cypherflow::{
    AnyTask, Engine, Input, Map, Spec, Status, Value,
    cluster::{Catalog, Profile},
};
use cypherflow_tests::Nats;

use crate::support::join;

fn constant(name: &str, value: i64) -> AnyTask {
    Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL")
        .input("itself", "(out)")
        .version(value.to_string())
        .compute(move |_| Ok([("value", value)]))
}

async fn ask(engine: &Engine, name: &str) -> Value {
    let outcome = engine.run(format!("MATCH (o:{name} {{n: 1}}) RETURN o.value")).await.unwrap();
    assert_eq!(outcome.counts().computed, 1, "{outcome:?}");
    outcome.success().unwrap().values()[0][0].clone()
}

#[tokio::test]
async fn a_submission_sees_the_worker_that_was_ready_before_it() {
    let nats = Nats::single();
    let engine = join(&nats, "engine").engine(Engine::builder().task(constant("Own", 0))).unwrap();
    let mut workers = Vec::new();
    for version in 0..6 {
        let tasks = Engine::builder().tasks(["Own", "Other"].map(|it| constant(it, version)));
        workers.push(join(&nats, "worker").worker(tasks).unwrap());
        assert_eq!(ask(&engine, "Other").await, version.into());
    }
    assert_eq!(ask(&engine, "Own").await, 0.into());

    join(&nats, "admin").withdraw(&["Other"]).unwrap();
    let outcome = engine.run("CREATE (o:Other) RETURN o.value").await.unwrap();
    assert_eq!((outcome.status(), engine.tasks().len()), (Status::Failed, 1));
}

#[test]
fn a_spec_arrives_whole_and_outlasts_its_worker() {
    let nats = Nats::with_settings(1, "max_payload: 262144");
    let seconds = |count| Duration::new(count, 7);
    let full = Spec::new("Full ü.*", "(out:Full)", "out.value IS NOT NULL")
        .input("one", Input::one("(a)-[r:A]->(out)").fireable_when("a.value > 0"))
        .input("optional", Input::optional("(b)-[s:B]->(out)"))
        .input("many", Input::many("(c)-[t:C]->(out)"))
        .version_of([("model".into(), "small".into())])
        .config(Map::from([
            ("whole".into(), 1.0.into()),
            ("long".into(), "x".repeat(300_000).into()),
        ]))
        .priority(-3)
        .volatile()
        .blocking()
        .ttl(seconds(1))
        .timeout(seconds(2))
        .backoff(seconds(3))
        .rate(4, seconds(5))
        .retries(6)
        .concurrency(7)
        .slots(8)
        .batch(9);
    let tasks = [full.clone().compute_batch(async |_| Ok(Vec::new())), constant("Plain", 1)];
    let specs = tasks.each_ref().map(|task| task.spec().clone());
    // One at a time, so that a value in the object store is replaced.
    for task in tasks {
        drop(join(&nats, "worker").worker(Engine::builder().task(task)).unwrap());
    }
    let engine = join(&nats, "engine").engine(Engine::builder()).unwrap();
    assert!(engine.tasks().eq(specs));
    assert_eq!(engine.remote_tasks()[0], Profile::of(&full));
}

#[test]
fn workers_that_start_together_lose_no_task() {
    let (nats, names) = (Nats::cluster(), ["A", "B", "C", "D", "E", "F"]);
    let engine = join(&nats, "engine").engine(Engine::builder()).unwrap();
    thread::scope(|scope| {
        for name in names {
            let (cluster, tasks) = (join(&nats, name), Engine::builder().task(constant(name, 1)));
            scope.spawn(move || drop(cluster.worker(tasks).unwrap()));
        }
    });
    let listed = engine.query_blocking("CALL cypherflow.tasks() YIELD name RETURN name").unwrap();
    assert_eq!(listed.values(), names.map(|name| [Value::from(name)]));
}

#[tokio::test]
async fn an_engine_that_cannot_read_the_tasks_answers_no_submission_until_it_can() {
    let nats = Nats::single();
    let engine = join(&nats, "engine").engine(Engine::builder()).unwrap();
    let _worker = join(&nats, "worker").worker(Engine::builder().task(constant("A", 1))).unwrap();
    assert_eq!(ask(&engine, "A").await, 1.into());

    let jetstream = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    let tasks = jetstream.get_key_value("cypherflow_tasks").await.unwrap();
    let whole = tasks.get("catalog").await.unwrap().unwrap();
    tasks.put("catalog", whole.slice(..whole.len() / 2)).await.unwrap();
    let log = jetstream.get_stream("cypherflow_log").await.unwrap();
    // A message ends in a byte that says that it is not in the object store.
    let first = log.get_raw_message(1).await.unwrap();
    let announcement =
        [&Catalog::announcement(), &first.payload[first.payload.len() - 1..]].concat();
    jetstream.publish(first.subject, announcement.into()).await.unwrap().await.unwrap();
    let cached =
        || async { engine.run("CREATE (o:A {n: 1}) RETURN o.value").await?.value::<i64>() };
    let refusal = cached().await.unwrap_err().to_string();
    assert!(refusal.contains("its tasks may have changed"), "{refusal}");

    tasks.put("catalog", whole).await.unwrap();
    while cached().await.is_err() {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
