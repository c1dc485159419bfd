//! Engines that are cut off, or start again, while work is in flight.

use cypherflow::Forget;
use cypherflow_nats::{Cluster, Options};

use super::*;
use crate::{checkpoints::outrun, relay::Relay, support::options};

#[tokio::test(flavor = "multi_thread")]
async fn work_goes_on_across_a_part_of_the_log_that_is_skipped() {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let (relay, gate) = (Relay::to(&nats), Arc::new(Semaphore::new(0)));
    let connect = |options: Options| Cluster::connect(options.checkpoint_bytes(0)).unwrap();
    let steady = connect(options(&nats)).engine(tasks.builder()).unwrap();
    let paused = Engine::builder().task(tasks.gated(&gate));
    let paused = connect(relay.options().lease(MINUTE)).engine(paused).unwrap();
    let theirs = [claim(&steady, ask("Gated", 0)).await, claim(&steady, ask("Gated", 1)).await];
    tasks.until_called(2).await;
    let mut own = Vec::new();
    for n in 0..3 {
        own.push(claim(&paused, ask("Gated", n)).await);
    }
    tasks.until_called(3).await;

    // It misses a result that it waits for, and the release of another key.
    relay.hold(true);
    gate.add_permits(2);
    theirs[1].cancel();
    tasks.gate.add_permits(2);
    let known = ended(&theirs[0]).await.value::<i64>().unwrap();
    outrun(&nats, &steady).await;
    relay.hold(false);
    for (handle, (n, expected)) in own.iter().zip((0..).zip([known, 4, 3])) {
        assert_eq!(ended(handle).await.value::<i64>().unwrap(), expected);
        assert_eq!(value(&steady, ask("Gated", n)).await, expected);
    }
    assert_eq!((contents(&paused).await, tasks.take()), (contents(&steady).await, 4));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_checkpoint_keeps_givens_apart_from_what_has_been_forgotten() {
    let (nats, tasks, folder) = (Nats::single(), Tasks::new(), tempfile::tempdir().unwrap());
    let first = Cluster::connect(options(&nats).checkpoint_bytes(0)).unwrap();
    let first = first.engine(tasks.builder()).unwrap();
    run(&first, "CREATE (:Ticket {n: 0})-[:TERM]->(s:Sum)<-[:TERM]-(:Term {value: 5})").await;
    first.forget(Forget::new().task("Ticket")).await.unwrap();
    outrun(&nats, &first).await;

    let check = async |engine: &Engine| {
        let current = run(engine, "MATCH (n) RETURN n.value ORDER BY n.value").await;
        assert_eq!(current.rows().values(), [[5.into()], [6.into()]]);
        assert_eq!(query(engine, "MATCH (n) RETURN n.value ORDER BY n.value").await, "1; 5; 6");
    };
    check(&first).await;
    for _ in 0..2 {
        let builder = tasks.builder().data_folder(folder.path());
        check(&join(&nats, "late").engine(builder).unwrap()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_returning_engine_learns_of_the_claims_from_before_its_position() {
    let ((nats, tasks, [busy]), folder) = (engines(), tempfile::tempdir().unwrap());
    let start = || join(&nats, "other").engine(tasks.builder().data_folder(folder.path())).unwrap();
    let first = claim(&busy, ask("Gated", 0)).await;
    tasks.until_called(1).await;
    assert_eq!(value(&start(), ask("Ticket", 0)).await, 2);

    let returned = start();
    until(|| !returned.downgrade().claim_holders().is_empty()).await;
    let second = claim(&returned, ask("Gated", 0)).await;
    tasks.gate.add_permits(2);
    for handle in [first, second] {
        assert_eq!(ended(&handle).await.value::<i64>().unwrap(), 1);
    }
    assert_eq!(tasks.take(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_engine_that_missed_a_forget_takes_its_result_back() {
    let (nats, tasks, [steady]) = engines();
    let relay = Relay::to(&nats);
    let paused = Cluster::connect(relay.options()).unwrap().engine(tasks.builder()).unwrap();
    let handle = claim(&paused, ask("Gated", 0)).await;
    tasks.until_called(1).await;
    relay.hold(true);
    tasks.gate.add_permits(1);
    assert_eq!(soon(steady.forget(Forget::new().task("Gated"))).await.unwrap().count(), 0);
    relay.hold(false);
    assert_eq!(ended(&handle).await.value::<i64>().unwrap(), 1);
    for engine in [&paused, &steady] {
        assert_eq!(query(engine, "MATCH (g:Gated) RETURN count(g)").await, "0");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn tasks_abort_when_the_log_stays_silent() {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let relay = Relay::to(&nats);
    let cluster = Cluster::connect(relay.options().patience(Duration::from_secs(3))).unwrap();
    let engine = cluster.engine(tasks.builder()).unwrap();
    let handle = claim(&engine, ask("Gated", 0)).await;
    tasks.until_called(1).await;
    relay.hold(true);
    tasks.gate.add_permits(2);
    let outcome = ended(&handle).await;
    assert!(outcome.errors()[0].contains("its log has not answered"), "{outcome:?}");
    relay.hold(false);
    assert_eq!((value(&engine, ask("Gated", 0)).await, tasks.take()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_claim_of_an_engine_that_went_unnoticed_is_freed() {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let (relay, gate) = (Relay::to(&nats), Arc::new(Semaphore::new(0)));
    let gone = Engine::builder().task(tasks.gated(&gate));
    let gone = Cluster::connect(relay.options()).unwrap().engine(gone).unwrap();
    let _handle = claim(&gone, ask("Gated", 0)).await;
    tasks.until_called(1).await;
    relay.hold(true);

    let late = tasks.engine(&nats);
    tasks.gate.add_permits(1);
    assert_eq!(value(&late, ask("Gated", 0)).await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn messages_that_are_stored_twice_do_not_bring_back_a_forgotten_result() {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let engine = join(&nats, "only").engine(tasks.builder()).unwrap();
    let jetstream = async_nats::jetstream::new(async_nats::connect(nats.url()).await.unwrap());
    assert_eq!(value(&engine, ask("Ticket", 0)).await, 1);
    let log = jetstream.get_stream("cypherflow_log").await.unwrap();
    engine.forget(Forget::new().task("Ticket")).await.unwrap();

    for position in 1..=log.cached_info().state.last_sequence {
        let message = log.get_raw_message(position).await.unwrap();
        jetstream.publish(message.subject, message.payload).await.unwrap().await.unwrap();
    }
    assert_eq!(value(&engine, ask("Ticket", 0)).await, 2);
}
