//! Operands: everything in an expression that is not an operator.

use super::clause::CLAUSE_KEYWORDS;
use super::error::{Expected, Parsed};
use super::expression::keyword_before_operand;
use super::grammar::Grammar;
use super::literal::{starts_number, word_literal};
use super::pattern::{starts_path, starts_path_with_hop};
use super::scan;
use crate::ast::{Case, Clause, Expr, ExprKind, Literal, Query, SubqueryKind};

pub type AtomRule<'s> = fn(&Grammar<'s>, &'s str) -> Parsed<'s, ExprKind>;

impl<'s> Grammar<'s> {
    pub fn atom(&self, i: &'s str) -> Parsed<'s, Expr> {
        let start = scan::skip_blank(i);
        let Some(rule) = Self::atom_rule(start) else {
            return Err(self.miss(start, Expected::Described("an expression")));
        };
        rule(self, start).map(|(i, kind)| (i, Expr { kind, span: self.span(start, i) }))
    }

    /// Choosing apart from running keeps the frames of the other choices off the stack.
    fn atom_rule(i: &'s str) -> Option<AtomRule<'s>> {
        Some(match i.as_bytes().first()? {
            b'(' if starts_path_with_hop(i) => Self::pattern_predicate,
            b'(' => Self::parenthesized,
            b'[' => Self::list,
            b'{' => Self::map,
            b'$' => |g, i| g.parameter(i).map(|(i, name)| (i, ExprKind::Parameter(name))),
            b'\'' | b'"' => |g, i| literal(g.string(i)),
            &first if first == b'-' || starts_number(i) => |g, i| literal(g.number(i)),
            _ => return Self::named_rule(i),
        })
    }

    fn named_rule(i: &'s str) -> Option<AtomRule<'s>> {
        let rest = scan::dotted_name(i)?;
        let name = &i[..i.len() - rest.len()];
        Some(match scan::skip_blank(rest).as_bytes().first() {
            _ if keyword_before_operand(i, "CASE").is_some() => Self::case,
            // After a stray comma, `MATCH (n)` is no call of a function.
            Some(b'(') if scan::is_among(name, CLAUSE_KEYWORDS) => return None,
            Some(b'(') => Self::call_rule(name),
            Some(b'{') if subquery_kind(name).is_some() => Self::subquery_expr,
            Some(b'{') => Self::map_projection,
            _ => Self::variable_or_word,
        })
    }

    fn variable_or_word(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        if let Some((word, rest)) = scan::word(i)
            && let Some(value) = word_literal(word)
        {
            return Ok((rest, ExprKind::Literal(value)));
        }
        self.variable(i).map(|(i, name)| (i, ExprKind::Variable(name)))
    }

    fn parenthesized(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, inner) = self.expr(&i[1..])?;
        Ok((self.symbol(")")(i)?.0, inner.kind))
    }

    fn pattern_predicate(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        self.path(i).map(|(i, path)| (i, ExprKind::Pattern(Box::new(path))))
    }

    fn case(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (mut i, ()) = self.keyword("CASE")(i)?;
        let mut case = Box::new(Case { subject: None, branches: Vec::new(), otherwise: None });
        if self.keyword("WHEN")(i).is_err() {
            (i, case.subject) = self.expr(i).map(|(i, subject)| (i, Some(subject)))?;
        }
        while let Ok((rest, ())) = self.keyword("WHEN")(i) {
            let only_values =
                |i| case.subject.iter().try_for_each(|_| self.refuse_extended_when(i));
            only_values(rest)?;
            let (rest, when) = self.expr(rest)?;
            only_values(rest)?;
            let (rest, then) = self.expr(self.keyword("THEN")(rest)?.0)?;
            case.branches.push((when, then));
            i = rest;
        }
        if case.branches.is_empty() {
            return Err(self.miss(i, Expected::Keyword("WHEN")));
        }
        (i, case.otherwise) = self.expr_after("ELSE", i)?;
        Ok((self.keyword("END")(i)?.0, ExprKind::Case(case)))
    }

    /// `EXISTS { ... }` and its kin, around a query or around what would follow `MATCH`.
    fn subquery_expr(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (word, i) = scan::split_word_parts(i);
        let kind = subquery_kind(word).unwrap_or(SubqueryKind::Exists);
        let (start, ()) = self.symbol("{")(i)?;
        let (i, query) =
            if starts_path(start) { self.bare_match(start) } else { self.query(start) }?;
        Ok((self.symbol("}")(i)?.0, ExprKind::Subquery { kind, query: Box::new(query) }))
    }

    /// A query of one `MATCH` whose keyword is left out.
    pub fn bare_match(&self, start: &'s str) -> Parsed<'s, Query> {
        let (i, kind) = self.nested(start, || self.match_body(start, false))?;
        Ok((i, Query::new(vec![Clause { kind, span: self.span(start, i) }])))
    }
}

fn literal(parsed: Parsed<'_, Literal>) -> Parsed<'_, ExprKind> {
    parsed.map(|(i, value)| (i, ExprKind::Literal(value)))
}

fn subquery_kind(word: &str) -> Option<SubqueryKind> {
    use SubqueryKind::*;
    scan::look_up(word, &[("EXISTS", Exists), ("COUNT", Count), ("COLLECT", Collect)])
}
