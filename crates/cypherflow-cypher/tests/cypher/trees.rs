//! The shape of trees, and working with them by hand.

use cypherflow_cypher::ast::visit_mut::Visitor;
use cypherflow_cypher::ast::*;
use cypherflow_cypher::{
    DiagnosticKind, Types, check, check_expression, parse, parse_expression, parse_pattern,
    split_statements,
};

fn query(text: &str) -> Query {
    match parse(text).unwrap().kind {
        StatementKind::Query(query) => query,
        other => panic!("{other:?}"),
    }
}

#[test]
fn literals_have_their_values() {
    let cases = [
        ("-9223372036854775808", Literal::Integer(i64::MIN)),
        ("0x7fffffffffffffff", Literal::Integer(i64::MAX)),
        ("-1.5E-3", Literal::Float(-0.0015)),
        (r"'a\n\\'", Literal::String("a\n\\".into())),
        ("NULL", Literal::Null),
        ("False", Literal::Boolean(false)),
    ];
    for (text, literal) in cases {
        assert_eq!(parse_expression(text), Ok(literal.into()), "{text}");
    }
}

#[test]
fn chains_are_flat() {
    let [a, b, c] = ["a", "b", "c"].map(Expr::variable);
    let first = Box::new(a.clone());
    let rest = vec![(ComparisonOp::Less, b.clone()), (ComparisonOp::LessOrEqual, c.clone())];
    assert_eq!(parse_expression("a < b <= c"), Ok(ExprKind::Comparison { first, rest }.into()));
    let xor = ExprKind::Logical { op: LogicalOp::Xor, operands: vec![a, b, c] };
    assert_eq!(parse_expression("a XOR b XOR c"), Ok(xor.into()));
}

#[test]
fn a_pattern_can_be_built_by_hand() {
    let node = |name: &str, labels: &[&str]| NodePattern {
        variable: Some(name.into()),
        labels: LabelExpr::all_of(labels.iter().copied()),
        ..NodePattern::default()
    };
    let relationship = RelationshipPattern {
        types: LabelExpr::all_of(["T"]),
        direction: Direction::Incoming,
        length: Some(Length { min: 1, max: Some(4) }),
        ..RelationshipPattern::default()
    };
    let hops = vec![Hop { relationship, node: node("b", &[]) }];
    let path = Path { variable: Some("p".into()), hops, ..node("a", &["A", "B"]).into() };
    assert_eq!(parse_pattern("p = (a:A:B)<-[:T*..4]-(b)"), Ok(path));
}

#[test]
fn schema_commands_keep_their_parts() {
    let command = SchemaCommand::CreateIndex {
        name: Some("for".into()),
        if_not_exists: true,
        label: "A".into(),
        properties: vec!["x".into(), "y".into()],
    };
    let statement =
        parse("EXPLAIN CREATE INDEX for IF NOT EXISTS FOR (n:A) ON (n.x, n.y)").unwrap();
    assert_eq!((statement.mode, statement.kind), (Mode::Explain, StatementKind::Schema(command)));
}

#[test]
fn columns_are_named_as_written() {
    let query = query("RETURN ( 1+ 2 ) /* three */, `a b`, cOunt( * ), 1 AS one ");
    let ClauseKind::Return(projection) = &query.branches[0].clauses[0].kind else { panic!() };
    let names: Vec<_> = projection.items.iter().map(ProjectionItem::name).collect();
    assert_eq!(names, ["( 1+ 2 )", "a b", "cOunt( * )", "one"]);
}

#[test]
fn the_walker_reaches_every_variable() {
    struct Rename;
    impl Visitor for Rename {
        fn variable(&mut self, name: &mut Name) {
            name.text = "new".into();
        }
    }
    let text = "MATCH old = (old {k: old} WHERE old)-[old {k: old} WHERE old]-(old) WHERE old:A \
        UNWIND [old, {k: old}, old.k, old[old], old[old..old], -old, old OR old] AS old \
        WITH old + old < old IN old AS old ORDER BY old SKIP old LIMIT old WHERE size(old) \
        CALL p(old) YIELD old, k AS old WHERE CASE old WHEN old THEN old ELSE old END \
        CALL (old) { RETURN max(old) AS old UNION CREATE (old) } \
        MERGE (old) ON CREATE SET old.k = old, old = old ON MATCH SET old += old, old:A \
        FOREACH (old IN old | REMOVE old.k, old:A DELETE [old IN old WHERE old | old], \
          any(old IN old WHERE old), reduce(old = old, old IN old | old), old {k: old}, \
          (old)--(), [(old)--() WHERE old | old], shortestPath((old)--()), COUNT { (old) })";
    let mut renamed = query(text);
    Rename.query(&mut renamed);
    assert_eq!(renamed, query(&text.replace("old", "new")));
}

#[test]
fn subqueries_keep_their_aggregates_and_pass_on_their_writes() {
    assert!(parse_expression("[x IN collect(a) | x]").unwrap().has_aggregate());
    assert!(!parse_expression("COLLECT { RETURN count(*) }").unwrap().has_aggregate());
    assert!(query("CALL { CALL { CREATE () } }").writes());
    assert!(!query("CALL { RETURN 1 AS a } RETURN a").writes());
}

#[test]
fn malformed_trees_are_refused() {
    let lone = ExprKind::Logical { op: LogicalOp::And, operands: Vec::new() };
    let errors = [
        check(&Query::new(Vec::new()).into()),
        check(&Query::new(vec![ClauseKind::Return(Projection::default()).into()]).into()),
        check_expression(&lone.into(), &[]),
    ];
    for error in errors {
        assert_eq!(error.unwrap_err().kind, DiagnosticKind::UnexpectedSyntax);
    }
}

#[test]
fn fragments_see_only_the_given_variables() {
    let kind = |text| {
        let expr = parse_expression(text).unwrap();
        check_expression(&expr, &[("a", Types::NODE)]).map_err(|error| error.kind)
    };
    assert_eq!(kind("a.value IS NOT NULL"), Ok(()));
    assert_eq!(kind("(a)-->()"), Ok(()));
    assert_eq!(kind("b.value"), Err(DiagnosticKind::UndefinedVariable));
    assert_eq!(kind("count(a)"), Err(DiagnosticKind::InvalidAggregation));
}

#[test]
fn every_function_is_found_by_its_name() {
    for &function in Function::ALL {
        assert_eq!(Function::from_name(&function.name().to_uppercase()), Some(function));
    }
    for &function in Aggregate::ALL {
        assert_eq!(Aggregate::from_name(function.name()), Some(function));
    }
}

#[test]
fn scripts_split_at_bare_semicolons() {
    let cases: [(&str, &[&str], &str); 6] = [
        (" ; /* a */ ;\n", &[], ""),
        ("A; B;C", &["A", "B"], "C"),
        ("A `;` '\\';' \";\" /*;*/ //;\n/ 2;", &["A `;` '\\';' \";\" /*;*/ //;\n/ 2"], ""),
        ("A; B 'open;", &["A"], "B 'open;"),
        ("A; /* open;", &["A"], "/* open;"),
        ("A // it's\n;", &["A // it's"], ""),
    ];
    for (script, statements, rest) in cases {
        assert_eq!(split_statements(script), (statements.to_vec(), rest), "{script}");
    }
}
