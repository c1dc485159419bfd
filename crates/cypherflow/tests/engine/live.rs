//! Live submissions.

use cypherflow::{Engine, NodeKey, Status, Subgraph, Submission, Update, Value, Watch};

use crate::support::*;

pub async fn next(watch: &mut Watch) -> Update {
    soon(watch.next()).await.unwrap()
}

/// The rows that have gone and come, as in `-0: 5; +0: 6`.
pub fn changes(update: &Update) -> String {
    let show = |sign: char, (at, row): &(usize, Vec<Value>)| {
        format!("{sign}{at}: {}", Vec::from_iter(row.iter().map(Value::to_string)).join(", "))
    };
    let removed = update.removed.iter().map(|row| show('-', row));
    Vec::from_iter(removed.chain(update.added.iter().map(|row| show('+', row)))).join("; ")
}

fn combine(graph: &mut Subgraph, [left, right]: [&str; 2], a: NodeKey, b: NodeKey) -> NodeKey {
    let out = graph.node("Number", ());
    graph.relate(a, left, out);
    graph.relate(b, right, out);
    out
}

const ADD: [&str; 2] = ["AUGEND", "ADDEND"];
const DIVIDE: [&str; 2] = ["DIVIDEND", "DIVISOR"];

/// A task that makes `(:Half)` of anything with a value.
pub fn halving() -> (Engine, Runs) {
    let runs = Runs::default();
    let half =
        runs.task(unary("Half"), |inputs| Ok([("value", inputs.get::<i64>("a", "value")? / 2)]));
    let read = "MATCH (r:Rate) RETURN $n * r.value AS value";
    (engine([half, Runs::default().expander("Rated", read)]), runs)
}

#[tokio::test]
async fn a_changed_given_touches_only_the_tasks_downstream_of_it() {
    let (engine, runs) = calculator();
    let mut graph = Subgraph::new();
    let leaves = Vec::from_iter((0..4096).map(|n| graph.node("Number", [("value", n)])));
    let mut level = leaves.clone();
    while level.len() > 1 {
        level = level.chunks(2).map(|pair| combine(&mut graph, ADD, pair[0], pair[1])).collect();
    }
    graph.column("sum", level[0], "value");
    let mut watch = engine.watch(graph);
    assert_eq!((changes(&next(&mut watch).await), runs.take()), ("+0: 8386560".into(), 4095));

    watch.editor().set([(leaves[77], "value", 1_000_077)]).unwrap();
    let update = next(&mut watch).await;
    assert_eq!(changes(&update), "-0: 8386560; +0: 9386560");
    assert_eq!((runs.take(), update.counts.total()), (12, 12));
    // Its tasks are in the history, and its results have their provenance.
    assert_eq!(engine.history().next().unwrap().counts().computed, 12);
    assert_eq!(
        query(
            &engine,
            "MATCH p = (:Number {value: 1000077})-[*12]->(:Number {value: 9386560}) RETURN count(p)"
        ),
        "1"
    );

    // Two changes that cancel out go no further than where they meet, and nobody sees one alone.
    watch.editor().set([(leaves[0], "value", 1), (leaves[1], "value", 0)]).unwrap();
    assert_eq!((changes(&next(&mut watch).await), runs.take()), (String::new(), 1));
    assert!(watch.editor().set([(leaves[0], "taskId", 1)]).unwrap_err().is_bad_input());
}

#[tokio::test]
async fn a_change_stops_where_a_value_stays_equal() {
    let (engine, runs) = calculator();
    let mut graph = Subgraph::new();
    let [given, ten] = [50, 10].map(|value| graph.node("Number", [("value", value)]));
    let tens = combine(&mut graph, DIVIDE, given, ten);
    let hub = Vec::from_iter((0..2000).map(|_| combine(&mut graph, ADD, tens, ten)));
    let end = (0..5000).fold(hub[0], |before, _| combine(&mut graph, ADD, before, ten));
    graph.column("end", end, "value");
    let mut watch = engine.watch(graph);
    next(&mut watch).await;
    runs.take();

    watch.editor().set([(given, "value", 59)]).unwrap();
    assert_eq!((next(&mut watch).await.counts.total(), runs.take()), (1, 1));
    watch.editor().set([(given, "value", 60)]).unwrap();
    let before = engine.history().len();
    assert_eq!(changes(&next(&mut watch).await), "-0: 50015; +0: 50016");
    assert_eq!(runs.take(), 5002);
    assert!(engine.history().len() - before < 12, "a chain takes a round for each link");
}

