//! `MATCH … RETURN` as a submission.

use cypherflow::{Engine, Input, Spec, Submission};

use super::support::*;

const SUM: &str = "(:Number {value: 2})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4})";

/// The rows of a read that must be answered from Experience.
async fn recalled(engine: &Engine, text: &str) -> String {
    let outcome = run(engine, text).await;
    assert!(
        outcome.notice().is_some_and(|notice| notice.contains("from Experience")),
        "{outcome:?}"
    );
    show(outcome.success().unwrap())
}

#[tokio::test]
async fn a_well_formed_pattern_is_computed_then_cached() {
    let (engine, runs) = calculator();
    let forms = [
        format!("MATCH {SUM} RETURN s.value"),
        "MATCH (a:Number)-[:AUGEND]->(s:Number), (s)<-[:ADDEND]-(b:Number) WHERE a.value = 1 + 1 AND (4 = b.value AND true) RETURN s.value".into(),
        "MATCH (a:Number WHERE a.value = 2)-[:AUGEND]->(s) MATCH (:Number {value: $four})-[:ADDEND]->(s:Number) RETURN s.value".into(),
    ];
    for text in forms {
        let outcome = run(&engine, Submission::cypher(text).param("four", 4)).await;
        assert_eq!((outcome.value::<i64>().unwrap(), outcome.notice()), (6, None));
    }
    assert_eq!(runs.take(), 1);
    let star = "MATCH p = (:Number {value: 2})-[r:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4}) RETURN *";
    assert_eq!(run(&engine, star).await.rows().columns(), ["p", "r", "s"]);
    assert_eq!(answer(&engine, star.replace('*', "length(p), r.task")).await, "2, 'Add'");
}

#[tokio::test]
async fn computed_properties_filter_and_others_are_parameters() {
    let (engine, _) = calculator();
    for (value, expected) in [(6, "6"), (7, "")] {
        let inline = SUM.replace("s:Number", &format!("s:Number {{value: {value}}}"));
        assert_eq!(answer(&engine, format!("MATCH {inline} RETURN s.value")).await, expected);
        let filter = format!("MATCH {SUM} WHERE s.value = {value} RETURN s.value");
        assert_eq!(answer(&engine, filter).await, expected);
    }
    let with_unit = SUM.replace("s:Number", "s:Number {unit: 'm'}");
    assert_eq!(
        answer(&engine, format!("MATCH {with_unit} RETURN s")).await,
        "(:Number {unit: 'm', value: 6})"
    );
}

#[tokio::test]
async fn other_reads_are_answered_from_experience() {
    let (engine, runs) = calculator();
    answer(&engine, sum(2, 4)).await;
    runs.take();
    let reads = [
        ("MATCH (:Number {value: 2})-[:AUGEND]->(s:Number) RETURN s.value", "6"),
        (
            "MATCH (a:Number)-[:AUGEND]->(:Number)<-[:ADDEND]-(:Number {value: 4}) RETURN a.value",
            "2",
        ),
        ("MATCH (:Number {value: 2})-[*]->(s) RETURN s.value", "6"),
        ("MATCH (:Number {value: 6})-[:ADDEND]-(b) RETURN b.value", "4"),
        ("MATCH (n:Number {value: 6}) RETURN n.value", "6"),
        ("MATCH (n:Number {value: 99}) RETURN n.value", ""),
        (
            "MATCH (n:Number {value: null})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4}) RETURN s",
            "",
        ),
        (
            "OPTIONAL MATCH (:Number {value: 9})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4}) RETURN s",
            "null",
        ),
        ("RETURN 1 + 1", "2"),
        (
            "MATCH (c:Customer {id: 1}), (:Number {value: 2})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: 4}) RETURN c",
            "",
        ),
        (
            "MATCH ()-[:AUGEND]->(s) RETURN s, count(*) + size([(b)-[:ADDEND]->(s) | b])",
            "(:Number {value: 6}), 2",
        ),
    ];
    for (text, expected) in reads {
        assert_eq!(recalled(&engine, text).await, expected, "{text}");
    }
    assert_eq!(runs.take(), 0);
}

