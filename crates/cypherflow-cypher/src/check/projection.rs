//! `WITH` and `RETURN`.

use super::grouping::{Aggregates, Merged, is_simple_key};
use super::scope::{Outer, Variables};
use super::{Checked, Checker, fail, well_formed};
use crate::ast::{Expr, ExprKind, Literal, Projection, ProjectionItem};
use crate::diagnostic::quoted;
use crate::{DiagnosticKind, Span, Types};

impl<'a> Checker<'a> {
    /// Checks a projection, and leaves its columns as the variables in scope.
    pub fn projection(
        &mut self,
        projection: &'a Projection,
        filter: Option<&'a Expr>,
        span: Span,
    ) -> Checked {
        well_formed(projection.star || !projection.items.is_empty(), "a column", span)?;
        let aggregating = projection.items.iter().any(|item| item.expr.has_aggregate());
        let mut columns = self.columns(projection, aggregating)?;
        if filter.is_some() || !projection.order_by.is_empty() {
            columns = self.sort_and_filter(projection, aggregating, filter, columns)?;
        }
        for (keyword, count) in [("SKIP", &projection.skip), ("LIMIT", &projection.limit)] {
            count.iter().try_for_each(|count| self.row_count(keyword, count))?;
        }
        self.scope.project(projection.star, columns);
        Ok(())
    }

    fn columns(&mut self, projection: &'a Projection, aggregating: bool) -> Checked<Variables<'a>> {
        if aggregating {
            let keys = exprs(projection).filter(|expr| is_simple_key(expr));
            self.group(keys, Merged::Readable);
        }
        let beside_aggregate = if projection.star { Merged::Readable } else { Merged::Ambiguous };
        let mut columns = Variables::default();
        for item @ ProjectionItem { expr, .. } in &projection.items {
            let ty = if aggregating && expr.has_aggregate() {
                self.with_aggregates(Aggregates::Allowed, |checker| {
                    checker.with_merged(beside_aggregate, |checker| checker.value(expr))
                })?
            } else {
                self.value(expr)?
            };
            if columns.insert(item.name(), ty).is_some() {
                let message = format!("two columns are named {}", quoted(item.name()));
                let span = item.alias.as_ref().map_or(expr.span, |alias| alias.span);
                return fail(DiagnosticKind::ColumnNameConflict, message, span);
            }
        }
        if aggregating {
            self.ungroup();
        }
        Ok(columns)
    }

    /// Checks `ORDER BY` and `WHERE`, and gives `columns` back.
    fn sort_and_filter(
        &mut self,
        projection: &'a Projection,
        aggregating: bool,
        filter: Option<&'a Expr>,
        columns: Variables<'a>,
    ) -> Checked<Variables<'a>> {
        let merges = aggregating || projection.distinct;
        if merges {
            let merged = if projection.star { Merged::Readable } else { Merged::Undefined };
            let aggregates = exprs(projection).flat_map(Expr::aggregates);
            self.group(exprs(projection).chain(aggregates), merged);
        }
        // The TCK blames the key in `a + b, count(*) ORDER BY a + b + count(*)`, not the scope.
        let complex_key = aggregating
            && !projection.star
            && exprs(projection).any(|expr| !is_simple_key(expr) && !expr.has_aggregate());
        let rule = if aggregating { Aggregates::ProjectedOnly } else { Aggregates::Forbidden };

        self.scope.push_with(Outer::Visible, columns);
        self.with_aggregates(rule, |checker| {
            for key in projection.order_by.iter().map(|item| &item.expr) {
                if complex_key && key.has_aggregate() {
                    checker.with_merged(Merged::Ambiguous, |checker| checker.expr(key))?;
                } else {
                    checker.expr(key)?;
                }
            }
            checker.conditions(filter)
        })?;
        if merges {
            self.ungroup();
        }
        Ok(self.scope.pop())
    }

    fn row_count(&mut self, keyword: &str, count: &'a Expr) -> Checked {
        match self.within(Outer::Hidden, |checker| checker.typed(count, Types::INTEGER)) {
            Err(error) if error.kind == DiagnosticKind::UndefinedVariable => {
                let message = format!("{keyword} cannot use variables");
                fail(DiagnosticKind::NonConstantExpression, message, error.span)
            }
            Ok(_) if matches!(count.kind, ExprKind::Literal(Literal::Integer(..0))) => {
                let message = format!("{keyword} cannot be negative");
                fail(DiagnosticKind::NegativeIntegerArgument, message, count.span)
            }
            outcome => outcome.map(drop),
        }
    }
}

/// Columns that become variables need proper names.
pub fn require_aliases(projection: &Projection) -> Checked {
    let unnamed =
        |item: &&ProjectionItem| item.alias.is_none() && item.expr.as_variable().is_none();
    projection.items.iter().find(unnamed).map_or(Ok(()), |item| {
        let message = "this expression becomes a variable, so it needs a name: add `AS name`";
        fail(DiagnosticKind::NoExpressionAlias, message, item.expr.span)
    })
}

fn exprs(projection: &Projection) -> impl Iterator<Item = &Expr> {
    projection.items.iter().map(|item| &item.expr)
}
