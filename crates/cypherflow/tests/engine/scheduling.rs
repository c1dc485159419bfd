//! Tasks run side by side. Each test can finish only if they do; none measures time.

use std::{
    sync::{Arc, Condvar, Mutex},
    time::Duration,
};

use cypherflow::{Inputs, Spec, Status, TaskError};

use super::{executor::WAITING_CALLS, support::*};

/// Holds each caller's thread until `count` have arrived.
#[derive(Clone)]
struct Meeting(Arc<(Mutex<usize>, Condvar)>);

impl Meeting {
    fn of(count: usize) -> Self {
        Self(Arc::new((Mutex::new(count), Condvar::new())))
    }

    fn attend(&self) -> Result<(), TaskError> {
        let mut missing = self.0.0.lock().unwrap();
        *missing = missing.saturating_sub(1);
        self.0.1.notify_all();
        let (_missing, waited) =
            self.0.1.wait_timeout_while(missing, Duration::from_secs(60), |n| *n > 0).unwrap();
        if waited.timed_out() { Err("the others never came".into()) } else { Ok(()) }
    }

    /// Negative inputs attend; the rest return at once.
    fn compute(&self, inputs: &Inputs) -> Result<[(&'static str, i64); 1], TaskError> {
        let value = inputs.get("a", "value")?;
        if value < 0 {
            self.attend()?;
        }
        Ok([("value", value)])
    }

    fn task(&self, spec: Spec) -> cypherflow::AnyTask {
        let meeting = self.clone();
        spec.compute(move |inputs| meeting.compute(inputs))
    }
}

fn fan(from: i64, to: i64) -> String {
    format!(
        "UNWIND range({from}, {to}) AS n CREATE (:Given {{value: n}})-[:IN]->(o:Work) RETURN count(o.value)"
    )
}

fn cores() -> i64 {
    std::thread::available_parallelism().unwrap().get().max(2) as i64
}

#[tokio::test]
async fn busy_closures_use_every_core() {
    let engine = engine([Meeting::of(cores() as usize).task(unary("Work"))]);
    assert_eq!(answer(&engine, fan(-cores(), -1)).await, cores().to_string());
}

#[tokio::test]
async fn busy_futures_use_every_core() {
    let meeting = Meeting::of(cores() as usize);
    let task = unary("Work").compute_async(move |inputs| {
        let meeting = meeting.clone();
        async move { meeting.compute(&inputs) }
    });
    assert_eq!(answer(&engine([task]), fan(-cores(), -1)).await, cores().to_string());
}

#[tokio::test]
async fn blocking_tasks_are_not_limited_to_the_cores() {
    let engine = engine([Meeting::of(100).task(unary("Work").blocking())]);
    assert_eq!(answer(&engine, fan(-100, -1)).await, "100");
}

#[tokio::test]
async fn waiting_futures_hold_no_thread() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Work"))]);
    let handle = engine.submit(fan(1, 5000)).unwrap();
    until(|| gate.started.get() == WAITING_CALLS).await;
    gate.open();
    assert_eq!(soon(handle.wait()).await.unwrap().value::<i64>().unwrap(), 5000);
}

#[tokio::test]
async fn a_task_that_was_always_quick_cannot_stall_its_submission() {
    let engine = engine([Meeting::of(2).task(unary("Work"))]);
    assert_eq!(answer(&engine, fan(1, 5000)).await, "5000");
    assert_eq!(answer(&engine, fan(-2, -1)).await, "2");
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn cancelling_does_not_wait_for_a_busy_task() {
    for warm_up in [0, 5000] {
        let meeting = Meeting::of(2);
        let engine = engine([meeting.task(unary("Work"))]);
        answer(&engine, fan(1, warm_up)).await;
        let handle = engine.submit(fan(-1, -1)).unwrap();
        while *meeting.0.0.lock().unwrap() == 2 {
            std::thread::yield_now();
        }
        handle.cancel();
        assert_eq!(handle.wait().await.unwrap().status(), Status::Cancelled);
        assert_eq!(*meeting.0.0.lock().unwrap(), 1);
        meeting.attend().unwrap();
        assert_eq!(answer(&engine, fan(-1, -1)).await, "1");
    }
}

#[tokio::test]
async fn a_slow_task_does_not_hold_up_another_kind() {
    let meeting = Meeting::of(cores() as usize + 1);
    let engine = engine([meeting.task(unary("Work")), meeting.task(unary("Other"))]);
    let slow = engine.submit(fan(-2 * cores(), -1)).unwrap();
    assert_eq!(answer(&engine, apply("Other", -1)).await, "-1");
    assert_eq!(soon(slow.wait()).await.unwrap().status(), Status::Succeeded);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_read_holds_no_submission_up_and_sees_one_snapshot() {
    let (engine, _) = calculator();
    query(&engine, "UNWIND range(1, 3) AS n CREATE (:item {n: n})");
    answer(&engine, sum(1, 2)).await;
    let (reader, runtime, mut seen) = (engine.clone(), tokio::runtime::Handle::current(), 0);
    let read = tokio::task::spawn_blocking(move || {
        let each = |_: &[String], _| {
            seen += 1;
            runtime.block_on(answer(&reader, sum(100 * seen, 7)));
            query(&reader, "MATCH (i:item) DELETE i");
            std::ops::ControlFlow::Continue(())
        };
        reader.stream_blocking("MATCH (n) RETURN n", each).unwrap();
        seen
    });
    assert_eq!(soon(read).await.unwrap(), 6);
    assert_eq!(query(&engine, "MATCH (n) RETURN count(n)"), "16");
}

#[tokio::test]
async fn a_task_that_holds_its_thread_cannot_wait_for_a_submission() {
    let limit = std::time::Duration::from_secs(100);
    for spec in [own("Deep"), own("Deep").blocking(), own("Deep").blocking().timeout(limit)] {
        let cell = std::sync::Arc::new(std::sync::OnceLock::<cypherflow::Engine>::new());
        let inner = std::sync::Arc::clone(&cell);
        let engine = engine([spec.compute(move |inputs| {
            let deeper = ask("Deep", inputs.get::<i64>("out", "n")? + 1);
            let outcome = tokio::runtime::Handle::current().block_on(inner.wait().run(deeper))?;
            Ok([("value", outcome.value::<i64>()?)])
        })]);
        cell.set(engine.clone()).unwrap();
        assert_mentions(
            &failure(&engine, ask("Deep", 0)).await,
            &["cannot wait", "Output::expand"],
        );
    }
}
