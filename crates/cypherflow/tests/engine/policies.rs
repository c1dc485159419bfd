//! Timeouts, retries and limits. Times are those of tokio's paused clock.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use cypherflow::{AnyTask, Engine, Output, Spec, Transient};
use tokio::time::{Instant, sleep};

use crate::support::*;

const SECOND: Duration = Duration::from_secs(1);

/// Sleeps for `n` seconds, or panics if that is negative. Also gives the second of each start.
fn sleeper(spec: Spec) -> (Engine, Arc<Mutex<Vec<u64>>>) {
    let (starts, zero) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let noted = Arc::clone(&starts);
    let task = spec.compute_async(move |inputs| {
        noted.lock().unwrap().push(zero.elapsed().as_secs());
        async move {
            let n = inputs.get::<i64>("out", "n")?;
            sleep(SECOND * u32::try_from(n).expect("negative")).await;
            Ok([("value", n)])
        }
    });
    (engine([task]), starts)
}

#[tokio::test(start_paused = true)]
async fn waiting_for_a_slot_is_neither_timed_nor_a_cost() {
    let (engine, starts) = sleeper(own("Nap").concurrency(1).timeout(5 * SECOND));
    let nap = |id| format!("CREATE (x:Nap {{n: 4, id: {id}}}) RETURN x.value");
    tokio::join!(answer(&engine, nap(1)), answer(&engine, nap(2)), answer(&engine, nap(3)));
    assert_eq!(*starts.lock().unwrap(), [0, 4, 8]);
    let costs = "CALL cypherflow.derivations() YIELD cost RETURN toInteger(cost)";
    assert_eq!(query(&engine, costs), "4; 4; 4");
}

#[tokio::test(start_paused = true)]
async fn a_rate_holds_across_submissions() {
    let (engine, starts) = sleeper(own("Nap").rate(2, 10 * SECOND));
    let naps = "UNWIND range(1, 3) AS id CREATE (x:Nap {n: 0, id: id}) RETURN count(x.value)";
    answer(&engine, naps).await;
    answer(&engine, naps.replace("1, 3", "4, 5")).await;
    assert_eq!(*starts.lock().unwrap(), [0, 0, 10, 10, 20]);
}

#[tokio::test(start_paused = true)]
async fn no_ending_leaks_a_slot_and_a_timeout_is_not_reused() {
    let (engine, starts) = sleeper(own("Nap").concurrency(1).timeout(50 * SECOND));
    let started = || starts.lock().unwrap().len();
    for _ in 0..2 {
        assert_mentions(&failure(&engine, ask("Nap", 60)).await, &["timed out after 50s"]);
    }
    assert_mentions(&failure(&engine, ask("Nap", -1)).await, &["panicked", "negative"]);
    let cancelled = engine.submit(ask("Nap", 40)).unwrap();
    until(|| started() == 4).await;
    cancelled.cancel();
    assert_eq!(answer(&engine, ask("Nap", 1)).await, "1");
    assert_eq!(*starts.lock().unwrap(), [0, 50, 100, 100, 100]);
}

#[tokio::test(start_paused = true)]
async fn transient_errors_back_off_without_a_slot() {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let noted = Arc::clone(&calls);
    let spec = own("Flaky").concurrency(1).retries(3).backoff(4 * SECOND);
    let engine = engine([spec.compute(move |inputs| {
        let n = inputs.get::<i64>("out", "n")?;
        noted.lock().unwrap().push((n, Instant::now()));
        Err::<Output, _>(if n == 1 { Transient::new("busy").into() } else { "broken".into() })
    })]);
    let later = async {
        sleep(SECOND).await;
        failure(&engine, ask("Flaky", 2)).await
    };
    let (busy, broken) = tokio::join!(failure(&engine, ask("Flaky", 1)), later);
    assert_mentions(&busy, &["after 4 attempts: busy"]);
    assert!(broken.ends_with("broken") && !broken.contains("attempts"), "{broken}");

    let mut calls = calls.lock().unwrap();
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call.0)), [1, 2, 1, 1, 1]);
    calls.remove(1);
    for (pair, least) in calls.windows(2).zip([4, 8, 16]) {
        assert!((least..=least * 3 / 2).contains(&(pair[1].1 - pair[0].1).as_secs()));
    }
}

#[test]
fn bad_settings_are_spec_errors() {
    let single = |spec: Spec| spec.compute(|_| Ok(Output::new()));
    let cases: [(AnyTask, _); 7] = [
        (single(own("T").timeout(Duration::ZERO)), "`timeout` must"),
        (single(own("T").concurrency(0)), "`concurrency` must"),
        (single(own("T").rate(0, SECOND)), "`rate` must"),
        (single(own("T").rate(1, Duration::ZERO)), "`rate` must"),
        (single(own("T").batch(0)), "`batch` must"),
        (single(own("T").batch(2)), "needs `compute_batch`"),
        (own("T").compute_batch(async |_| Ok(Vec::new())), "needs `batch`"),
    ];
    for (task, expected) in cases {
        let error = Engine::builder().task(task).build().err().unwrap();
        assert_mentions(&error.to_string(), &[expected]);
    }
}

#[test]
fn policies_are_listed() {
    let spec = own("T").timeout(SECOND / 2).rate(3, SECOND);
    let engine = engine([spec.compute(|_| Ok(Output::new()))]);
    let listed = query(&engine, "CALL cypherflow.tasks() YIELD policy RETURN policy");
    assert_eq!(listed, "{rate: {calls: 3, per: 1.0}, timeout: 0.5}");
}
