//! Every transition, and the choice of a producer.

use cypherflow::{Counts, Input, Spec, Status, TaskState};

use super::support::*;

#[tokio::test]
async fn a_task_is_computed_then_cached() {
    let (engine, runs) = calculator();
    let cold = run(&engine, sum(2, 3)).await;
    assert_eq!(story(&cold, "Add"), "Instantiated Eligible Fireable Computing Computed");
    assert_eq!(cold.counts(), Counts { computed: 1, not_eligible: 2, ..Counts::default() });

    let warm = run(&engine, sum(2, 3)).await;
    assert_eq!(story(&warm, "Add"), "Instantiated Eligible Fireable Cached");
    assert_eq!((warm.value::<i64>().unwrap(), runs.take()), (5, 1));
    assert_eq!(cold.tasks()[0].derivation, warm.tasks()[0].derivation);
}

#[tokio::test]
async fn a_task_whose_input_does_not_match_is_not_eligible() {
    let outcome = run(&calculator().0, sum(2, 3)).await;
    assert_eq!(
        story(&outcome, "Subtract"),
        "Instantiated NotEligible: input `left` has no match for (a:Number)-[r:MINUEND]->(out)"
    );
}

#[tokio::test]
async fn an_abort_stops_its_dependents_and_nothing_else() {
    let (engine, runs) = calculator();
    let text =
        "CREATE (one:Number {value: 1})-[:DIVIDEND]->(q:Number)<-[:DIVISOR]-(:Number {value: 0}),
                       (q)-[:AUGEND]->(s:Number)<-[:ADDEND]-(two:Number {value: 2}),
                       (two)-[:MINUEND]->(d:Number)<-[:SUBTRAHEND]-(one)
                RETURN s.value, d.value";
    for expected_runs in [2, 1] {
        let outcome = run(&engine, text).await;
        assert_eq!((outcome.status(), show(outcome.rows())), (Status::Failed, "null, 1".into()));
        assert_eq!(outcome.errors(), ["Divide aborted on node 1 (:Number): no result"]);
        assert_mentions(&story(&outcome, "Divide"), &["Fireable Computing Aborted: no result"]);
        let cause = "Eligible NotEligible: what it reads failed: Divide aborted on node 1";
        assert_mentions(&story(&outcome, "Add"), &[cause]);
        assert!(outcome.value::<i64>().is_err());
        assert_eq!(runs.take(), expected_runs, "an abort is never cached");
    }
}

#[tokio::test]
async fn cancelling_ends_every_task_from_the_state_that_it_is_in() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let text =
        "CREATE (g:Given {value: 1})-[:IN]->(a:Slow)-[:IN]->(:Slow), (g)-[:IN]->(:Slow) RETURN a";
    let handle = engine.submit(text).unwrap();
    until(|| gate.started.get() == 1).await;
    let mut events = handle.events();
    until_state(&mut events, TaskState::Fireable).await;
    until_state(&mut events, TaskState::Fireable).await;
    assert!(engine.cancel(handle.id()));

    let outcome = soon(handle.wait()).await.unwrap();
    assert_eq!(outcome.status(), Status::Cancelled);
    assert_eq!(
        story(&outcome, "Slow"),
        "Instantiated Eligible Fireable Computing Aborted: the submission was cancelled\n\
         Instantiated Eligible NotEligible: the submission was cancelled\n\
         Instantiated Eligible Fireable NotEligible: the submission was cancelled"
    );
    until(|| gate.dropped.get() == 1).await;
    assert!(!engine.cancel(handle.id()));
}

#[tokio::test]
async fn events_tell_the_same_story_early_or_late() {
    let (engine, _) = calculator();
    let handle = engine.submit(sum(1, 2)).unwrap();
    let mut seen = Vec::new();
    for _ in 0..2 {
        let (mut events, mut all) = (handle.events(), Vec::new());
        while let Some(event) = soon(events.next()).await {
            all.push(event);
        }
        seen.push(all);
    }
    assert_eq!(seen[0], seen[1]);
    let outcome = handle.wait().await.unwrap();
    assert_eq!((outcome.tasks().len(), handle.progress().tasks), (3, 3));
    for task in outcome.tasks() {
        let own: Vec<_> = seen[0].iter().filter(|event| event.task_id == task.id).collect();
        assert!(own.iter().map(|event| event.state).eq(task.transitions.iter()));
        assert!(own.iter().all(|event| event.task == task.name && event.node == task.node));
        assert_eq!(own.last().unwrap().reason, task.reason);
    }
}

fn named(name: &'static str, spec: Spec) -> cypherflow::AnyTask {
    spec.compute(move |_| Ok([("value", name)]))
}

fn rival(name: &str, input: impl Into<Input>) -> Spec {
    Spec::new(name, "(out:Out)", "out.value IS NOT NULL").version("1").input("source", input)
}

const IN: &str = "(a)-[r:IN]->(out)";

