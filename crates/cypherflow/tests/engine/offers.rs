//! Tasks that a running engine is offered.

use std::time::Duration;

use cypherflow::{AnyTask, Engine, Spec, Submission};

use crate::{
    live::{changes, next},
    support::*,
};

#[track_caller]
fn offer(engine: &Engine, tasks: impl IntoIterator<Item = AnyTask>) {
    let errors = engine.offer(tasks);
    assert!(errors.is_empty(), "{errors:?}");
}

fn times(runs: &Runs, spec: Spec, factor: i64) -> AnyTask {
    runs.task(spec.version(factor.to_string()), move |inputs| {
        Ok([("value", factor * inputs.get::<i64>("a", "value")?)])
    })
}

const LISTED: &str = "CALL cypherflow.tasks() YIELD name, version RETURN name + version";

#[tokio::test]
async fn statements_are_planned_for_the_tasks_of_the_moment() {
    let text = "MATCH (:Given {value: 4})-[:IN]->(o:Scaled) RETURN o.value";
    let (engine, runs) = (engine([]), Runs::default());
    let (prepared, tree) = (engine.prepare(text).unwrap(), cypherflow_cypher::parse(text).unwrap());
    assert_eq!((answer(&engine, text).await, query(&engine, LISTED)), ("".into(), "".into()));

    // It is planned now, and built before the offer or after it.
    let early = engine.submit(tree).unwrap();
    offer(&engine, [times(&runs, unary("Scaled"), 2)]);
    assert_eq!(answer(&engine, &prepared).await, "8");
    assert_eq!(answer(&engine, text).await, "8");
    assert!(soon(early.wait()).await.unwrap().success().is_ok());
    assert_eq!((runs.take(), query(&engine, LISTED)), (1, "'Scaled2'".into()));
    let fact = engine.query("CREATE (:Scaled)").await.unwrap_err();
    assert_mentions(&fact.to_string(), &["a label of results"]);

    offer(&engine, []);
    assert_mentions(&failure(&engine, apply("Scaled", 4)).await, &["no task"]);
}

#[tokio::test]
async fn reads_see_the_version_that_is_offered_now() {
    let (engine, runs) = (engine([]), Runs::default());
    let read = "MATCH (g:Given)-[:IN]->(o:Scaled) RETURN o.value";
    for (factor, before, after, count) in [(2, "", "8", 1), (3, "", "12", 1), (2, "8", "8", 0)] {
        offer(&engine, [times(&runs, unary("Scaled"), factor)]);
        assert_eq!(answer(&engine, read).await, before);
        assert_eq!(answer(&engine, apply("Scaled", 4)).await, after);
        assert_eq!((answer(&engine, read).await, runs.take()), (after.into(), count));
    }
}

#[tokio::test]
async fn an_offered_time_to_live_holds() {
    let (dial, runs) = (Dial::default(), Runs::default());
    let engine = dial.builder().build().unwrap();
    let read = "MATCH (g:Given)-[:IN]->(o:Scaled) RETURN o.value";
    offer(&engine, [times(&runs, unary("Scaled"), 2)]);
    answer(&engine, apply("Scaled", 4)).await;
    dial.advance(10);
    assert_eq!(answer(&engine, read).await, "8");
    offer(&engine, [times(&runs, unary("Scaled").ttl(Duration::from_secs(5)), 2)]);
    assert_eq!(answer(&engine, read).await, "");
    answer(&engine, apply("Scaled", 4)).await;
    assert_eq!(runs.take(), 2);
}

#[tokio::test]
async fn a_running_submission_keeps_its_tasks() {
    let (gate, runs) = (Gate::new(), Runs::default());
    let engine = engine([gate.task(unary("Held"))]);
    let later = || {
        runs.task(unary("Later"), |inputs| {
            let text = "CREATE (:Given {value: $v})-[:IN]->(o:Scaled) RETURN o.value AS value";
            let inner = Submission::cypher(text).param("v", inputs.get::<i64>("a", "value")?);
            Ok(cypherflow::Output::expand(inner)?)
        })
    };
    let text = "CREATE (:Given {value: 4})-[:IN]->(:Held)-[:IN]->(l:Later) RETURN l.value";
    offer(&engine, [later(), times(&runs, unary("Scaled"), 2)]);
    let running = engine.submit(text).unwrap();
    until(|| gate.started.get() == 1).await;
    offer(&engine, [times(&runs, unary("Scaled"), 3), later()]);
    gate.open();
    assert_eq!(show(soon(running.wait()).await.unwrap().success().unwrap()), "8");
    assert_eq!(answer(&engine, text).await, "12");
}

#[tokio::test]
async fn a_live_submission_follows_offers() {
    let (engine, runs) = (engine([]), Runs::default());
    offer(&engine, [times(&runs, unary("Scaled"), 2)]);
    let mut watch = engine.watch(apply("Scaled", 4));
    assert_eq!(changes(&next(&mut watch).await), "+0: 8");
    let later = async { offer(&engine, [times(&runs, unary("Scaled"), 3)]) };
    let (update, ()) = tokio::join!(next(&mut watch), later);
    assert_eq!(changes(&update), "-0: 8; +0: 12");
}

#[tokio::test]
async fn own_tasks_win_and_a_wrong_spec_spoils_nothing() {
    let runs = Runs::default();
    let engine = engine([times(&runs, unary("Own"), 2)]);
    let specs = [unary("Own"), Spec::new("Wrong", "(", "true").input("x", "(x)"), unary("Right")];
    let errors = engine.offer(specs.map(|spec| times(&runs, spec, 3)));
    assert_eq!(errors.len(), 1);
    assert_mentions(&errors[0].to_string(), &["task `Wrong`"]);
    assert_eq!(query(&engine, LISTED), "'Own2'; 'Right3'");
}
