//! Why tasks ran, and how results were made.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use cypherflow::{
    AnyTask, Bounds, Cause, Engine, Explanation, Input, Lineage, Map, Output, Spec, Submission,
    Value,
};

use crate::support::*;

fn told(it: &Explanation) -> String {
    let differences = Vec::from_iter(it.differences.iter().map(ToString::to_string));
    let why = if differences.is_empty() { it.cause.name().into() } else { differences.join("; ") };
    format!("{}{}: {why}", if it.after.is_some() { "then " } else { "" }, it.task.name)
}

async fn explained(engine: &Engine, submission: impl Into<Submission>) -> Vec<Explanation> {
    engine.explain(run(engine, submission).await.id()).unwrap().all_that_ran()
}

async fn why(engine: &Engine, submission: impl Into<Submission>) -> Vec<String> {
    explained(engine, submission).await.iter().map(told).collect()
}

fn copy(spec: Spec) -> AnyTask {
    spec.compute(|inputs| Ok([("value", inputs.get::<Value>("a", "value")?)]))
}

fn constant(spec: Spec) -> AnyTask {
    spec.compute(|_| Ok([("value", 1)]))
}

fn total(path: &str) -> AnyTask {
    let spec = Spec::new("Total", "(out:Total)", "out.value IS NOT NULL");
    constant(spec.input("parts", Input::many(path)).version("1"))
}

fn on_disk(folder: &tempfile::TempDir, task: AnyTask) -> Engine {
    Engine::builder().task(task).data_folder(folder.path()).build().unwrap()
}

#[tokio::test]
async fn a_miss_names_the_input_the_property_and_both_values_with_no_rerun() {
    let (engine, runs) = calculator();
    assert_eq!(why(&engine, sum(2, 3)).await, ["Add: First"]);
    answer(&engine, sum(7, 8)).await;
    assert_eq!(why(&engine, sum(2, 4)).await, ["Add: input `right`, b.value: 3 → 4"]);
    assert_eq!(runs.take(), 3);
}

#[tokio::test]
async fn a_bump_reruns_and_a_change_without_one_is_found_by_verifying() {
    let folder = tempfile::tempdir().unwrap();
    let tokenize = |version: &str, separator: char| {
        unary("Tokenize").version(version).compute(move |inputs| {
            Ok([("value", inputs.get::<&str>("a", "value")?.split(separator).count() as i64)])
        })
    };
    let ask = || apply("Tokenize", "a b,c d");
    assert_eq!(answer(&on_disk(&folder, tokenize("1", ' ')), ask()).await, "3");
    assert_eq!(
        why(&on_disk(&folder, tokenize("2", ',')), ask()).await,
        ["Tokenize: version: '1' → '2'"]
    );

    let unbumped = on_disk(&folder, tokenize("2", ';'));
    assert_eq!(answer(&unbumped, ask()).await, "2");
    let outcome = run(&unbumped, ask().verifying()).await;
    assert_mentions(&outcome.errors().concat(), &["Tokenize", "`value` was 2, and is now 1"]);
    assert_eq!(unbumped.explain(outcome.id()).unwrap().all_that_ran()[0].cause, Cause::Verified);
}

#[tokio::test]
async fn the_part_of_a_definition_that_changed_is_named_after_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let spec = |script: &str, size: i64| {
        let parts = [("file copy.py", script), ("command", "python3")];
        let spec = unary("Copy").config(Map::from([("size".into(), size.into())]));
        spec.version_of(parts.map(|(name, value)| (name.into(), value.into())))
    };
    for value in [1, 2] {
        answer(&on_disk(&folder, copy(spec("aa", 200))), apply("Copy", value)).await;
    }
    let mut stricter = spec("bb", 400);
    stricter.inputs[0].1.fireable_when = Some("a.value > 0".into());
    for (spec, expected) in [
        (spec("bb", 200), "Copy: version file copy.py: 'aa' → 'bb'"),
        (spec("bb", 400), "Copy: config size: 200 → 400"),
        (stricter, "Copy: spec inputs.source.fireable_when: null → 'a.value > 0'"),
    ] {
        assert_eq!(why(&on_disk(&folder, copy(spec)), apply("Copy", 1)).await, [expected]);
    }
}

