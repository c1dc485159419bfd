//! `WITH` and `RETURN`.

use cypherflow_cypher::ast::{self, Aggregate, ExprKind, Projection};
use foldhash::HashSet;

use super::{Compiler, clause::Columns, computed::Computed, scope::Outer};
use crate::{
    Pass,
    error::Result,
    plan::{Aggregation, End, Expr, Grouping, Op, Sort},
};

impl<'a> Compiler<'a> {
    pub(super) fn projection(
        &mut self,
        projection: &'a Projection,
        filter: Option<&'a ast::Expr>,
        returns: bool,
    ) -> Result<Columns<'a>> {
        let items = &projection.items;
        let groups = items.iter().any(|item| item.expr.has_aggregate());
        // A plain `WITH *` leaves the scope alone, so that it costs nothing for each variable.
        let mut columns = Vec::new();
        if projection.star && (returns || groups || projection.distinct) {
            let redefined: HashSet<_> = items.iter().map(|item| item.name()).collect();
            columns = self.scope.star();
            columns.retain(|(name, _)| !redefined.contains(name));
        }

        if groups {
            self.group(projection, filter, &mut columns)?;
        } else {
            for item in items {
                let value = self.expr(&item.expr)?;
                columns.push((item.name(), self.store(value)));
            }
            if projection.distinct {
                let variables =
                    items.iter().filter_map(|item| Some(item.expr.as_variable()?.as_str()));
                let variables = variables.filter_map(|name| Some((name, self.scope.get(name)?)));
                self.replace_scope(variables.collect());
            }
        }
        self.scope.push(Outer::Visible);
        columns.iter().for_each(|&(name, slot)| self.bind(name, slot));
        if groups || projection.distinct {
            self.computed.layers = self.scope.layers();
            let slots = columns[columns.len() - items.len()..].iter().map(|column| column.1);
            items.iter().zip(slots).for_each(|(item, slot)| self.computed.insert(&item.expr, slot));
        }
        if projection.distinct {
            self.emit(Op::Distinct(columns.iter().map(|column| column.1).collect()));
        }
        self.sort_and_cut(projection)?;
        self.filter(filter)?;
        self.computed = Computed::default();
        self.scope.pop();
        if !projection.star || groups || projection.distinct {
            self.scope.clear();
        }
        columns.iter().for_each(|&(name, slot)| self.scope.bind(name, slot));
        Ok(columns)
    }

    fn replace_scope(&mut self, variables: Columns<'a>) {
        self.scope.clear();
        variables.into_iter().for_each(|(name, slot)| self.bind(name, slot));
    }

    /// Ends the stage with an aggregation, and appends the items to `columns`.
    fn group(
        &mut self,
        projection: &'a Projection,
        filter: Option<&'a ast::Expr>,
        columns: &mut Columns<'a>,
    ) -> Result<()> {
        let mut grouping = Grouping { keys: Vec::new(), aggregates: Vec::new() };
        for (_, slot) in columns.iter_mut() {
            let value = Expr::slot(std::mem::replace(slot, self.new_slot()));
            grouping.keys.push((*slot, value));
        }
        let (mut variables, mut results, mut keys) =
            (columns.clone(), Computed::default(), Vec::new());
        for ast::ProjectionItem { expr, .. } in &projection.items {
            let slot = (!expr.has_aggregate()).then(|| self.new_slot());
            if let Some(slot) = slot {
                grouping.keys.push((slot, self.expr(expr)?));
                variables.extend(expr.as_variable().map(|name| (name.as_str(), slot)));
                results.insert(expr, slot);
            }
            keys.push(slot);
        }
        let items = projection.items.iter().map(|item| &item.expr);
        let all = items.chain(projection.order_by.iter().map(|key| &key.expr)).chain(filter);
        for call in all.flat_map(ast::Expr::aggregates) {
            let ExprKind::Aggregate { function, distinct, ref arguments } = call.kind else {
                continue;
            };
            if results.get(call).is_some() {
                continue;
            }
            let (mut arguments, slot) = (self.exprs(arguments)?, self.new_slot());
            if function == Aggregate::Count && !distinct {
                arguments =
                    arguments.into_iter().map(|counted| self.for_counting(counted)).collect();
            }
            grouping.aggregates.push(Aggregation {
                slot,
                function,
                distinct,
                arguments,
                span: call.span,
            });
            results.insert(call, slot);
        }
        self.end_stage(End::Group(grouping));

        self.replace_scope(variables);
        results.layers = self.scope.layers();
        self.computed = results;
        for (item, key) in projection.items.iter().zip(keys) {
            let value = key.map_or_else(|| self.expr(&item.expr), |slot| Ok(Expr::slot(slot)))?;
            columns.push((item.name(), self.store(value)));
        }
        Ok(())
    }

    fn sort_and_cut(&mut self, projection: &'a Projection) -> Result<()> {
        let skip = self.exprs(projection.skip.as_deref())?.pop();
        let limit = self.exprs(projection.limit.as_deref())?.pop();
        let mut keys = Vec::new();
        for key in &projection.order_by {
            let value = self.expr(&key.expr)?;
            keys.push((self.store(value), key.descending));
        }
        if !keys.is_empty() {
            let mut top: Vec<_> = limit.iter().chain(&skip).cloned().collect();
            if limit.is_none() || !self.passes.has(Pass::TopK) || top.iter().any(Expr::is_random) {
                top.clear();
            }
            self.end_stage(End::Sort(Sort { keys, top }));
        }
        for (count, op) in [(skip, Op::Skip as fn(_) -> _), (limit, Op::Limit)] {
            let stage = &mut self.unfinished.stage;
            if let Some(count) = count {
                stage.ops.push(op(stage.counts.len()));
                stage.counts.push(count);
            }
        }
        Ok(())
    }
}
