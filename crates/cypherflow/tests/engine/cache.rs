//! Ways in which memoizing engines give wrong, stale or needlessly recomputed answers.

use cypherflow::{Engine, Input, Inputs, Map, Output, Spec, Task, TaskError, Value, async_trait};

use super::support::*;

fn echo(runs: &Runs, spec: Spec) -> cypherflow::AnyTask {
    runs.task(spec, |inputs| Ok([("value", inputs.get::<Value>("a", "value")?)]))
}

#[tokio::test]
async fn distinct_values_never_share_a_key() {
    let runs = Runs::default();
    let engine = engine([echo(&runs, unary("Echo"))]);
    let map =
        |a: bool, b: bool| Value::from(Map::from([("a".into(), a.into()), ("b".into(), b.into())]));
    let nested = |innermost: i64| (0..100).fold(Value::from(innermost), |inner, _| [inner].into());
    let long = |last: &str| Value::from("x".repeat(10_000) + last);
    let values = [
        map(true, false),
        map(false, true),
        1.into(),
        1.0.into(),
        "1".into(),
        true.into(),
        [1].into(),
        0.0.into(),
        (-0.0).into(),
        f64::NAN.into(),
        ["ab", "c"].into(),
        ["a", "bc"].into(),
        nested(1),
        nested(2),
        long("a"),
        long("b"),
    ];
    for expected_runs in [values.len(), 0] {
        for value in &values {
            assert_eq!(run(&engine, apply("Echo", value)).await.rows().values(), [[value.clone()]]);
        }
        assert_eq!(runs.take(), expected_runs);
    }
    assert_eq!(query(&engine, "MATCH (n:Echo) RETURN count(n)"), values.len().to_string());
}

#[tokio::test]
async fn values_are_bound_to_their_roles() {
    let (engine, _) = calculator();
    for (a, b, expected) in [(7, 2, "5"), (2, 7, "-5")] {
        let text = format!(
            "CREATE (:Number {{value: {a}}})-[:MINUEND]->(d:Number)<-[:SUBTRAHEND]-(:Number {{value: {b}}})
             RETURN d.value"
        );
        assert_eq!(answer(&engine, text).await, expected);
    }
}

#[tokio::test]
async fn everything_that_compute_can_see_is_in_the_key() {
    let runs = Runs::default();
    let spec = Spec::new("Look", "(out:Look)", "out.value IS NOT NULL")
        .version("1")
        .input("first", Input::optional("(a)-[r:IN|OTHER]->(out)"))
        .input("second", Input::optional("(b)-[s:SECOND]->(out)"));
    let engine = engine([runs.task(spec, |_| Ok([("value", 1)]))]);
    let patterns = [
        "(:A {v: 1})-[:IN]->(:Look)",
        "(:B {v: 1})-[:IN]->(:Look)",
        "(:A {w: 1})-[:IN]->(:Look)",
        "(:A {v: 1})-[:OTHER]->(:Look)",
        "(:A {v: 1})-[:SECOND]->(:Look)",
        "(:A {v: 1})-[:IN {weight: 2}]->(:Look)",
        "(:A {v: 1})-[:IN]->(:Look {size: 200})",
        "(:A {v: 1})-[:IN]->(:Look {size: 400})",
        "(:A {v: 1})-[:IN]->(:Look:Extra)",
        "(:Look)",
    ];
    for expected_runs in [1, 0] {
        for pattern in patterns {
            answer(&engine, format!("CREATE {pattern}")).await;
            assert_eq!(runs.take(), expected_runs, "{pattern}");
        }
    }
}

#[tokio::test]
async fn inputs_of_different_computations_are_never_paired() {
    let (engine, runs) = calculator();
    for (a, b) in [(1, 4), (2, 3), (1, 3)] {
        assert_eq!(answer(&engine, sum(a, b)).await, (a + b).to_string());
    }
    assert_eq!(runs.take(), 3);
}

#[tokio::test]
async fn an_equal_value_cuts_recomputation_off() {
    let (engine, runs) = calculator();
    for (a, b, expected_runs) in [(2, 3, 2), (1, 4, 1)] {
        let text = format!(
            "CREATE (:Number {{value: {a}}})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {{value: {b}}}),
                    (s)-[:MINUEND]->(d:Number)<-[:SUBTRAHEND]-(:Number {{value: 4}}) RETURN d.value"
        );
        assert_eq!((answer(&engine, text).await, runs.take()), ("1".into(), expected_runs));
    }
}

#[tokio::test]
async fn each_way_to_a_value_is_a_derivation_and_walks_end() {
    let (engine, _) = calculator();
    for (a, b) in [(5, 0), (1, 4), (2, 3)] {
        answer(&engine, sum(a, b)).await;
    }
    let made = "MATCH (a)-[r:AUGEND]->(:Number {value: 5})<-[s:ADDEND]-(b) WHERE r.derivation = s.derivation
                RETURN a.value, b.value, r.task, r.version ORDER BY a.value";
    assert_eq!(query(&engine, made), "1, 4, 'Add', '1'; 2, 3, 'Add', '1'; 5, 0, 'Add', '1'");
    assert_eq!(query(&engine, "MATCH (a)-[*]->(:Number {value: 5}) RETURN count(DISTINCT a)"), "6");
    let listed = "CALL cypherflow.derivations() YIELD derivation, output, time, cost
                  WHERE time > 0 AND cost >= 0 RETURN count(DISTINCT derivation), collect(DISTINCT output)";
    assert_eq!(query(&engine, listed), "3, [(:Number {value: 5})]");
}