#[tokio::test]
async fn parameters_facts_and_relationships_are_compared_as_the_task_saw_them() {
    let engine = engine([constant(own("Own")), constant(unary("Read"))]);
    answer(&engine, ask("Own", 1)).await;
    assert_eq!(why(&engine, ask("Own", 1.0)).await, ["Own: parameter n: 1 → 1.0"]);

    let read = "MATCH (f:Fact) CREATE (f)-[:IN {task: f.turn}]->(:Read)";
    query(&engine, "CREATE (:Fact {bucket: 'mine', turn: 1})");
    answer(&engine, read).await;
    query(&engine, "MATCH (f:Fact) SET f.turn = 2");
    assert_eq!(
        why(&engine, read).await,
        ["Read: input `source`, a.turn: 1 → 2; input `source`, r.task: 1 → 2"]
    );
}

#[tokio::test]
async fn long_and_nested_values_show_where_they_differ() {
    let engine = engine([constant(unary("Read"))]);
    let text = |word: &str| format!("{} the {word} fox {}", "é".repeat(5000), "z".repeat(5000));
    answer(&engine, apply("Read", text("brown"))).await;
    let [old, new] =
        explained(&engine, apply("Read", text("green"))).await[0].differences[0].excerpts();
    assert!(
        old.contains("the brown fox") && new.contains("the green fox") && old.chars().count() < 80
    );

    let nested = |list: &str| format!("CREATE (:Given {{deep: {{list: {list}}}}})-[:IN]->(:Read)");
    answer(&engine, nested("range(0, 999)")).await;
    assert_eq!(
        why(&engine, nested("range(0, 499) + [-1] + range(500, 999)")).await,
        ["Read: input `source`, a.deep.list[500]: added -1"]
    );
}

#[tokio::test]
async fn members_of_a_many_input_are_added_removed_or_changed() {
    let engine = engine([total("(p:Part)-[r:IN]->(out)")]);
    let of = |parts: &str| {
        format!(
            "CREATE (t:Total) FOREACH (p IN {parts} | CREATE (:Part {{id: p[0], size: p[1]}})-[:IN]->(t))"
        )
    };
    answer(&engine, of("[[1, 10], [2, 20], [3, 30]]")).await;
    assert_eq!(
        why(&engine, of("[[1, 10], [2, 21], [4, 30]]")).await,
        [
            "Total: input `parts`, p: added {id: 4, size: 30}; input `parts`, p: removed {id: 3, size: 30}; \
          input `parts`, p.size (id: 2): 20 → 21"
        ]
    );
    let many = explained(&engine, of("[n IN range(1, 100) | [n, 0]]")).await;
    assert_eq!(many[0].differences.len() + many[0].omitted, 100);
}

#[tokio::test]
async fn paths_through_equal_nodes_do_not_multiply() {
    let engine = engine([total("(d:Doc)-[s:OF]->(p:Part)-[r:IN]->(out)")]);
    let of = |last: i64| {
        format!(
            "CREATE (t:Total) FOREACH (n IN range(1, 2000) + [{last}] |
             CREATE (:Doc {{n: n}})-[:OF]->(:Part {{score: 1}})-[:IN]->(t))"
        )
    };
    answer(&engine, of(-1)).await;
    assert_eq!(why(&engine, of(-2)).await, ["Total: input `parts`, d.n: -1 → -2"]);
}

