//! Submissions that cannot succeed end promptly, and say why.

use cypherflow::{Inputs, Output, TaskError, Value};

use super::support::*;

#[tokio::test]
async fn a_node_that_lacks_an_input_names_the_nearest_task() {
    let text = "CREATE (:Number {value: 1})-[:MINUEND]->(d:Number) RETURN d.value";
    assert_mentions(
        &failure(&calculator().0, text).await,
        &[
            "node 1 (:Number)",
            "nearest task is Subtract",
            "input `right` has no match",
            "SUBTRAHEND",
        ],
    );
}

#[tokio::test]
async fn a_misspelt_type_fails_even_where_the_task_could_run_without_it() {
    let runs = Runs::default();
    let spec = cypherflow::Spec::new("Total", "(t:Total)", "t.value IS NOT NULL")
        .version("1")
        .input("parts", cypherflow::Input::many("(p:Part)-[r:PART]->(t)"));
    let engine =
        engine([runs.task(spec, |inputs| Ok([("value", inputs.matches("parts")?.len() as i64)]))]);
    let text = "CREATE (:Part {n: 1})-[:PART]->(t:Total)<-[:PRAT]-(:Part {n: 2}) RETURN t.value";
    assert_mentions(
        &failure(&engine, text).await,
        &["node 1 (:Total)", ":PRAT", "(p:Part)-[r:PART]->(t)"],
    );
    assert_eq!(runs.take(), 0);
}

#[tokio::test]
async fn a_misspelt_label_names_the_nearest_task() {
    let text = "CREATE (:Number {value: 1})-[:AUGEND]->(s:Nubmer) RETURN s.value";
    assert_mentions(&failure(&calculator().0, text).await, &["(:Nubmer)", "(out:Number)"]);
}

#[tokio::test]
async fn too_many_matches_for_an_input() {
    let text = "CREATE (a:Number {value: 1})-[:AUGEND]->(s:Number), (a)-[:AUGEND]->(s), (a)-[:ADDEND]->(s)";
    assert_mentions(
        &failure(&calculator().0, text).await,
        &["Add", "`left` has more than one match"],
    );
}

#[tokio::test]
async fn an_empty_node_fails_what_reads_it() {
    let (engine, runs) = calculator();
    let text =
        "CREATE (:Number)-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 1}) RETURN s.value";
    let errors = failure(&engine, text).await;
    assert!(
        errors.starts_with("node 0 (:Number) cannot be computed") && errors.lines().count() == 1
    );
    assert_eq!(runs.take(), 0);
}

#[tokio::test]
async fn creating_with_no_task_fails_and_stores_nothing() {
    let (engine, _) = calculator();
    assert_mentions(
        &failure(&engine, "CREATE (:Person {name: 'x'})").await,
        &["stored with `query`"],
    );
    assert_eq!(query(&engine, "MATCH (n) RETURN count(n)"), "0");
    assert_eq!(query(&engine, "CREATE (p:Person {name: 'x'}) RETURN p.name"), "'x'");
    assert_eq!(answer(&engine, "UNWIND [] AS x CREATE (n:Number) RETURN n").await, "");
}

#[tokio::test]
async fn cycles_are_named_and_other_branches_finish() {
    let runs = Runs::default();
    let engine = engine([runs.task(unary("Step"), |_| Ok([("value", 1)]))]);
    let text = "CREATE (a:Step {name: 'a'})-[:IN]->(b:Step {name: 'b'})-[:IN]->(a), (b)-[:IN]->(after:Step),
                       (own:Step)-[:IN]->(own), (:Given {value: 1})-[:IN]->(fine:Step)
                RETURN after.value, fine.value";
    assert_eq!(
        failure(&engine, text).await,
        "node 0 (:Step {name: 'a'}) is on a dependency cycle: node 0 (:Step {name: 'a'}) needs \
         node 1 (:Step {name: 'b'}) needs node 0\n\
         node 3 (:Step) is on a dependency cycle: node 3 (:Step) needs node 3"
    );
    assert_eq!(show(run(&engine, text).await.rows()), "null, 1");
    assert_eq!(runs.take(), 1);
}

