//! Refusing the reads in which [`recall`](super::recall) cannot keep derivations apart.
//!
//! That rewrite follows a node by its variable. This finds two relationships into what may be one result
//! where the rewrite would not connect them: the node has passed through a value or a `UNION`, another
//! variable is said to equal it, or the first was matched in a subquery that has ended.

use std::ops::Range;

use cypherflow_cypher::ast::{
    self, Aggregate, Clause, ClauseKind, ComparisonOp, Direction, Expr, ExprKind, Function,
    Imports, LabelExpr, LogicalOp, Name, NodePattern, Path, PredicateOp, Projection,
    RelationshipPattern, SubqueryKind, UnaryOp,
    visit_mut::{self, Visitor},
};
use foldhash::HashMap;

use super::{
    arrivals::{Arrivals, Id},
    recall::as_match,
};
use crate::task::TaskSet;

/// The error names the node. It also renames the variables of each `EXISTS` that the rewrite joins with
/// another, so that they cannot clash.
pub(super) fn check(query: &mut ast::Query, tasks: &TaskSet) -> Result<(), String> {
    let (arrivals, scope, outer, flow, place) = Default::default();
    let mut tracer = Tracer { tasks, arrivals, scope, outer, flow, place };
    tracer.branches(query, true);
    tracer.arrivals.unconnected().map_or(Ok(()), |node| {
        Err(format!(
            "this read could pair the inputs of two computations: `{node}` may be a result that \
             another part also leads into, by way of a list, a UNION, a second variable or a \
             subquery; match both relationships on one variable, outside subqueries, or use `query` \
             and compare their `derivation`"
        ))
    })
}

type Scope = HashMap<String, Id>;

/// Where an expression stands.
#[derive(Clone, Copy, Default)]
struct Place {
    /// Under an odd number of `NOT`s, where a match pairs nothing.
    is_negated: bool,
    /// In the last `RETURN`, where values only stand side by side.
    is_reported: bool,
    /// Inside a node or relationship, where the rewrite does not go.
    is_inline: bool,
}

struct Tracer<'t> {
    tasks: &'t TaskSet,
    arrivals: Arrivals,
    scope: Scope,
    /// What a subquery sees even after a `WITH`.
    outer: Scope,
    /// The variables that the expressions being visited may pass on.
    flow: Vec<Id>,
    place: Place,
}

