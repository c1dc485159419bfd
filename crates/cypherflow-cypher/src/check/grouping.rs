//! What is left to read once `DISTINCT` or an aggregate has merged rows.

use std::ops::Range;

use foldhash::HashSet;

use super::{Checked, Checker, fail};
use crate::DiagnosticKind;
use crate::ast::{Chains, Expr, ExprKind, Name};
use crate::diagnostic::quoted;

/// What an aggregate function would mean at the current place.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Aggregates {
    #[default]
    Forbidden,
    /// In an item of `WITH` or `RETURN`.
    Allowed,
    /// In the arguments of another.
    Nested,
    /// In the `ORDER BY` or `WHERE` of a projection that aggregates.
    ProjectedOnly,
}

/// What reading a merged-away variable is reported as.
#[derive(Clone, Copy)]
pub enum Merged {
    /// The reads are fine: they are an aggregate's arguments, or `*` keeps every variable.
    Readable,
    Ambiguous,
    Undefined,
}

pub struct Grouping<'a> {
    /// The frames whose variables were merged away.
    levels: Range<usize>,
    /// The expressions that still have one value for each row.
    kept: HashSet<&'a Expr>,
    /// Those of `kept` that are variables.
    variables: HashSet<&'a str>,
    /// Those of `kept` that are chains of operators.
    chains: Chains<'a, ()>,
    merged: Merged,
}

impl Grouping<'_> {
    /// Refuses to read `name`, from the frame at `level`, if it has been merged away.
    pub fn admit(&self, name: &Name, level: usize) -> Checked {
        if !self.levels.contains(&level) || self.variables.contains(name.as_str()) {
            return Ok(());
        }
        let (kind, problem) = match self.merged {
            Merged::Readable => return Ok(()),
            Merged::Ambiguous => (
                DiagnosticKind::AmbiguousAggregationExpression,
                "is used beside an aggregate but is no grouping key; \
                 make the variable or its property a column, or compute it in an earlier WITH",
            ),
            Merged::Undefined => (
                DiagnosticKind::UndefinedVariable,
                "is not defined here: after DISTINCT or an aggregate, only the columns are",
            ),
        };
        fail(kind, format!("the variable {} {problem}", quoted(name.as_str())), name.span)
    }
}

impl<'a> Checker<'a> {
    /// Merges the current query's rows, keeping `kept`, until [`ungroup`](Self::ungroup).
    pub fn group(&mut self, kept: impl Iterator<Item = &'a Expr>, merged: Merged) {
        let kept: HashSet<_> = kept.collect();
        let variables = kept.iter().filter_map(|expr| Some(expr.as_variable()?.as_str())).collect();
        let mut chains = Chains::default();
        kept.iter().for_each(|expr| chains.insert(expr, ()));
        let levels = self.scope.row_levels();
        self.groupings.push(Grouping { levels, kept, variables, chains, merged });
    }

    pub fn ungroup(&mut self) {
        self.groupings.pop();
    }

    /// Whether `expr` stands for a column, so that what is inside it no longer matters.
    pub fn is_kept(&self, expr: &Expr) -> bool {
        // Variables are left to `read`, which knows their types and whether they are shadowed.
        expr.as_variable().is_none()
            && self.groupings.iter().any(|grouping| grouping.kept.contains(expr))
    }

    /// How many of the first operands of `chain` together stand for a column.
    pub fn kept_operands(&self, chain: &'a Expr) -> Option<usize> {
        // Beside an aggregate, only simple keys may be used.
        let usable = self.groupings.iter().filter(|it| !matches!(it.merged, Merged::Ambiguous));
        usable.filter_map(|grouping| Some(grouping.chains.start_of(chain)?.0)).max()
    }

    /// Runs `body` with the innermost grouping's variables treated as `merged`.
    pub fn with_merged<T>(&mut self, merged: Merged, body: impl FnOnce(&mut Self) -> T) -> T {
        let swap = |checker: &mut Self, merged| {
            checker.groupings.last_mut().map(|last| std::mem::replace(&mut last.merged, merged))
        };
        let before = swap(self, merged);
        let outcome = body(self);
        swap(self, before.unwrap_or(merged));
        outcome
    }

    pub fn with_aggregates<T>(&mut self, rule: Aggregates, body: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.aggregates, rule);
        let outcome = body(self);
        self.aggregates = before;
        outcome
    }
}

/// Whether a grouping key may stand beside an aggregate: only `a` and `a.b.c` may.
pub fn is_simple_key(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Property { target, .. } => is_simple_key(target),
        kind => matches!(kind, ExprKind::Variable(_)),
    }
}
