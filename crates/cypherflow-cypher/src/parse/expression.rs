//! Operators, by precedence climbing.

use nom::Parser;
use nom::sequence::terminated;

use super::error::{Expected, Parsed};
use super::grammar::{Grammar, flag};
use super::literal::starts_number;
use super::scan;
use crate::ast::{ArithmeticOp, ComparisonOp, Expr, ExprKind, LogicalOp, PredicateOp, UnaryOp};

/// How tightly an operator binds, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Lowest,
    Or,
    Xor,
    And,
    Not,
    Comparison,
    Predicate,
    Sum,
    Product,
    Power,
    Sign,
    Suffix,
}

/// What may follow an operand.
#[derive(Clone, Copy)]
enum Operator {
    Logical(LogicalOp),
    Comparison(ComparisonOp),
    Predicate(PredicateOp),
    Arithmetic(ArithmeticOp),
    Is,
    Property,
    Subscript,
    Labels,
}

impl Operator {
    fn level(self) -> Level {
        use ArithmeticOp::*;
        match self {
            Self::Logical(LogicalOp::Or) => Level::Or,
            Self::Logical(LogicalOp::Xor) => Level::Xor,
            Self::Logical(LogicalOp::And) => Level::And,
            Self::Comparison(_) => Level::Comparison,
            Self::Predicate(_) | Self::Is => Level::Predicate,
            Self::Arithmetic(Add | Subtract | Concatenate) => Level::Sum,
            Self::Arithmetic(Multiply | Divide | Modulo) => Level::Product,
            Self::Arithmetic(Power) => Level::Power,
            Self::Property | Self::Subscript | Self::Labels => Level::Suffix,
        }
    }
}

