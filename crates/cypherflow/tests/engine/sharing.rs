//! Equal keys in flight compute once.

use cypherflow::{Engine, Handle, Status, TaskState};

use super::support::*;

/// `count` submissions of one key, once all are waiting for it.
async fn crowd(value: i64, count: usize) -> (Engine, Gate, Vec<Handle>) {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let mut handles = Vec::new();
    for _ in 0..count {
        let handle = engine.submit(apply("Slow", value)).unwrap();
        until_state(&mut handle.events(), TaskState::Fireable).await;
        handles.push(handle);
    }
    until(|| gate.started.get() == 1).await;
    (engine, gate, handles)
}

#[tokio::test(flavor = "multi_thread")]
async fn the_others_get_the_result_when_the_first_is_cancelled() {
    let (engine, gate, handles) = crowd(7, 32).await;
    handles[0].cancel();
    assert_eq!(soon(handles[0].wait()).await.unwrap().status(), Status::Cancelled);
    gate.open();
    for handle in &handles[1..] {
        let outcome = soon(handle.wait()).await.unwrap();
        assert_eq!(outcome.value::<i64>().unwrap(), 7);
        assert_eq!(story(&outcome, "Slow"), "Instantiated Eligible Fireable Cached");
    }
    assert_eq!((gate.started.get(), gate.dropped.get()), (1, 0));
    assert_eq!(query(&engine, "MATCH ()-[r]->() RETURN count(r)"), "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn waiters_share_an_abort() {
    let (engine, gate, handles) = crowd(-1, 3).await;
    gate.open();
    for handle in handles {
        let outcome = soon(handle.wait()).await.unwrap();
        assert_eq!(
            story(&outcome, "Slow"),
            "Instantiated Eligible Fireable Computing Aborted: negative"
        );
    }
    assert_eq!(gate.started.get(), 1);
    failure(&engine, apply("Slow", -1)).await;
    assert_eq!(gate.started.get(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn work_stops_when_its_last_waiter_leaves() {
    let (engine, gate, handles) = crowd(7, 3).await;
    handles[..2].iter().for_each(Handle::cancel);
    assert_eq!(history(&engine, "MATCH (s:Submission {status: 'Running'}) RETURN count(s)"), "1");
    assert_eq!(gate.dropped.get(), 0);
    handles[2].cancel();
    until(|| gate.dropped.get() == 1).await;

    gate.open();
    assert_eq!((answer(&engine, apply("Slow", 7)).await, gate.started.get()), ("7".into(), 2));
}

#[tokio::test]
async fn dropping_the_future_of_run_cancels() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    tokio::select! {
        _ = engine.run(apply("Slow", 1)) => panic!("the gate is shut"),
        () = until(|| gate.started.get() == 1) => {}
    }
    until(|| gate.dropped.get() == 1).await;
    assert_eq!(history(&engine, "MATCH (s:Submission) RETURN s.status"), "'Cancelled'");
}

#[tokio::test]
async fn a_first_waiter_that_is_not_polled_holds_nobody_up() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let mut neglected = Box::pin(engine.run(apply("Slow", 1)));
    tokio::select! {
        _ = &mut neglected => panic!("the gate is shut"),
        () = until(|| gate.started.get() == 1) => {}
    }
    let second = engine.submit(apply("Slow", 1)).unwrap();
    until_state(&mut second.events(), TaskState::Fireable).await;
    gate.open();
    assert_eq!(soon(second.wait()).await.unwrap().counts().cached, 1);
    assert_eq!(neglected.await.unwrap().counts().computed, 1);
}

#[test]
fn a_runtime_that_shuts_down_wakes_the_waiters_of_other_runtimes() {
    let runtime = || tokio::runtime::Builder::new_multi_thread().enable_time().build().unwrap();
    let (first, second, gate) = (runtime(), runtime(), Gate::new());
    let engine = engine([gate.task(unary("Slow"))]);
    let submit = || async {
        let handle = engine.submit(apply("Slow", 1)).unwrap();
        until_state(&mut handle.events(), TaskState::Fireable).await;
        until(|| gate.started.get() == 1).await;
        handle
    };
    let (owner, waiter) = (first.block_on(submit()), second.block_on(submit()));
    drop(first);
    assert_ne!(second.block_on(soon(owner.wait())).unwrap().status(), Status::Succeeded);
    let outcome = second.block_on(soon(waiter.wait())).unwrap();
    assert_mentions(&outcome.errors().join("\n"), &["runtime was shut down"]);
}