#[tokio::test]
async fn among_ten_thousand_files_the_nearest_is_the_last_run_on_the_same_path() {
    let engine = engine([constant(unary("Count"))]);
    let count = |files: i64, content: &dyn Fn(i64) -> i64| {
        let file = |n: i64| {
            let (path, digest) =
                (format!("{n}.txt"), format!("{:x<64}", content(n)).replace('x', "f"));
            let entries = [
                ("path", path.into()),
                ("size", (content(n) % 7).into()),
                ("blake3", digest.into()),
            ];
            Value::from(Map::from(entries.map(|(key, value)| (key.into(), value))))
        };
        Submission::cypher("UNWIND $files AS f CREATE (:Doc {file: f})-[:IN]->(:Count)")
            .param("files", Value::from_iter((0..files).map(file)))
    };
    answer(&engine, count(10_000, &|n| n)).await;
    // Each file takes over the content of its neighbour, and one is new.
    let all = explained(&engine, count(10_001, &|n| if n < 10_000 { n + 1 } else { 77_777 })).await;
    assert_eq!((all.len(), &all[10_000].cause), (10_001, &Cause::First));
    for (n, it) in all[..10_000].iter().enumerate() {
        assert_eq!(
            Vec::from_iter(it.differences.iter().map(|it| it.file())),
            [Some(format!("{n}.txt"))]
        );
    }
}

#[tokio::test]
async fn in_a_grid_of_settings_the_nearest_differs_in_one() {
    let engine = engine([constant(own("Trial"))]);
    let grid = |seed: i64| {
        format!(
            "UNWIND range(1, 40) AS a UNWIND range(1, 40) AS b CREATE (:Trial {{a: a, b: b, seed: {seed}}})"
        )
    };
    answer(&engine, grid(1)).await;
    assert_eq!(why(&engine, grid(2)).await, ["Trial: parameter seed: 1 → 2"; 1600]);
}

#[tokio::test]
async fn root_causes_come_first() {
    let engine = engine([copy(unary("First")), copy(unary("Second"))]);
    let chain = |n: i64| format!("CREATE (:Second)<-[:IN]-(:First)<-[:IN]-(:Given {{value: {n}}})");
    assert_eq!(why(&engine, chain(1)).await, ["First: First", "then Second: First"]);
    let all = explained(&engine, chain(2)).await;
    assert_eq!(
        Vec::from_iter(all.iter().map(told)),
        ["First: input `source`, a.value: 1 → 2", "then Second: input `source`, a.value: 1 → 2"]
    );
    assert_eq!(all[1].after, Some(all[0].task.id));
}

#[tokio::test]
async fn expanding_tasks_and_those_inside_are_explained() {
    let runs = Runs::default();
    let spread =
        "UNWIND $n AS n CREATE (:Given {value: n})-[:IN]->(c:Copy) RETURN sum(c.value) AS value";
    let read = "MATCH (f:Fact) CREATE (f)-[:IN]->(c:Copy) RETURN c.value + $n AS value";
    let tasks = [runs.expander("Spread", spread), runs.expander("Outer", read)];
    let engine = engine(tasks.into_iter().chain([copy(unary("Copy")), copy(unary("After"))]));
    answer(&engine, ask("Spread", [1, 2, 3])).await;
    let all = explained(&engine, ask("Spread", [1, 5, 3])).await;
    assert_eq!(
        Vec::from_iter(all.iter().map(told)),
        ["Spread: parameter n[1]: 2 → 5", "then Copy: input `source`, a.value: 2 → 5"]
    );
    assert_eq!(all[1].within, Some(all[0].task.id));

    let outer = "CREATE (:Outer {n: 1})-[:IN]->(:After)";
    query(&engine, "CREATE (:Fact {value: 10})");
    answer(&engine, outer).await;
    query(&engine, "MATCH (f:Fact) SET f.value = 20");
    let mut inquiry = engine.explain(run(&engine, outer).await.id()).unwrap();
    assert_eq!(
        Vec::from_iter(inquiry.all_that_ran().iter().map(told)),
        ["Copy: input `source`, a.value: 10 → 20", "then After: input `source`, a.value: 11 → 21"]
    );
    assert_eq!(inquiry.task(inquiry.tasks()[0].id).unwrap().cause, Cause::Reevaluated);
}