async fn abort_of(compute: fn(&Inputs) -> Result<Output, TaskError>) -> String {
    let engine = engine([unary("Bad").compute(compute)]);
    let errors =
        failure(&engine, "CREATE (:Given {value: 1})-[:IN]->(o:Bad {size: 1}) RETURN o").await;
    assert!(errors.starts_with("Bad aborted on node 1 (:Bad {size: 1}): "), "{errors}");
    assert_eq!(query(&engine, "MATCH (n) RETURN count(n)"), "0");
    errors
}

#[tokio::test]
async fn outputs_that_cannot_be_kept_abort() {
    let changed = abort_of(|_| Ok(Output::new().set("value", 1).set("size", 1.0))).await;
    assert_mentions(&changed, &["returned 1.0 for `size`, where 1 was written"]);
    let incomplete = abort_of(|_| Ok([("other", 1)].into())).await;
    assert_mentions(&incomplete, &["does not satisfy out.value IS NOT NULL"]);
    let owned = abort_of(|_| Ok([("value", 1), ("taskId", 1)].into())).await;
    assert_mentions(&owned, &["`taskId`"]);
    let deep =
        abort_of(|_| Ok([("value", (0..200).fold(Value::Null, |inner, _| [inner].into()))].into()));
    assert_mentions(&deep.await, &["`value` cannot be stored", "128"]);
}

#[tokio::test]
async fn panics_are_caught_wherever_compute_runs() {
    assert_mentions(&abort_of(|_| panic!("on the spot")).await, &["panicked: on the spot"]);

    let later = unary("Later").compute_async(|inputs| async move {
        tokio::task::yield_now().await;
        assert!(inputs.get::<i64>("a", "value")? > 0, "after waiting");
        Ok([("value", 1)])
    });
    let quick =
        unary("Quick").compute(|inputs| Ok([("value", 1 / inputs.get::<i64>("a", "value")?)]));
    let engine = engine([later, quick]);
    for task in ["Later", "Quick"] {
        for value in 1..200 {
            answer(&engine, apply(task, value)).await;
        }
        assert_mentions(&failure(&engine, apply(task, 0)).await, &["panicked"]);
        answer(&engine, apply(task, 200)).await;
    }
}

#[tokio::test]
async fn an_error_in_a_condition_fails_the_node() {
    let input = cypherflow::Input::one("(a)-[r:IN]->(out)").fireable_when("1 / a.value > 0");
    let spec = cypherflow::Spec::new("Picky", "(out:Picky)", "out.value IS NOT NULL")
        .version("1")
        .input("source", input);
    let engine = engine([spec.compute(|_| Ok([("value", 1)]))]);
    assert_mentions(
        &failure(&engine, apply("Picky", 0)).await,
        &["fireable_when of Picky", "zero"],
    );
}

#[tokio::test]
async fn errors_are_capped_and_large_nodes_are_cut_short() {
    let engine = engine([unary("Bad").compute(|_| Err::<Output, _>("no".into()))]);
    let text =
        "UNWIND range(1, 150) AS n CREATE (:Given {value: n})-[:IN]->(:Bad {data: range(1, 1000)})";
    let outcome = run(&engine, text).await;
    assert_eq!((outcome.errors().len(), outcome.counts().aborted), (101, 150));
    assert_eq!(outcome.errors()[100], "and 50 more nodes failed");
    assert!(outcome.errors().iter().all(|error| error.len() < 200));
}

#[tokio::test]
async fn a_misspelt_label_fails_even_on_a_node_with_properties() {
    let text = "CREATE (a:Number {value: 2})-[:AUGEND]->(s:Numbr {name: 'x'})<-[:ADDEND]-(a),
                       (a)-[:AUGEND]->(:Number)<-[:ADDEND]-(a) RETURN s.value";
    assert_mentions(&failure(&calculator().0, text).await, &["(:Numbr", "(out:Number)"]);
}

#[tokio::test]
async fn a_panic_in_an_error_message_is_caught() {
    #[derive(Debug)]
    struct Unprintable;
    impl std::fmt::Display for Unprintable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("while printing")
        }
    }
    impl std::error::Error for Unprintable {}
    assert_mentions(&abort_of(|_| Err(Unprintable.into())).await, &["panicked: while printing"]);
}