struct Scale(i64, Runs);

#[async_trait]
impl Task for Scale {
    fn spec(&self) -> Spec {
        unary("Scale").config(self.0)
    }

    async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError> {
        self.1.tick();
        Ok([("value", self.0 * inputs.get::<i64>("a", "value")?)].into())
    }
}

#[tokio::test]
async fn configuration_is_in_the_key() {
    let (folder, runs) = (tempfile::tempdir().unwrap(), Runs::default());
    for (factor, expected, expected_runs) in [(2, "20", 1), (3, "30", 1), (2, "20", 0)] {
        let engine = Engine::builder().task(Scale(factor, runs.clone())).data_folder(folder.path());
        assert_eq!(answer(&engine.start(), apply("Scale", 10)).await, expected);
        assert_eq!(runs.take(), expected_runs);
    }
}

#[tokio::test]
async fn a_new_version_or_spec_misses_and_a_rollback_hits() {
    let (folder, runs) = (tempfile::tempdir().unwrap(), Runs::default());
    let unpinned = || {
        Spec::new("Echo", "(out:Echo)", "out.value IS NOT NULL")
            .input("source", "(a)-[r:IN]->(out)")
    };
    let specs = [
        (unary("Echo"), 1),
        (unary("Echo").version("2"), 1),
        (unary("Echo").input("extra", Input::optional("(b)-[s:EXTRA]->(out)")), 1),
        (unpinned(), 1),
        (unpinned(), 0),
        (unary("Echo").priority(3).blocking(), 0),
    ];
    for (spec, expected_runs) in specs {
        let engine = Engine::builder().task(echo(&runs, spec)).data_folder(folder.path()).start();
        answer(&engine, apply("Echo", 1)).await;
        assert_eq!(runs.take(), expected_runs, "{:?}", engine.tasks().next());
    }
}

#[test]
fn an_unpinned_version_is_the_hash_of_the_program() {
    let program = std::fs::read(std::env::current_exe().unwrap()).unwrap();
    let spec = Spec::new("T", "(n:N)", "n.x IS NOT NULL").input("own", "(n)");
    let engine = engine([echo(&Runs::default(), spec)]);
    let expected = format!("build-{}", &blake3::hash(&program).to_hex()[..16]);
    assert_eq!(engine.tasks().next().unwrap().version, Some(expected));
}

#[tokio::test]
async fn a_pure_task_runs_once_and_a_volatile_one_every_time() {
    let text =
        "CREATE (g:Given {value: 1}) WITH g UNWIND range(1, 5) AS n CREATE (g)-[:IN]->(s:Sample)
                RETURN count(DISTINCT s.value)";
    for (spec, distinct, total_runs) in
        [(unary("Sample"), "1", 1), (unary("Sample").volatile(), "5", 10)]
    {
        let runs = Runs::default();
        let counter = runs.clone();
        let engine = engine([spec.compute(move |_| Ok([("value", counter.tick() as i64)]))]);
        for _ in 0..2 {
            assert_eq!(answer(&engine, text).await, distinct);
        }
        assert_eq!(runs.take(), total_runs);
        let derivations = query(&engine, "MATCH ()-[r]->() RETURN count(DISTINCT r.derivation)");
        assert_eq!(derivations, total_runs.to_string());
    }
}

#[tokio::test]
async fn a_task_that_failed_once_runs_again() {
    let runs = Runs::default();
    let counter = runs.clone();
    let flaky = move |_: &Inputs| {
        if counter.tick() == 0 { Err("timed out".into()) } else { Ok([("value", 1)]) }
    };
    let engine = engine([unary("Flaky").compute(flaky)]);
    assert_mentions(&failure(&engine, apply("Flaky", 1)).await, &["timed out"]);
    assert_eq!((answer(&engine, apply("Flaky", 1)).await, runs.take()), ("1".into(), 2));
}

#[tokio::test]
async fn a_completed_node_keeps_what_was_written_on_it() {
    let spec =
        Spec::new("Measure", "(t:Text)", "t.length IS NOT NULL").version("1").input("own", "(t)");
    let engine = engine([
        spec.compute(|inputs| Ok([("length", inputs.get::<&str>("t", "value")?.len() as i64)]))
    ]);
    for _ in 0..2 {
        let text = "UNWIND ['ab', 'cd'] AS value CREATE (t:Text {value: value}) RETURN t";
        assert_eq!(
            answer(&engine, text).await,
            "(:Text {length: 2, value: 'ab'}); (:Text {length: 2, value: 'cd'})"
        );
    }
    assert_eq!(query(&engine, "MATCH (t:Text) RETURN count(t)"), "2");
}