#[tokio::test]
async fn priority_wins_then_the_task_that_reads_more() {
    let text =
        "CREATE (:Given {value: 1})-[:IN]->(o:Out)<-[:ALSO]-(:Given {value: 2}) RETURN o.value";
    let wide = || named("wide", rival("Wide", IN).input("other", "(b)-[s:ALSO]->(out)"));

    let outcome = run(&engine([named("narrow", rival("Narrow", IN)), wide()]), text).await;
    assert_eq!(show(outcome.rows()), "'wide'");
    assert_eq!(
        story(&outcome, "Narrow"),
        "Instantiated Eligible NotEligible: Wide takes precedence"
    );

    let favoured = engine([wide(), named("narrow", rival("Narrow", IN).priority(1))]);
    assert_eq!(answer(&favoured, text).await, "'narrow'");
}

#[tokio::test]
async fn a_tie_fails_the_node_and_names_both() {
    let engine = engine([named("a", rival("First", IN)), named("b", rival("Second", IN))]);
    assert_mentions(
        &failure(&engine, apply("Out", 1)).await,
        &["two producers", "First and Second"],
    );
}

#[tokio::test]
async fn tasks_of_one_shape_split_on_computed_data() {
    let when = |condition| Input::one(IN).fireable_when(condition);
    let mut tasks = Runs::default().arithmetic("1");
    tasks.push(named("even", rival("Even", when("a.value % 2 = 0"))));
    tasks.push(named("odd", rival("Odd", when("a.value % 2 = 1"))));
    let engine = engine(tasks);
    let parity = |b: i64| {
        let text =
            "CREATE (:Number {value: 1})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: $b}),
                           (s)-[:IN]->(o:Out) RETURN o.value";
        cypherflow::Submission::cypher(text).param("b", b)
    };
    assert_eq!(answer(&engine, parity(1)).await, "'even'");
    let odd = run(&engine, parity(2)).await;
    assert_eq!(show(odd.rows()), "'odd'");
    assert_eq!(
        story(&odd, "Even"),
        "Instantiated Eligible NotEligible: input `source` does not satisfy a.value % 2 = 0"
    );
    assert_mentions(&failure(&engine, parity(-2)).await, &["no producer", "nearest task is Even"]);
}

#[tokio::test]
async fn the_producer_is_chosen_only_when_all_that_its_rivals_read_is_settled() {
    let text = "CREATE (:Given {value: 1})-[:IN]->(o:Out), (:Given {value: $v})-[:IN]->(:Slow)-[:ALSO]->(o)
                RETURN o.value";
    for (value, expected) in [(1, "'patient'"), (-1, "null")] {
        let (gate, patient) = (Gate::new(), rival("Patient", "(b)-[s:ALSO]->(out)").priority(1));
        let engine = engine([
            gate.task(unary("Slow")),
            named("hasty", rival("Hasty", IN)),
            named("patient", patient),
        ]);
        let handle = engine.submit(cypherflow::Submission::cypher(text).param("v", value)).unwrap();
        until(|| gate.started.get() == 1).await;
        gate.open();
        assert_eq!(show(soon(handle.wait()).await.unwrap().rows()), expected);
    }
}

#[tokio::test]
async fn task_id_is_set_before_computed_when_is_checked() {
    let spec = Spec::new("Seen", "(n:N)", "n.value IS NOT NULL AND n.taskId IS NOT NULL")
        .version("1")
        .input("own", Input::one("(n)").fireable_when("n.taskId IS NULL"));
    let engine = engine([spec.compute(|_| Ok(cypherflow::Output::new()))]);
    for _ in 0..2 {
        let outcome =
            run(&engine, "CREATE (n:N {value: 1}) RETURN n.taskId, n.graphId, n.derivation, n")
                .await;
        let (rows, task) = (outcome.success().unwrap(), &outcome.tasks()[0]);
        assert_eq!(rows.get::<u64>(0, "n.taskId").unwrap(), task.id);
        assert_eq!(rows.get::<String>(0, "n.graphId").unwrap(), outcome.id().to_string());
        assert_eq!(
            rows.get::<String>(0, "n.derivation").unwrap(),
            task.derivation.unwrap().to_string()
        );
        assert_eq!(rows.values()[0][3].to_string(), "(:N {value: 1})");
    }
}

#[tokio::test]
async fn computed_when_may_depend_on_values() {
    let runs = Runs::default();
    let spec =
        Spec::new("Check", "(n:N)", "n.size > 10 OR n.checked").version("1").input("own", "(n)");
    let engine = engine([runs.task(spec, |_| Ok([("checked", true)]))]);
    let text = "UNWIND [20, 5, 30, 6] AS size CREATE (n:N {size: size}) RETURN n.checked";
    assert_eq!(answer(&engine, text).await, "null; true; null; true");
    assert_eq!(runs.take(), 2);
}
