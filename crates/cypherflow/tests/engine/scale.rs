//! Sizes at which recursion would overflow the stack and quadratic work would never end.

use std::fmt::Write;

use cypherflow::{Input, Spec, Status, Subgraph};

use crate::support::*;

const SIZE: i64 = 100_000;

fn chain(first_type: &str, second_type: &str, operand: i64) -> Subgraph {
    let mut graph = Subgraph::new();
    let (mut last, shared) =
        (graph.node("Number", [("value", 0)]), graph.node("Number", [("value", operand)]));
    for _ in 0..SIZE {
        let next = graph.node("Number", ());
        graph.relate(last, first_type, next);
        graph.relate(shared, second_type, next);
        last = next;
    }
    graph.column("value", last, "value");
    graph
}

#[tokio::test]
async fn a_deep_chain_computes_or_fails_whole() {
    let (engine, runs) = calculator();
    assert_eq!(answer(&engine, chain("AUGEND", "ADDEND", 1)).await, SIZE.to_string());
    assert_eq!(runs.take(), SIZE as usize);
    let failed = run(&engine, chain("DIVIDEND", "DIVISOR", 0)).await;
    assert_eq!(
        (failed.errors().len(), failed.counts().total(), runs.take()),
        (1, 3 * SIZE as u64, 1)
    );
}

#[tokio::test]
async fn a_query_finds_many_new_results_beside_those_that_it_knew() {
    let (engine, _) = calculator();
    let find = |value: i64| {
        let path = "-[r:AUGEND]->(sum:Number)<-[:ADDEND]-(b)";
        query(
            &engine,
            &format!("MATCH (:Number {{value: {value}}}){path} RETURN b.value, sum.value"),
        )
    };
    assert_eq!(answer(&engine, sum(-7, -2)).await, "-9");
    let known = find(-7);
    assert_mentions(&known, &["-2", "-9"]);

    assert_eq!(answer(&engine, chain("AUGEND", "ADDEND", 1)).await, SIZE.to_string());
    assert_mentions(&find(SIZE - 1), &[&SIZE.to_string()]);
    assert_eq!(find(-7), known);
    let count = |pattern| query(&engine, &format!("MATCH {pattern} RETURN count(*)"));
    assert_eq!(count("(:Number)"), (SIZE + 4).to_string());
    assert_eq!(count("(n:Number) WHERE n.taskId IS NOT NULL"), (SIZE + 1).to_string());
    assert_eq!(count("(:Number {value: 1})-[:ADDEND]->()"), SIZE.to_string());
}

#[tokio::test]
async fn a_wide_fan_in() {
    let spec = Spec::new("Total", "(t:Total)", "t.value IS NOT NULL")
        .input("parts", Input::many("(p:Part)-[r:PART]->(t)").fireable_when("p.value > 0"));
    let engine = engine([spec.version("1").compute(|inputs| {
        let parts = inputs.matches("parts")?.map(|part| part.get::<i64>("p", "value"));
        Ok([("value", parts.sum::<Result<i64, _>>()?)])
    })]);
    let text = format!(
        "CREATE (t:Total) WITH t UNWIND range(1, {SIZE}) AS n MERGE (:Part {{value: n}})-[:PART]->(t) RETURN DISTINCT t.value"
    );
    assert_eq!(answer(&engine, text).await, (SIZE * (SIZE + 1) / 2).to_string());
}

#[tokio::test]
async fn a_statement_of_a_hundred_thousand_clauses() {
    let mut text = String::from("CREATE (n0:Number {value: 0}), (one:Number {value: 1})\n");
    for n in 1..=SIZE {
        writeln!(text, "CREATE (n{})-[:AUGEND]->(n{n}:Number)<-[:ADDEND]-(one)", n - 1).unwrap();
    }
    assert_eq!(
        answer(&calculator().0, format!("{text} RETURN n{SIZE}.value")).await,
        SIZE.to_string()
    );
}

#[tokio::test]
async fn a_long_cycle_is_named_briefly() {
    let mut graph = Subgraph::new();
    let nodes: Vec<_> = (0..SIZE).map(|_| graph.node("Step", ())).collect();
    nodes
        .iter()
        .zip(nodes.iter().cycle().skip(1))
        .for_each(|(&from, &to)| graph.relate(from, "IN", to));
    let outcome = run(&engine([unary("Step").compute(|_| Ok([("value", 1)]))]), graph).await;
    assert!(
        matches!(outcome.errors(), [error] if error.ends_with("needs 99992 more needs node 0"))
    );
}

#[tokio::test]
async fn many_waiters_on_one_key_are_cancelled_together() {
    let gate = Gate::new();
    let engine = engine([gate.task(unary("Slow"))]);
    let text = format!(
        "CREATE (g:Given {{value: 1}}) WITH g UNWIND range(1, {SIZE}) AS n CREATE (g)-[:IN]->(:Slow)"
    );
    let handle = engine.submit(text).unwrap();
    let mut events = handle.events();
    for _ in 0..SIZE {
        until_state(&mut events, cypherflow::TaskState::Fireable).await;
    }
    handle.cancel();
    let outcome = soon(handle.wait()).await.unwrap();
    assert_eq!(
        (outcome.status(), outcome.counts().not_eligible),
        (Status::Cancelled, SIZE as u64 - 1)
    );
}

#[tokio::test]
async fn hundreds_of_tasks_on_one_label() {
    let runs = Runs::default();
    let task = |n: i64| {
        runs.task(binary(&format!("T{n}"), &format!("A{n}"), &format!("B{n}")), move |_| {
            Ok([("value", n)])
        })
    };
    let engine = engine((0..300).map(task));
    for n in [0, 63, 64, 299] {
        let outcome = run(
            &engine,
            format!(
                "CREATE (a:Number {{value: 1}})-[:A{n}]->(s:Number)<-[:B{n}]-(a) RETURN s.value"
            ),
        )
        .await;
        assert_eq!((outcome.value::<i64>().unwrap(), outcome.counts().not_eligible), (n, 299));
    }
}

#[tokio::test]
async fn many_inputs_through_one_hub() {
    let spec = Spec::new("Use", "(out:Use)", "out.value IS NOT NULL")
        .input("setting", "(c)-[r:SETS]->(hub)-[s:IN]->(out)");
    let engine =
        engine([spec.version("1").compute(|inputs| Ok([("value", inputs.get::<i64>("c", "k")?)]))]);
    let text = format!(
        "CREATE (:Conf {{k: 1}})-[:SETS]->(hub:Hub {{name: 'h'}}) WITH hub UNWIND range(1, {SIZE}) AS n
         CREATE (:Part {{n: n}})-[:PART]->(hub)-[:IN]->(u:Use) RETURN sum(u.value)"
    );
    assert_eq!(answer(&engine, text).await, SIZE.to_string());
}

#[tokio::test]
async fn a_large_submission_that_is_not_polled_holds_nobody_up() {
    let (engine, runs) = calculator();
    let mut neglected = Box::pin(engine.run(chain("AUGEND", "ADDEND", 1)));
    while runs.get() < 10_000 {
        let _ = tokio::time::timeout(std::time::Duration::ZERO, &mut neglected).await;
        tokio::task::yield_now().await;
    }
    let last = runs.get() as i64;
    assert_eq!(answer(&engine, sum(last - 1, 1)).await, last.to_string());
    assert_eq!(neglected.await.unwrap().value::<i64>().unwrap(), SIZE);
    assert_eq!(runs.get(), SIZE as usize);
}
