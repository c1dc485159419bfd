//! The forms of a submission, and what its Cypher means.

use cypherflow::{Engine, Error, ExpressionParser, ParseError, Subgraph, Submission};

use super::support::*;

struct Plus;

impl ExpressionParser for Plus {
    fn name(&self) -> &str {
        "plus"
    }

    fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
        let (a, b) = expression.split_once('+').ok_or_else(|| ParseError::new("expected a sum"))?;
        let not_a_number =
            |_| ParseError::new("expected a number").at(a.len() + 1..expression.len());
        Ok(sum(a.parse().map_err(not_a_number)?, b.parse().map_err(not_a_number)?))
    }
}

#[tokio::test]
async fn every_form_of_a_submission_has_the_same_key() {
    let runs = Runs::default();
    let engine = Engine::builder().tasks(runs.arithmetic("1")).parser(Plus).start();
    let text = "CREATE (:Number {value: $a})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 3}) RETURN s.value";
    let mut graph = Subgraph::new();
    let (total, three) = (graph.node("Number", ()), graph.node("Number", [("value", 3)]));
    let two = graph.node("Number", [("value", 2)]);
    graph.relate(three, "ADDEND", total);
    graph.relate(two, "AUGEND", total);
    graph.column("value", total, "value");
    let forms = [
        Submission::from("2+3").param("a", 9),
        Submission::parsed_by("plus", "2+3"),
        Submission::cypher(text).param("a", 2),
        engine.prepare(text).unwrap().with([("a", 2)]),
        Submission::from(cypherflow_cypher::parse(text).unwrap()).param("a", 2),
        graph.into(),
    ];
    for form in forms {
        assert_eq!(answer(&engine, form).await, "5");
    }
    assert_eq!(runs.take(), 1);
    let parsers =
        history(&engine, "MATCH (s:Submission) WITH s ORDER BY s.id RETURN collect(s.parser)");
    assert_eq!(parsers, "['plus', 'plus', 'cypher', 'cypher', 'ast', 'subgraph']");
    assert_mentions(&refusal(&engine, "2+x").await, &["expected a number (line 1, column 3)"]);
    assert_mentions(
        &refusal(&engine, Submission::parsed_by("minus", "1")).await,
        &["plus, cypher"],
    );
}

#[tokio::test]
async fn bad_input_is_an_error_and_leaves_no_history() {
    let (engine, _) = calculator();
    let refused = [
        ("CREATE (n:Number\n  RETURN n", "line 2, column 3"),
        ("CREATE (n:Number) RETURN m", "`m`"),
        ("CREATE (:Number {value: $missing})", "missing"),
        ("CREATE (:Number {taskId: 1})", "`taskId`"),
        ("CREATE (n:Number) SET n.graphId = 'x'", "`graphId`"),
        ("CREATE (:A {x: 1})-[:R {derivation: 1}]->(:B)", "`derivation`"),
        (
            "CREATE (a:Snapshot:Number {value: 1})-[:AUGEND]->(:Number)<-[:ADDEND]-(a)",
            "copies of facts",
        ),
        ("MATCH (n) SET n.x = 1", "`query`"),
        ("MATCH (n) DETACH DELETE n", "`query`"),
        ("CREATE INDEX FOR (n:A) ON (n.x)", "`query`"),
    ];
    for (text, part) in refused {
        assert_mentions(&refusal(&engine, text).await, &[part]);
    }
    let (mut own, mut other) = (Subgraph::new(), Subgraph::new());
    own.column("value", other.node("Number", ()), "value");
    assert_mentions(&refusal(&engine, own).await, &["another subgraph"]);
    let foreign = calculator().0.prepare("RETURN 1").unwrap();
    assert_mentions(&refusal(&engine, &foreign).await, &["another engine"]);
    assert_eq!(history(&engine, "MATCH (s:Submission) RETURN count(s)"), "0");
}

#[test]
fn submitting_outside_a_runtime_is_an_error() {
    assert!(matches!(calculator().0.submit(sum(1, 2)), Err(Error::NoRuntime)));
}

#[tokio::test]
async fn clauses_after_the_last_write_see_computed_values() {
    let (engine, _) = calculator();
    let sums =
        "UNWIND range(1, 4) AS n CREATE (a:Number {value: n})-[:AUGEND]->(s:Number)<-[:ADDEND]-(a)";
    let rest = "WITH s WHERE s.value > 2 WITH s ORDER BY s.value DESC LIMIT 2 RETURN sum(s.value)";
    assert_eq!(answer(&engine, format!("{sums} {rest}")).await, "14");
    let early = format!("{sums} CREATE (:Number {{value: coalesce(s.value, 0)}})");
    assert_mentions(
        &failure(&engine, early).await,
        &["`value` of node 1 was read before it was computed"],
    );
    assert_mentions(&failure(&engine, format!("{sums} RETURN 1 / (s.value - 2)")).await, &["zero"]);
    assert_mentions(&failure(&engine, "CREATE (:Number {value: 1 / 0})").await, &["zero"]);
}