#[tokio::test]
async fn a_pattern_that_fails_only_on_a_condition_is_answered_from_experience() {
    let input = Input::one("(a:Given)-[r:IN]->(out)").fireable_when("r.by IS NOT NULL");
    let spec =
        Spec::new("Move", "(out:Moved)", "out.value IS NOT NULL").version("1").input("move", input);
    let engine = engine([spec
        .compute(|it| Ok([("value", it.get::<i64>("a", "value")? + it.get::<i64>("r", "by")?)]))]);
    let open = "MATCH (:Given {value: 1})-[r:IN]->(o:Moved) RETURN o.value";
    assert_eq!(recalled(&engine, open).await, "");
    assert_eq!(answer(&engine, open.replace("[r:IN]", "[r:IN {by: 2}]")).await, "3");
    assert_eq!(answer(&engine, open.replace("RETURN", "WHERE r.by = 5 RETURN")).await, "6");
    assert_eq!(recalled(&engine, &format!("{open} ORDER BY o.value")).await, "3; 6");
}

#[tokio::test]
async fn a_computation_that_aborts_fails_the_read() {
    let text = "MATCH (:Number {value: 1})-[:DIVIDEND]->(q:Number)<-[:DIVISOR]-(:Number {value: 0}) RETURN q.value";
    assert_mentions(&failure(&calculator().0, text).await, &["Divide aborted"]);
}

#[tokio::test]
async fn a_read_never_pairs_the_inputs_of_two_computations() {
    let (engine, _) = calculator();
    answer(&engine, sum(1, 4)).await;
    answer(&engine, sum(2, 3)).await;
    let pairs = [
        "MATCH (a)-[:AUGEND]->()<-[:ADDEND]-(b)",
        "MATCH (a)-[:AUGEND]->(s), (b)-[:ADDEND]->(s)",
        "MATCH (a)-[:AUGEND]->(s) MATCH (b)-[:ADDEND]->(s)",
        "MATCH (a)-[:AUGEND]->(s) WITH a, s AS t OPTIONAL MATCH (b)-[:ADDEND]->(t)",
        "MATCH (a)-[:AUGEND]->(s) WITH * MATCH (s)<-[:ADDEND*1..2]-(b)",
        "MATCH (a)-[:AUGEND]->(s), (b:Number) WHERE (b)-[:ADDEND]->(s)",
        "MATCH (a)-[:AUGEND]->(s), (b:Number) WHERE EXISTS { MATCH (b)-[:ADDEND]->(s) }",
        "MATCH (a)-[:AUGEND]->(s) UNWIND [(x)-[:ADDEND]->(s) | x] AS b",
        "MATCH (a)-[:AUGEND]->(s) CALL (s) { MATCH (b)-[:ADDEND]->(s) RETURN b }",
        "MATCH (a)-[r:AUGEND]->(s) CALL (s) { MATCH (b)-[r:ADDEND]->(s) RETURN b }",
        "CALL () { MATCH (a)-[:AUGEND]->(s) RETURN a, s AS t } MATCH (b)-[:ADDEND]->(t)",
        "MATCH (a), (b), (s) WHERE (a)-[:AUGEND]->(s) AND a <> b AND (b)-[:ADDEND]->(s)",
        "MATCH (a)-[:AUGEND]->(s) WITH DISTINCT a, s MATCH (b)-[:ADDEND]->(s)",
        "MATCH (a)-[:AUGEND]->(s) WITH a, s AS t, count(*) AS n WITH DISTINCT * WITH a, t AS u MATCH (b)-[:ADDEND]->(u)",
        "MATCH (a)-[:AUGEND]->(s) CALL (*) { MATCH (b)-[:ADDEND]->(s) RETURN b }",
        "MATCH (a)-[:AUGEND]->(s) CALL { WITH s MATCH (b)-[:ADDEND]->(s) RETURN b }",
        "MATCH (a), (b), (s) WHERE EXISTS { (a)-[:AUGEND]->(s) } AND EXISTS { (b)-[:ADDEND]->(s) }",
        "MATCH (a), (b), (s) WHERE EXISTS { (x)-[r:AUGEND]->(s) WHERE x = a } AND EXISTS { (x)-[r:ADDEND]->(s) WHERE x = b }",
        "MATCH (a)-[:AUGEND]->(s) WITH a, collect([(x)-[:ADDEND]->(s) | x]) AS all UNWIND all[0] AS b",
    ];
    for start in pairs {
        let text = format!("{start} RETURN a.value, b.value ORDER BY a.value, b.value");
        assert_eq!(recalled(&engine, &text).await, "1, 4; 2, 3", "{start}");
        assert_eq!(query(&engine, &text), "1, 3; 1, 4; 2, 3; 2, 4", "`query` is plain Cypher");
    }
    query(&engine, "CREATE (:person {n: 1})-[:LIKES]->(:film)<-[:LIKES]-(:person {n: 2})");
    assert_eq!(recalled(&engine, "MATCH (a:person)-->()<--(b) RETURN count(*)").await, "2");
    let merged = "MATCH (:person)-->(f) WITH DISTINCT f MATCH (b)-->(f) RETURN count(*)";
    assert_eq!(recalled(&engine, merged).await, "2");
}

