//! The one description of what each part of a tree contains, as shared and as mutable walkers.

use super::visit::Visitor;
use super::{Expr, ExprKind, Query};

macro_rules! walkers {
    ([$($life:lifetime)?] $($mut:ident)?) => {
        use crate::ast::*;

        /// Each method walks into its argument's children, in source order. Override those you
        /// need, and call the matching `walk_` function to go on downwards.
        pub trait Visitor<$($life)?> {
            /// A query or subquery.
            fn query(&mut self, query: &$($life)? $($mut)? Query) {
                walk_query(self, query);
            }
            /// A clause.
            fn clause(&mut self, clause: &$($life)? $($mut)? Clause) {
                walk_clause(self, clause);
            }
            /// A path pattern.
            fn path(&mut self, path: &$($life)? $($mut)? Path) {
                walk_path(self, path);
            }
            /// A node pattern.
            fn node(&mut self, node: &$($life)? $($mut)? NodePattern) {
                walk_node(self, node);
            }
            /// A relationship pattern.
            fn relationship(&mut self, relationship: &$($life)? $($mut)? RelationshipPattern) {
                walk_relationship(self, relationship);
            }
            /// An expression.
            fn expr(&mut self, expr: &$($life)? $($mut)? Expr) {
                walk_expr(self, expr);
            }
            /// Every mention of a variable, whether it binds or reads it.
            fn variable(&mut self, _name: &$($life)? $($mut)? Name) {}
        }

        /// Visits the clauses of each branch.
        pub fn walk_query<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, query: &$($life)? $($mut)? Query) {
            for branch in &$($mut)? query.branches {
                for clause in &$($mut)? branch.clauses {
                    v.clause(clause);
                }
            }
        }

        /// Visits the children of a clause.
        pub fn walk_clause<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, clause: &$($life)? $($mut)? Clause) {
            match &$($mut)? clause.kind {
                ClauseKind::Match(Match { paths, filter, .. }) => {
                    for path in paths {
                        v.path(path);
                    }
                    exprs(v, filter);
                }
                ClauseKind::Unwind { list, variable } => {
                    v.expr(list);
                    v.variable(variable);
                }
                ClauseKind::With { projection, filter } => {
                    walk_projection(v, projection);
                    exprs(v, filter);
                }
                ClauseKind::Return(projection) => walk_projection(v, projection),
                ClauseKind::Create(paths) => {
                    for path in paths {
                        v.path(path);
                    }
                }
                ClauseKind::Merge(merge) => {
                    v.path(&$($mut)? merge.path);
                    walk_set(v, &$($mut)? merge.on_create);
                    walk_set(v, &$($mut)? merge.on_match);
                }
                ClauseKind::Set(items) => walk_set(v, items),
                ClauseKind::Remove(items) => {
                    for item in items {
                        match item {
                            RemoveItem::Property { target, .. } => v.expr(target),
                            RemoveItem::ByKey { target, key } => {
                                v.expr(target);
                                v.expr(key);
                            }
                            RemoveItem::Labels { variable, .. } => v.variable(variable),
                        }
                    }
                }
                ClauseKind::Delete { targets, .. } => exprs(v, targets),
                ClauseKind::Foreach { variable, list, body } => {
                    v.variable(variable);
                    v.expr(list);
                    for clause in body {
                        v.clause(clause);
                    }
                }
                ClauseKind::Call(ProcedureCall { arguments, yields, .. }) => {
                    if let Some(arguments) = arguments {
                        exprs(v, arguments);
                    }
                    if let Yield::Items { items, filter } = yields {
                        for YieldItem { field, alias } in items {
                            v.variable(match alias {
                                Some(alias) => alias,
                                None => field,
                            });
                        }
                        exprs(v, filter);
                    }
                }
                ClauseKind::Subquery { imports, query } => {
                    if let Imports::Variables(names) = imports {
                        variables(v, names);
                    }
                    v.query(query);
                }
            }
        }

        /// Visits the path's variable, nodes and relationships.
        pub fn walk_path<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, path: &$($life)? $($mut)? Path) {
            variables(v, &$($mut)? path.variable);
            v.node(&$($mut)? path.start);
            for Hop { relationship, node } in &$($mut)? path.hops {
                v.relationship(relationship);
                v.node(node);
            }
        }

        /// Visits the node's variable, properties and filter.
        pub fn walk_node<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, node: &$($life)? $($mut)? NodePattern) {
            variables(v, &$($mut)? node.variable);
            boxed(v, &$($mut)? node.properties);
            boxed(v, &$($mut)? node.filter);
        }

        /// Visits the relationship's variable, properties and filter.
        pub fn walk_relationship<$($life,)? V: Visitor<$($life)?> + ?Sized>(
            v: &mut V,
            relationship: &$($life)? $($mut)? RelationshipPattern,
        ) {
            variables(v, &$($mut)? relationship.variable);
            boxed(v, &$($mut)? relationship.properties);
            boxed(v, &$($mut)? relationship.filter);
        }

        /// Visits the children of an expression.
        pub fn walk_expr<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, expr: &$($life)? $($mut)? Expr) {
            match &$($mut)? expr.kind {
                ExprKind::Literal(_) | ExprKind::Parameter(_) => {}
                ExprKind::Variable(name) => v.variable(name),
                ExprKind::List(operands)
                | ExprKind::Logical { operands, .. }
                | ExprKind::Function { arguments: operands, .. }
                | ExprKind::Aggregate { arguments: operands, .. } => exprs(v, operands),
                ExprKind::Map(entries) => seconds(v, entries),
                ExprKind::Property { target, .. }
                | ExprKind::HasLabels { target, .. }
                | ExprKind::Unary { operand: target, .. } => v.expr(target),
                ExprKind::Index { target: left, index: right }
                | ExprKind::Predicate { left, right, .. } => {
                    v.expr(left);
                    v.expr(right);
                }
                ExprKind::Slice { target, from, to } => {
                    v.expr(target);
                    boxed(v, from);
                    boxed(v, to);
                }
                ExprKind::Arithmetic { first, rest } => {
                    v.expr(first);
                    seconds(v, rest);
                }
                ExprKind::Comparison { first, rest } => {
                    v.expr(first);
                    seconds(v, rest);
                }
                ExprKind::Case(case) => {
                    exprs(v, &$($mut)? case.subject);
                    for (when, then) in &$($mut)? case.branches {
                        v.expr(when);
                        v.expr(then);
                    }
                    exprs(v, &$($mut)? case.otherwise);
                }
                ExprKind::ListComprehension(comprehension) => {
                    walk_iteration(v, &$($mut)? comprehension.iteration);
                    exprs(v, &$($mut)? comprehension.map);
                }
                ExprKind::Quantified { iteration, .. } => walk_iteration(v, iteration),
                ExprKind::Reduce(reduce) => {
                    v.variable(&$($mut)? reduce.accumulator);
                    v.expr(&$($mut)? reduce.initial);
                    v.variable(&$($mut)? reduce.variable);
                    v.expr(&$($mut)? reduce.list);
                    v.expr(&$($mut)? reduce.step);
                }
                ExprKind::MapProjection { target, items } => {
                    v.expr(target);
                    for item in items {
                        if let MapProjectionItem::Entry(_, value) = item {
                            v.expr(value);
                        }
                    }
                }
                ExprKind::Pattern(path) | ExprKind::ShortestPath(path) => v.path(path),
                ExprKind::PatternComprehension(comprehension) => {
                    v.path(&$($mut)? comprehension.path);
                    exprs(v, &$($mut)? comprehension.filter);
                    v.expr(&$($mut)? comprehension.map);
                }
                ExprKind::Subquery { query, .. } => v.query(query),
            }
        }

        fn walk_projection<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, projection: &$($life)? $($mut)? Projection) {
            for ProjectionItem { expr, alias, .. } in &$($mut)? projection.items {
                v.expr(expr);
                variables(v, alias);
            }
            for SortItem { expr, .. } in &$($mut)? projection.order_by {
                v.expr(expr);
            }
            boxed(v, &$($mut)? projection.skip);
            boxed(v, &$($mut)? projection.limit);
        }

        fn walk_set<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, items: &$($life)? $($mut)? [SetItem]) {
            for item in items {
                match item {
                    SetItem::Property { target, value, .. } => {
                        v.expr(target);
                        v.expr(value);
                    }
                    SetItem::ByKey { target, key, value } => {
                        v.expr(target);
                        v.expr(key);
                        v.expr(value);
                    }
                    SetItem::Replace { variable, value } | SetItem::Extend { variable, value } => {
                        v.variable(variable);
                        v.expr(value);
                    }
                    SetItem::Labels { variable, .. } => v.variable(variable),
                }
            }
        }

        fn walk_iteration<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, iteration: &$($life)? $($mut)? Iteration) {
            v.variable(&$($mut)? iteration.variable);
            v.expr(&$($mut)? iteration.list);
            exprs(v, &$($mut)? iteration.filter);
        }

        fn exprs<'a, V: Visitor<$($life)?> + ?Sized>(v: &mut V, exprs: impl IntoIterator<Item = &'a $($mut)? Expr>) {
            for expr in exprs {
                v.expr(expr);
            }
        }

        fn variables<'a, V: Visitor<$($life)?> + ?Sized>(v: &mut V, names: impl IntoIterator<Item = &'a $($mut)? Name>) {
            for name in names {
                v.variable(name);
            }
        }

        fn seconds<$($life,)? T, V: Visitor<$($life)?> + ?Sized>(v: &mut V, pairs: &$($life)? $($mut)? [(T, Expr)]) {
            for (_, expr) in pairs {
                v.expr(expr);
            }
        }

        fn boxed<$($life,)? V: Visitor<$($life)?> + ?Sized>(v: &mut V, expr: &$($life)? $($mut)? Option<Box<Expr>>) {
            if let Some(expr) = expr {
                v.expr(expr);
            }
        }
    };
}

