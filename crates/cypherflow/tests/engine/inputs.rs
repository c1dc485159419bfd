//! What compute functions are given.

use cypherflow::{Input, InputError, Inputs, Output, Spec, Submission};
use serde::{Deserialize, Serialize};

use super::support::*;

#[tokio::test]
async fn many_matches_come_in_an_order_that_depends_on_content_alone() {
    let runs = Runs::default();
    let spec = Spec::new("Join", "(j:Joined)", "j.value IS NOT NULL")
        .version("1")
        .input("parts", Input::many("(p:Part)-[r:IN]->(j)"));
    let engine = engine([runs.task(spec, |inputs| {
        let parts = inputs.matches("parts")?.map(|part| part.get::<&str>("p", "text"));
        Ok([("value", parts.collect::<Result<String, _>>()?)])
    })]);
    let join = |parts: &[(f64, &str)]| {
        let parts: Vec<_> = parts
            .iter()
            .map(|&(at, text)| vec![cypherflow::Value::from(at), text.into()])
            .collect();
        let text = "CREATE (j:Joined) FOREACH (p IN $parts | CREATE (:Part {text: p[1]})-[:IN {at: p[0]}]->(j)) RETURN j.value";
        Submission::cypher(text).param("parts", parts)
    };
    let mut parts = [(-1.0, "z"), (2.0, "y"), (10.0, "a"), (10.0, "b"), (10.0, "b")];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        random.shuffle(&mut parts);
        assert_eq!(answer(&engine, join(&parts)).await, "'zyabb'");
    }
    assert_eq!(runs.take(), 1);
    assert_eq!(answer(&engine, join(&[(1.0, "b")])).await, "'b'");
    assert_eq!(answer(&engine, join(&[(1.0, "b"), (1.0, "b")])).await, "'bb'", "duplicates count");
    assert_eq!(answer(&engine, join(&[])).await, "''");
}

#[derive(Debug, Deserialize, Serialize, PartialEq)]
enum Shape {
    Dot,
    Circle(f64),
    Box { sides: (u8, u8) },
}

#[derive(Debug, Deserialize, Serialize, PartialEq)]
struct Drawing {
    value: Vec<Shape>,
    title: Option<String>,
}

#[tokio::test]
async fn structs_pass_from_task_to_task() {
    let drawing = || Drawing {
        value: vec![Shape::Dot, Shape::Circle(f64::INFINITY), Shape::Box { sides: (1, 2) }],
        title: None,
    };
    let engine = engine([
        unary("Draw").compute(move |_| Ok(Output::from_serde(&drawing())?)),
        unary("Check").compute(move |inputs| {
            assert_eq!(
                (inputs.labels("a")?[0].as_str(), inputs.labels("r")?[0].as_str()),
                ("Draw", "IN")
            );
            Ok([("value", inputs.read::<Drawing>("a")? == drawing())])
        }),
    ]);
    let outcome =
        run(&engine, "CREATE (:Given {x: 1})-[:IN]->(d:Draw)-[:IN]->(c:Check) RETURN d, c.value")
            .await;
    assert!(outcome.success().unwrap().get::<bool>(0, "c.value").unwrap());
    assert_eq!(outcome.rows().get::<Drawing>(0, "d").unwrap(), drawing());
}

