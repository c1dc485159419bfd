//! Reading Experience without pairing the inputs of two computations.
//!
//! Results are merged by value, so after `1 + 4` and `2 + 3` the node 5 has an AUGEND 1 and an
//! ADDEND 3. This adds a condition to a read: relationships that it directs into one node must have
//! the same `derivation`. Facts have none, and pass.

use cypherflow_cypher::ast::{
    self, Clause, ClauseKind, Direction, Expr, ExprKind, Function, Imports, Literal, LogicalOp,
    Match, Name, Path, Projection, SubqueryKind,
    visit::{self, Visitor as _},
    visit_mut::{self, Visitor},
};
use foldhash::{HashMap, HashSet};

use crate::{
    names::KEYS,
    syntax::{self, Namer},
};

pub(super) fn keep_derivations_apart(query: &mut ast::Query) {
    let mut arrivals = Arrivals::default();
    arrivals.query(query);
    Rewriter { arrivals: arrivals.0, scope: Scope::default(), namer: Namer::new("into") }
        .query(query);
}

/// How many relationships the statement directs into each node variable. An alias may add any.
#[derive(Default)]
struct Arrivals(HashMap<String, usize>);

impl<'a> visit::Visitor<'a> for Arrivals {
    fn path(&mut self, path: &'a Path) {
        for (left, rel, right) in syntax::steps(path) {
            let target = if rel.direction == Direction::Incoming { left } else { right };
            if let (Some(name), false) = (&target.variable, rel.direction == Direction::Either) {
                *self.0.entry(name.text.clone()).or_default() += 1;
            }
        }
        visit::walk_path(self, path);
    }

    fn clause(&mut self, clause: &'a Clause) {
        if let ClauseKind::With { projection, .. } = &clause.kind {
            for item in &projection.items {
                if let Some(name) =
                    item.expr.as_variable().filter(|name| name.as_str() != item.name())
                {
                    self.0.insert(name.text.clone(), 2);
                    self.0.insert(item.name().into(), 2);
                }
            }
        }
        visit::walk_clause(self, clause);
    }
}

/// A relationship into a node.
#[derive(Clone)]
struct Arrival {
    variable: Name,
    /// If the variable holds a list, the function that picks the one next to the node.
    pick: Option<Function>,
}

impl Arrival {
    fn derivation(&self) -> Expr {
        let variable = Expr::variable(self.variable.clone());
        let rel = match self.pick {
            Some(function) => ExprKind::Function { function, arguments: vec![variable] }.into(),
            None => variable,
        };
        rel.property(KEYS.derivation.as_str())
    }

    fn agrees_with(&self, other: &Self) -> Expr {
        let same = syntax::equal(self.derivation(), other.derivation());
        let arguments = vec![same, Literal::Boolean(true).into()];
        ExprKind::Function { function: Function::Coalesce, arguments }.into()
    }
}

/// For each node variable, the relationships that a further one must agree with.
type Scope = HashMap<String, Vec<Arrival>>;

struct Rewriter {
    arrivals: HashMap<String, usize>,
    scope: Scope,
    namer: Namer,
}

impl Rewriter {
    /// Adds the relationships of `path` to the scope, and the conditions on them to `filter`.
    fn constrain(&mut self, path: &mut Path, optional: bool, filter: &mut Vec<Expr>) {
        let names: Vec<_> = path.nodes().map(|node| node.variable.clone()).collect();
        for (at, name) in names.into_iter().enumerate() {
            let sides = [
                (at.wrapping_sub(1), Direction::Outgoing, Function::Last),
                (at, Direction::Incoming, Function::Head),
            ];
            let arrives = |&(hop, direction, _): &(usize, _, _)| {
                path.hops.get(hop).is_some_and(|hop| hop.relationship.direction == direction)
            };
            let sides: Vec<_> = sides.into_iter().filter(arrives).collect();
            let count = name.as_ref().and_then(|name| self.arrivals.get(&name.text)).copied();
            if count.unwrap_or(sides.len()) < 2 {
                continue;
            }
            let mut anonymous = Vec::new();
            let earlier =
                name.map_or(&mut anonymous, |name| self.scope.entry(name.text).or_default());
            for (hop, _, pick) in sides {
                let rel = &mut path.hops[hop].relationship;
                let arrival = Arrival {
                    variable: self.namer.name(&mut rel.variable),
                    pick: rel.length.map(|_| pick),
                };
                filter.extend(earlier.iter().map(|other| arrival.agrees_with(other)));
                // One that is sure to be there stands for all before it.
                if !optional && arrival.pick.is_none() {
                    earlier.clear();
                }
                earlier.push(arrival);
            }
        }
    }

