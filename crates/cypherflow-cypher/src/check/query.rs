//! Queries and subqueries: which clauses may come where, and what `UNION` needs.

use super::grouping::Aggregates;
use super::projection::require_aliases;
use super::scope::{Outer, Variables, already_bound};
use super::typing::Type;
use super::{Checked, Checker, fail, well_formed};
use crate::ast::{Clause, ClauseKind, Imports, Name, ProcedureCall, Query, SubqueryKind, Yield};
use crate::{DiagnosticKind, Span, Types};

/// Where a query stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Statement,
    /// `CALL { }`
    Call,
    /// `CALL (...) { }`
    ScopedCall,
    /// `EXISTS { }` and its kin.
    Expression,
}

/// What a query returns; `None` without a `RETURN`.
type Columns<'a> = Option<Variables<'a>>;

impl<'a> Checker<'a> {
    pub fn statement(&mut self, query: &'a Query) -> Checked {
        if let [branch] = &query.branches[..]
            && let [Clause { kind: ClauseKind::Call(call), .. }] = &branch.clauses[..]
        {
            return self.within(Outer::Hidden, |checker| checker.procedure_call(call));
        }
        self.query(query, Place::Statement, Span::default()).map(drop)
    }

    pub fn subquery_call(&mut self, imports: &'a Imports, query: &'a Query, span: Span) -> Checked {
        let columns = match imports {
            Imports::LeadingWith => self.query(query, Place::Call, span)?,
            Imports::All => self.query(query, Place::ScopedCall, span)?,
            Imports::Variables(names) => {
                let mut imported = Variables::default();
                for name in names {
                    imported.insert(name.as_str(), self.read(name)?);
                }
                self.scope.push_with(Outer::Hidden, imported);
                let columns = self.query(query, Place::ScopedCall, span)?;
                self.scope.pop();
                columns
            }
        };
        self.adopt(&columns.unwrap_or_default(), last_span(query, span))
    }

    /// Makes variables of a subquery's columns.
    fn adopt(&mut self, columns: &Variables<'a>, span: Span) -> Checked {
        let names = columns.iter().map(|(name, _)| name);
        if let Some(name) = names.filter(|name| self.scope.find(name).is_some()).min() {
            let name = Name { text: name.to_owned(), span };
            return already_bound(&name, " outside the subquery; return it under another name");
        }
        columns.iter().for_each(|(name, ty)| self.scope.bind(name, ty));
        Ok(())
    }

    pub fn subquery_expr(
        &mut self,
        kind: SubqueryKind,
        query: &'a Query,
        span: Span,
    ) -> Checked<Type> {
        let read_only = std::mem::replace(&mut self.read_only, true);
        let columns = self.with_aggregates(Aggregates::Forbidden, |checker| {
            checker.query(query, Place::Expression, span)
        })?;
        self.read_only = read_only;
        match kind {
            SubqueryKind::Exists => Ok(Types::BOOLEAN.into()),
            SubqueryKind::Count => Ok(Types::INTEGER.into()),
            SubqueryKind::Collect if columns.is_some_and(|columns| columns.len() == 1) => {
                Ok(Types::LIST.into())
            }
            SubqueryKind::Collect => misplaced("COLLECT { } must return exactly one column", span),
        }
    }

    fn query(&mut self, query: &'a Query, place: Place, span: Span) -> Checked<Columns<'a>> {
        well_formed(!query.branches.is_empty(), "a clause", span)?;
        let mut united = self.branch(&query.branches[0].clauses, place, span)?;
        for branch in &query.branches[1..] {
            let columns = self.branch(&branch.clauses, place, span)?;
            unite(&mut united, columns, branch.clauses.last().map_or(span, |last| last.span))?;
        }
        Ok(united)
    }

    fn branch(&mut self, clauses: &'a [Clause], place: Place, span: Span) -> Checked<Columns<'a>> {
        let (Some(first), Some((last, body))) = (clauses.first(), clauses.split_last()) else {
            return well_formed(false, "a clause", span).map(|()| None);
        };
        self.scope.push(match (place, &first.kind) {
            (Place::Call, ClauseKind::With { .. }) => Outer::Borrowed,
            (Place::Statement | Place::Call, _) => Outer::Hidden,
            (Place::ScopedCall | Place::Expression, _) => Outer::Visible,
        });
        for clause in body {
            if let ClauseKind::Return(_) = clause.kind {
                return misplaced(
                    "RETURN must be the last clause; to go on, use WITH",
                    clause.span,
                );
            }
            self.clause(clause)?;
        }
        self.clause(last)?;
        let variables = self.scope.pop();
        ending(last, place)?;
        Ok(matches!(last.kind, ClauseKind::Return(_)).then_some(variables))
    }
}

fn ending(last: &Clause, place: Place) -> Checked {
    match (&last.kind, place) {
        (ClauseKind::Return(projection), Place::Call | Place::ScopedCall) => {
            require_aliases(projection)
        }
        (_, Place::Expression) | (ClauseKind::Return(_), _) => Ok(()),
        (ClauseKind::Call(ProcedureCall { yields: Yield::Omitted, .. }), _) => Ok(()),
        (ClauseKind::Subquery { query, .. }, _) if !returns(query) => Ok(()),
        (kind, _) if kind.is_update() => Ok(()),
        _ => misplaced("expected RETURN or an update after this clause", last.span),
    }
}

fn last_clause(query: &Query) -> Option<&Clause> {
    query.branches.last()?.clauses.last()
}

fn last_span(query: &Query, fallback: Span) -> Span {
    last_clause(query).map_or(fallback, |last| last.span)
}

fn returns(query: &Query) -> bool {
    last_clause(query).is_some_and(|last| matches!(last.kind, ClauseKind::Return(_)))
}

fn unite<'a>(united: &mut Columns<'a>, next: Columns<'a>, span: Span) -> Checked {
    let same = match (united, next) {
        (None, None) => true,
        (Some(united), Some(next)) if united.len() == next.len() => {
            next.iter().all(|(name, ty)| {
                united.get(name).and_then(|before| united.insert(name, before.or(ty))).is_some()
            })
        }
        _ => false,
    };
    if same {
        return Ok(());
    }
    let message = "every branch of a UNION must return the same column names";
    fail(DiagnosticKind::DifferentColumnsInUnion, message, span)
}

pub fn misplaced<T>(message: impl Into<String>, span: Span) -> Checked<T> {
    fail(DiagnosticKind::InvalidClauseComposition, message, span)
}
