//! Huge statements and deep graphs, on a small stack. Quadratic work would take hours.

use std::thread;

use crate::support::Db;

const SIZE: usize = 100_000;

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

fn repeat(part: impl Fn(usize) -> String) -> String {
    (1..=SIZE).map(part).collect()
}

fn check(setup: &'static str, text: String, wanted: &'static str) {
    on_small_stack(move || assert_eq!(Db::with(setup).answer(&text), wanted));
}

#[test]
fn creates() {
    let clauses = repeat(|i| format!("CREATE (n{})-[r{i}:R]->(n{i} {{i: {i}}}) ", i - 1));
    check("RETURN 1", format!("CREATE (n0) {clauses} RETURN n1.i, n{SIZE}.i"), "1, 100000");
}

#[test]
fn reductions() {
    let list = format!("reduce(a = [], x IN range(1, {SIZE}) | a + x + [x])");
    let text = format!("reduce(a = '', x IN range(1, {SIZE}) | a + 'ten chars.' + 'ten chars.')");
    check("RETURN 1", format!("RETURN size({list}), size({text})"), "200000, 2000000");
}

#[test]
fn a_long_list_as_a_grouping_key() {
    let rows = format!("WITH range(1, {SIZE}) AS all UNWIND all AS x");
    check("RETURN 1", format!("{rows} WITH all, count(x) AS n RETURN n"), "100000");
}

#[test]
fn matches() {
    let clauses = repeat(|i| format!("MATCH (n{})-[:R]->(n{i}:A) ", i - 1));
    check("CREATE (a:A)-[:R]->(a)", format!("MATCH (n0) {clauses} RETURN n0 = n{SIZE}"), "true");
}

#[test]
fn optional_matches() {
    let clauses = repeat(|i| format!("OPTIONAL MATCH (n{i}:A {{i: {}}}) ", i % 2));
    check("CREATE (:A {i: 1})", format!("{clauses} RETURN n1.i, n{SIZE}.i"), "1, null");
}

#[test]
fn projections() {
    let clauses = repeat(|i| format!("WITH *, x{} + 1 AS x{i} ", i - 1));
    check("RETURN 1", format!("UNWIND [0, 1] AS x0 {clauses} RETURN x{SIZE}"), "100000; 100001");
}

#[test]
fn sorts_and_aggregations() {
    let clauses =
        repeat(|i| ["WITH x + 1 AS x ORDER BY x LIMIT 5 ", "WITH x, count(*) AS c "][i % 2].into());
    check("RETURN 1", format!("UNWIND [1, 0] AS x {clauses} RETURN x"), "50000; 50001");
}

#[test]
fn unwinds() {
    let clauses = repeat(|i| format!("UNWIND [x{} + 1] AS x{i} ", i - 1));
    check("RETURN 1", format!("WITH 0 AS x0 {clauses} RETURN x{SIZE}"), "100000");
}

#[test]
fn merges_over_several_rows_with_every_variable_live() {
    let clauses = repeat(|i| format!("MERGE (n{i}:A {{i: {i} + x}}) "));
    let all = repeat(|i| format!(" + n{i}.i"));
    check(
        "RETURN 1",
        format!("UNWIND [0, 1] AS x {clauses} RETURN 0 {all}"),
        "5000050000; 5000150000",
    );
}

#[test]
fn sets() {
    let clauses = repeat(|_| "SET n.i = n.i + 1 ".into());
    check("CREATE ({i: 0}), ({i: 1})", format!("MATCH (n) {clauses} RETURN n.i"), "100000; 100001");
}

#[test]
fn membership_in_a_long_list() {
    let text = "WITH range(0, 400000, 2) AS even UNWIND range(1, 400000) AS i WITH * WHERE i IN even RETURN count(*)";
    check("RETURN 1", text.into(), "200000");
    let text = "WITH range(1, 40) + [null] AS l UNWIND range(1, 50) AS i RETURN toFloat(i) IN l AS x, count(*)";
    check("RETURN 1", text.into(), "true, 40; null, 10");
}