#[tokio::test]
async fn volatile_tasks_and_second_attempts_say_so() {
    let fails = Arc::new(AtomicBool::new(true));
    let flaky = unary("Flaky").compute(move |_| match fails.swap(false, SeqCst) {
        true => Err("no connection".into()),
        false => Ok([("value", 1)]),
    });
    let engine = engine([flaky, constant(unary("Sample").volatile())]);
    assert_eq!(why(&engine, apply("Sample", 1)).await, ["Sample: Volatile"]);
    assert_eq!(why(&engine, apply("Flaky", 1)).await, ["Flaky: First"]);
    let again = explained(&engine, apply("Flaky", 1)).await;
    assert_eq!(again[0].summary(), "its last attempt aborted: no connection");
}

#[tokio::test]
async fn a_result_that_was_forgotten_or_had_expired_is_named() {
    let ttl = std::time::Duration::from_millis(5);
    let engine = engine([constant(unary("Kept")), constant(unary("Brief").ttl(ttl))]);
    answer(&engine, apply("Kept", 1)).await;
    assert_eq!(engine.forget(cypherflow::Forget::new().task("Kept")).await.unwrap().count(), 1);
    assert_eq!(why(&engine, apply("Kept", 1)).await, ["Kept: Forgotten"]);

    answer(&engine, apply("Brief", 1)).await;
    tokio::time::sleep(4 * ttl).await;
    assert_eq!(why(&engine, apply("Brief", 1)).await, ["Brief: Expired"]);
}

#[tokio::test]
async fn a_task_is_explained_alike_once_its_derivation_has_been_collected() {
    let (engine, _) = calculator();
    answer(&engine, sum(2, 3)).await;
    let id = run(&engine, sum(2, 4)).await.id();
    let six = cypherflow::Forget::new().matching("MATCH (n {value: 6}) RETURN n");
    engine.forget(six).await.unwrap();
    assert_eq!(engine.collect(cypherflow::Collection::new()).await.unwrap().revoked, 1);
    // The second time, a later derivation has the same key.
    for _ in 0..2 {
        let all = engine.explain(id).unwrap().all_that_ran();
        assert_eq!(Vec::from_iter(all.iter().map(told)), ["Add: input `right`, b.value: 3 → 4"]);
        answer(&engine, sum(2, 4)).await;
    }
}

#[tokio::test]
async fn tasks_that_did_not_run_say_why() {
    let runs = Runs::default();
    let lesser = constant(binary("Lesser", "AUGEND", "ADDEND").priority(-1));
    let engine = engine(runs.arithmetic("1").into_iter().chain([lesser, copy(unary("Copy"))]));
    let first =
        run(&engine, sum(2, 3)).await.tasks().into_iter().find(|it| it.derivation.is_some());
    let text = "CREATE (:Number {value: 2})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 3}),
                (s)-[:DIVIDEND]->(q:Number)<-[:DIVISOR]-(:Number {value: 0}), (q)-[:IN]->(:Copy)";
    let id = run(&engine, text).await.id();
    let mut inquiry = engine.explain(id).unwrap();
    let mut of = |name: &str, node: u32| {
        let task = inquiry.tasks().iter().find(|it| it.name == name && it.node == node).unwrap().id;
        assert_eq!(engine.submission_of(task), Some(id));
        inquiry.task(task).unwrap()
    };
    let (cached, first) = (of("Add", 1), first.unwrap());
    let from = cached.derivation.map(|it| (it.task_id, Some(it.key)));
    assert_eq!((cached.cause, from), (Cause::Cached, Some((first.id, first.derivation))));
    let causes = [of("Lesser", 1), of("Subtract", 1), of("Copy", 5)].map(|it| it.cause);
    assert_eq!(causes, [Cause::Outranked, Cause::NotEligible, Cause::FailedUpstream]);
}

#[tokio::test]
async fn a_dry_run_says_why_each_task_would_run() {
    let (engine, runs) = calculator();
    answer(&engine, sum(2, 3)).await;
    let forecast = engine.dry_run(sum(9, 3)).await.unwrap();
    assert_eq!(
        Vec::from_iter(forecast.explanations.iter().map(told)),
        ["Add: input `left`, a.value: 2 → 9"]
    );
    assert_eq!(runs.take(), 1);
}

