//! Live submissions that last: beside forgetting, collecting, limits and each other.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use cypherflow::{Collection, Engine, Error, Forget, LoadLimits, Output, Status, Subgraph};

use crate::{
    live::{changes, halving, next},
    support::*,
};

const HALVES: &str = "MATCH (i:Item) CREATE (i)-[:IN]->(h:Half) RETURN h.value";

async fn write(engine: &Engine, statement: &str) {
    engine.query(statement).await.unwrap();
}

#[tokio::test]
async fn forgetting_brings_it_up_to_date_even_after_a_collection() {
    let clock = Runs::default();
    let now = Runs::default().task(own("Now"), move |_| Ok([("value", clock.tick() as i64)]));
    let engine = engine([now]);
    let mut watch = engine.watch(ask("Now", 0));
    let mut shown = next(&mut watch).await.added;
    for _ in 0..2 {
        let forget = engine.forget(Forget::new().task("Now"));
        let (update, _) = tokio::join!(next(&mut watch), forget);
        assert_eq!((update.removed, update.counts.computed), (shown, 1));
        shown = update.added;
        engine.collect(Collection::new().budget(0)).await.unwrap();
    }
}

#[tokio::test]
async fn it_does_not_read_a_result_that_has_been_collected() {
    let (engine, _) = halving();
    write(&engine, "CREATE (:Item {value: 8, name: 'a'})").await;
    run(&engine, apply("Half", 100)).await;
    let ask = "MATCH (g:Given), (i:Item) CREATE (i)-[:IN]->(h:Half) RETURN h.value, g.value";
    let (mut watch, mut rows) = (engine.watch(ask), Vec::new());
    next(&mut watch).await.apply(&mut rows);
    assert_eq!(rows, [[4.into(), 100.into()]]);

    engine.collect(Collection::new().budget(0)).await.unwrap();
    write(&engine, "MATCH (i:Item) SET i.value = 10").await;
    next(&mut watch).await.apply(&mut rows);
    assert_eq!(rows, engine.run(ask).await.unwrap().rows().values());
}

#[tokio::test]
async fn provenance_that_is_first_read_in_a_revision_is_current() {
    let (engine, _) = halving();
    write(&engine, "CREATE (:Item {value: 8})").await;
    let ask = "MATCH (i:Item) CREATE (i)-[:IN]->(h:Half) RETURN CASE WHEN h.value > 4 THEN h.derivation END";
    let (mut watch, mut rows) = (engine.watch(ask), Vec::new());
    next(&mut watch).await.apply(&mut rows);
    write(&engine, "MATCH (i:Item) SET i.value = 10").await;
    next(&mut watch).await.apply(&mut rows);
    assert_eq!(rows, run(&engine, ask).await.rows().values());
}

#[tokio::test]
async fn a_property_that_comes_to_be_read_before_it_is_computed_fails_it() {
    let flag = Runs::default().task(unary("Flag"), |inputs| {
        let output = Output::new().set("value", 0);
        Ok(if inputs.get::<i64>("a", "value")? > 1 { output.set("extra", 1) } else { output })
    });
    let engine = engine([flag]);
    write(&engine, "CREATE (:Item {value: 1})").await;
    let mut watch = engine.watch(
        "MATCH (i:Item) CREATE (i)-[:IN]->(f:Flag) CREATE (:Given {value: 0, n: f.extra})-[:IN]->(:Flag)
         RETURN i.value",
    );
    assert_eq!(next(&mut watch).await.status, Status::Succeeded);
    write(&engine, "MATCH (i:Item) SET i.value = 2").await;
    assert_mentions(&next(&mut watch).await.errors.concat(), &["before it was computed"]);
}

