//! Tasks that return submissions.

use cypherflow::{Engine, Event, Events, Input, Output, Spec, Status, Subgraph, Submission};

use super::{
    executor::{DEEP, THINNING},
    support::*,
};

/// Adds 100 to each of `$n`, and sums them.
const SPREAD: &str = "UNWIND $n AS n
    CREATE (:Number {value: n})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 100})
    RETURN sum(s.value) AS value";

#[tokio::test]
async fn a_recursion_runs_each_call_once_and_is_cached_on_disk() {
    let (runs, folder) = (Runs::default(), tempfile::tempdir().unwrap());
    for (n, expected, calls) in
        [(90, "2880067194370816120", 91), (91, "4660046610375530309", 1), (20, "6765", 0)]
    {
        let engine = Engine::builder().task(runs.fib()).data_folder(folder.path()).start();
        let before = engine.totals().derivations;
        let outcome = run(&engine, ask("Fib", n)).await;
        assert_eq!(show(outcome.success().unwrap()), expected);
        assert_eq!((runs.take(), outcome.counts().computed), (calls, calls as u64));
        // Equal expansions are evaluated once, so there are two tasks for each and one at the top.
        assert_eq!(outcome.counts().total(), 2 * (n as u64 - 1) + 1);
        assert_eq!(engine.totals().derivations > before, calls > 0);
    }
}

#[tokio::test]
async fn a_cached_expansion_follows_the_tasks_and_facts_that_it_uses() {
    let (outer, inner, folder) = (Runs::default(), Runs::default(), tempfile::tempdir().unwrap());
    let priced = "MATCH (p:Price) CREATE (p)-[:IN]->(t:Taxed) RETURN $n * t.value AS value";
    let open = |version: &str, rate: i64| {
        let tax = inner.task(unary("Taxed").version(version), move |inputs| {
            Ok([("value", rate + inputs.get::<i64>("a", "value")?)])
        });
        let tasks = [outer.expander("Bill", priced), tax];
        Engine::builder().tasks(tasks).data_folder(folder.path()).start()
    };
    let engine = open("1", 1);
    query(&engine, "CREATE (:Price {value: 10})");
    assert_eq!(answer(&engine, ask("Bill", 2)).await, "22");
    query(&engine, "MATCH (p:Price) SET p.value = 20");
    assert_eq!(answer(&engine, ask("Bill", 2)).await, "42");
    drop(engine);
    let engine = open("2", 5);
    assert_eq!(answer(&engine, ask("Bill", 2)).await, "50");
    assert_eq!((outer.take(), inner.take()), (1, 3));

    let lineage =
        "MATCH (s:Snapshot)-[:IN]->(:Taxed)-[:RETURNED]->(b:Bill {value: 50})<-[:EXPANDED]-(e)
                   RETURN s.value, s.bucket, e.params";
    assert_eq!(query(&engine, lineage), "20, 'Price', {n: 2}");
}

#[tokio::test]
async fn only_what_differs_is_rerun_inside_an_expansion_and_after_it() {
    let (adds, after) = (Runs::default(), Runs::default());
    let copy =
        after.task(unary("After"), |inputs| Ok([("value", inputs.get::<i64>("a", "value")?)]));
    let tasks =
        adds.arithmetic("1").into_iter().chain([Runs::default().expander("Spread", SPREAD), copy]);
    let engine = engine(tasks);
    let text = "CREATE (:Spread {n: $n})-[:IN]->(a:After) RETURN a.value";
    let mut items = Vec::from_iter(0..3000i64);
    assert_eq!(
        answer(&engine, Submission::cypher(text).param("n", items.clone())).await,
        "4798500"
    );
    assert_eq!((adds.take(), after.take()), (3000, 1));
    items[7] = 5007;
    assert_eq!(answer(&engine, Submission::cypher(text).param("n", items)).await, "4803500");
    assert_eq!((adds.take(), after.take()), (1, 1));
}

#[tokio::test]
async fn an_expansion_may_be_a_subgraph_a_pattern_or_a_read() {
    let built = own("Built").compute(|inputs| {
        let mut graph = Subgraph::new();
        let n = graph.node("Number", [("value", inputs.get::<i64>("out", "n")?)]);
        let twice = graph.node("Number", ());
        graph.relate_with(n, "AUGEND", twice, [("note", "left")]);
        graph.relate(n, "ADDEND", twice);
        graph.column("value", twice, "value");
        Ok(Output::expand(graph)?)
    });
    let runs = Runs::default();
    let pattern =
        "MATCH (:Number {value: $n})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 1})
                   RETURN s.value AS value, s.derivation IS NOT NULL AS isRecorded";
    let read = "MATCH (f:Fact) RETURN count(f) + $n AS value";
    let others = [built, runs.expander("Next", pattern), runs.expander("Count", read)];
    let engine = engine(runs.arithmetic("1").into_iter().chain(others));
    assert_eq!(answer(&engine, ask("Built", 4)).await, "8");
    assert_eq!(
        answer(&engine, "CREATE (x:Next {n: 4}) RETURN x.value, x.isRecorded").await,
        "5, true"
    );
    assert_eq!(answer(&engine, ask("Count", 4)).await, "4");
    query(&engine, "CREATE (:Fact)");
    assert_eq!(answer(&engine, ask("Count", 4)).await, "5");
    assert_mentions(
        &refusal(
            &engine,
            "CREATE (:Number:Expansion {value: 1})-[:AUGEND]->(:Number)<-[:ADDEND]-(:Number {value: 1})",
        )
        .await,
        &["kept for"],
    );
}