impl Tracer<'_> {
    fn at(&mut self, place: Place, visit: impl FnOnce(&mut Self)) {
        let before = std::mem::replace(&mut self.place, place);
        visit(self);
        self.place = before;
    }

    fn flow_of(&mut self, visit: impl FnOnce(&mut Self)) -> Vec<Id> {
        let start = self.flow.len();
        visit(self);
        self.flow.split_off(start)
    }

    fn bind(&mut self, name: &Name, holds: Vec<Id>) {
        self.scope.insert(name.text.clone(), self.arrivals.value(holds));
    }

    /// The element that a pattern names, which is new unless the name is bound.
    fn element(&mut self, name: &Option<Name>, holds: Vec<Id>) -> Id {
        let Some(name) = name else { return self.arrivals.element(holds) };
        *self.scope.entry(name.text.clone()).or_insert_with(|| self.arrivals.element(holds))
    }

    fn may_feed_result(&self, rel: &RelationshipPattern, node: &NodePattern) -> bool {
        let label = node.labels.as_ref().and_then(LabelExpr::as_label);
        match rel.types.as_ref().and_then(LabelExpr::as_label) {
            Some(rel_type) => self.tasks.joins_output(rel_type.as_str()),
            None => self.tasks.may_output(label.map(Name::as_str)),
        }
    }

    fn matched(&mut self, path: &mut Path) {
        let nodes = Vec::from_iter(path.nodes().map(|it| self.element(&it.variable, Vec::new())));
        for ((left, rel, right), ids) in crate::syntax::steps(path).zip(nodes.windows(2)) {
            self.element(&rel.variable, ids.into());
            let (node, id) = match self.tasks.flow(rel) {
                Direction::Incoming => (left, ids[0]),
                Direction::Outgoing => (right, ids[1]),
                Direction::Either => continue,
            };
            if self.may_feed_result(rel, node) {
                let id = if self.place.is_inline { self.arrivals.alias(id) } else { id };
                self.arrivals.add(id, node.variable.as_ref().map_or("()", Name::as_str));
            }
        }
        self.element(&path.variable, nodes);
        let inline = Place { is_inline: true, ..Place::default() };
        self.at(inline, |this| _ = this.flow_of(|this| this.path(path)));
    }

    /// Visits what has variables of its own. Later patterns are not connected to what it has matched.
    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        let (scope, mark, place) = (self.scope.clone(), self.arrivals.mark(), self.place);
        let outer = std::mem::replace(&mut self.outer, scope.clone());
        self.at(Place { is_inline: place.is_inline, ..Place::default() }, visit);
        (self.scope, self.outer) = (scope, outer);
        match place.is_negated || place.is_reported {
            true => self.arrivals.discard(mark),
            false => self.arrivals.seal(mark),
        }
    }

    /// Returns the columns of its `RETURN`s.
    fn branches(&mut self, query: &mut ast::Query, is_whole: bool) -> Vec<(String, Id)> {
        let (scope, mut columns, mut spans) = (self.scope.clone(), Vec::new(), Vec::new());
        for branch in &mut query.branches {
            let start = self.arrivals.mark();
            for clause in &mut branch.clauses {
                let ClauseKind::Return(projection) = &mut clause.kind else {
                    self.flow_of(|this| this.clause(clause));
                    continue;
                };
                let place = Place { is_reported: is_whole, ..self.place };
                self.at(place, |this| columns.extend(this.columns(projection)));
            }
            spans.push(start.arrivals..self.arrivals.mark().arrivals);
            self.scope = scope.clone();
        }
        self.arrivals.exclude(spans);
        columns
    }

    fn columns(&mut self, projection: &mut Projection) -> Scope {
        let mut columns = if projection.star { self.scope.clone() } else { Scope::default() };
        for item in &mut projection.items {
            let is_count = matches!(item.expr.kind, ExprKind::Subquery { kind, .. } if kind == SubqueryKind::Count);
            let place = Place { is_reported: self.place.is_reported || is_count, ..self.place };
            let holds = self.flow_of(|this| this.at(place, |this| this.expr(&mut item.expr)));
            let same = item.expr.as_variable().and_then(|it| self.scope.get(it.as_str())).copied();
            columns.insert(item.name().into(), same.unwrap_or_else(|| self.arrivals.value(holds)));
        }
        columns
    }

    fn with(&mut self, projection: &mut Projection, filter: &mut Option<Expr>) {
        let mut columns = self.columns(projection);
        for (name, &id) in &self.outer {
            columns.entry(name.clone()).or_insert_with(|| self.arrivals.alias(id));
        }
        if let Some(filter) = filter {
            // It also sees the variables that end here, but the rewrite has let go of them.
            self.scope.values_mut().for_each(|id| *id = self.arrivals.alias(*id));
            self.scope.extend(columns.clone());
            self.expr(filter);
        }
        self.scope = columns;
    }

    fn call(&mut self, imports: &Imports, query: &mut ast::Query) {
        let (scope, mark) = (self.scope.clone(), self.arrivals.mark());
        if let Imports::Variables(names) = imports {
            self.scope.retain(|name, _| names.iter().any(|it| it.text == *name));
        }
        let starts_with = |clauses: &[Clause]| {
            matches!(clauses.first(), Some(Clause { kind: ClauseKind::With { .. }, .. }))
        };
        let is_leading = *imports == Imports::LeadingWith;
        if is_leading && !query.branches.iter().any(|it| starts_with(&it.clauses)) {
            self.scope.clear();
        }
        let seen = if is_leading { Scope::default() } else { self.scope.clone() };
        let outer = std::mem::replace(&mut self.outer, seen);
        let mut returned = HashMap::<String, Vec<Id>>::default();
        for (name, id) in self.branches(query, false) {
            returned.entry(name).or_default().push(id);
        }
        self.arrivals.seal(mark);
        (self.scope, self.outer) = (scope, outer);
        for (name, ids) in returned {
            self.scope.entry(name).or_insert_with(|| match ids[..] {
                [id] if id >= mark.ids => id,
                _ => self.arrivals.value(ids),
            });
        }
    }

    /// The rewrite joins the plain patterns among `operands`, so they are visited as one subquery.
    fn conjunction(&mut self, operands: &mut [Expr]) {
        let start = self.arrivals.mark();
        let (joined, others): (Vec<_>, Vec<_>) =
            operands.iter_mut().partition(|it| as_match(it).is_some());
        let place = Place { is_reported: false, ..self.place };
        self.at(place, |this| {
            if !joined.is_empty() {
                this.nested(|this| joined.into_iter().for_each(|it| this.joined(it)));
            }
            others.into_iter().for_each(|operand| this.expr(operand));
        });
        if self.place.is_reported {
            self.arrivals.conclude(start);
        }
    }

    fn joined(&mut self, operand: &mut Expr) {
        let suffix = self.arrivals.value(Vec::new());
        Renamer { bound: &self.outer, suffix }.expr(operand);
        if let Some(matched) = as_match(operand) {
            self.clause(&mut ClauseKind::Match(matched).into());
        }
    }

    fn disjunction(&mut self, operands: &mut [Expr]) {
        let span = |operand| -> Range<usize> {
            let start = self.arrivals.mark().arrivals;
            self.expr(operand);
            start..self.arrivals.mark().arrivals
        };
        let spans = operands.iter_mut().map(span).collect();
        self.arrivals.exclude(spans);
    }

    /// Visits `body` with `names` bound to what `lists` may hold, and passes that on.
    fn iterating(
        &mut self,
        names: &[&Name],
        lists: &mut [&mut Expr],
        body: impl FnOnce(&mut Self),
    ) {
        let holds = self.flow_of(|this| lists.iter_mut().for_each(|list| this.expr(list)));
        let hidden = Vec::from_iter(names.iter().map(|it| self.scope.get(it.as_str()).copied()));
        names.iter().for_each(|name| self.bind(name, holds.clone()));
        body(self);
        self.flow.extend(holds);
        for (name, id) in names.iter().zip(hidden) {
            self.scope.remove(name.as_str());
            self.scope.extend(id.map(|id| (name.text.clone(), id)));
        }
    }

    fn equate(&mut self, left: &[Id], right: &[Id], is_equal: bool) {
        if is_equal != self.place.is_negated && !self.place.is_reported {
            self.arrivals.equate(left, right);
        }
    }

    fn is_element(&self, expr: &Expr) -> bool {
        let id = expr.as_variable().and_then(|name| self.scope.get(name.as_str()));
        id.is_some_and(|&id| self.arrivals.is_element(id))
    }
}