#[tokio::test]
async fn a_read_is_refused_where_two_computations_cannot_be_kept_apart() {
    let (engine, _) = calculator();
    answer(&engine, sum(1, 4)).await;
    answer(&engine, sum(2, 3)).await;
    let augend = "MATCH (a)-[r:AUGEND]->(s)";
    let mixing = [
        format!("{augend} WITH a, collect(s) AS all UNWIND all AS t MATCH (b)-[:ADDEND]->(t)"),
        format!("{augend} WITH a, {{node: s}} AS m WITH a, m.node AS t MATCH (b)-[:ADDEND]->(t)"),
        format!("{augend} WITH a, endNode(r) AS t MATCH (b)-[:ADDEND]->(t)"),
        format!("{augend} UNWIND [x IN [s] | [(y)-[:ADDEND]->(x) | y]][0] AS b"),
        format!("{augend} MATCH (b)-[:ADDEND]->(t) WHERE s = t"),
        format!("{augend} MATCH (b)-[:ADDEND]->(t) WHERE NOT id(s) <> id(t)"),
        format!("{augend} MATCH (b)-->(t:Number) WHERE t IN [s] AND b.value > 2"),
        format!("{augend} MATCH (b:Number WHERE (b)-[:ADDEND]->(s))"),
        format!("{augend} CALL (s) {{ WITH 1 AS one MATCH (b)-[:ADDEND]->(s) RETURN b }}"),
        format!("{augend} CALL (s) {{ RETURN s AS t }} MATCH (b)-[:ADDEND]->(t)"),
        format!(
            "CALL () {{ {augend} RETURN a, s UNION {augend} RETURN a, s }} MATCH (b)-[:ADDEND]->(s)"
        ),
        format!("MATCH (s) CALL (s) {{ {augend} RETURN a }} MATCH (b)-[:ADDEND]->(s)"),
        "MATCH (a), (s) WHERE (a)-[:AUGEND]->(s) MATCH (b)-[:ADDEND]->(s)".into(),
        "MATCH (a), (b), (s) WHERE COUNT { (a)-[:AUGEND]->(s) } > 0 AND (b)-[:ADDEND]->(s)".into(),
    ];
    for start in mixing {
        let text = format!("{start} RETURN a.value, b.value ORDER BY a.value, b.value");
        assert_eq!(query(&engine, &text), "1, 3; 1, 4; 2, 3; 2, 4", "{start}");
        assert_mentions(&refusal(&engine, &text).await, &["could pair", "`query`"]);
        refusal(&engine, format!("{start} CREATE (a)-[:AUGEND]->(:Number)<-[:ADDEND]-(b)")).await;
    }

    query(&engine, "CREATE (:person)-[:LIKES]->(:film)<-[:LIKES]-(:person)");
    let harmless = [
        ("MATCH (s) WHERE (s)<-[:AUGEND]-() OR (s)<-[:ADDEND]-() RETURN s.value", "5"),
        ("MATCH (s) WHERE NOT (s)<-[:MINUEND]-() MATCH ()-[:AUGEND]->(s) RETURN count(*)", "2"),
        ("MATCH (s {value: 5}) RETURN COUNT { ()-->(s) }, size([(a)-[:AUGEND]->(s) | a])", "4, 2"),
        ("MATCH (s {value: 5}) UNWIND [s] AS t MATCH (a)-->(t)<--(b) RETURN count(*)", "4"),
        ("MATCH ()-[:AUGEND]->(s), ()-[:ADDEND]->(t) WHERE s.value = t.value RETURN count(*)", "4"),
        ("MATCH ()-[:LIKES]->(f), ()-[:LIKES]->(g) WHERE f = g RETURN count(*)", "2"),
        ("MATCH ()-->(f:film) UNWIND [f] AS g MATCH ()-->(g) RETURN count(*)", "4"),
        (
            "MATCH (s) CALL (s) { MATCH (a)-[:AUGEND]->(s) RETURN a UNION MATCH (a)-[:ADDEND]->(s) RETURN a }
             RETURN count(*)",
            "4",
        ),
    ];
    for (text, expected) in harmless {
        assert_eq!(recalled(&engine, text).await, expected, "{text}");
    }
}

