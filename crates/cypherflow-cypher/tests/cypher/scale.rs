//! Long and deep input. Quadratic work would not finish, and deep recursion would overflow.

use std::thread;

use cypherflow_cypher::ast::{ClauseKind, Expr, ExprKind, StatementKind, UnaryOp};
use cypherflow_cypher::{DiagnosticKind, MAX_NESTING, Types, check_expression, parse_expression};

use crate::compile;

const MANY: usize = 100_000;

/// Half of what a spawned thread gets by default.
fn on_small_stack(test: fn()) {
    thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

fn numbered(separator: &str, part: impl Fn(usize) -> String) -> String {
    (0..MANY).map(part).collect::<Vec<_>>().join(separator)
}

/// The clauses of every branch, after cloning and comparing the whole.
fn clauses(text: &str) -> Vec<ClauseKind> {
    let statement = compile(text).unwrap();
    assert!(statement.clone() == statement);
    let StatementKind::Query(query) = statement.kind else { panic!("expected a query") };
    query.branches.into_iter().flat_map(|branch| branch.clauses).map(|clause| clause.kind).collect()
}

#[test]
fn many_clauses_with_many_variables_in_scope() {
    on_small_stack(|| {
        let text = numbered(" ", |n| match n % 5 {
            0 => format!("CREATE (v{n})-[:T]->(v0)"),
            1 => format!("WITH *, v0.x AS v{n} ORDER BY v{n}"),
            2 => format!("CALL (*) {{ RETURN [x IN [v0] | x] AS v{n} }}"),
            3 => format!("CALL {{ WITH * RETURN 1 AS v{n} }}"),
            _ => format!("MATCH (v{n}) WHERE EXISTS {{ (v{n})--(v0) }}"),
        });
        assert_eq!(clauses(&(text + " RETURN *")).len(), MANY + 1);
    });
}

#[test]
fn many_branches() {
    on_small_stack(|| {
        assert_eq!(clauses(&numbered(" UNION ", |n| format!("RETURN {n} AS n"))).len(), MANY);
    });
}

#[test]
fn many_hops() {
    on_small_stack(|| {
        let text = format!("MATCH () {} RETURN *", numbered("", |n| format!("-[r{n}]->(n{n})")));
        let ClauseKind::Match(clause) = &clauses(&text)[0] else { panic!("expected MATCH") };
        assert_eq!(clause.paths[0].hops.len(), MANY);
    });
}

#[test]
fn many_columns_grouped_and_sorted() {
    on_small_stack(|| {
        let keys = numbered(", ", |n| format!("a.k{n}"));
        let text = format!("MATCH (a) RETURN {keys}, count(*) ORDER BY {keys}");
        let ClauseKind::Return(projection) = &clauses(&text)[1] else { panic!("expected RETURN") };
        assert_eq!((projection.items.len(), projection.order_by.len()), (MANY + 1, MANY));
    });
}

#[test]
fn many_items_and_operands() {
    on_small_stack(|| {
        let chain = |operator| (numbered(operator, |_| "a".into()), MANY);
        let list = (format!("[{}0]", "0,".repeat(999_999)), 1_000_000);
        for (text, expected) in [list, chain("+"), chain(" AND "), chain(" OR "), chain("<")] {
            let expr = parse_expression(&text).unwrap();
            assert_eq!(check_expression(&expr, &[("a", Types::ANY)]), Ok(()));
            let mut children = 0;
            expr.clone().for_each_child(|_| children += 1);
            assert_eq!(children, expected);
        }
    });
}

/// The start, what opens a level, the core, what closes a level, and the end.
const NESTS: &[[&str; 5]] = &[
    ["RETURN ", "(", "1", ")", ""],
    ["RETURN ", "[", "1", "]", ""],
    ["RETURN ", "{k: ", "1", "}", ""],
    ["RETURN ", "({k: ", "1", "})", ""],
    ["RETURN ", "NOT ", "true", "", ""],
    ["RETURN ", "-", "a", "", ""],
    ["RETURN ", "", "a", ".k", ""],
    ["RETURN ", "", "a", " IS NULL", ""],
    ["RETURN ", "(", "a", ".k * 2 + a)[0]", ""],
    ["RETURN ", "1 + (", "1", ")", ""],
    ["RETURN ", "a[", "1", "]", ""],
    ["RETURN ", "a {k: ", "1", "}", ""],
    ["RETURN ", "abs(", "1", ")", ""],
    ["RETURN ", "CASE WHEN true THEN ", "1", " END", ""],
    ["RETURN ", "[x IN ", "a", " | x]", ""],
    ["RETURN ", "any(x IN a WHERE ", "true", ")", ""],
    ["RETURN ", "reduce(s = 0, x IN a | ", "1", ")", ""],
    ["RETURN ", "[(a)--({k: ", "1", "}) | 1]", ""],
    ["RETURN ", "[(a)-[WHERE null IN ", "[]", "]-() | 1]", ""],
    ["MATCH () WHERE ", "()-[WHERE ", "true", "]-()", " RETURN 1"],
    ["RETURN ", "EXISTS { () WHERE ", "true", " }", ""],
    ["RETURN ", "COUNT { RETURN DISTINCT 1 ORDER BY ", "1", " }", ""],
    ["RETURN ", "COUNT { CALL p(", "1", ") }", ""],
    ["", "CALL { ", "CREATE ()", " }", ""],
    ["", "FOREACH (x IN a | ", "CREATE ()", ")", ""],
    ["MATCH (:", "!", "A", "", ") RETURN 1"],
    ["MATCH (:", "(A|B&", "A", ")", ") RETURN 1"],
];

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    on_small_stack(|| {
        for [start, open, core, close, end] in NESTS {
            let nest = |depth| {
                let (open, close) = (open.repeat(depth), close.repeat(depth));
                compile(&format!("WITH null AS a {start}{open}{core}{close}{end}"))
            };
            let (depth, error) = (1..).find_map(|n| Some((n, nest(n).err()?))).unwrap();
            assert_eq!(error.kind, DiagnosticKind::LimitExceeded, "{open}{close}: {error}");
            assert!((MAX_NESTING / 5..=MAX_NESTING + 1).contains(&depth), "{open}{close}: {depth}");
            assert_eq!(nest(2_000).unwrap_err().kind, DiagnosticKind::LimitExceeded);
        }
    });
}

#[test]
fn a_mistake_at_the_bottom_of_a_nest_is_found_without_backtracking() {
    for [start, open, _, close, end] in NESTS {
        let text = format!("{start}{}?{}{end}", open.repeat(30), close.repeat(30));
        assert_eq!(&text[compile(&text).unwrap_err().span.range()], "?", "{text}");
    }
}

#[test]
fn trees_built_by_hand_have_the_same_limit() {
    let negate =
        |operand, _| ExprKind::Unary { op: UnaryOp::Not, operand: Box::new(operand) }.into();
    let nest = |depth| {
        let expr: Expr = (1..depth).fold(Expr::variable("a"), negate);
        check_expression(&expr, &[("a", Types::BOOLEAN)]).map_err(|error| error.kind)
    };
    assert_eq!(nest(MAX_NESTING), Ok(()));
    assert_eq!(nest(MAX_NESTING + 1), Err(DiagnosticKind::LimitExceeded));
}
