//! Timeouts, retries, limits, batches and logs, as far as they can be seen without a clock.

use std::{
    sync::{Arc, Mutex, mpsc},
    time::Duration,
};

use cypherflow::{AnyTask, Inputs, Output, Status, TaskError, Transient};

use super::support::*;

const MOMENT: Duration = Duration::from_millis(5);

fn sum_of(label: &str, range: &str) -> String {
    format!("UNWIND range({range}) AS n CREATE (x:{label} {{n: n}}) RETURN sum(x.value)")
}

#[tokio::test]
async fn a_stuck_closure_times_out_and_loses_its_slot() {
    let (release, released) = mpsc::channel::<()>();
    let (runs, released) = (Runs::default(), Mutex::new(released));
    let spec = own("Stuck").blocking().concurrency(1).timeout(Duration::from_millis(5));
    let engine = engine([runs.task(spec, move |_| {
        _ = released.lock().unwrap().recv();
        Ok([("value", 1)])
    })]);
    for _ in 0..2 {
        assert_mentions(&failure(&engine, ask("Stuck", 1)).await, &["timed out after 5ms"]);
    }
    until(|| runs.get() == 2).await;
    drop(release);
}

#[tokio::test]
async fn recursion_finishes_with_one_slot() {
    let runs = Runs::default();
    let engine = engine([runs.fib_as(own("Fib").concurrency(1))]);
    assert_eq!(answer(&engine, ask("Fib", 20)).await, "6765");
    assert_eq!(runs.take(), 21);
}

#[tokio::test]
async fn a_future_that_times_out_is_dropped_and_not_retried() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow").timeout(MOMENT).retries(3))]);
    assert_mentions(&failure(&engine, apply("Slow", 1)).await, &["timed out after 5ms"]);
    assert_eq!((gate.started.get(), gate.dropped.get()), (1, 1));
}

#[tokio::test]
async fn only_transient_errors_are_retried_and_each_attempt_is_logged() {
    let runs = Runs::default();
    let counted = runs.clone();
    let engine = engine([own("Flaky").retries(2).backoff(MOMENT).compute(move |inputs| {
        let (n, attempt) = (inputs.get::<i64>("out", "n")?, counted.tick() as i64 + 1);
        inputs.log(format!("attempt {attempt}"));
        match n {
            0 => Err("broken".into()),
            _ if attempt < n => Err(Transient::new("busy").into()),
            _ => Ok([("value", n)]),
        }
    })]);
    for (n, ending, attempts) in
        [(3, "Computed", 3), (4, "Aborted: after 3 attempts: busy", 3), (0, "Aborted: broken", 1)]
    {
        let outcome = run(&engine, ask("Flaky", n)).await;
        assert!(story(&outcome, "Flaky").ends_with(ending), "{outcome:?}");
        let log = Vec::from_iter((1..=attempts).map(|it| format!("attempt {it}"))).join("\n");
        assert_eq!((outcome.tasks()[0].log.as_deref(), runs.take()), (Some(&*log), attempts));
    }
}

#[tokio::test]
async fn a_call_that_backs_off_holds_no_slot() {
    let runs = Runs::default();
    let spec = own("Flaky").concurrency(1).retries(1).backoff(Duration::from_secs(3600));
    let engine = engine([runs.task(spec, |inputs| match inputs.get::<i64>("out", "n")? {
        0 => Err(Transient::new("busy").into()),
        n => Ok([("value", n)]),
    })]);
    let _waiting = engine.submit(ask("Flaky", 0)).unwrap();
    until(|| runs.get() == 1).await;
    assert_eq!(answer(&engine, ask("Flaky", 1)).await, "1");
}

#[tokio::test]
async fn a_cancelled_call_that_waits_for_its_turn_never_starts() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow").concurrency(1))]);
    let text = "UNWIND range(1, 50) AS n CREATE (:Given {value: n})-[:IN]->(:Slow)";
    let holder = engine.submit(apply("Slow", 0)).unwrap();
    until(|| gate.started.get() == 1).await;
    let queued = engine.submit(text).unwrap();
    until_state(&mut queued.events(), cypherflow::TaskState::Computing).await;
    queued.cancel();
    holder.cancel();
    until(|| gate.dropped.get() == 1).await;
    gate.open();
    assert_eq!((answer(&engine, apply("Slow", 99)).await, gate.started.get()), ("99".into(), 2));
}

#[tokio::test]
async fn the_members_of_batches_are_cached_retried_and_aborted_singly() {
    let (batches, busy) = (Arc::new(Mutex::new(Vec::new())), Runs::default());
    let noted = Arc::clone(&batches);
    let double = move |inputs: &Inputs| -> Result<Output, TaskError> {
        match inputs.get::<i64>("out", "n")? {
            -1 => Err("negative".into()),
            0 if busy.tick() == 0 => Err(Transient::new("busy").into()),
            n => Ok([("value", 2 * n)].into()),
        }
    };
    let spec = own("Double").batch(8).retries(1).backoff(MOMENT);
    let engine = engine([spec.compute_batch(move |batch| {
        noted.lock().unwrap().push(batch.len());
        std::future::ready(Ok(batch.iter().map(&double).collect()))
    })]);
    let outcome = run(&engine, sum_of("Double", "-1, 198")).await;
    assert_eq!((outcome.counts().computed, outcome.counts().aborted), (199, 1));
    assert_eq!(answer(&engine, sum_of("Double", "0, 200")).await, "40200");
    let batches = batches.lock().unwrap();
    assert_eq!((batches.iter().sum::<usize>(), batches.iter().max()), (200 + 1 + 2, Some(&8)));
}

#[tokio::test]
async fn a_batch_that_fails_fails_each_member() {
    let spec = |name| own(name).batch(2).concurrency(1).retries(1).backoff(MOMENT);
    let cases: [(AnyTask, _); 4] = [
        (spec("Few").compute_batch(async |_| Ok(Vec::new())), "it gave 0 results"),
        (spec("Panics").compute_batch(async |_| panic!("ouch")), "it panicked: ouch"),
        (spec("Hangs").timeout(MOMENT).compute_batch(|_| std::future::pending()), "timed out"),
        (spec("Busy").compute_batch(async |_| Err(Transient::new("busy").into())), "2 attempts"),
    ];
    let engine = engine(cases.iter().map(|case| case.0.clone()));
    for (task, reason) in cases {
        let errors = failure(&engine, sum_of(&task.spec().name, "1, 4")).await;
        assert_eq!(errors.matches(reason).count(), 4, "{errors}");
    }
}

#[tokio::test]
async fn a_batch_is_dropped_when_its_last_member_is_cancelled() {
    let (started, held) = (Runs::default(), Arc::new(()));
    let (counted, token) = (started.clone(), Arc::downgrade(&held));
    let engine = engine([own("Slow").batch(4).compute_batch(move |batch| {
        let token = token.upgrade();
        batch.iter().for_each(|_| _ = counted.tick());
        async move {
            let _token = token;
            std::future::pending().await
        }
    })]);
    let handle = engine.submit(sum_of("Slow", "1, 6")).unwrap();
    until(|| started.get() == 6).await;
    assert!(Arc::strong_count(&held) > 1);
    handle.cancel();
    assert_eq!(soon(handle.wait()).await.unwrap().status(), Status::Cancelled);
    until(|| Arc::strong_count(&held) == 1).await;
}