impl Visitor for Tracer<'_> {
    fn clause(&mut self, clause: &mut Clause) {
        match &mut clause.kind {
            ClauseKind::Match(ast::Match { paths, filter, .. }) => {
                paths.iter_mut().for_each(|path| self.matched(path));
                filter.iter_mut().for_each(|filter| self.expr(filter));
            }
            ClauseKind::Unwind { list, variable } => {
                let holds = self.flow_of(|this| this.expr(list));
                self.bind(variable, holds);
            }
            ClauseKind::Foreach { variable, list, body } => self.nested(|this| {
                this.iterating(&[variable], &mut [list], |this| {
                    body.iter_mut().for_each(|clause| this.clause(clause));
                });
            }),
            ClauseKind::With { projection, filter } => self.with(projection, filter),
            ClauseKind::Subquery { imports, query } => self.call(imports, query),
            _ => visit_mut::walk_clause(self, clause),
        }
    }

    /// A name that is not bound yet is being bound, by a write or a `YIELD`.
    fn variable(&mut self, name: &mut Name) {
        let id = self.scope.entry(name.text.clone());
        self.flow.push(*id.or_insert_with(|| self.arrivals.element(Vec::new())));
    }

    fn expr(&mut self, expr: &mut Expr) {
        use Function::{Keys, Labels, Length, Properties, Size, Type};
        let is_plain = match &expr.kind {
            ExprKind::Property { target, .. } => self.is_element(target),
            ExprKind::Function { function, .. } => {
                matches!(function, Keys | Labels | Length | Properties | Size | Type)
            }
            ExprKind::Aggregate { function, .. } => *function == Aggregate::Count,
            ExprKind::Subquery { kind, .. } => *kind != SubqueryKind::Collect,
            ExprKind::Logical { .. } | ExprKind::Pattern(_) | ExprKind::Quantified { .. } => true,
            _ => false,
        };
        let start = self.flow.len();
        match &mut expr.kind {
            ExprKind::Pattern(path) => self.nested(|this| this.matched(path)),
            ExprKind::PatternComprehension(list) => self.nested(|this| {
                this.matched(&mut list.path);
                this.flow_of(|this| list.filter.iter_mut().for_each(|it| this.expr(it)));
                this.expr(&mut list.map);
            }),
            ExprKind::Subquery { query, .. } => self.nested(|this| {
                let columns = this.branches(query, false);
                this.flow.extend(columns.into_iter().map(|column| column.1));
            }),
            ExprKind::ShortestPath(_) => self.nested(|this| visit_mut::walk_expr(this, expr)),
            ExprKind::Unary { op: UnaryOp::Not, operand } => {
                let place = Place { is_negated: !self.place.is_negated, ..self.place };
                self.at(place, |this| this.expr(operand));
            }
            ExprKind::Logical { op: LogicalOp::And, operands } => self.conjunction(operands),
            ExprKind::Logical { operands, .. } => self.disjunction(operands),
            ExprKind::Comparison { first, rest } => {
                let mut left = self.flow_of(|this| this.expr(first));
                for (op, operand) in rest {
                    let right = self.flow_of(|this| this.expr(operand));
                    if matches!(op, ComparisonOp::Equal | ComparisonOp::NotEqual) {
                        self.equate(&left, &right, *op == ComparisonOp::Equal);
                    }
                    left = right;
                }
            }
            ExprKind::Predicate { op: PredicateOp::In, left, right } => {
                let [left, right] = [left, right].map(|it| self.flow_of(|this| this.expr(it)));
                self.equate(&left, &right, true);
            }
            ExprKind::ListComprehension(list) => {
                let ast::ListComprehension { iteration: each, map } = &mut **list;
                self.iterating(&[&each.variable], &mut [&mut each.list], |this| {
                    each.filter.iter_mut().chain(map).for_each(|it| this.expr(it));
                });
            }
            ExprKind::Quantified { iteration, .. } => {
                let ast::Iteration { variable, list, filter } = &mut **iteration;
                let body = |this: &mut Self| filter.iter_mut().for_each(|it| this.expr(it));
                self.iterating(&[variable], &mut [list], body);
            }
            ExprKind::Reduce(reduce) => {
                let ast::Reduce { accumulator, initial, variable, list, step } = &mut **reduce;
                let body = |this: &mut Self| this.expr(step);
                self.iterating(&[accumulator, variable], &mut [initial, list], body);
            }
            _ => visit_mut::walk_expr(self, expr),
        }
        if is_plain {
            self.flow.truncate(start);
        }
    }
}

/// Gives the variables that are not `bound` names that no other part has.
struct Renamer<'a> {
    bound: &'a Scope,
    suffix: Id,
}

impl Visitor for Renamer<'_> {
    fn variable(&mut self, name: &mut Name) {
        if !self.bound.contains_key(name.as_str()) {
            name.text = Name::hidden(format_args!("{name} {}", self.suffix)).text;
        }
    }
}
