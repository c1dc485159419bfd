use cypherflow::{Cause, Status};
use futures_util::{FutureExt, future::maybe_done};

use super::*;

#[tokio::test]
async fn equal_keys_in_flight_compute_once_and_share_an_abort() {
    let (_nats, tasks, engines) = engines::<3>();
    for (n, call) in [(0, 1), (-1, 2), (-1, 3)] {
        let mut handles = Vec::new();
        for engine in engines.iter().chain(&engines) {
            handles.push(claim(engine, ask("Gated", n)).await);
            tasks.until_called(call).await;
        }
        tasks.gate.add_permits(1);
        for (handle, place) in handles.iter().zip(0..) {
            let outcome = ended(handle).await;
            if n < 0 {
                assert!(outcome.errors()[0].ends_with(&format!("call {call} failed")));
            } else {
                let computed = outcome.counts().computed;
                assert_eq!((outcome.value::<i64>().unwrap(), computed == 1), (1, place == 0));
            }
        }
        assert_eq!(tasks.take(), 1);
    }
}

#[tokio::test]
async fn cancelling_or_closing_hands_the_key_on() {
    let (_nats, tasks, [a, b, c]) = engines();
    let first = claim(&a, ask("Gated", 0)).await;
    tasks.until_called(1).await;
    let _second = claim(&b, ask("Gated", 0)).await;
    first.cancel();
    assert_eq!(ended(&first).await.status(), Status::Cancelled);
    tasks.until_called(2).await;

    let (third, idle) = (claim(&c, ask("Gated", 0)).await, claim(&a, ask("Gated", 0)).await);
    idle.cancel();
    b.close();
    tasks.until_called(3).await;
    tasks.gate.add_permits(1);
    assert_eq!(ended(&third).await.value::<i64>().unwrap(), 3);
    assert_eq!((value(&a, ask("Gated", 0)).await, tasks.take()), (3, 3));
}

#[tokio::test]
async fn the_first_derivation_wins_and_the_loser_goes_on_with_it() {
    let (nats, tasks, [quick]) = engines();
    let (gate, cluster) = (Arc::new(Semaphore::new(0)), join(&nats, "slow"));
    let slow = Engine::builder().task(tasks.gated(&gate)).task(tasks.all().remove(0));
    let slow = cluster.engine(slow).unwrap();
    let ask = || "CREATE (g:Gated {n: 0})-[:TERM]->(s:Sum) RETURN s.value".into();
    let loser = claim(&slow, ask()).await;
    tasks.until_called(1).await;
    let winner = claim(&quick, ask()).await;

    // It is taken for dead, and is not.
    let member = cluster.members().into_iter().find(|it| it.name == "slow").unwrap();
    quick.downgrade().member_left(member.id);
    tasks.gate.add_permits(1);
    assert_eq!(ended(&winner).await.value::<i64>().unwrap(), 2);
    gate.add_permits(1);
    let outcome = ended(&loser).await;
    assert_eq!((outcome.value::<i64>().unwrap(), outcome.counts().computed), (2, 1));
    assert_eq!(slow.explain(outcome.id()).unwrap().all_that_ran()[0].cause, Cause::First);
    assert_eq!(contents(&slow).await, contents(&quick).await);
    assert_eq!((slow.totals().derivations, quick.totals().derivations, tasks.take()), (2, 2, 3));
}

#[tokio::test]
async fn a_submission_that_is_not_polled_holds_nobody_up() {
    let (_nats, tasks, [a, b]) = engines();
    let mut idle = Box::pin(maybe_done(a.run(ask("Ticket", 0))));
    // It is polled until its task is fireable, which is when it claims the key, and never again.
    let is_fireable = || {
        let tasks = cypherflow::Query::new("MATCH (t:Task {state: 'Fireable'}) RETURN t");
        !a.query_blocking(tasks.on(cypherflow::GraphName::Submissions)).unwrap().values().is_empty()
    };
    while tasks.calls.load(SeqCst) == 0 && !is_fireable() {
        idle.as_mut().now_or_never();
    }
    assert_eq!((value(&b, ask("Ticket", 0)).await, tasks.take()), (1, 1));
    soon(idle.as_mut()).await;
    assert_eq!(idle.as_mut().take_output().unwrap().unwrap().counts().computed, 1);
}
