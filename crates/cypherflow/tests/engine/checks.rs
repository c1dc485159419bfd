//! Dry runs and verification.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering::SeqCst},
};

use cypherflow::{Engine, Prospect, Submission};

use super::support::*;

/// `($a + $b) - 1`, then divided by 1.
fn chain(a: i64, b: i64) -> Submission {
    let text =
        "CREATE (:Number {value: $a})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: $b}),
                (s)-[:MINUEND]->(d:Number)<-[:SUBTRAHEND]-(one:Number {value: 1}),
                (d)-[:DIVIDEND]->(q:Number)<-[:DIVISOR]-(one) RETURN q.value";
    Submission::cypher(text).params([("a", a), ("b", b)])
}

async fn forecast(engine: &Engine, submission: Submission) -> String {
    let forecast = soon(engine.dry_run(submission)).await.unwrap();
    let tasks = forecast.tasks.iter().map(|(prospect, task)| format!("{} {prospect:?}", task.name));
    Vec::from_iter(tasks.chain(forecast.errors)).join(", ")
}

#[tokio::test]
async fn a_dry_run_tells_what_would_run_and_changes_nothing() {
    let (engine, runs) = calculator();
    assert_eq!(
        forecast(&engine, chain(2, 3)).await,
        "Add WouldRun, Subtract Depends, Divide Depends"
    );
    answer(&engine, sum(2, 3)).await;
    assert_eq!(
        forecast(&engine, chain(2, 3)).await,
        "Add Cached, Subtract WouldRun, Divide Depends"
    );
    let tasks = engine.dry_run(chain(2, 3)).await.unwrap().tasks;
    assert_mentions(tasks[2].1.reason.as_ref().unwrap(), &["depends on Subtract on node 3"]);
    let misspelt = Submission::cypher("CREATE (:Number {value: 1})-[:AUGND]->(:Number)");
    assert_mentions(&forecast(&engine, misspelt).await, &[":AUGND"]);
    assert_eq!((runs.take(), engine.history().len(), engine.totals().derivations), (1, 1, 1));
}

#[tokio::test]
async fn a_dry_run_looks_into_cached_expansions() {
    let runs = Runs::default();
    let read = "MATCH (f:Fact) CREATE (f)-[:IN]->(c:Copy) RETURN c.value + f.extra + $n AS value";
    let copy = runs.task(unary("Copy"), |inputs| Ok([("value", inputs.get::<i64>("a", "value")?)]));
    let engine = engine([runs.expander("Outer", read), copy]);
    query(&engine, "CREATE (:Fact {value: 1, extra: 0})");
    assert_eq!(forecast(&engine, ask("Outer", 1)).await, "Outer WouldRun");
    answer(&engine, ask("Outer", 1)).await;
    assert_eq!(forecast(&engine, ask("Outer", 1)).await, "Outer Cached, Copy Cached");
    query(&engine, "MATCH (f:Fact) SET f.value = 2");
    let tasks = engine.dry_run(ask("Outer", 1)).await.unwrap().tasks;
    assert_eq!(
        Vec::from_iter(tasks.iter().map(|it| it.0)),
        [Prospect::Depends, Prospect::WouldRun]
    );
    assert_eq!(runs.take(), 2);
}

#[tokio::test]
async fn verifying_reports_a_task_that_changed_without_a_new_version() {
    let (runs, offset) = (Runs::default(), Arc::new(AtomicI64::new(0)));
    let hidden = offset.clone();
    let shift = runs.task(unary("Shift"), move |inputs| {
        Ok([("value", inputs.get::<i64>("a", "value")? + hidden.load(SeqCst))])
    });
    let copy = runs.task(unary("Copy"), |inputs| Ok([("value", inputs.get::<i64>("a", "value")?)]));
    let engine = engine([shift, copy, runs.fib()]);
    let both = Submission::cypher(
        "CREATE (:Given {value: 1})-[:IN]->(:Shift)-[:IN]->(c:Copy), (f:Fib {n: 5}) RETURN c.value, f.value",
    );
    assert_eq!(answer(&engine, both.clone()).await, "1, 5");
    let (calls, derivations) = (runs.take(), engine.totals().derivations);
    assert_eq!(answer(&engine, both.clone().verifying()).await, "1, 5");
    assert!(runs.take() >= calls);

    offset.store(10, SeqCst);
    let outcome = run(&engine, both.clone().verifying()).await;
    let [error] = outcome.errors() else { panic!("{outcome:?}") };
    assert_mentions(error, &["Shift no longer gives", "`value` was 1, and is now 11"]);
    assert_eq!((show(outcome.rows()), engine.totals().derivations), ("1, 5".into(), derivations));
}