#[tokio::test]
async fn neither_a_procedure_nor_an_id_shows_what_is_outdated() {
    let folder = tempfile::tempdir().unwrap();
    let open = |version| {
        Engine::builder().tasks([square(version), copy()]).data_folder(folder.path()).start()
    };
    answer(&open("1"), "CREATE (:Square {of: 3})").await;
    let engine = open("2");
    answer(&engine, apply("Copy", 1)).await;
    let reads = [
        ("CALL db.labels()", "'Copy'; 'Given'", "'Square'"),
        ("CALL db.propertyKeys()", "'derivation'; 'task'; 'value'; 'version'", "'of'"),
        ("CALL cypherflow.derivations() YIELD output RETURN output.value", "1", "6"),
        ("MATCH (n) WHERE id(n) = $id RETURN n.value", "", "6"),
    ];
    let id = query(&engine, "MATCH (s:Square) RETURN id(s)");
    for (text, current, outdated) in reads {
        let text = text.replace("$id", &id);
        assert_eq!(recalled(&engine, &text).await, current);
        assert_mentions(&query(&engine, &text), &[outdated]);
    }
}

#[tokio::test]
async fn submissions_see_current_versions_only() {
    let folder = tempfile::tempdir().unwrap();
    let open = |version| {
        Engine::builder()
            .tasks(Runs::default().arithmetic(version))
            .data_folder(folder.path())
            .start()
    };
    answer(&open("1"), sum(1, 2)).await;
    let engine = open("2");
    answer(&engine, sum(1, 10)).await;
    let (nodes, rels) = (
        "MATCH (n) RETURN n.value ORDER BY n.value",
        "MATCH (:Number {value: 1})-[r]->(s) RETURN s.value, r.version ORDER BY s.value",
    );
    assert_eq!(recalled(&engine, nodes).await, "1; 10; 11");
    assert_eq!(recalled(&engine, rels).await, "11, '2'");
    assert_eq!(recalled(&engine, "MATCH (n:Number {value: 3}) RETURN n").await, "");
    assert_eq!(query(&engine, nodes), "1; 2; 3; 10; 11");
    assert_eq!(query(&engine, rels), "3, '1'; 11, '2'");
    let copy = "MATCH (n:Number {value: 3}) CREATE (n)-[:AUGEND]->(s:Number)<-[:ADDEND]-(n) RETURN s.value";
    assert_eq!(answer(&engine, copy).await, "");
    drop(engine);
    assert_eq!(recalled(&open("1"), nodes).await, "1; 2; 3");
}

