//! Bringing matched relationships into a submission's graph.
//!
//! A write names the matched nodes that it uses, and the overlay copies those as it meets them. The
//! relationships that were matched around such a node are copied too, so that a task's input can
//! follow them. The overlay copies a relationship that is "changed" to what it is, so this adds a
//! `SET r += {}` for each.

use cypherflow_cypher::ast::{
    self, Clause, ClauseKind, Expr, ExprKind, Name, NodePattern, SetItem,
    visit::{self, Visitor},
};
use foldhash::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use crate::syntax::{self, Namer};

pub(super) fn copy_matched_relationships(query: &mut ast::Query) {
    for branch in &mut query.branches {
        let mut namer = Namer::new("copy");
        let wanted = wanted_rels(&mut branch.clauses, &mut namer);
        if wanted.is_empty() {
            continue;
        }
        // Each is a variable, and whether it holds a list.
        let mut pending: Vec<(Name, bool)> = Vec::new();
        for mut clause in std::mem::take(&mut branch.clauses) {
            match &mut clause.kind {
                ClauseKind::Match(matched) => {
                    let rels = matched.paths.iter().flat_map(ast::Path::relationships);
                    let named =
                        rels.filter_map(|rel| Some((rel.variable.clone()?, rel.length.is_some())));
                    pending.extend(named.filter(|(name, _)| wanted.contains(name.as_str())));
                }
                ClauseKind::With { projection, .. } if syntax::can_carry(projection) => {
                    for (name, _) in &mut pending {
                        *name = syntax::carry(projection, name.clone(), &mut namer);
                    }
                }
                // After a WITH that merges rows, they could no longer be named.
                kind if kind.is_update()
                    || matches!(kind, ClauseKind::With { .. } | ClauseKind::Subquery { .. }) =>
                {
                    let touches =
                        pending.drain(..).map(|(name, list)| touch(name, list, &mut namer));
                    branch.clauses.extend(touches);
                }
                _ => {}
            }
            branch.clauses.push(clause);
        }
    }
}

fn touch(variable: Name, is_list: bool, namer: &mut Namer) -> Clause {
    if is_list {
        let each = namer.name(&mut None);
        let body = vec![touch(each.clone(), false, namer)];
        return ClauseKind::Foreach { variable: each, list: Expr::variable(variable), body }.into();
    }
    ClauseKind::Set(vec![SetItem::Extend { variable, value: ExprKind::Map(Vec::new()).into() }])
        .into()
}

/// Names the matched elements, and returns the relationships that are connected, through what was
/// matched, to a node that a write uses.
fn wanted_rels(clauses: &mut [Clause], namer: &mut Namer) -> HashSet<String> {
    let (mut numbers, mut groups) = (HashMap::<String, usize>::default(), UnionFind::new_empty());
    let mut number = |name: &str, groups: &mut UnionFind<usize>| {
        *numbers.entry(name.into()).or_insert_with(|| groups.new_set())
    };
    let (mut rels, mut used) = (Vec::new(), WrittenNodes::default());
    for clause in clauses {
        let mut joined = Vec::new();
        match &mut clause.kind {
            ClauseKind::Match(matched) => {
                for path in matched.paths.iter_mut().filter(|path| !path.hops.is_empty()) {
                    namer.name_all(path);
                    for (left, rel, right) in syntax::steps(path) {
                        let [left, rel, right] =
                            [&left.variable, &rel.variable, &right.variable].map(syntax::text);
                        joined.push((left, right));
                        rels.push((rel.to_owned(), number(left, &mut groups)));
                    }
                }
            }
            ClauseKind::With { projection, .. } => {
                let items = projection.items.iter();
                joined.extend(
                    items.filter_map(|item| Some((item.expr.as_variable()?.as_str(), item.name()))),
                );
            }
            kind if kind.is_update() || matches!(kind, ClauseKind::Subquery { .. }) => {
                used.clause(clause);
                continue;
            }
            _ => {}
        }
        for (a, b) in joined {
            let (a, b) = (number(a, &mut groups), number(b, &mut groups));
            groups.union(a, b);
        }
    }
    let used = used.0.iter().filter_map(|name| numbers.get(name));
    let used: HashSet<_> = used.map(|&node| groups.find(node)).collect();
    rels.into_iter()
        .filter(|(_, node)| used.contains(&groups.find(*node)))
        .map(|rel| rel.0)
        .collect()
}

/// The variables of the nodes in the patterns of writes.
#[derive(Default)]
struct WrittenNodes(Vec<String>);

impl<'a> Visitor<'a> for WrittenNodes {
    fn node(&mut self, node: &'a NodePattern) {
        self.0.extend(node.variable.as_ref().map(|name| name.text.clone()));
        visit::walk_node(self, node);
    }
}
