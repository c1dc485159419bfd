//! A bad plan still answers correctly, so these assert which operators ran, and on how many rows.

use cypherflow_query::{Context, Operator};

use crate::support::{Db, compile};

/// 3,000 `Item`s in a ring, of which every thousandth is in one `Box`.
fn ring() -> Db {
    Db::with(
        "CREATE (box:Box {i: 0}) WITH box UNWIND range(0, 2999) AS i CREATE (n:Item {i: i, even: i % 2 = 0})
         FOREACH (_ IN CASE i % 1000 WHEN 0 THEN [1] END | CREATE (n)-[:IN]->(box))
         WITH n MATCH (m:Item {i: (n.i + 1) % 3000}) CREATE (n)-[:NEXT]->(m)",
    )
}

/// The operators that passed on any rows, apart from projections, each with that number.
fn ran(operators: &[Operator]) -> String {
    let ran = operators.iter().filter(|it| it.name != "Project" && it.rows > Some(0));
    ran.map(|it| format!("{} {}", it.name, it.rows.unwrap())).collect::<Vec<_>>().join(", ")
}

#[test]
fn operators_and_their_rows() {
    let mut db = ring();
    for line in "MATCH (n:Item {i: 7}) RETURN n => Seek 1
        MATCH (n:Item) WHERE n.i IN [7, 8, 7.0, null] RETURN n => Seek 2
        MATCH (n) WHERE id(n) = 7 RETURN n => SeekById 1
        MATCH (n:Item {even: true, i: 8}) RETURN n => Choose 1, Seek 1, Filter 1
        MATCH (a)-[:NEXT]->(b)-[:NEXT]->(:Item {i: 7}) RETURN a => Seek 1, Expand 1, Expand 1
        MATCH (n:Item)-[:IN]->(:Box) RETURN n => Choose 1, Scan 1, Expand 3, Filter 3
        MATCH (n:Item {even: true})-[:IN]->(:Box) RETURN n => Choose 1, Scan 1, Expand 3, Filter 3, Filter 3
        MATCH (a:Item)-[:NEXT]->(b) WHERE a.i < 2 RETURN b => BatchScan 2, Filter 2, Expand 2
        MATCH (a:Item), (b:Item) WHERE a.i + 1 = b.i * 2 RETURN a => Choose 1, Scan 3000, HashJoin 1500, Scan 3000, Filter 1500
        MATCH (n:Item) RETURN n LIMIT 2 => Scan 2, Limit 2
        MATCH (n:Item) WHERE n.i % 3 = 0 RETURN sum(n.i) => Filter 1000, Aggregate 1
        MATCH (:Item {i: 0})-[*]-(n) RETURN count(DISTINCT n) => Seek 1, Reach 3001, Aggregate 1
        MATCH (:Item {i: 0})-[:NEXT*2..3]->(n) RETURN DISTINCT n => Seek 1, Walk 2, Distinct 2
        MATCH (:Item {i: 0})-[:NEXT*]->(n) RETURN count(n) => Seek 1, Walk 3000, Aggregate 1
        MATCH p = (:Item {i: 0})-[:NEXT*]->() WHERE all(n IN nodes(p) WHERE n.i < 5) RETURN p => Seek 1, Walk 4
        UNWIND range(1, 5) AS i CREATE (:New) => Unwind 5, Create 5, Eager 5
        MATCH (n:Box) SET n.i = 1 => Scan 1, Eager 1, Set 1, Eager 1"
        .lines()
    {
        let (text, wanted) = line.split_once(" => ").unwrap();
        assert_eq!(ran(&db.run(&format!("PROFILE {text}")).plan.unwrap().operators), wanted, "{text}");
    }
}

#[test]
fn the_top_rows_are_found_without_keeping_the_rest() {
    let plan =
        ring().run("PROFILE MATCH (n:Item) RETURN n ORDER BY n.i DESC LIMIT 3").plan.unwrap();
    let rows = |name| plan.operators.iter().find(|it| it.name == name).and_then(|it| it.rows);
    assert!(rows("BatchScan").is_some_and(|rows| rows < 20), "{plan}");
    assert_eq!(rows("Top"), Some(3));
}

#[test]
fn a_compiled_query_follows_the_graph_as_it_grows() {
    let query = compile("PROFILE MATCH (a:A)-->(b:B) RETURN a");
    let mut db = Db::with("CREATE (a:A)-[:R]->(:B), (:A), (:B), (:B)");
    let start = |db: &Db| {
        let plan = query.read(&db.0, &Context::default()).unwrap().plan.unwrap();
        plan.operators.into_iter().find(|it| it.name == "Scan" && it.rows > Some(0)).unwrap().detail
    };
    assert_eq!(start(&db), "(a:A)");
    db.run("UNWIND range(1, 9) AS i CREATE (:A)");
    assert_eq!(start(&db), "(b:B)");
}

#[test]
fn a_path_is_built_only_if_it_is_read_whole() {
    let builds = |ending: &str| {
        let plan = Db::default()
            .run(&format!("EXPLAIN MATCH p = ()-[r*]->() RETURN {ending}"))
            .plan
            .unwrap();
        plan.operators
            .iter()
            .any(|it| it.detail.starts_with("p = ") || it.detail.starts_with("r = "))
    };
    assert!(builds("p") && builds("r[1..]"));
    assert!(!builds("count(*)") && !builds("length(p), r[0].x, last(nodes(p)), count(p)"));
}

#[test]
fn explain_runs_nothing() {
    let query =
        compile("EXPLAIN MATCH (a:A {i: $i}) OPTIONAL MATCH (a)-[:R]->(b) WHERE b.i > 1 DELETE b");
    assert!(!query.writes());
    assert_eq!(
        query.read(&Db::default().0, &Context::default()).unwrap().plan.unwrap().to_string(),
        "Seek (a:A) i = $i\nOptional\n  Expand (a)-[:R]->(b)\n  Filter b.i > 1\nEager\nDelete b\nEager\n"
    );
}