#[tokio::test]
async fn merge_looks_only_in_the_submission() {
    let (engine, runs) = calculator();
    let text = "UNWIND [1, 2, 1, 2] AS n MERGE (a:Number {value: n}) MERGE (ten:Number {value: 10})
                MERGE (a)-[:AUGEND]->(s:Number)<-[:ADDEND]-(ten) RETURN s.value, s.taskId IS NOT NULL";
    for expected_runs in [2, 0] {
        let outcome = run(&engine, text).await;
        assert_eq!(show(outcome.success().unwrap()), "11, true; 12, true; 11, true; 12, true");
        assert_eq!(
            (outcome.counts().computed + outcome.counts().cached, runs.take()),
            (2, expected_runs)
        );
    }
}

#[tokio::test]
async fn a_matched_result_is_copied_once_as_a_given() {
    let (engine, _) = calculator();
    answer(&engine, sum(2, 3)).await;
    let text = "MATCH (five:Number {value: 5}) UNWIND [1, 2] AS n
                CREATE (five)-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: n})
                RETURN s.value, five.taskId";
    let outcome = run(&engine, text).await;
    assert_eq!(show(outcome.success().unwrap()), "6, 1; 7, 1");
    let own = format!("MATCH (n:Number {{graphId: '{}'}}) RETURN count(n)", outcome.id());
    assert_eq!(history(&engine, &own), "5");
    assert_eq!(
        query(&engine, "MATCH (:Number {value: 2})-[*2]->(s) RETURN s.value ORDER BY s.value"),
        "6; 7"
    );
    let change = "MATCH (n:Number {value: 5}) SET n.value = 6 CREATE (n)-[:AUGEND]->(:Number)";
    let refused = engine.run(change).await.and_then(|outcome| outcome.value::<i64>()).unwrap_err();
    assert_mentions(&refused.to_string(), &["changes only what it creates"]);
}

#[tokio::test]
async fn an_outcome_serializes_as_documented() {
    let outcome = run(&calculator().0, sum(2, 3)).await;
    let expected = format!(
        r#"{{"id":"{}","status":"Succeeded","columns":["s.value"],"rows":[[5]],"counts":{{"Computed":1,"Cached":0,"Aborted":0,"NotEligible":2}},"errors":[]}}"#,
        outcome.id()
    );
    assert_eq!(serde_json::to_string(&outcome).unwrap(), expected);
    assert_eq!(outcome.id().to_string().parse(), Ok(outcome.id()));
    let rows = outcome.rows();
    assert_mentions(
        &rows.get::<i64>(0, "value").unwrap_err().to_string(),
        &["no column `value`", "s.value"],
    );
    assert_mentions(
        &rows.get::<bool>(0, "s.value").unwrap_err().to_string(),
        &["row 0", "`s.value`", "boolean"],
    );
    let odd = calculator().0.query_blocking("RETURN [0.0 / 0.0, -1.0 / 0.0] AS x").unwrap();
    assert_eq!(
        serde_json::to_string(&odd).unwrap(),
        r#"{"columns":["x"],"rows":[[["NaN","-Infinity"]]]}"#
    );
}

#[tokio::test]
async fn a_match_before_writes_never_pairs_two_computations() {
    let (engine, _) = calculator();
    answer(&engine, sum(1, 4)).await;
    answer(&engine, sum(2, 3)).await;
    let text = "MATCH (:Number {value: 1})-[:AUGEND]->(s)<-[:ADDEND]-(b)
                CREATE (s)-[:MINUEND]->(d:Number)<-[:SUBTRAHEND]-(b) RETURN d.value";
    assert_eq!(answer(&engine, text).await, "1");
}

#[tokio::test]
async fn the_snapshot_is_from_before_the_tasks_ran() {
    let text = "CREATE (a:Number {value: 1})-[:AUGEND]->(s:Number)<-[:ADDEND]-(a)
                WITH s MATCH (known:Number) RETURN count(known)";
    let (engine, _) = calculator();
    assert_eq!(answer(&engine, text).await, "0");
    assert_eq!(answer(&engine, text).await, "2");
}

#[tokio::test]
async fn a_long_return_holds_no_lock() {
    let (engine, _) = calculator();
    let text = "CREATE (a:Number {value: 1})-[:AUGEND]->(s:Number)<-[:ADDEND]-(a) WITH s
                UNWIND range(1, 1000000) AS x UNWIND range(1, 1000000) AS y RETURN max(x + y + s.value)";
    let handle = engine.submit(text).unwrap();
    until(|| handle.progress().counts.computed == 1).await;
    for _ in 0..20 {
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        assert_eq!(history(&engine, "MATCH (s:Submission) RETURN s.status"), "'Running'");
    }
    handle.cancel();
    assert_eq!(soon(handle.wait()).await.unwrap().status(), cypherflow::Status::Cancelled);
}
