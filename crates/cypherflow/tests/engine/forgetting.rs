//! Revoking results, and their time to live.

use std::time::Duration;

use cypherflow::{Engine, Forget, GraphName, Query, Spec, TaskState};

use crate::support::*;

const DAY: u64 = 86_400;

async fn forget(engine: &Engine, which: Forget) -> u64 {
    engine.forget(which).await.unwrap().count()
}

#[tokio::test]
async fn a_pattern_revokes_only_its_matches_and_dependants_rerun_only_if_values_change() {
    let (parses, totals, outside) = (Runs::default(), Runs::default(), Runs::default());
    let folder = tempfile::tempdir().unwrap();
    let open = |version: &str| {
        let outside = outside.clone();
        let parse = parses.task(unary("Parse").version(version), move |inputs| {
            let name: &str = inputs.get("a", "name")?;
            Ok([("value", (name.len() + if name == "b.csv" { outside.get() } else { 0 }) as i64)])
        });
        let total = totals.task(unary("Total"), |it| Ok([("value", it.get::<i64>("a", "value")?)]));
        Engine::builder().tasks([parse, total]).data_folder(folder.path()).build().unwrap()
    };
    let pipeline = "UNWIND ['aaa.csv', 'b.csv', 'c.json'] AS name
        CREATE (:Doc {name: name})-[:IN]->(:Parse)-[:IN]->(t:Total) RETURN collect(t.value)";
    answer(&open("1"), pipeline).await;
    let engine = open("2");
    assert_eq!(answer(&engine, pipeline).await, "[7, 5, 6]");
    assert_eq!((parses.take(), totals.take()), (6, 3));

    let csv = "MATCH (d:Doc)-[r]->() WHERE d.name ENDS WITH '.csv' RETURN r";
    let which = Forget::new().task("Parse").version("2").matching(csv);
    let preview = engine.forget(which.clone().preview(true)).await.unwrap();
    assert_eq!(Vec::from_iter(preview.by_task()), [(("Parse", "2"), 2)]);
    assert_mentions(&show(&preview.rows(9)), &["aaa.csv", "b.csv", "(:Parse {value: 7})"]);
    answer(&engine, pipeline).await;
    assert_eq!(parses.take(), 0);

    assert_eq!(forget(&engine, which.clone()).await, 2);
    assert_eq!(forget(&engine, which).await, 0);
    let read = "MATCH (d:Doc)-[:IN*1..1]->(p:Parse) RETURN d.name";
    assert_eq!(answer(&engine, read).await, "'c.json'");
    assert_eq!(query(&engine, "MATCH ()-[r {task: 'Parse'}]->() RETURN count(r)"), "4");
    drop(engine);

    let engine = open("2");
    outside.tick();
    outside.tick();
    outside.tick();
    assert_eq!(answer(&engine, pipeline).await, "[7, 8, 6]");
    assert_eq!((parses.take(), totals.take()), (2, 1));
    drop(engine);
    answer(&open("1"), pipeline).await;
    answer(&open("2"), pipeline).await;
    assert_eq!((parses.take(), totals.take()), (0, 0));
}

#[tokio::test]
async fn one_entry_is_revoked_by_its_key_its_output_or_its_task_in_the_history() {
    let (engine, runs) = calculator();
    let key = run(&engine, sum(1, 2)).await.tasks()[0].derivation.unwrap();
    run(&engine, sum(3, 4)).await;
    let in_history =
        Query::new("MATCH (t:Task)-[:OUTPUTS]->({value: 3}) RETURN t").on(GraphName::Submissions);
    for which in [
        Forget::new().key(key),
        Forget::new().matching("MATCH (n:Number {value: 3}) RETURN n"),
        Forget::new().matching("MATCH p = ({value: 1})-->() RETURN [p], null"),
        Forget::new().matching("CALL cypherflow.derivations() YIELD derivation, output WHERE output.value = 3 RETURN derivation"),
        Forget::new().matching(in_history),
    ] {
        runs.take();
        assert_eq!(forget(&engine, which).await, 1);
        // The 3 stays, as what the other sum read.
        let left = "MATCH (n:Number) WITH n ORDER BY n.value RETURN collect(n.value), count(n.derivation)";
        assert_eq!(query(&engine, left), "[3, 4, 7], 1");
        assert_eq!(query(&engine, "MATCH (n) RETURN count(n)"), "3");
        assert_eq!(query(&engine, "MATCH ()-[r]->() RETURN count(r)"), "2");
        assert_eq!((answer(&engine, sum(1, 2)).await, answer(&engine, sum(3, 4)).await), ("3".into(), "7".into()));
        assert_eq!(runs.take(), 1);
    }
}