#[tokio::test]
async fn errors_name_the_input_and_the_property() {
    type Read = fn(&Inputs) -> Option<InputError>;
    let reads: [(Read, &str); 8] = [
        (
            |it| it.get::<i64>("a", "value").err(),
            "input `source`: `a.value`: expected i64, found string \"x\"",
        ),
        (|it| it.get::<i64>("a", "other").err(), "input `source`: `a.other` is not set"),
        (|it| it.get::<i64>("out", "size").err(), "the output node: `out.size` is not set"),
        (
            |it| it.read::<Drawing>("a").err(),
            "input `source`: `a`: `value`: expected a sequence, found string \"x\"",
        ),
        (|it| it.get::<i64>("b", "value").err(), "input `extra`: `b` has no match"),
        (
            |it| it.get::<i64>("c", "value").err(),
            "`c` can match many times; go through `matches(\"rest\")`",
        ),
        (|it| it.get::<i64>("z", "value").err(), "the task's spec has no variable `z`"),
        (|it| it.matches("z").err(), "the task has no input named `z`"),
    ];
    for (read, expected) in reads {
        let spec = unary("Read")
            .input("extra", Input::optional("(b)-[s:EXTRA]->(out)"))
            .input("rest", Input::many("(c)-[t:REST]->(out)"));
        let task = spec.compute(move |inputs| {
            assert_eq!(inputs.get::<Option<i64>>("b", "value"), Ok(None));
            read(inputs).map_or(Ok(Output::new()), |error| Err(error.into()))
        });
        let errors = failure(&engine([task]), apply("Read", "x")).await;
        assert_eq!(errors, format!("Read aborted on node 1 (:Read): {expected}"));
    }
}

#[tokio::test]
async fn paths_may_be_long_and_point_either_way() {
    let mut tasks = Runs::default().arithmetic("1");
    let spec = Spec::new("Convert", "(out:Converted)", "out.value IS NOT NULL")
        .version("1")
        .input("both", "(n:Number)-[r:OF]->(out)-[u:IN]->(unit:Unit)<-[f:FACTOR]-(factor:Number)");
    tasks.push(spec.compute(|it| {
        Ok([("value", it.get::<i64>("n", "value")? * it.get::<i64>("factor", "value")?)])
    }));
    let engine = engine(tasks);
    let text = "CREATE (two:Number {value: 2})-[:OF]->(c:Converted)-[:IN]->(:Unit {name: 'x'})<-[:FACTOR]-(f:Number),
                       (two)-[:AUGEND]->(f)<-[:ADDEND]-(:Number {value: 3}) RETURN c.value";
    assert_eq!(answer(&engine, text).await, "10");
    assert_eq!(
        query(
            &engine,
            "MATCH ()-[r {task: 'Convert'}]->() RETURN count(r), count(DISTINCT r.derivation)"
        ),
        "3, 1"
    );
}

#[tokio::test]
async fn a_condition_covers_every_match_and_may_use_other_inputs() {
    let spec = unary("Under")
        .input("rest", Input::many("(b)-[s:REST]->(out)").fireable_when("b.value < a.value"));
    let engine = engine([spec.compute(|_| Ok([("value", true)]))]);
    let under = |rest: &str| {
        format!(
            "CREATE (:N {{value: 5}})-[:IN]->(o:Under) FOREACH (v IN {rest} | CREATE (:N {{value: v}})-[:REST]->(o))"
        )
    };
    answer(&engine, under("[1, 2, 3]")).await;
    for rest in ["[9, 2, 3]", "[1, 9, 3]", "[1, 2, 'x']"] {
        assert_mentions(
            &failure(&engine, under(rest)).await,
            &["does not satisfy b.value < a.value"],
        );
    }
}

#[tokio::test]
async fn a_property_in_a_path_is_tested_once_its_node_is_settled() {
    let mut tasks = Runs::default().arithmetic("1");
    let spec = Spec::new("Five", "(out:Five)", "out.value IS NOT NULL")
        .version("1")
        .input("five", "(a {value: 5})-[r:IN]->(out)");
    tasks.push(spec.compute(|_| Ok([("value", true)])));
    let engine = engine(tasks);
    let computed = |b| {
        format!(
            "CREATE (:Number {{value: 2}})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {{value: {b}}}), (s)-[:IN]->(:Five)"
        )
    };
    answer(&engine, apply("Five", 5)).await;
    answer(&engine, computed(3)).await;
    assert_mentions(&failure(&engine, apply("Five", 6)).await, &["has no match"]);
    assert_mentions(&failure(&engine, computed(4)).await, &["does not satisfy (a {value: 5})"]);
}