    fn constrain_all(&mut self, paths: &mut [Path], optional: bool, filter: &mut Option<Expr>) {
        let mut conditions = Vec::from_iter(filter.take());
        paths.iter_mut().for_each(|path| self.constrain(path, optional, &mut conditions));
        *filter = syntax::join(LogicalOp::And, conditions);
    }

    /// Takes the scope through a `WITH`. One that merges rows ends what is known of their origins.
    fn project(&mut self, projection: &mut Projection) {
        let before = std::mem::take(&mut self.scope);
        if !syntax::can_carry(projection) {
            return;
        }
        let items = projection.items.iter();
        let kept = items.filter_map(|item| {
            Some((item.name().into(), before.get(&item.expr.as_variable()?.text)?.clone()))
        });
        let kept: Scope = kept.collect();
        self.scope = if projection.star { before } else { Scope::default() };
        self.scope.extend(kept);
        for arrival in self.scope.values_mut().flatten() {
            arrival.variable = syntax::carry(projection, arrival.variable.clone(), &mut self.namer);
        }
    }

    fn branch(&mut self, clauses: &mut Vec<Clause>) {
        for mut clause in std::mem::take(clauses) {
            if matches!(clause.kind, ClauseKind::Subquery { .. }) && !self.scope.is_empty() {
                // Hidden names can be imported without meeting a variable of the subquery.
                let mut projection = Projection { star: true, ..Projection::default() };
                self.project(&mut projection);
                clauses.push(ClauseKind::With { projection, filter: None }.into());
            }
            self.clause(&mut clause);
            clauses.push(clause);
        }
    }

    fn subquery(&mut self, imports: &mut Imports, query: &mut ast::Query) {
        let mut scope = self.scope.clone();
        if let Imports::Variables(names) = imports {
            scope.retain(|node, _| names.iter().any(|name| name.text == *node));
            let carried: HashSet<_> =
                scope.values().flatten().map(|it| it.variable.clone()).collect();
            names.extend(carried);
        }
        for branch in &mut query.branches {
            let has_with = matches!(
                branch.clauses.first(),
                Some(Clause { kind: ClauseKind::With { .. }, .. })
            );
            let sees = has_with || *imports != Imports::LeadingWith;
            self.nested(if sees { scope.clone() } else { Scope::default() }, |this| {
                this.branch(&mut branch.clauses)
            });
        }
    }

    fn nested(&mut self, scope: Scope, rewrite: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, scope);
        rewrite(self);
        self.scope = outer;
    }
}

impl Visitor for Rewriter {
    fn query(&mut self, query: &mut ast::Query) {
        for branch in &mut query.branches {
            self.nested(self.scope.clone(), |this| this.branch(&mut branch.clauses));
        }
    }

    fn clause(&mut self, clause: &mut Clause) {
        match &mut clause.kind {
            ClauseKind::Match(Match { optional, paths, filter }) => {
                self.constrain_all(paths, *optional, filter);
                filter.iter_mut().for_each(|filter| self.expr(filter));
            }
            ClauseKind::With { projection, filter } => {
                projection.items.iter_mut().for_each(|item| self.expr(&mut item.expr));
                self.project(projection);
                filter.iter_mut().for_each(|filter| self.expr(filter));
            }
            ClauseKind::Return(projection) => {
                projection.items.iter_mut().for_each(|item| self.expr(&mut item.expr));
            }
            ClauseKind::Subquery { imports, query } => self.subquery(imports, query),
            _ => visit_mut::walk_clause(self, clause),
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            // A bare pattern cannot name its relationships, but the subquery that it stands for can.
            ExprKind::Pattern(path) => {
                let (mut paths, mut filter) = (vec![Path::clone(path)], None);
                self.nested(self.scope.clone(), |this| {
                    this.constrain_all(&mut paths, false, &mut filter)
                });
                if filter.is_some() {
                    let clause = ClauseKind::Match(Match { optional: false, paths, filter }).into();
                    let query = Box::new(ast::Query::new(vec![clause]));
                    expr.kind = ExprKind::Subquery { kind: SubqueryKind::Exists, query };
                }
            }
            ExprKind::PatternComprehension(list) => self.nested(self.scope.clone(), |this| {
                this.constrain_all(std::slice::from_mut(&mut list.path), false, &mut list.filter);
                list.filter.iter_mut().chain([&mut list.map]).for_each(|inner| this.expr(inner));
            }),
            _ => visit_mut::walk_expr(self, expr),
        }
    }
}
