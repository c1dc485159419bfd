//! Reading Experience without pairing the inputs of two computations.
//!
//! Results are merged by value, so after `1 + 4` and `2 + 3` the node 5 has an AUGEND 1 and an
//! ADDEND 3. This adds a condition to a read: relationships that it directs into one node must have
//! the same `derivation`. Facts have none, and pass.

use cypherflow_cypher::ast::{
    self, ArithmeticOp, Clause, ClauseKind, Direction, Expr, ExprKind, Function, Imports, Literal,
    LogicalOp, Match, Name, Path, PredicateOp, Projection, ProjectionItem, Reduce, SubqueryKind,
    visit::{self, Visitor as _},
    visit_mut::{self, Visitor},
};
use foldhash::{HashMap, HashSet};

use crate::{
    names::KEYS,
    syntax::{self, Namer},
    task::TaskSet,
};

/// The error says why that is out of reach.
pub(super) fn keep_derivations_apart(
    query: &mut ast::Query,
    tasks: &TaskSet,
) -> Result<(), String> {
    super::pairing::check(query, tasks)?;
    let mut arrivals = Arrivals { tasks, counts: HashMap::default(), aliases: Vec::new() };
    arrivals.query(query);
    let Arrivals { mut counts, aliases, .. } = arrivals;
    // Forwards, each alias gathers the count of what it renames. Backwards, it hands the total on.
    for &(name, alias) in &aliases {
        *counts.entry(alias.into()).or_default() += counts.get(name).copied().unwrap_or(0).min(2);
    }
    for &(name, alias) in aliases.iter().rev() {
        counts.insert(name.into(), counts[alias].max(counts.get(name).copied().unwrap_or(0)));
    }
    let (scope, ungrouped) = Default::default();
    Rewriter { tasks, arrivals: counts, scope, ungrouped, namer: Namer::new("into") }.query(query);
    Ok(())
}

/// The `MATCH` that a bare pattern or an `EXISTS` stands for, if that is all and no search is inside it.
pub(super) fn as_match(expr: &Expr) -> Option<Match> {
    let mut is_flat = expr.is_search();
    if is_flat {
        expr.for_each_child(|it| is_flat &= syntax::find(it, &mut |it| it.is_search()).is_none());
    }
    match &expr.kind {
        _ if !is_flat => None,
        ExprKind::Pattern(path) => Some(of_path(path)),
        ExprKind::Subquery { kind: SubqueryKind::Exists, query } => match &query.branches[..] {
            [branch] => match &branch.clauses[..] {
                [Clause { kind: ClauseKind::Match(only), .. }] if !only.optional => {
                    Some(only.clone())
                }
                _ => None,
            },
            _ => None,
        },
        _ => None,
    }
}

fn of_path(path: &Path) -> Match {
    Match { optional: false, paths: vec![path.clone()], filter: None }
}

/// How many relationships the statement directs into each node variable, and which it renames.
struct Arrivals<'a> {
    tasks: &'a TaskSet,
    counts: HashMap<String, usize>,
    aliases: Vec<(&'a str, &'a str)>,
}

impl<'a> visit::Visitor<'a> for Arrivals<'a> {
    fn path(&mut self, path: &'a Path) {
        for (left, rel, right) in syntax::steps(path) {
            let target = match self.tasks.flow(rel) {
                Direction::Incoming => left,
                Direction::Outgoing => right,
                Direction::Either => continue,
            };
            if let Some(name) = &target.variable {
                *self.counts.entry(name.text.clone()).or_default() += 1;
            }
        }
        visit::walk_path(self, path);
    }

    fn clause(&mut self, clause: &'a Clause) {
        if let ClauseKind::With { projection, .. } | ClauseKind::Return(projection) = &clause.kind {
            let items = projection.items.iter();
            let variables =
                items.filter_map(|item| Some((item.expr.as_variable()?.as_str(), item.name())));
            self.aliases.extend(variables.filter(|(name, alias)| name != alias));
        }
        visit::walk_clause(self, clause);
    }
}