#[tokio::test]
async fn a_failure_at_any_depth_is_reported_once_with_its_cause() {
    let runs = Runs::default();
    let divide =
        "CREATE (:Number {value: 1})-[:DIVIDEND]->(q:Number)<-[:DIVISOR]-(:Number {value: $n})
                  RETURN q.value AS value";
    let cases = [
        ("Outer", "CREATE (i:Inner {n: $n}) RETURN i.value AS value", "Divide aborted on node"),
        ("Inner", divide, "no result"),
        ("Two", "UNWIND [1, $n] AS value RETURN value", "one row, and returned 2"),
        ("Broken", "RETRUN $n", "line 1, column 1"),
        (
            "Misspelt",
            "CREATE (:Number {value: $n})-[:AUGND]->(s:Number) RETURN s.value AS value",
            ":AUGND",
        ),
        ("Unnamed", "RETURN $n", "does not satisfy out.value IS NOT NULL"),
        ("Clash", "RETURN 1 AS value, $n + 1 AS n", "it returned 1 for `n`"),
        ("Missing", "CREATE (i:Inner {n: $m}) RETURN $n AS value", "$m"),
    ];
    let expanders = cases.map(|(name, cypher, _)| runs.expander(name, cypher));
    let engine = engine(runs.arithmetic("1").into_iter().chain(expanders));
    for (name, _, cause) in cases {
        let errors = failure(&engine, ask(name, 0)).await;
        assert_mentions(&errors, &[&format!("{name} aborted on node 0"), cause]);
        assert!(errors.matches("its expansion failed").count() <= 1, "{errors}");
    }
    // What is no submission at all is an error of its task, and so is not cached.
    for (name, calls) in [("Broken", 1), ("Missing", 1), ("Inner", 1)] {
        runs.take();
        failure(&engine, ask(name, 0)).await;
        assert_eq!(runs.take(), calls, "{name}");
    }
    let both =
        run(&engine, "CREATE (a:Outer {n: 0}), (b:Outer {n: 1}) RETURN a.value, b.value").await;
    assert_eq!((show(both.rows()), both.errors().len()), ("null, 1".into(), 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn expansions_that_wait_for_each_other_end_with_the_cycle() {
    let runs = Runs::default();
    let engine = engine([
        runs.expander("Own", "CREATE (x:Own {n: $n}) RETURN x.value AS value"),
        runs.expander("Ping", "CREATE (:Pong {n: $n})-[:IN]->(x:After) RETURN x.value AS value"),
        runs.expander("Pong", "CREATE (x:Ping {n: $n}) RETURN x.value AS value"),
        unary("After").compute(|_| Ok([("value", 1)])),
    ]);
    assert_mentions(
        &failure(&engine, ask("Own", 1)).await,
        &["dependency cycle", "(:Own {n: 1}) needs"],
    );
    for n in 0..20 {
        let (ping, pong) =
            tokio::join!(failure(&engine, ask("Ping", n)), failure(&engine, ask("Pong", n)));
        for errors in [ping, pong, failure(&engine, "CREATE (:Ping {n: 0}), (:Pong {n: 0})").await]
        {
            assert_mentions(&errors, &["dependency cycle", "(:Ping {n: ", "(:Pong {n: "]);
        }
    }
}

#[tokio::test]
async fn a_recursion_may_be_deep_but_not_endless() {
    let down = own("Down").compute(|inputs| match inputs.get::<i64>("out", "n")? {
        0 => Ok(Output::new().set("value", 0)),
        n => Ok(Output::expand(
            Submission::cypher("CREATE (d:Down {n: $n}) RETURN d.value + 1 AS value")
                .param("n", n - 1),
        )?),
    });
    let engine = engine([down]);
    assert_eq!(answer(&engine, ask("Down", DEEP)).await, DEEP.to_string());
    engine.limit_load(cypherflow::LoadLimits { elements: DEEP as u64 / 2, ..Default::default() });
    let errors = failure(&engine, ask("Down", -1)).await;
    assert!(errors.contains(&format!("{} nodes", DEEP / 2)) && errors.len() < 500, "{errors}");
}

async fn all(mut events: Events) -> Vec<Event> {
    let mut all = Vec::new();
    while let Some(event) = soon(events.next()).await {
        all.push(event);
    }
    all
}

#[tokio::test(flavor = "multi_thread")]
async fn the_tasks_of_expansions_are_in_the_events_and_the_history() {
    let runs = Runs::default();
    let others = [runs.fib(), runs.expander("Spread", SPREAD)];
    let engine = engine(runs.arithmetic("1").into_iter().chain(others));
    let text = "CREATE (:Spread {n: [1, 2]}), (:Fib {n: 6}), (:Spread {n: [2, 'x']})";
    let handle = engine.submit(Submission::cypher(text).tracked()).unwrap();
    let live = all(handle.events()).await;
    assert_eq!(all(engine.events(handle.id()).await.unwrap()).await, live);

    let tasks = handle.wait().await.unwrap().tasks();
    assert_eq!(tasks.len(), 2 + 4 * 3 + 11);
    assert!(tasks.is_sorted_by(|a, b| a.id < b.id));
    for task in &tasks {
        let own = live.iter().filter(|it| (it.task_id, it.node) == (task.id, task.node));
        assert_eq!(Vec::from_iter(own.map(|it| it.state)), Vec::from_iter(task.transitions.iter()));
    }
    let linked = "MATCH (t:Task {name: 'Add'})-[:OUTPUTS]->(n)-[:RETURNED]->(s:Spread)
                  WHERE n.taskId = t.id RETURN n.value, s.value ORDER BY n.value";
    assert_eq!(history(&engine, linked), "101, 203; 102, 203");
}

#[tokio::test]
async fn cancelling_stops_the_tasks_of_an_expansion() {
    let gate = Gate::new();
    let slow = "CREATE (:Given {value: $n})-[:IN]->(s:Slow) RETURN s.value AS value";
    let engine = engine([gate.task(unary("Slow")), Runs::default().expander("Outer", slow)]);
    let [first, second] = [1, 1].map(|n| engine.submit(ask("Outer", n)).unwrap());
    let lone = engine.submit(ask("Outer", 2)).unwrap();
    until(|| gate.started.get() == 2 && second.progress().tasks == 2).await;
    first.cancel();
    lone.cancel();
    let cancelled = soon(lone.wait()).await.unwrap();
    assert_eq!(cancelled.status(), Status::Cancelled);
    assert!(cancelled.tasks().iter().all(|task| task.state.is_final()));
    until(|| gate.dropped.get() >= 1).await;
    gate.open();
    assert_eq!(soon(second.wait()).await.unwrap().value::<i64>().unwrap(), 1);
}

/// A task splits a list in two at random places, or adds it up. Whatever the shape, the answer is the sum.
#[tokio::test(flavor = "multi_thread")]
async fn random_recursions_equal_a_plain_sum() {
    let split = own("Sum").compute_async(async |inputs| {
        let items: Vec<i64> = inputs.get("out", "n")?;
        if items.iter().sum::<i64>() % 3 == 0 {
            tokio::task::yield_now().await;
        }
        let [_, second, ..] = *items else { return Ok(Output::new().set("value", items[0])) };
        let (left, right) = items.split_at(1 + second as usize % (items.len() - 1));
        let text = "CREATE (t:Total) FOREACH (n IN $parts | CREATE (:Sum {n: n})-[:PART]->(t))
                    RETURN t.value AS value";
        Ok(Output::expand(
            Submission::cypher(text).param("parts", [left.to_vec(), right.to_vec()]),
        )?)
    });
    let total = Spec::new("Total", "(t:Total)", "t.value IS NOT NULL")
        .version("1")
        .input("parts", Input::many("(p)-[r:PART]->(t)"))
        .compute(|inputs| {
            let parts = inputs.matches("parts")?.map(|part| part.get::<i64>("p", "value"));
            Ok([("value", parts.sum::<Result<i64, _>>()?)])
        });
    let (engine, mut random) = (engine([split, total]), fastrand::Rng::with_seed(5));
    for _ in (0..20).step_by(THINNING) {
        let lists =
            [(); 4].map(|()| Vec::from_iter((0..random.usize(1..60)).map(|_| random.i64(0..6))));
        let handles = lists.clone().map(|list| engine.submit(ask("Sum", list)).unwrap());
        for (list, handle) in lists.iter().zip(handles) {
            assert_eq!(
                soon(handle.wait()).await.unwrap().value::<i64>().unwrap(),
                list.iter().sum::<i64>()
            );
        }
    }
    let keys = "CALL cypherflow.derivations() YIELD derivation RETURN count(*) - count(DISTINCT derivation)";
    assert_eq!(query(&engine, keys), "0");
}