#[tokio::test]
async fn logs_are_kept_with_their_tasks_and_bounded() {
    let folder = tempfile::tempdir().unwrap();
    let chatty = || {
        unary("Chatty").compute(|inputs| {
            let lines: i64 = inputs.get("a", "value")?;
            (0..lines).for_each(|line| inputs.log(format!("{} {line}", "é".repeat(999))));
            if lines == 2 { Err("two".into()) } else { Ok(Output::new().set("value", 1)) }
        })
    };
    let each = "UNWIND $all AS n CREATE (:Given {value: n, salt: rand()})-[:IN]->(:Chatty)";
    let id = run(&on_disk(&folder, chatty()), Submission::cypher(each).param("all", [0, 2, 100]))
        .await
        .id();
    let engine = on_disk(&folder, chatty());
    let logs = Vec::from_iter(engine.outcome(id).unwrap().tasks().into_iter().map(|it| it.log));
    let [None, Some(aborted), Some(long)] = &*logs else { panic!("{logs:?}") };
    assert_eq!(aborted.replace('é', ""), " 0\n 1");
    assert!(long.starts_with('…') && long.ends_with(" 99") && long.len() < 16_400);
    assert_eq!(
        history(&engine, "MATCH (t:Task {state: 'Aborted'}) RETURN right(t.log, 3)"),
        "'é 1'"
    );

    let tasks = run(&engine, Submission::cypher(each).param("all", vec![9; 1500])).await.tasks();
    let logs = Vec::from_iter(tasks.into_iter().map(|it| it.log.unwrap()));
    assert!(logs.iter().all(|log| log.ends_with(" 8")));
    assert!(logs.iter().map(|log| log.len()).sum::<usize>() < 16 << 20);
}

fn lineage(engine: &Engine, of: &str, bounds: Bounds) -> Lineage {
    let rows = engine.query_blocking(format!("MATCH (n{of}) RETURN n")).unwrap();
    let Value::Node(node) = &rows.values()[0][0] else { panic!("{rows:?}") };
    engine.lineage(&[node.id], bounds)
}

#[tokio::test]
async fn each_way_of_making_five_is_a_derivation_of_its_own_and_the_walk_ends() {
    let (engine, _) = calculator();
    for (a, b) in [(5, 0), (1, 4), (2, 3)] {
        answer(&engine, sum(a, b)).await;
    }
    let inputs = |of: &Lineage| {
        let value =
            |place: u32| of.results[place as usize].record.properties.named("value")?.as_i64();
        let steps =
            of.steps.iter().map(|step| step.reads.iter().filter_map(|it| value(it.from)).collect());
        steps.collect::<Vec<Vec<_>>>()
    };
    let five = lineage(&engine, " {value: 5}", Bounds::default());
    assert_eq!(inputs(&five), [[5, 0], [1, 4], [2, 3]]);
    assert!(five.is_whole() && five.results.iter().all(|it| it.is_given));
    let one = engine.lineage_of_derivation(five.steps[1].derivation.key, Bounds::default());
    assert_eq!(inputs(&one.unwrap()), [[1, 4]]);
}

#[tokio::test]
async fn a_chain_100_000_deep_is_walked_and_explained() {
    let next =
        unary("Next").compute(|inputs| Ok([("value", 1 + inputs.get::<i64>("a", "value")?)]));
    let engine = engine([next]);
    let mut chain = cypherflow::Subgraph::new();
    let mut last = chain.node("Given", [("value", 0)]);
    for _ in 0..100_000 {
        let node = chain.node("Next", ());
        chain.relate(last, "IN", node);
        last = node;
    }
    let all = explained(&engine, chain).await;
    assert_eq!((all.len(), all.iter().filter(|it| it.after.is_none()).count()), (100_000, 1));

    let whole = lineage(&engine, ":Next {value: 100000}", Bounds::default());
    assert_eq!((whole.steps.len(), whole.results[100_000].is_given), (100_000, true));
    let part =
        lineage(&engine, ":Next {value: 100000}", Bounds { derivations: 10, ..Bounds::default() });
    assert_eq!((part.steps.len(), part.is_whole()), (10, false));
}
