//! `WITH` and `RETURN`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{success, value};

use super::error::Parsed;
use super::expression::keyword_before_operand;
use super::grammar::{Grammar, after};
use super::scan;
use crate::ast::{ClauseKind, Expr, Name, Projection, ProjectionItem, SortItem};

impl<'s> Grammar<'s> {
    pub fn return_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        self.projection(i).map(|(i, projection)| (i, ClauseKind::Return(projection)))
    }

    pub fn with_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (i, projection) = self.projection(i)?;
        self.expr_after("WHERE", i).map(|(i, filter)| (i, ClauseKind::With { projection, filter }))
    }

    pub fn alias(&self, i: &'s str) -> Parsed<'s, Option<Name>> {
        after(self.keyword("AS"), |i| self.variable(i)).parse(i)
    }

    fn projection(&self, mut i: &'s str) -> Parsed<'s, Projection> {
        let mut projection = Projection::default();
        if let Some(rest) = keyword_before_operand(i, "DISTINCT") {
            (i, projection.distinct) = (rest, true);
        }
        let mut items = Some(i);
        if let Ok((rest, ())) = self.symbol("*")(i) {
            (i, projection.star) = (rest, true);
            items = self.symbol(",")(i).ok().map(|(rest, ())| rest);
        }
        if let Some(items) = items {
            (i, projection.items) = self.commas(items, Self::projection_item)?;
        }
        self.sorted_and_cut(i, projection)
    }

    /// `ORDER BY`, `SKIP` or `LIMIT` as a clause of its own, which is short for `WITH *` before it.
    pub fn ordering_clause(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (i, projection) =
            self.sorted_and_cut(i, Projection { star: true, ..Projection::default() })?;
        Ok((i, ClauseKind::With { projection, filter: None }))
    }

    fn sorted_and_cut(&self, mut i: &'s str, mut projection: Projection) -> Parsed<'s, Projection> {
        if let Ok((rest, ())) = self.phrase("ORDER BY")(i) {
            (i, projection.order_by) = self.commas(rest, Self::sort_item)?;
        }
        let skip = if scan::keyword(i, "OFFSET").is_some() { "OFFSET" } else { "SKIP" };
        (i, projection.skip) = self.row_count(skip, i)?;
        (i, projection.limit) = self.row_count("LIMIT", i)?;
        Ok((i, projection))
    }

    fn projection_item(&self, start: &'s str) -> Parsed<'s, ProjectionItem> {
        let (end, expr) = self.expr(start)?;
        let (i, alias) = self.alias(end)?;
        let text = if alias.is_none() { self.text(start, end) } else { "" };
        Ok((i, ProjectionItem { expr, alias, text: text.to_owned() }))
    }

    fn sort_item(&self, i: &'s str) -> Parsed<'s, SortItem> {
        let (i, expr) = self.expr(i)?;
        self.descending(i).map(|(i, descending)| (i, SortItem { expr, descending }))
    }

    fn descending(&self, i: &'s str) -> Parsed<'s, bool> {
        alt((
            value(true, self.keyword("DESC").or(self.keyword("DESCENDING"))),
            value(false, self.keyword("ASC").or(self.keyword("ASCENDING"))),
            success(false),
        ))
        .parse(i)
    }

    fn row_count(&self, keyword: &'static str, i: &'s str) -> Parsed<'s, Option<Box<Expr>>> {
        self.expr_after(keyword, i).map(|(i, count)| (i, count.map(Box::new)))
    }
}

/// Whether an [`ordering_clause`](Grammar::ordering_clause) comes next.
pub fn starts_ordering(i: &str) -> bool {
    ["ORDER BY", "SKIP", "OFFSET", "LIMIT"].iter().any(|phrase| scan::phrase(i, phrase).is_some())
}