/// What is known of a relationship into a node.
#[derive(Clone)]
struct Arrival {
    variable: Name,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Relationship,
    /// A list of them. The function picks the one next to the node.
    Path(Function),
    /// The derivations of the rows that were merged into this one.
    Derivations,
}

fn call(function: Function, arguments: impl Into<Vec<Expr>>) -> Expr {
    ExprKind::Function { function, arguments: arguments.into() }.into()
}

impl Arrival {
    fn derivation(&self) -> Expr {
        let variable = Expr::variable(self.variable.clone());
        match self.holds {
            Holds::Relationship => variable.property(KEYS.derivation.as_str()),
            Holds::Path(pick) => call(pick, [variable]).property(KEYS.derivation.as_str()),
            Holds::Derivations => variable,
        }
    }

    fn agrees_with(&self, earlier: &Self) -> Expr {
        let (own, other) = (self.derivation(), earlier.derivation());
        let same = if earlier.holds == Holds::Derivations {
            let known = call(Function::NullIf, [other, ExprKind::List(Vec::new()).into()]);
            ExprKind::Predicate { op: PredicateOp::In, left: own.into(), right: known.into() }
                .into()
        } else {
            syntax::equal(own, other)
        };
        call(Function::Coalesce, [same, Literal::Boolean(true).into()])
    }

    /// Takes it through a projection that merges rows, as the list of their derivations.
    fn merge(&mut self, projection: &mut Projection, namer: &mut Namer) {
        let mut all = syntax::collect(self.derivation());
        if self.holds == Holds::Derivations {
            let (accumulator, variable) = (namer.name(&mut None), namer.name(&mut None));
            let first = Box::new(Expr::variable(accumulator.clone()));
            let step = ExprKind::Arithmetic {
                first,
                rest: vec![(ArithmeticOp::Add, Expr::variable(variable.clone()))],
            };
            let initial = ExprKind::List(Vec::new()).into();
            all = ExprKind::Reduce(Box::new(Reduce {
                accumulator,
                initial,
                variable,
                list: all,
                step: step.into(),
            }))
            .into();
        }
        *self = Self { variable: namer.name(&mut None), holds: Holds::Derivations };
        projection.items.push(ProjectionItem::aliased(all, self.variable.clone()));
    }
}

/// For each node variable, the relationships that a further one must agree with.
type Scope = HashMap<String, Vec<Arrival>>;

struct Rewriter<'t> {
    tasks: &'t TaskSet,
    arrivals: HashMap<String, usize>,
    scope: Scope,
    /// The scope of the rows that an item aggregates.
    ungrouped: Scope,
    namer: Namer,
}