#[tokio::test]
async fn it_is_refused_while_a_precondition_fails() {
    let is_edited = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&is_edited);
    let check = move || if seen.load(SeqCst) { Err("it has changed".to_owned()) } else { Ok(()) };
    let engine = Engine::builder().precondition(check).build().unwrap();
    let mut watch = engine.watch("MATCH (i:Item) RETURN count(i)");
    next(&mut watch).await;
    is_edited.store(true, SeqCst);
    assert_mentions(&soon(watch.next()).await.unwrap_err().to_string(), &["it has changed"]);
    write(&engine, "CREATE (:Item)").await;
    is_edited.store(false, SeqCst);
    assert_eq!(changes(&next(&mut watch).await), "-0: 0; +0: 1");
}

#[tokio::test(start_paused = true)]
async fn an_idle_graph_counts_against_the_limit() {
    let (engine, _) = halving();
    engine.limit_load(LoadLimits { elements: 4000, ..LoadLimits::default() });
    write(&engine, "UNWIND range(1, 1000) AS n CREATE (:Item {value: n})").await;
    let (mut first, mut second) = (engine.watch(HALVES), engine.watch(HALVES));
    first.next().await.unwrap();
    assert!(matches!(second.next().await, Err(Error::Busy(_))));
    drop(first);
    assert_eq!(second.next().await.unwrap().added.len(), 1000);
}

#[test]
fn more_watches_than_blocking_threads_all_get_their_updates() {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.max_blocking_threads(8).enable_time().build().unwrap().block_on(async {
        let (engine, _) = halving();
        write(&engine, "CREATE (:Item {value: 8})").await;
        let watches = Vec::from_iter((0..64).map(|_| {
            let mut watch = engine.watch(HALVES);
            tokio::spawn(async move { changes(&next(&mut watch).await) })
        }));
        for watch in watches {
            assert_eq!(watch.await.unwrap(), "+0: 4");
        }
    });
}

#[tokio::test]
async fn what_its_expansions_read_long_ago_is_let_go() {
    let read = "UNWIND range($n * 1000, $n * 1000 + 999) AS key OPTIONAL MATCH (i:Item {key: key})
                RETURN count(i) AS value";
    let engine = engine([Runs::default().expander("Count", read)]);
    write(&engine, "CREATE INDEX FOR (i:Item) ON (i.key)").await;
    let mut graph = Subgraph::new();
    let node = graph.node("Count", [("n", 0)]);
    graph.column("value", node, "value");
    let mut watch = engine.watch(graph);
    let mut builds = vec![next(&mut watch).await.submission];
    for n in 1..12 {
        watch.editor().set([(node, "n", n)]).unwrap();
        builds.push(next(&mut watch).await.submission);
    }
    builds.dedup();
    assert_eq!(builds.len(), 2);
}

#[tokio::test]
async fn closing_the_engine_ends_a_watch_that_is_waiting() {
    let (engine, _) = halving();
    let mut watch = engine.watch(HALVES);
    next(&mut watch).await;
    let (ended, ()) = tokio::join!(biased; soon(watch.next()), async { engine.close() });
    assert!(matches!(ended, Err(Error::Closed)), "{ended:?}");
    assert!(matches!(soon(watch.next()).await, Err(Error::Closed)));
}

#[tokio::test]
async fn a_result_whose_time_is_up_is_computed_again() {
    let (dial, clock) = (Dial::default(), Runs::default());
    let spec = own("Now").ttl(std::time::Duration::from_secs(60));
    let now = spec.compute(move |_| Ok([("value", clock.tick() as i64)]));
    let engine = dial.builder().task(now).build().unwrap();
    answer(&engine, ask("Now", 0)).await;
    // A result's time includes how long its submission really took, so the steps leave room.
    dial.advance(50);
    let mut watch = engine.watch(ask("Now", 0));
    assert_eq!(changes(&next(&mut watch).await), "+0: 0");
    for (seconds, expected) in [(40, "-0: 0; +0: 1"), (90, "-0: 1; +0: 2")] {
        dial.advance(seconds);
        assert_eq!(changes(&next(&mut watch).await), expected);
    }
}
