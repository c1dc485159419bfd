//! Lists, comprehensions, maps and map projections.

use nom::Parser;
use nom::sequence::terminated;

use super::error::Parsed;
use super::grammar::Grammar;
use super::literal::word_literal;
use super::pattern::starts_path_with_hop;
use super::scan;
use crate::ast::{
    Expr, ExprKind, Iteration, ListComprehension, MapProjectionItem, Name, PatternComprehension,
};

impl<'s> Grammar<'s> {
    /// Anything that starts with `[`.
    pub fn list(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let i = &i[1..];
        if starts_iteration(i) && !has_second_item(i) {
            self.list_comprehension(i)
        } else if starts_pattern_comprehension(i) {
            self.pattern_comprehension(i)
        } else {
            self.commas_until(i, Self::expr, "]").map(|(i, items)| (i, ExprKind::List(items)))
        }
    }

    fn list_comprehension(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (mut i, iteration) = self.iteration(i, Self::expr_before_pipe)?;
        let mut comprehension = Box::new(ListComprehension { iteration, map: None });
        if let Ok((rest, ())) = self.symbol("|")(i) {
            (i, comprehension.map) = self.expr(rest).map(|(i, map)| (i, Some(map)))?;
        }
        Ok((self.symbol("]")(i)?.0, ExprKind::ListComprehension(comprehension)))
    }

    /// `variable IN list [WHERE filter]`
    pub fn iteration(
        &self,
        i: &'s str,
        filter: fn(&Self, &'s str) -> Parsed<'s, Expr>,
    ) -> Parsed<'s, Iteration> {
        let (i, (variable, list)) = self.variable_in_list(i)?;
        let (i, filter) = self.optional_filter(i, filter)?;
        Ok((i, Iteration { variable, list, filter }))
    }

    /// `variable IN list`
    pub fn variable_in_list(&self, i: &'s str) -> Parsed<'s, (Name, Expr)> {
        let (i, variable) = self.variable(i)?;
        self.expr(self.keyword("IN")(i)?.0).map(|(i, list)| (i, (variable, list)))
    }

    fn optional_filter(
        &self,
        i: &'s str,
        filter: fn(&Self, &'s str) -> Parsed<'s, Expr>,
    ) -> Parsed<'s, Option<Expr>> {
        match self.keyword("WHERE")(i) {
            Ok((i, ())) => filter(self, i).map(|(i, filter)| (i, Some(filter))),
            Err(_) => Ok((i, None)),
        }
    }

    fn pattern_comprehension(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, path) = self.path(i)?;
        let (i, filter) = self.optional_filter(i, Self::expr_before_pipe)?;
        let (i, map) = self.expr(self.symbol("|")(i)?.0)?;
        let comprehension = Box::new(PatternComprehension { path, filter, map });
        Ok((self.symbol("]")(i)?.0, ExprKind::PatternComprehension(comprehension)))
    }

    pub fn map(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, ()) = self.symbol("{")(i)?;
        self.commas_until(i, Self::entry, "}").map(|(i, entries)| (i, ExprKind::Map(entries)))
    }

    fn entry(&self, i: &'s str) -> Parsed<'s, (Name, Expr)> {
        let (i, key) = self.key(i)?;
        self.expr(self.symbol(":")(i)?.0).map(|(i, value)| (i, (key, value)))
    }

    pub fn map_projection(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, variable) = terminated(|i| self.variable(i), self.symbol("{")).parse(i)?;
        self.deepen(i)?;
        let (i, items) = self.commas_until(i, Self::map_projection_item, "}")?;
        Ok((i, ExprKind::MapProjection { target: Box::new(Expr::variable(variable)), items }))
    }

    fn map_projection_item(&self, i: &'s str) -> Parsed<'s, MapProjectionItem> {
        if let Ok((i, ())) = self.symbol(".")(i) {
            return match self.symbol("*")(i) {
                Ok((i, ())) => Ok((i, MapProjectionItem::AllProperties)),
                Err(_) => self.key(i).map(|(i, key)| (i, MapProjectionItem::Property(key))),
            };
        }
        let (i, key) = self.key(i)?;
        let (i, value) = match self.symbol(":")(i) {
            Ok((i, ())) => self.expr(i)?,
            Err(_) => (i, Expr::variable(key.clone())),
        };
        Ok((i, MapProjectionItem::Entry(key, value)))
    }
}

fn starts_iteration(i: &str) -> bool {
    scan::name(i).and_then(|rest| scan::keyword(rest, "IN")).is_some()
        && scan::word(i).is_none_or(|(word, _)| word_literal(word).is_none())
}

/// Tells `[a IN b, c]`, a list of two, from the comprehension `[a IN b]`.
fn has_second_item(i: &str) -> bool {
    matches!(scan::outer_punctuation(i).find(|&(mark, _)| mark != b'|'), Some((b',', _)))
}

fn starts_pattern_comprehension(i: &str) -> bool {
    starts_path_with_hop(scan::name(i).and_then(|rest| scan::symbol(rest, "=")).unwrap_or(i))
}
