//! Single clauses.

use super::pattern::Writer;
use super::projection::require_aliases;
use super::query::misplaced;
use super::scope::Outer;
use super::{Checked, Checker, fail, well_formed};
use crate::ast::{
    Clause, ClauseKind, Expr, ExprKind, Match, Merge, Name, ProcedureCall, Projection, RemoveItem,
    SetItem, Yield,
};
use crate::{DiagnosticKind, Span, Types};

impl<'a> Checker<'a> {
    pub fn clause(&mut self, clause: &'a Clause) -> Checked {
        let span = clause.span;
        if self.read_only && clause.kind.is_update() {
            return misplaced("a subquery inside an expression cannot write", span);
        }
        match &clause.kind {
            ClauseKind::Match(clause) => self.match_clause(clause, span),
            ClauseKind::Unwind { list, variable } => {
                self.expr(list).and_then(|list| self.declare(variable, list.item()))
            }
            ClauseKind::With { projection, filter } => self
                .projection(projection, filter.as_ref(), span)
                .and_then(|()| require_aliases(projection)),
            ClauseKind::Return(projection) => self.return_clause(projection, span),
            ClauseKind::Create(paths) => {
                paths.iter().try_for_each(|path| self.written_path(path, Writer::Create))
            }
            ClauseKind::Merge(merge) => self.merge(merge),
            ClauseKind::Set(items) => items.iter().try_for_each(|item| self.set(item)),
            ClauseKind::Remove(items) => items.iter().try_for_each(|item| self.remove(item)),
            ClauseKind::Delete { targets, .. } => targets.iter().try_for_each(|t| self.delete(t)),
            ClauseKind::Foreach { variable, list, body } => self.foreach(variable, list, body),
            ClauseKind::Call(call) => {
                inside_query(call, span).and_then(|()| self.procedure_call(call))
            }
            ClauseKind::Subquery { imports, query } => self.subquery_call(imports, query, span),
        }
    }

    fn match_clause(&mut self, clause: &'a Match, span: Span) -> Checked {
        well_formed(!clause.paths.is_empty(), "a pattern", span)?;
        self.matched_paths(&clause.paths)?;
        self.conditions(&clause.filter)
    }

    fn return_clause(&mut self, projection: &'a Projection, span: Span) -> Checked {
        if projection.star && projection.items.is_empty() && !self.scope.shows_any() {
            let message = "RETURN * has nothing to return: there are no variables";
            return fail(DiagnosticKind::NoVariablesInScope, message, span);
        }
        self.projection(projection, None, span)
    }

    fn merge(&mut self, merge: &'a Merge) -> Checked {
        self.written_path(&merge.path, Writer::Merge)?;
        merge.on_create.iter().chain(&merge.on_match).try_for_each(|item| self.set(item))
    }

    fn set(&mut self, item: &'a SetItem) -> Checked {
        match item {
            SetItem::Property { target, value, .. } => {
                self.typed(target, Types::ENTITY).and_then(|_| self.expr(value)).map(drop)
            }
            SetItem::ByKey { target, key, value } => {
                self.keyed(target, key).and_then(|()| self.expr(value)).map(drop)
            }
            SetItem::Replace { variable, value } | SetItem::Extend { variable, value } => {
                self.typed_variable(variable, Types::ENTITY)?;
                self.typed(value, Types::KEYED).map(drop)
            }
            SetItem::Labels { variable, .. } => self.typed_variable(variable, Types::NODE),
        }
    }

    fn remove(&mut self, item: &'a RemoveItem) -> Checked {
        match item {
            RemoveItem::Property { target, .. } => self.typed(target, Types::ENTITY).map(drop),
            RemoveItem::ByKey { target, key } => self.keyed(target, key),
            RemoveItem::Labels { variable, .. } => self.typed_variable(variable, Types::NODE),
        }
    }

    fn keyed(&mut self, target: &'a Expr, key: &'a Expr) -> Checked {
        self.typed(target, Types::ENTITY)?;
        self.typed(key, Types::STRING).map(drop)
    }

    fn typed_variable(&self, name: &Name, expected: Types) -> Checked {
        self.read(name)?.require(expected, name.span).map(drop)
    }

    fn delete(&mut self, target: &'a Expr) -> Checked {
        if let ExprKind::HasLabels { .. } = target.kind {
            let message =
                "DELETE takes nodes, relationships and paths; to drop a label, use REMOVE";
            return fail(DiagnosticKind::InvalidDelete, message, target.span);
        }
        self.typed(target, Types::ENTITY.or(Types::PATH).or(Types::LIST)).map(drop)
    }

    fn foreach(&mut self, variable: &'a Name, list: &'a Expr, body: &'a [Clause]) -> Checked {
        let item = self.typed(list, Types::LIST)?.item();
        if let Some(Clause { kind, span }) = body.iter().find(|clause| !clause.kind.is_update()) {
            return misplaced(format!("FOREACH holds updates only, not {}", kind.keyword()), *span);
        }
        self.within(Outer::Visible, |checker| {
            checker.scope.bind(variable.as_str(), item);
            body.iter().try_for_each(|clause| checker.clause(clause))
        })
    }

    pub fn procedure_call(&mut self, call: &'a ProcedureCall) -> Checked {
        self.exprs(call.arguments.iter().flatten())?;
        let Yield::Items { items, filter } = &call.yields else { return Ok(()) };
        items.iter().try_for_each(|item| self.declare(item.variable(), Types::ANY))?;
        self.conditions(filter)
    }
}

/// Refuses the shorthands that only a standalone call has.
fn inside_query(call: &ProcedureCall, span: Span) -> Checked {
    if call.arguments.is_none() {
        let message = "inside a query, a procedure needs its arguments in parentheses";
        return fail(DiagnosticKind::InvalidArgumentPassingMode, message, call.name.span);
    }
    well_formed(call.yields != Yield::All, "named outputs: YIELD * is for a standalone CALL", span)
}
