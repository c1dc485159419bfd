use std::{
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use cypherflow_query::{Category, Context, ErrorKind, Limits, Passes};

use crate::support::{Db, compile, show};

/// Twelve nodes, each joined to every other, have more trails than anyone can wait for.
fn clique() -> Db {
    Db::with(
        "UNWIND range(1, 12) AS i CREATE (:N {i: i}) WITH count(*) AS n MATCH (a), (b) WHERE a <> b CREATE (a)-[:R]->(b)",
    )
}

fn within(limits: Limits, text: &str) -> Result<String, ErrorKind> {
    let outcome = clique().run_with(text, Passes::ALL, &Context { limits, ..Context::default() });
    outcome.map(|rows| show(&rows.rows)).map_err(|error| error.kind().clone())
}

fn in_a_megabyte(text: &str) -> Result<String, ErrorKind> {
    within(Limits { memory: 1 << 20, ..Limits::default() }, text)
}

#[test]
fn endless_work_runs_out_of_time() {
    for text in [
        "UNWIND range(0, 9223372036854775807) AS i RETURN count(*)",
        "MATCH ()-[*]->(n {i: 0}), (n)-[*]->() RETURN 1 UNION MATCH ()-[*]->() RETURN count(*) AS `1`",
        "MATCH (a), (b), (c), (d), (e), (f), (g), (h), (i), (j), (k) WHERE k.i < 0 + a.i RETURN count(*)",
        "MATCH p = shortestPath(({i: 1})-[*]->({i: 2})) WHERE length(p) > 100 RETURN p",
        "WITH range(1, 9999) AS l RETURN reduce(s = 0, a IN l | reduce(t = s, b IN l | reduce(u = t, c IN l | 1)))",
        "WITH range(1, 9999) AS l RETURN all(a IN l WHERE all(b IN l WHERE l = l))",
        "WITH range(1, 9999) AS l FOREACH (a IN l | FOREACH (b IN l | FOREACH (c IN l | SET (null).x = 1)))",
        "RETURN COUNT { MATCH ()-[*]-() }",
    ] {
        let limits = Limits { time: Duration::from_millis(20), ..Limits::default() };
        assert_eq!(within(limits, text), Err(ErrorKind::TimeLimit), "{text}");
    }
}

#[test]
fn growth_runs_out_of_memory() {
    const MANY: &str = "UNWIND range(1, 100000000) AS i";
    for text in [
        "RETURN size(range(0, 9223372036854775807))".into(),
        "RETURN size(reduce(s = 'x', i IN range(1, 99) | s + s))".into(),
        "RETURN size(reduce(s = 'xx', i IN range(1, 9) | replace(s, 'x', s)))".into(),
        "RETURN size(reduce(l = [1], i IN range(1, 99) | l + l))".into(),
        "RETURN size(reduce(l = [1], i IN range(1, 99) | [l, l]))".into(),
        "RETURN size(keys(reduce(m = {}, i IN range(1, 99) | {a: m, b: m})))".into(),
        "RETURN size([i IN range(1, 9999) | range(1, 9999)])".into(),
        "WITH range(1, 30000) AS a, range(1, 30000) AS b, range(1, 30000) AS c RETURN 1".into(),
        "MATCH p = ()-[*]->() RETURN p".into(),
        (0..9).map(|i| format!("UNWIND tail(range(1, 20000)) AS x{i} ")).collect::<String>()
            + "RETURN 1 LIMIT 1",
        "RETURN size([p = ()-[*]->() | p])".into(),
        format!("{MANY} RETURN i"),
        format!("{MANY} RETURN size(collect(i))"),
        format!("{MANY} RETURN count(DISTINCT i)"),
        format!("{MANY} WITH i, count(*) AS n RETURN max(n)"),
        format!("{MANY} WITH i ORDER BY i RETURN max(i)"),
        format!("{MANY} WITH DISTINCT i RETURN max(i)"),
        format!("{MANY} CREATE ()"),
        format!("MATCH (n {{i: 1}}) {MANY} SET n.x = i"),
        format!("CALL {{ {MANY} RETURN i }} RETURN count(*)"),
        "UNWIND range(1, 999) AS i WITH range(1, 999) AS l RETURN size(collect([l]))".into(),
        "UNWIND range(1, 999) AS i CREATE ({list: range(1, 999)})".into(),
    ] {
        assert_eq!(in_a_megabyte(&text), Err(ErrorKind::MemoryLimit), "{text}");
    }
}

#[test]
fn memory_that_is_freed_or_shared_is_not_counted() {
    for (text, wanted) in [
        ("UNWIND range(1, 300000) AS i RETURN count(*)", "300000"),
        ("UNWIND range(1, 999) AS i RETURN sum(size(range(1, 999)))", "998001"),
        ("UNWIND range(1, 99999) AS i RETURN 'n' + i AS name ORDER BY i DESC LIMIT 1", "'n99999'"),
        (
            "WITH range(1, 2000) AS l UNWIND l AS i WITH l, i ORDER BY i RETURN sum(size(l))",
            "4000000",
        ),
        (
            "UNWIND range(1, 999) AS i RETURN sum(COUNT { UNWIND range(1, 99) AS j RETURN DISTINCT j })",
            "98901",
        ),
        ("MATCH ({i: 1})-[*]->(n) RETURN count(DISTINCT n)", "12"),
        ("MATCH ()-[*]->(n) WITH n LIMIT 3 RETURN count(*)", "3"),
    ] {
        assert_eq!(in_a_megabyte(text).as_deref(), Ok(wanted), "{text}");
    }
}

#[test]
fn values_cannot_nest_without_end() {
    let collects = format!("WITH 1 AS x {} RETURN 1", "WITH collect(x) AS x ".repeat(200));
    for text in [
        "RETURN size(reduce(l = [], i IN range(1, 99999) | [l]))",
        "RETURN reduce(m = {}, i IN range(1, 99999) | m {.*, m}) IS NULL",
        "RETURN size(reduce(l = [], i IN range(1, 99999) | [] + {l: l}))",
        "RETURN size(reduce(l = [], i IN range(1, 99999) | COLLECT { RETURN l }))",
        &collects,
    ] {
        assert_eq!(within(Limits::default(), text), Err(ErrorKind::NestingLimit), "{text}");
    }
}

#[test]
fn a_running_query_can_be_cancelled() {
    let (cancel, mut rows) = (AtomicBool::new(false), 0);
    let context = Context { cancel: Some(&cancel), limits: Limits::NONE, ..Context::default() };
    let outcome = compile("MATCH ()-[*]->(n) RETURN n.i").stream(&clique().0, &context, |_| {
        rows += 1;
        cancel.store(rows >= 100, Ordering::Relaxed);
        ControlFlow::Continue(())
    });
    assert_eq!(outcome.unwrap_err().category(), Category::Cancelled);
    assert!((100..5000).contains(&rows));
    assert_eq!(
        compile("RETURN 1").read(&clique().0, &context).unwrap_err().category(),
        Category::Cancelled
    );
}