impl Rewriter<'_> {
    /// Adds the relationships of `path` to the scope, and the conditions on them to `filter`.
    fn constrain(&mut self, path: &mut Path, optional: bool, filter: &mut Vec<Expr>) {
        let names: Vec<_> = path.nodes().map(|node| node.variable.clone()).collect();
        for (at, name) in names.into_iter().enumerate() {
            let sides = [
                (at.wrapping_sub(1), Direction::Outgoing, Function::Last),
                (at, Direction::Incoming, Function::Head),
            ];
            let arrives = |&(hop, direction, _): &(usize, _, _)| {
                path.hops
                    .get(hop)
                    .is_some_and(|hop| self.tasks.flow(&hop.relationship) == direction)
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
                    holds: rel.length.map_or(Holds::Relationship, |_| Holds::Path(pick)),
                };
                filter.extend(earlier.iter().map(|other| arrival.agrees_with(other)));
                // One that is sure to be there stands for all before it.
                if !optional && arrival.holds == Holds::Relationship {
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

    /// Takes the scope through a `WITH`, or the `RETURN` of a subquery.
    fn project(&mut self, projection: &mut Projection) {
        let before = std::mem::take(&mut self.scope);
        let merges = !syntax::can_carry(projection);
        let items = projection.items.iter();
        let kept = items.filter_map(|item| {
            Some((item.name().into(), before.get(&item.expr.as_variable()?.text)?.clone()))
        });
        let kept: Scope = kept.collect();
        self.scope = if projection.star { before } else { Scope::default() };
        self.scope.extend(kept);
        for arrival in self.scope.values_mut().flatten() {
            if merges {
                arrival.merge(projection, &mut self.namer);
            } else {
                arrival.variable =
                    syntax::carry(projection, arrival.variable.clone(), &mut self.namer);
            }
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
        let (is_single, mut returned) = (query.branches.len() == 1, Scope::default());
        for branch in &mut query.branches {
            let has_with = matches!(
                branch.clauses.first(),
                Some(Clause { kind: ClauseKind::With { .. }, .. })
            );
            let sees = has_with || *imports != Imports::LeadingWith;
            self.nested(if sees { scope.clone() } else { Scope::default() }, |this| {
                this.branch(&mut branch.clauses);
                if let Some(Clause { kind: ClauseKind::Return(projection), .. }) =
                    branch.clauses.last_mut()
                    && is_single
                {
                    // What was imported is still known outside, and cannot be returned again.
                    this.scope.retain(|node, _| !scope.contains_key(node));
                    this.project(projection);
                    returned = std::mem::take(&mut this.scope);
                }
            });
        }
        self.scope.extend(returned);
    }

    /// An item that aggregates can name only what it groups by, so it is constrained within itself,
    /// but for the aggregate's arguments.
    fn items(&mut self, projection: &mut Projection) {
        for item in &mut projection.items {
            match item.expr.has_aggregate() {
                true => {
                    let outer = std::mem::replace(&mut self.ungrouped, self.scope.clone());
                    self.nested(Scope::default(), |this| this.expr(&mut item.expr));
                    self.ungrouped = outer;
                }
                false => self.expr(&mut item.expr),
            }
        }
    }

    /// Constrains bare patterns that must all match. They cannot name their relationships, but the
    /// subquery that they stand for can. Returns that, if there is anything to constrain.
    fn exists(&mut self, matches: Vec<Match>) -> Option<ExprKind> {
        let (mut clauses, mut is_constrained) = (Vec::new(), false);
        self.nested(self.scope.clone(), |this| {
            for mut matched in matches {
                let written = matched.filter.clone();
                this.constrain_all(&mut matched.paths, false, &mut matched.filter);
                is_constrained |= matched.filter != written;
                clauses.push(ClauseKind::Match(matched).into());
            }
        });
        let query = Box::new(ast::Query::new(clauses));
        is_constrained.then_some(ExprKind::Subquery { kind: SubqueryKind::Exists, query })
    }

    fn nested(&mut self, scope: Scope, rewrite: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, scope);
        rewrite(self);
        self.scope = outer;
    }
}

impl Visitor for Rewriter<'_> {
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
                self.items(projection);
                self.project(projection);
                filter.iter_mut().for_each(|filter| self.expr(filter));
            }
            ClauseKind::Return(projection) => {
                self.items(projection);
            }
            ClauseKind::Subquery { imports, query } => self.subquery(imports, query),
            _ => visit_mut::walk_clause(self, clause),
        }
    }

    fn expr(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Pattern(path) => {
                if let Some(exists) = self.exists(vec![of_path(path)]) {
                    expr.kind = exists;
                }
            }
            ExprKind::Logical { op: LogicalOp::And, operands } => {
                let matches: Vec<_> = operands.iter().filter_map(as_match).collect();
                let together = if matches.len() > 1 { self.exists(matches) } else { None };
                operands.iter_mut().for_each(|operand| self.expr(operand));
                operands.extend(together.map(Expr::from));
            }
            ExprKind::PatternComprehension(list) => self.nested(self.scope.clone(), |this| {
                this.constrain_all(std::slice::from_mut(&mut list.path), false, &mut list.filter);
                list.filter.iter_mut().chain([&mut list.map]).for_each(|inner| this.expr(inner));
            }),
            ExprKind::Aggregate { .. } => {
                self.nested(self.ungrouped.clone(), |this| visit_mut::walk_expr(this, expr));
            }
            _ => visit_mut::walk_expr(self, expr),
        }
    }
}