#[test]
fn a_pattern_of_many_hops() {
    let hops = repeat(|i| format!("-[:R]->({{i: {i}}})"));
    on_small_stack(move || {
        let mut db = Db::with(&format!("CREATE (:Start){hops}"));
        assert_eq!(db.answer(&format!("MATCH p = (:Start){hops} RETURN length(p)")), "100000");
        assert!(db.run(&format!("MERGE (:Start){hops}")).stats.is_empty());
    });
}

#[test]
fn a_pattern_of_many_parts() {
    let parts = repeat(|i| format!(", (n{i}:A {{i: n{}.i}})", i - 1));
    check("CREATE (:A {i: 1})", format!("MATCH (n0:A){parts} RETURN count(*)"), "1");
}

#[test]
fn many_columns_parameters_and_branches() {
    let columns = repeat(|i| format!(", x + {i} AS c{i}, sum(x + {i}) AS s{i}"));
    check(
        "RETURN 1",
        format!("UNWIND [1, 1] AS x WITH x{columns} RETURN c7, s{SIZE}"),
        "8, 200002",
    );
    let values = repeat(|i| format!("-[:R]->({{i: x + {i}}})"));
    check("RETURN 1", format!("WITH 1 AS x MERGE p = (:Start){values} RETURN length(p)"), "100000");
    let branches = repeat(|i| format!(" UNION RETURN {} AS x", i % 2));
    check("RETURN 1", format!("RETURN 0 AS x{branches}"), "0; 1");
}

#[test]
fn a_chain_a_million_deep() {
    use cypherflow_graph::{Properties, Record, Rel};
    const DEPTH: u32 = 1_000_000;
    on_small_stack(|| {
        let (mut db, next) = (Db::default(), "NEXT".into());
        for node in 0..=DEPTH {
            let label = [(0, "First"), (DEPTH, "Last")]
                .into_iter()
                .filter(|end| end.0 == node)
                .map(|end| end.1);
            db.0.put_node(
                node,
                Some(Record { labels: label.collect(), properties: Properties::new() }),
            );
        }
        (0..DEPTH).for_each(|at| {
            drop(db.0.put_rel(at, Some(Rel::new(at, next, at + 1, Properties::new()))))
        });
        db.check(
            "MATCH p = (:First)-[r*]->(:Last) RETURN length(p), size(r) => 1000000, 1000000
             MATCH p = (:First)-[*]->() RETURN count(*), max(length(p)) => 1000000, 1000000
             MATCH (:First)-[*]-(n) RETURN count(DISTINCT n) => 1000000
             MATCH p = shortestPath((:First)-[*]->(:Last)) RETURN length(p) => 1000000",
        );
    });
}

/// On the stack that a thread has by default.
#[test]
fn the_deepest_nesting_that_is_accepted() {
    let forms = [
        ("RETURN ", "[x IN [1] | ", "1", "]"),
        ("RETURN ", "COUNT { RETURN ", "1", " AS x }"),
        ("RETURN ", "-(1 + ", "1", ")"),
        ("MATCH (n) WHERE ", "EXISTS { MATCH (n) WHERE ", "true", " } RETURN 1 AS x"),
        (
            "EXPLAIN MATCH (n) WHERE ",
            "EXISTS { MATCH (a:A)-->(:B) WHERE a.x IS NULL OR ",
            "true",
            " } RETURN 1 AS x",
        ),
        ("", "CALL { ", "CREATE ()", " }"),
        ("", "FOREACH (x IN [1] | ", "CREATE ()", ")"),
    ];
    for (start, open, middle, close) in forms {
        let answer = |depth| {
            Db::with("CREATE ()")
                .answer(&[start, &open.repeat(depth), middle, &close.repeat(depth)].concat())
        };
        let refusal = (1..200).map(answer).find(|answer| answer.starts_with('!'));
        assert_eq!(refusal.as_deref(), Some("!LimitExceeded"), "{open}");
    }
}
