//! The limit on depth, enforced before anything else recurses.

use super::Checked;
use crate::ast::visit::{self, Visitor};
use crate::ast::{Clause, Expr, ExprKind, LabelExpr, NodePattern, RelationshipPattern};
use crate::{Diagnostic, MAX_NESTING, Span};

/// Refuses whatever `walk` visits if it is too deep.
pub fn limit(walk: impl FnOnce(&mut Gauge)) -> Checked {
    let mut gauge = Gauge { depth: 0, too_deep: None };
    walk(&mut gauge);
    gauge.too_deep.map_or(Ok(()), |span| Err(Diagnostic::too_deep(span)))
}

pub struct Gauge {
    depth: usize,
    too_deep: Option<Span>,
}

impl Gauge {
    fn descend(&mut self, span: Span, walk: impl FnOnce(&mut Self)) {
        if self.depth == MAX_NESTING {
            self.too_deep.get_or_insert(span);
            return;
        }
        self.depth += 1;
        walk(self);
        self.depth -= 1;
    }

    fn labels<'a>(&mut self, labels: impl IntoIterator<Item = &'a LabelExpr>, span: Span) {
        for labels in labels {
            match labels {
                LabelExpr::Label(_) | LabelExpr::Any => {}
                LabelExpr::Not(operand) => {
                    self.descend(span, |gauge| gauge.labels([&**operand], span))
                }
                LabelExpr::And(operands) | LabelExpr::Or(operands) => {
                    self.descend(span, |gauge| gauge.labels(operands, span));
                }
            }
        }
    }
}

impl Visitor<'_> for Gauge {
    fn clause(&mut self, clause: &Clause) {
        self.descend(clause.span, |gauge| visit::walk_clause(gauge, clause));
    }

    fn node(&mut self, node: &NodePattern) {
        self.labels(&node.labels, node.span);
        visit::walk_node(self, node);
    }

    fn relationship(&mut self, relationship: &RelationshipPattern) {
        self.labels(&relationship.types, relationship.span);
        visit::walk_relationship(self, relationship);
    }

    fn expr(&mut self, expr: &Expr) {
        if let ExprKind::HasLabels { labels, .. } = &expr.kind {
            self.labels([&**labels], expr.span);
        }
        self.descend(expr.span, |gauge| visit::walk_expr(gauge, expr));
    }
}
