//! Telling the overlay which relationships a submission matched.
//!
//! A write names the matched nodes that it uses, and the overlay copies those as it meets them. It
//! also copies the relationships that were matched around them, so that a task's input can follow
//! those. It takes a relationship that is "changed" to what it is as matched. So this carries each
//! matched relationship along with its rows, through whatever filters them, and adds a `SET r += {}`
//! before the next write.

use cypherflow_cypher::ast::{
    self, Clause, ClauseKind, Expr, ExprKind, Name, Projection, ProjectionItem, SetItem,
};

use crate::syntax::{self, Namer};

/// Each `WITH` that merges rows wraps what it carries in a list. Beyond this depth, or beyond this many
/// variables, they are marked before it, which keeps the statement's nesting and size in bounds.
const MAX_DEPTH: usize = 8;
const MAX_CARRIED: usize = 64;

/// A variable that holds matched relationships, in lists nested `depth` deep.
struct Matched {
    variable: Name,
    depth: usize,
}

pub(super) fn mark_matched_relationships(query: &mut ast::Query) {
    let mut marker = Marker(Namer::new("copy"));
    for branch in &mut query.branches {
        // The later clauses run after the tasks, and cannot give them anything.
        let end = branch.clauses.iter().rposition(writes).map_or(0, |last| last + 1);
        let later = branch.clauses.split_off(end);
        marker.clauses(&mut branch.clauses, false);
        branch.clauses.extend(later);
    }
}

fn writes(clause: &Clause) -> bool {
    match &clause.kind {
        ClauseKind::Subquery { query, .. } => query.writes(),
        kind => kind.is_update(),
    }
}

struct Marker(Namer);

impl Marker {
    /// Returns what the clauses' `RETURN` carries out, if it `may_return` further columns.
    fn clauses(&mut self, clauses: &mut Vec<Clause>, may_return: bool) -> Vec<Matched> {
        let mut pending = Vec::<Matched>::new();
        for mut clause in std::mem::take(clauses) {
            let is_full =
                pending.len() > MAX_CARRIED || pending.iter().any(|it| it.depth >= MAX_DEPTH);
            let must_mark = match clause.kind {
                ClauseKind::Return(_) => is_full || !may_return,
                _ => is_full || writes(&clause),
            };
            if must_mark {
                clauses.extend(pending.drain(..).map(|matched| self.mark(matched)));
            }
            match &mut clause.kind {
                ClauseKind::Match(matched) => {
                    for hop in matched.paths.iter_mut().flat_map(|path| &mut path.hops) {
                        let variable = self.0.name(&mut hop.relationship.variable);
                        pending.push(Matched {
                            variable,
                            depth: hop.relationship.length.iter().count(),
                        });
                    }
                }
                ClauseKind::With { projection, .. } | ClauseKind::Return(projection) => {
                    self.carry(projection, &mut pending);
                }
                ClauseKind::Subquery { query, .. } => {
                    // The branches of a UNION must return the same columns.
                    let is_single = query.branches.len() == 1;
                    for branch in &mut query.branches {
                        pending.extend(self.clauses(&mut branch.clauses, is_single));
                    }
                }
                _ => {}
            }
            clauses.push(clause);
        }
        let returns = matches!(clauses.last(), Some(Clause { kind: ClauseKind::Return(_), .. }));
        if returns { pending } else { Vec::new() }
    }

    /// To merge rows with `DISTINCT` is to group them by every column, so either way `collect` keeps
    /// the relationships of the rows that are merged.
    fn carry(&mut self, projection: &mut Projection, pending: &mut [Matched]) {
        let merges = !syntax::can_carry(projection);
        for Matched { variable, depth } in pending {
            if merges {
                let all = syntax::collect(Expr::variable(std::mem::replace(
                    variable,
                    self.0.name(&mut None),
                )));
                projection.items.push(ProjectionItem::aliased(all, variable.clone()));
                *depth += 1;
            } else {
                *variable = syntax::carry(projection, variable.clone(), &mut self.0);
            }
        }
    }

    fn mark(&mut self, Matched { variable, depth }: Matched) -> Clause {
        let Some(depth) = depth.checked_sub(1) else {
            let value = ExprKind::Map(Vec::new()).into();
            return ClauseKind::Set(vec![SetItem::Extend { variable, value }]).into();
        };
        let each = self.0.name(&mut None);
        let body = vec![self.mark(Matched { variable: each.clone(), depth })];
        ClauseKind::Foreach { variable: each, list: Expr::variable(variable), body }.into()
    }
}