/// Reads a tree.
///
/// ```
/// use cypherflow_cypher::ast::{Expr, Name, visit::Visitor};
///
/// struct Mentions<'a>(Vec<&'a str>);
/// impl<'a> Visitor<'a> for Mentions<'a> {
///     fn variable(&mut self, name: &'a Name) {
///         self.0.push(name.as_str());
///     }
/// }
///
/// let expr = Expr::variable("a").property("value");
/// let mut mentions = Mentions(Vec::new());
/// mentions.expr(&expr);
/// assert_eq!(mentions.0, ["a"]);
/// ```
pub mod visit {
    walkers!(['a]);
}

/// Rewrites a tree in place.
pub mod visit_mut {
    walkers!([] mut);
}

impl Expr {
    /// Calls `f` on each nearest expression inside this one, through patterns and subqueries.
    pub fn for_each_child<'a>(&'a self, f: impl FnMut(&'a Expr)) {
        struct Children<F>(F);
        impl<'a, F: FnMut(&'a Expr)> Visitor<'a> for Children<F> {
            fn expr(&mut self, expr: &'a Expr) {
                self.0(expr);
            }
        }
        visit::walk_expr(&mut Children(f), self);
    }

    /// Its outermost calls of aggregate functions. Those of a subquery belong to the subquery.
    pub fn aggregates(&self) -> Vec<&Expr> {
        struct Search<'a>(Vec<&'a Expr>);
        impl<'a> Visitor<'a> for Search<'a> {
            fn query(&mut self, _: &Query) {}
            fn expr(&mut self, expr: &'a Expr) {
                match expr.kind {
                    ExprKind::Aggregate { .. } => self.0.push(expr),
                    _ => visit::walk_expr(self, expr),
                }
            }
        }
        let mut search = Search(Vec::new());
        search.expr(self);
        search.0
    }

    /// Whether it has any [`aggregates`](Self::aggregates).
    pub fn has_aggregate(&self) -> bool {
        !self.aggregates().is_empty()
    }
}
