use std::ops::ControlFlow;

use cypherflow_graph::{GraphRead, GraphWrite, NodeId, Record, Value};
use cypherflow_query::{
    Category, Context, Error, ErrorKind, Params, Paused, PlanCache, Procedures, Query, Signature,
    Types,
};

use crate::support::{Db, compile, show};

#[test]
fn the_rest_of_a_paused_statement_sees_later_changes() {
    fn sendable(paused: Paused) -> impl Send + 'static + Into<Paused> {
        paused
    }
    let params = Params::from([("least", 10)]);
    let (mut db, context) = (Db::default(), Context::new(&params));
    let query = compile(
        "UNWIND [1, 2, 3] AS i CREATE (n {v: 0}) WITH n, i WHERE n.v > $least RETURN i, n.v",
    );
    let mut changes = db.0.begin();
    let paused = sendable(query.start(&mut changes, &context).unwrap());
    for node in 0..3 {
        changes.update_node(NodeId(node), Record::new("Done", [("v", 10 + node as i64)])).unwrap();
    }
    let rows = paused.into().finish(&changes, &context).unwrap();
    assert_eq!((show(&rows.rows).as_str(), rows.stats.nodes_created), ("2, 11; 3, 12", 3));
}

#[test]
fn any_statement_but_a_union_that_writes_can_be_paused() {
    let (mut db, context) = (Db::with("CREATE ()"), Context::default());
    let mut changes = db.0.begin();
    let mut answer = |text| {
        let rows = compile(text).start(&mut changes, &context)?.finish(&changes, &context)?;
        Ok::<_, Error>(show(&rows.rows))
    };
    assert_eq!(answer("MATCH (n) RETURN count(*)").unwrap(), "1");
    assert_eq!(answer("RETURN 1 AS x UNION RETURN 2 AS x").unwrap(), "1; 2");
    assert_eq!(answer("CREATE INDEX FOR (a:A) ON (a.x)").unwrap(), "");
    assert!(answer("CREATE () RETURN 1 AS x UNION RETURN 2 AS x").unwrap_err().is_bad_input());
    assert_eq!((changes.indexes().len(), changes.estimate_nodes(None)), (1, 1));
}

#[test]
fn a_stream_can_stop_early() {
    let mut seen = Vec::new();
    let query = compile("UNWIND range(1, 9223372036854775807) AS i RETURN i");
    let outcome = query.stream(&Db::default().0, &Context::default(), |row| {
        seen.push(row);
        if seen.len() < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    assert_eq!((show(&seen).as_str(), outcome.unwrap().rows.len()), ("1; 2; 3", 0));
}

#[test]
fn rows_hold_copies_that_can_be_passed_back() {
    let mut db = Db::with("CREATE (:A {i: 1})-[:R]->(:B)");
    let rows = db.run("MATCH p = (a)-[r]->() RETURN a, {inside: [a, r, p]}").rows;
    assert_eq!(show(&rows), "(:A {i: 1}), {inside: [(:A {i: 1}), [:R], (:A {i: 1})-[:R]->(:B)]}");
    let params = Params::from([("a", &rows[0][0])]);
    let next =
        compile("WITH $a AS a MATCH (a)-->(b) RETURN a.i, b").read(&db.0, &Context::new(&params));
    assert_eq!(show(&next.unwrap().rows), "1, (:B)");
}

#[test]
fn errors_say_whose_fault_they_are_and_where() {
    let read = |text| compile(text).read(&Db::default().0, &Context::default()).unwrap_err();
    let failure = read("WITH 0 AS x\nRETURN 1 / x");
    assert_eq!(failure.category(), Category::Runtime);
    assert_eq!(
        failure.to_string(),
        "division by zero (line 2, column 8)\n  RETURN 1 / x\n         ^^^^^"
    );
    assert_eq!(*read("MATCH (n) RETURN $absent").kind(), ErrorKind::MissingParameter);
    assert!(read("MATCH (n) SET n.x = 1").is_bad_input());
}

#[test]
fn a_procedure_cannot_break_its_signature() {
    let mut procedures = Procedures::default();
    let signature = Signature::new([("x", Types::FLOAT)], [("y", Types::ANY)]);
    procedures.register("echo", signature, |_, x| match x[0] {
        Value::Float(0.0) => Err("zero".into()),
        Value::Null => Ok(vec![vec![]]),
        _ => Ok(vec![x.to_vec()]),
    });
    let query = Query::new("CALL echo", &procedures).unwrap();
    let call = |x: Value| query.read(&Db::default().0, &Context::new(&Params::from([("x", x)])));
    assert_eq!(show(&call(2.into()).unwrap().rows), "2.0");
    assert_eq!(call(0.into()).unwrap_err().message(), "echo: zero");
    assert_eq!(*call(Value::Null).unwrap_err().kind(), ErrorKind::ProcedureFailed);
    assert_eq!(*call("a".into()).unwrap_err().kind(), ErrorKind::OperandType);
}

#[test]
fn many_parameters() {
    let params: Params =
        (0..100_000).chain(0..50).enumerate().map(|(at, i)| (format!("p{i}"), at as i64)).collect();
    let found = ["p0", "p49", "p99999", "q"].map(|name| params.get(name).and_then(Value::as_i64));
    assert_eq!(
        (params.len(), found),
        (100_000, [Some(100_000), Some(100_049), Some(99_999), None])
    );
}

#[test]
fn the_cache_is_bounded_and_keeps_what_is_used() {
    let cache = PlanCache::new(8);
    let get = |text: &str, fresh| cache.get_or_try_insert(text, || Ok::<_, ()>(fresh)).unwrap();
    for round in 0..100 {
        assert_eq!((get("often", round), get(&round.to_string(), round)), (0, round));
        assert!(cache.len() <= 8);
    }
    let long = "x".repeat(1 << 20);
    assert_eq!((get(&long, 1), get(&long, 2)), (1, 2));
}
