use cypherflow_cypher::{parse_expression, parse_pattern};
use cypherflow_graph::{NodeId, Value};
use cypherflow_query::{Context, Expression, MatchScratch, Params, PathMatcher, Predicate};
use fastrand::Rng;

use crate::{generator::graph, support::Db};

#[test]
fn a_matcher_finds_what_match_finds() {
    let (mut scratch, mut matches) = (MatchScratch::default(), 0);
    for (pattern, elements) in [
        ("(x:A)", "x"),
        ("(a:A)-[r:R]->(x:B)", "a r x"),
        ("(x)-[r]-(x)", "x r x"),
        ("(a)-[r]-(x)-[s]-(b:A)", "a r x s b"),
        ("(a)-[r]->(x)-[s]->(a:B)", "a r x s a"),
        ("(a {v: 1})-[r WHERE r.i > x.i]-(x)", "a r x"),
        ("(x)-[r]-(a:A|B)-[s:S]-(b)-[t]->(c)", "x r a s b t c"),
    ] {
        let matcher = PathMatcher::new(&parse_pattern(pattern).unwrap(), "x").unwrap();
        let ids: Vec<_> = elements.split(' ').map(|name| format!("id({name})")).collect();
        for seed in 0..40 {
            let (mut db, anchor) = (Db(graph(&mut Rng::with_seed(seed), 4, 7)), NodeId::new(3, 1));
            let mut found = Vec::new();
            matcher.matches(&db.0, anchor, &mut scratch, &mut found).unwrap();
            let mut found: Vec<_> = found.chunks(ids.len()).map(<[u64]>::to_vec).collect();
            let wanted =
                db.run(&format!("MATCH {pattern} WHERE x.u = 1 RETURN [{}]", ids.join(", "))).rows;
            let mut wanted: Vec<Vec<u64>> = wanted.iter().map(|row| row[0].to().unwrap()).collect();
            found.sort();
            wanted.sort();
            assert_eq!(found, wanted, "{pattern}, seed {seed}");
            matches += found.len();
        }
    }
    assert!(matches > 200);
}

#[test]
fn a_matcher_refuses_what_it_cannot_do() {
    for pattern in
        ["(x)-[r*]->(b)", "(a)-[x]->(b)", "(x {v: $v})", "(x {v: y})", "(x)-[r]->(a)-[r]->(b)"]
    {
        let refusal = PathMatcher::new(&parse_pattern(pattern).unwrap(), "x").unwrap_err();
        assert!(refusal.is_bad_input(), "{pattern}");
    }
}

#[test]
fn predicates_and_expressions_read_the_graph() {
    let db = Db::with("CREATE (:A {v: 2})-[:R]->({v: 3})");
    let values = [Value::NodeRef(NodeId(0)), Value::from([1, 2])];
    let test =
        |text| Predicate::new(&parse_expression(text).unwrap(), &["a", "l"])?.test(&db.0, &values);
    for text in ["a.v IS NOT NULL AND a:A", "any(x IN l WHERE x = a.v)", "(a)-->({v: size(l) + 1})"]
    {
        assert_eq!(test(text), Ok(true), "{text}");
    }
    for text in ["a.none > 1", "a.v IS NULL OR a.none IS NOT NULL", "a.v IS NULL AND 1 / 0 = 1"] {
        assert_eq!(test(text), Ok(false), "{text}");
    }
    assert!(!test("a.v").unwrap_err().is_bad_input());
    assert!(
        test("b.v = 1").unwrap_err().is_bad_input() && test("a.v = $v").unwrap_err().is_bad_input()
    );

    let expression =
        Expression::new(&parse_expression("[(a)-->(b) | [b, l[$at]]]").unwrap(), &["a", "l"]);
    let value =
        expression.unwrap().evaluate(&db.0, &values, &Context::new(&Params::from([("at", 1)])));
    assert_eq!(value.unwrap().to_string(), "[[({v: 3}), 2]]");
}