#[tokio::test]
async fn it_follows_the_facts_that_it_read_or_would_now_match() {
    let (engine, runs) = halving();
    query(
        &engine,
        "UNWIND range(0, 999) AS n CREATE (:Item {key: n, value: 2 * n, open: n < 500})",
    );
    let text =
        "MATCH (i:Item {open: true}) CREATE (i)-[:IN]->(h:Half) RETURN i.key, i.note, h.value";
    let mut watch = engine.watch(text);
    assert_eq!((next(&mut watch).await.added.len(), runs.take()), (500, 500));

    let steps = [
        ("MATCH (i:Item {key: 7}) SET i.value = 100", "-7: 7, null, 7; +7: 7, null, 50", 1),
        ("MATCH (i:Item {key: 8}) SET i.note = 'x'", "-8: 8, null, 8; +8: 8, 'x', 8", 1),
        ("MATCH (i:Item {key: 600}) SET i.open = true", "+500: 600, null, 600", 501),
        ("CREATE (:Item {key: 1000, value: 4, open: true})", "+501: 1000, null, 2", 502),
        ("MATCH (i:Item {key: 0}) DELETE i", "-0: 0, null, 0", 501),
    ];
    for (write, expected, looked_at) in steps {
        // These are none of its business.
        query(
            &engine,
            "MATCH (i:Item {key: 900}) SET i.value = i.value + 1 CREATE (i)-[:NOTE]->(:Other)",
        );
        query(&engine, write);
        let update = next(&mut watch).await;
        assert_eq!((&*changes(&update), update.counts.total()), (expected, looked_at), "{write}");
        query(&engine, "MATCH (o:Other) DETACH DELETE o");
    }
    assert_eq!(runs.take(), 4);
}

#[tokio::test]
async fn it_fails_and_recovers_with_its_inputs_parameters_and_expansions() {
    let (engine, _) = halving();
    query(&engine, "CREATE (:Rate {value: 3})");
    let mut watch =
        engine.watch(Submission::cypher("CREATE (:Rated {n: $n})-[:IN]->(h:Half) RETURN h.value"));
    assert_mentions(&soon(watch.next()).await.unwrap_err().to_string(), &["$n"]);
    watch.editor().set_params([("n", 10)]);
    assert_eq!(changes(&next(&mut watch).await), "+0: 15");

    query(&engine, "MATCH (r:Rate) SET r.value = 0.5");
    let failed = next(&mut watch).await;
    assert_eq!((failed.status, &*changes(&failed)), (Status::Failed, "-0: 15; +0: null"));
    assert_mentions(&failed.errors[0], &["Half aborted"]);
    query(&engine, "MATCH (r:Rate) SET r.value = 4");
    let recovered = next(&mut watch).await;
    assert_eq!((recovered.status, &*changes(&recovered)), (Status::Succeeded, "-0: null; +0: 20"));

    watch.editor().replace("MATCH (r:Rate) RETURN r.value");
    assert_eq!(changes(&next(&mut watch).await), "-0: 20; +0: 4");
    query(&engine, "MATCH (r:Rate) SET r.value = 5");
    assert_eq!(changes(&next(&mut watch).await), "-0: 4; +0: 5");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_update_mixes_old_and_new_facts() {
    let (engine, _) = halving();
    query(&engine, "CREATE (:Left {value: 2000}), (:Right {value: 0}), (:Rate {value: 0})");
    // The rate is read by an expansion, some time after the others.
    let text = "MATCH (l:Left), (r:Right) CREATE (l)-[:IN]->(a:Half), (x:Rated {n: 1})
                RETURN 2 * a.value + r.value AS total, x.value - r.value AS lag, r.value";
    let (mut watch, mut rows) = (engine.watch(text), Vec::new());
    let writer = engine.clone();
    let transfer = "MATCH (l:Left), (r:Right), (x:Rate) SET l.value = l.value - 2, r.value = r.value + 2, x.value = x.value + 2";
    let writing =
        std::thread::spawn(move || (0..1000).for_each(|_| drop(query(&writer, transfer))));
    while rows.first().is_none_or(|row: &Vec<Value>| row[2] != 2000.into()) {
        next(&mut watch).await.apply(&mut rows);
        assert_eq!(rows[0][..2], [2000.into(), 0.into()]);
    }
    writing.join().unwrap();
}

#[tokio::test]
async fn changes_made_while_nobody_waits_become_one_update() {
    let (engine, runs) = halving();
    query(&engine, "CREATE (:Item {value: 0})");
    let mut watch = engine.watch("MATCH (i:Item) CREATE (i)-[:IN]->(h:Half) RETURN h.value");
    next(&mut watch).await;
    (0..100).for_each(|_| drop(query(&engine, "MATCH (i:Item) SET i.value = i.value + 2")));
    // A future that is dropped loses nothing.
    let early = tokio::time::timeout(std::time::Duration::ZERO, watch.next()).await;
    let update = if let Ok(update) = early { update.unwrap() } else { next(&mut watch).await };
    assert_eq!((&*changes(&update), runs.take()), ("-0: 0; +0: 100", 2));
}

#[tokio::test]
async fn dropping_a_watch_cancels_its_update() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let mut watch = engine.watch(apply("Slow", 1));
    tokio::select! {
        update = watch.next() => panic!("{update:?}"),
        () = until(|| gate.started.get() == 1) => {}
    }
    drop(watch);
    until(|| gate.dropped.get() == 1 && engine.totals().cancelled == 1).await;
}