#[tokio::test]
async fn what_names_no_derivation_is_refused_and_nothing_is_forgotten() {
    let (engine, runs) = calculator();
    run(&engine, sum(1, 2)).await;
    query(&engine, "CREATE (:City)");
    for (which, complaint) in [
        (Forget::new(), "say what to forget"),
        (Forget::new().task("Ad"), "Add, Divide, Subtract"),
        (Forget::new().matching("MATCH (n:Number) RETURN n, n.value"), "names no derivation"),
        (Forget::new().matching("MATCH (c:City) RETURN c"), "names no derivation"),
        (Forget::new().matching("MATCH (c:City) DELETE c"), "read"),
    ] {
        let error = engine.forget(which).await.unwrap_err();
        assert!(error.is_bad_input(), "{error:?}");
        assert_mentions(&error.to_string(), &[complaint]);
    }
    run(&engine, sum(1, 2)).await;
    assert_eq!((runs.take(), query(&engine, "MATCH (c:City) RETURN count(c)")), (1, "1".into()));
}

#[tokio::test]
async fn forgetting_an_answer_forgets_its_expansion() {
    let runs = Runs::default();
    let engine = engine([runs.fib()]);
    run(&engine, ask("Fib", 8)).await;
    for pattern in
        ["MATCH (f:Fib {n: 5}) RETURN f", "MATCH (e:Expansion) WHERE e.params.n = 5 RETURN e"]
    {
        runs.take();
        assert_eq!(forget(&engine, Forget::new().matching(pattern)).await, 2);
        assert_eq!((answer(&engine, ask("Fib", 8)).await, runs.take()), ("21".into(), 1));
    }
}

#[tokio::test]
async fn a_computation_in_flight_is_neither_cached_nor_shared() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let early = engine.submit(apply("Slow", 1)).unwrap();
    until(|| gate.started.get() == 1).await;
    let forgotten = engine.forget(Forget::new().task("Slow")).await.unwrap();
    assert_eq!((forgotten.count(), forgotten.in_flight()), (0, 1));
    let late = engine.submit(apply("Slow", 1)).unwrap();
    until_state(&mut late.events(), TaskState::Fireable).await;

    gate.open();
    for handle in [early, late] {
        assert_eq!(soon(handle.wait()).await.unwrap().counts().computed, 1);
    }
    assert_eq!(run(&engine, apply("Slow", 1)).await.counts().cached, 1);
    assert_eq!(gate.started.get(), 2);
    assert_eq!(query(&engine, "MATCH ()-[r]->() RETURN count(r)"), "1");
}

#[tokio::test]
async fn an_expired_result_misses_and_answers_no_read_even_after_a_restart() {
    let (runs, dial, folder) = (Runs::default(), Dial::default(), tempfile::tempdir().unwrap());
    let open = |days: u64| {
        let (spec, calls): (Spec, _) =
            (unary("Quote").ttl(Duration::from_secs(days * DAY)), dial.clone());
        let quote = runs.task(spec, move |_| Ok([("value", (calls.seconds() / DAY) as i64)]));
        dial.builder().task(quote).data_folder(folder.path()).build().unwrap()
    };
    let (read, engine) = ("MATCH (q:Quote) RETURN collect(q.value)", open(10));
    assert_eq!(answer(&engine, apply("Quote", 1)).await, "0");
    dial.advance(9 * DAY);
    assert_eq!(
        (answer(&engine, apply("Quote", 1)).await, answer(&engine, read).await),
        ("0".into(), "[0]".into())
    );
    dial.advance(2 * DAY);
    assert_eq!((answer(&engine, read).await, query(&engine, read)), ("[]".into(), "[0]".into()));
    drop(engine);
    assert_eq!((answer(&open(20), apply("Quote", 1)).await, runs.take()), ("0".into(), 1));

    let engine = open(10);
    assert_eq!(answer(&engine, read).await, "[]");
    for _ in 0..2 {
        assert_eq!(answer(&engine, apply("Quote", 1)).await, "11");
    }
    assert_eq!((answer(&engine, read).await, runs.take()), ("[11]".into(), 1));
    drop(engine);
    // With a longer life both are usable, and the later one counts.
    assert_eq!(answer(&open(20), apply("Quote", 1)).await, "11");
}