impl<'s> Grammar<'s> {
    pub fn expr(&self, i: &'s str) -> Parsed<'s, Expr> {
        self.full_expr(i, false)
    }

    /// The filter of a comprehension, which a `|` may follow.
    pub fn expr_before_pipe(&self, i: &'s str) -> Parsed<'s, Expr> {
        self.full_expr(i, true)
    }

    /// An atom with its properties, subscripts and labels: what `SET` and `REMOVE` change.
    pub fn target(&self, i: &'s str) -> Parsed<'s, Expr> {
        self.above(i, Level::Sign)
    }

    /// `keyword expr`, if that keyword comes next.
    pub fn expr_after(&self, keyword: &'static str, i: &'s str) -> Parsed<'s, Option<Expr>> {
        match self.keyword(keyword)(i) {
            Ok((i, ())) => self.expr(i).map(|(i, expr)| (i, Some(expr))),
            Err(_) => Ok((i, None)),
        }
    }

    fn full_expr(&self, i: &'s str, before_pipe: bool) -> Parsed<'s, Expr> {
        let outer = self.before_pipe.replace(before_pipe);
        let outcome = self.above(i, Level::Lowest);
        self.before_pipe.set(outer);
        outcome
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn above(&self, start: &'s str, floor: Level) -> Parsed<'s, Expr> {
        self.nested(start, || {
            let (mut i, mut left) = self.operand(start)?;
            while let Some((rest, operator)) = self.operator(i).filter(|op| op.1.level() > floor) {
                self.deepen(i)?;
                let (rest, kind) = self.operation(left, operator, i, rest)?;
                (i, left) = (rest, Expr { kind, span: self.span(start, rest) });
            }
            Ok((i, left))
        })
    }

    fn operand(&self, start: &'s str) -> Parsed<'s, Expr> {
        let Some((i, op, level)) = prefix(start) else { return self.atom(start) };
        let (i, operand) = self.above(i, level)?;
        let kind = ExprKind::Unary { op, operand: Box::new(operand) };
        Ok((i, Expr { kind, span: self.span(start, i) }))
    }

    fn operator(&self, i: &'s str) -> Option<(&'s str, Operator)> {
        let found = symbol_operator(scan::skip_blank(i)).or_else(|| word_operator(i));
        if found.is_none() {
            self.miss(i, Expected::Described("an operator"));
        }
        found
    }

    /// Applies `operator`, which lies between `before` and `i`, to `left`.
    fn operation(
        &self,
        left: Expr,
        operator: Operator,
        before: &'s str,
        i: &'s str,
    ) -> Parsed<'s, ExprKind> {
        let level = operator.level();
        match operator {
            Operator::Logical(op) => self.logical(left, op, before),
            Operator::Comparison(_) => self.chain(
                before,
                level,
                |operator| if let Operator::Comparison(op) = operator { Some(op) } else { None },
                |rest| ExprKind::Comparison { first: Box::new(left), rest },
            ),
            Operator::Arithmetic(_) => self.chain(
                before,
                level,
                |operator| if let Operator::Arithmetic(op) = operator { Some(op) } else { None },
                |rest| ExprKind::Arithmetic { first: Box::new(left), rest },
            ),
            Operator::Predicate(op) => self.above(i, level).map(|(i, right)| {
                (i, ExprKind::Predicate { op, left: Box::new(left), right: Box::new(right) })
            }),
            Operator::Is => self.null_test(left, i),
            Operator::Property => {
                self.key(i).map(|(i, key)| (i, ExprKind::Property { target: Box::new(left), key }))
            }
            Operator::Subscript => self.subscript(Box::new(left), i),
            Operator::Labels => self.label_test(before).map(|(i, labels)| {
                (i, ExprKind::HasLabels { target: Box::new(left), labels: Box::new(labels) })
            }),
        }
    }

    /// Every further operator of this `level` with its right operand, kept flat.
    fn chain<Op>(
        &self,
        mut i: &'s str,
        level: Level,
        select: fn(Operator) -> Option<Op>,
        build: impl FnOnce(Vec<(Op, Expr)>) -> ExprKind,
    ) -> Parsed<'s, ExprKind> {
        let mut links = Vec::with_capacity(1);
        while let Some((rest, operator)) = self.operator(i)
            && operator.level() == level
            && let Some(op) = select(operator)
        {
            let (rest, operand) = self.above(rest, level)?;
            links.push((op, operand));
            i = rest;
        }
        Ok((i, build(links)))
    }

    fn logical(&self, first: Expr, op: LogicalOp, i: &'s str) -> Parsed<'s, ExprKind> {
        self.chain(i, Operator::Logical(op).level(), Some, |rest| {
            let rest = rest.into_iter().map(|(_, operand)| operand);
            ExprKind::Logical { op, operands: std::iter::once(first).chain(rest).collect() }
        })
    }

    /// What follows `IS`.
    fn null_test(&self, operand: Expr, i: &'s str) -> Parsed<'s, ExprKind> {
        self.refuse_type_test(scan::keyword(i, "NOT").unwrap_or(i))?;
        let (i, negated) = terminated(flag(self.keyword("NOT")), self.keyword("NULL")).parse(i)?;
        let op = if negated { UnaryOp::IsNotNull } else { UnaryOp::IsNull };
        Ok((i, ExprKind::Unary { op, operand: Box::new(operand) }))
    }

    /// What follows the `[` of an index or a slice.
    fn subscript(&self, target: Box<Expr>, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, from) = self.bound(i, "..")?;
        let (i, kind) = match (self.symbol("..")(i), from) {
            (Ok((i, ())), from) => {
                self.bound(i, "]").map(|(i, to)| (i, ExprKind::Slice { target, from, to }))?
            }
            (Err(_), Some(index)) => (i, ExprKind::Index { target, index }),
            (Err(error), None) => return Err(error),
        };
        Ok((self.symbol("]")(i)?.0, kind))
    }

    /// An expression, unless the symbol `next` comes at once.
    fn bound(&self, i: &'s str, next: &'static str) -> Parsed<'s, Option<Box<Expr>>> {
        match scan::symbol(i, next) {
            Some(_) => Ok((i, None)),
            None => self.expr(i).map(|(i, expr)| (i, Some(Box::new(expr)))),
        }
    }
}

/// The text after `keyword`, unless what follows shows it to be a variable of that name.
pub fn keyword_before_operand<'s>(i: &'s str, keyword: &str) -> Option<&'s str> {
    scan::keyword(i, keyword).filter(|rest| match scan::skip_blank(rest).as_bytes() {
        [] | [b',' | b')' | b']' | b'}' | b'=' | b'<' | b'>' | b':' | b';' | b'|', ..] => false,
        [b'.', ..] => starts_number(rest),
        _ => scan::keyword(rest, "AS").and_then(scan::name).is_none(),
    })
}

fn prefix(i: &str) -> Option<(&str, UnaryOp, Level)> {
    let i = scan::skip_blank(i);
    match i.as_bytes().first()? {
        b'-' if !starts_number(&i[1..]) => Some((&i[1..], UnaryOp::Minus, Level::Sign)),
        b'+' => Some((&i[1..], UnaryOp::Plus, Level::Sign)),
        _ => keyword_before_operand(i, "NOT").map(|rest| (rest, UnaryOp::Not, Level::Not)),
    }
}

fn symbol_operator(i: &str) -> Option<(&str, Operator)> {
    use Operator::{Arithmetic, Comparison, Predicate};
    let (length, operator) = match i.as_bytes() {
        [b'.', b'.', ..] | [b'/', b'*', ..] => return None,
        [b'=', b'~', ..] => (2, Predicate(PredicateOp::Matches)),
        [b'<', b'>', ..] | [b'!', b'=', ..] => (2, Comparison(ComparisonOp::NotEqual)),
        [b'<', b'=', ..] => (2, Comparison(ComparisonOp::LessOrEqual)),
        [b'>', b'=', ..] => (2, Comparison(ComparisonOp::GreaterOrEqual)),
        [b'|', b'|', ..] => (2, Arithmetic(ArithmeticOp::Concatenate)),
        [b'=', ..] => (1, Comparison(ComparisonOp::Equal)),
        [b'<', ..] => (1, Comparison(ComparisonOp::Less)),
        [b'>', ..] => (1, Comparison(ComparisonOp::Greater)),
        [b'+', ..] => (1, Arithmetic(ArithmeticOp::Add)),
        [b'-', ..] => (1, Arithmetic(ArithmeticOp::Subtract)),
        [b'*', ..] => (1, Arithmetic(ArithmeticOp::Multiply)),
        [b'/', ..] => (1, Arithmetic(ArithmeticOp::Divide)),
        [b'%', ..] => (1, Arithmetic(ArithmeticOp::Modulo)),
        [b'^', ..] => (1, Arithmetic(ArithmeticOp::Power)),
        [b'.', ..] => (1, Operator::Property),
        [b'[', ..] => (1, Operator::Subscript),
        // `a :: INTEGER` is short for `a IS :: INTEGER`.
        [b':', b':', ..] => (0, Operator::Is),
        [b':', ..] => (1, Operator::Labels),
        _ => return None,
    };
    Some((&i[length..], operator))
}

fn word_operator(i: &str) -> Option<(&str, Operator)> {
    const WORDS: [(&str, Option<&str>, Operator); 8] = [
        ("AND", None, Operator::Logical(LogicalOp::And)),
        ("OR", None, Operator::Logical(LogicalOp::Or)),
        ("XOR", None, Operator::Logical(LogicalOp::Xor)),
        ("IS", None, Operator::Is),
        ("IN", None, Operator::Predicate(PredicateOp::In)),
        ("CONTAINS", None, Operator::Predicate(PredicateOp::Contains)),
        ("STARTS", Some("WITH"), Operator::Predicate(PredicateOp::StartsWith)),
        ("ENDS", Some("WITH"), Operator::Predicate(PredicateOp::EndsWith)),
    ];
    let (word, rest) = scan::word(i)?;
    let &(_, second, operator) = WORDS.iter().find(|known| known.0.eq_ignore_ascii_case(word))?;
    Some((second.map_or(Some(rest), |second| scan::keyword(rest, second))?, operator))
}