/// Squares the `of` that is written on its node, or in version 1 wrongly doubles it.
fn square(version: &'static str) -> cypherflow::AnyTask {
    let spec = Spec::new("Square", "(s:Square)", "s.value IS NOT NULL")
        .input("own", "(s)")
        .version(version);
    spec.compute(move |inputs| {
        let of: i64 = inputs.get("s", "of")?;
        Ok([("value", of * if version == "1" { 2 } else { of })])
    })
}

fn copy() -> cypherflow::AnyTask {
    unary("Copy").compute(|inputs| Ok([("value", inputs.get::<i64>("a", "value")?)]))
}

#[tokio::test]
async fn an_outdated_result_is_hidden_even_if_a_current_task_read_it() {
    let folder = tempfile::tempdir().unwrap();
    let open = |version| {
        Engine::builder().tasks([square(version), copy()]).data_folder(folder.path()).start()
    };
    answer(&open("1"), "CREATE (:Square {of: 3})-[:IN]->(:Copy), (:Square {of: 4})").await;
    let (all, inputs) = ("MATCH (s:Square) RETURN s.value", "MATCH (:Copy)<--(s) RETURN s.value");
    assert_eq!(recalled(&open("2"), all).await, "");
    assert_eq!(recalled(&open("2"), inputs).await, "");
    // Written in full, the same node is a given, and so is no longer outdated.
    answer(&open("2"), "CREATE (:Square {of: 4, value: 8})-[:IN]->(:Copy)").await;
    assert_eq!(recalled(&open("2"), all).await, "8");
    assert_eq!(recalled(&open("2"), inputs).await, "8");
}

#[tokio::test]
async fn a_test_of_a_computed_property_is_not_written_onto_a_source() {
    let engine = engine([square("2"), copy()]);
    for start in [
        "MATCH (s:Square {of: 5})-[:IN]->(c:Copy) WHERE",
        "MATCH (s:Square)-[:IN]->(c:Copy) WHERE s.of = 5 AND",
    ] {
        assert_eq!(answer(&engine, format!("{start} s.value = 10 RETURN c.value")).await, "");
        assert_eq!(answer(&engine, format!("{start} s.value = 25 RETURN c.value")).await, "25");
    }
    assert_eq!(query(&engine, "MATCH (s:Square) RETURN s.value"), "25");
}

#[tokio::test]
async fn inputs_that_are_long_or_point_outwards_are_computed_too() {
    let add = |spec: Spec| {
        spec.compute(|it| Ok([("value", it.get::<i64>("a", "n")? + it.get::<i64>("b", "n")?)]))
    };
    let spec =
        |name: &str| Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL").version("1");
    let engine = engine([
        add(spec("Long").input("both", "(a)-[r:VIA]->(b)-[s:IN]->(out)")),
        add(spec("Out")
            .input("left", "(out)-[r:LEFT]->(a)")
            .input("right", "(out)-[s:RIGHT]->(b)")),
    ]);
    for (a, b) in [(1, 4), (2, 3), (1, 3)] {
        let (left, right) = (format!("(:N {{n: {a}}})"), format!("(:N {{n: {b}}})"));
        for pattern in [
            format!("{left}-[:VIA]->{right}-[:IN]->(o:Long)"),
            format!("{left}<-[:LEFT]-(o:Out)-[:RIGHT]->{right}"),
        ] {
            assert_eq!(
                answer(&engine, format!("MATCH {pattern} RETURN o.value")).await,
                (a + b).to_string()
            );
        }
    }
    let pairs = "MATCH (a)<-[:LEFT]-(:Out {value: 5})-[:RIGHT]->(b) RETURN a.n, b.n ORDER BY a.n";
    assert_eq!(recalled(&engine, pairs).await, "1, 4; 2, 3");
}
