//! Properties, on seeded random input.

use cypherflow_cypher::ast::{ArithmeticOp, Expr, ExprKind, Literal, LogicalOp, UnaryOp};
use cypherflow_cypher::{parse, parse_expression};
use fastrand::Rng;

use crate::{VALID, compile, rows};

const BLANKS: [&str; 6] = [" ", "\r\n", "\t", "\u{2003}", "/* ')] */", "// \"{;\n"];

/// A tree, its text with no more parentheses than it needs, and how tightly that text binds.
fn expression(rng: &mut Rng, depth: u32) -> (Expr, String, u8) {
    let operand = |rng: &mut Rng, floor: u8| {
        let (expr, text, level) = expression(rng, depth - 1);
        let blank = BLANKS[rng.usize(..BLANKS.len())];
        let (open, close) = if level > floor { ("", "") } else { ("(", ")") };
        (expr, format!(" {blank}{open}{text}{close} "))
    };
    match if depth == 0 { 0 } else { rng.u8(..5) } {
        0 => {
            let value = rng.i64(..);
            (Literal::Integer(value).into(), value.to_string(), 9)
        }
        1 => {
            use LogicalOp::*;
            let (op, word, level) =
                [(Or, "or", 1), (Xor, "XOR", 2), (And, "And", 3)][rng.usize(..3)];
            let (operands, texts): (_, Vec<_>) =
                (0..rng.u8(2..4)).map(|_| operand(rng, level)).unzip();
            (ExprKind::Logical { op, operands }.into(), texts.join(word), level)
        }
        2 => {
            use ArithmeticOp::*;
            let (op, sign, level) =
                [(Subtract, "-", 6), (Divide, "/", 7), (Power, "^", 8)][rng.usize(..3)];
            let ((first, left), (second, right)) = (operand(rng, level), operand(rng, level));
            let kind = ExprKind::Arithmetic { first: Box::new(first), rest: vec![(op, second)] };
            (kind.into(), format!("{left}{sign}{right}"), level)
        }
        3 => {
            let (op, before, after, level) =
                [(UnaryOp::Not, "NOT", "", 4), (UnaryOp::IsNull, "", "IS NULL", 5)][rng.usize(..2)];
            let (expr, text) = operand(rng, level - 1);
            let kind = ExprKind::Unary { op, operand: Box::new(expr) };
            (kind.into(), format!("{before}{text}{after}"), level)
        }
        _ => {
            let (items, texts): (_, Vec<_>) = (0..rng.u8(..3)).map(|_| operand(rng, 0)).unzip();
            (ExprKind::List(items).into(), format!("[{}]", texts.join(",")), 9)
        }
    }
}

#[test]
fn printed_trees_parse_back() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..2_000 {
        let (expr, text, _) = expression(&mut rng, 4);
        assert_eq!(parse_expression(&text), Ok(expr), "{text}");
    }
}

#[test]
fn escaped_strings_and_names_parse_back() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..2_000 {
        let text: String = (0..rng.u8(..8))
            .map(|_| if rng.bool() { rng.char(..) } else { rng.choice(['\'', '\\', '`']).unwrap() })
            .collect();
        let quoted = format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"));
        let escaped: String = text.encode_utf16().map(|unit| format!(r"\u{unit:04x}")).collect();
        for spelling in [quoted, format!("\"{escaped}\"")] {
            assert_eq!(parse_expression(&spelling), Ok(Literal::String(text.clone()).into()));
        }
        let name = format!("`{}`", text.replace('`', "``"));
        assert_eq!(parse_expression(&name), Ok(Expr::variable(text)));
    }
}

#[test]
fn floats_parse_back_exactly() {
    let mut rng = Rng::with_seed(3);
    for value in (0..2_000).map(|_| f64::from_bits(rng.u64(..))).filter(|value| value.is_finite()) {
        assert_eq!(parse_expression(&format!("{value:e}")), Ok(Literal::Float(value).into()));
    }
}

#[test]
fn damaged_statements_pass_or_point_into_the_text() {
    let mut rng = Rng::with_seed(4);
    let statements: Vec<Vec<char>> = rows(VALID).map(|row| row.chars().collect()).collect();
    for _ in 0..20_000 {
        let [target, donor] = [(); 2].map(|()| rng.choice(&statements).unwrap());
        let [hole, patch] = [target, donor].map(|statement| {
            let start = rng.usize(..statement.len());
            start..statement.len().min(start + rng.usize(..12))
        });
        let mut damaged = target.clone();
        damaged.splice(hole, donor[patch].iter().copied());
        let text = String::from_iter(damaged);
        match compile(&text) {
            Ok(statement) => assert_eq!(parse(&text[statement.span.range()]), Ok(statement)),
            Err(error) => {
                assert!(text.get(error.span.range()).is_some(), "{text}: {error:?}");
                assert!(error.render(&text).starts_with(&error.message));
            }
        }
    }
}
