//! Hash joins between the unconnected parts of a pattern.

use cypherflow_cypher::ast::ComparisonOp;

use super::{
    order::{Planner, SMALL_PATTERN},
    pattern::Pattern,
};
use crate::{
    Pass,
    plan::{Expr, HashJoin, Op, Operation, Slot},
};

impl Planner<'_, '_> {
    /// Binds everything that is connected to `node` through a hash table, if an equality ties it to
    /// what is bound already.
    pub fn join(&mut self, node: Slot) -> bool {
        let pattern = self.pattern;
        if !self.has(Pass::HashJoin)
            || pattern.slots.len() + pattern.conditions.len() > SMALL_PATTERN
        {
            return false;
        }
        let Some((slots, edges)) = self.part_around(node) else { return false };
        // Later slots are the expression's own.
        let inside = |expr: &Expr| {
            expr.reads_only(|slot| slots.contains(&slot) || slot >= pattern.slots.end)
        };
        let outside = |expr: &Expr| expr.reads_only(|slot| self.is_bound(slot));
        let open = |at: &usize| !self.items[*at].placed && !pattern.conditions[*at].is_random();
        let open: Vec<_> = (0..pattern.conditions.len()).filter(open).collect();
        let equality = open.iter().find_map(|&at| {
            let Expr { op: Operation::Compare(ComparisonOp::Equal), args, .. } =
                &pattern.conditions[at]
            else {
                return None;
            };
            let mut sides = [(&args[0], &args[1]), (&args[1], &args[0])].into_iter();
            sides.find(|(build, probe)| {
                inside(build) && !outside(build) && outside(probe) && !inside(probe)
            })
        });
        let Some((build_key, probe_key)) = equality else { return false };

        let own =
            |&at: &usize| inside(&pattern.conditions[at]) && pattern.conditions[at].is_safe_test();
        let own: Vec<_> = open.into_iter().filter(own).collect();
        let nodes = pattern.nodes().filter(|node| slots.contains(node));
        let part = Pattern {
            slots: pattern.slots.clone(),
            elements: nodes.map(|node| vec![node]).collect(),
            edges: edges.iter().map(|&at| pattern.edges[at].clone()).collect(),
            conditions: own.iter().map(|&at| pattern.conditions[at].clone()).collect(),
            derived: Vec::new(),
        };
        let ops = self.compiler.order(&part);
        let build = self.compiler.program_of(ops);
        own.into_iter().for_each(|at| self.items[at].placed = true);
        edges.into_iter().for_each(|at| self.followed[at] = true);
        probe_key.for_each_slot(&mut |slot| self.derive(slot));
        slots.iter().for_each(|&slot| self.bind(slot));
        // The equality stays as a filter, since the table finds null and NaN equal to themselves.
        let (build_key, probe_key) = (build_key.clone(), probe_key.clone());
        self.ops.push(Op::HashJoin(Box::new(HashJoin { build, build_key, probe_key, slots })));
        self.ops.extend(
            part.edges.iter().filter(|edge| edge.contested).map(|edge| Op::Claim(edge.rel)),
        );
        true
    }

    /// The slots and edges that are connected to `node`, unless one has a variable length.
    fn part_around(&self, node: Slot) -> Option<(Vec<Slot>, Vec<usize>)> {
        let (mut slots, mut edges, mut next) = (vec![node], Vec::new(), 0);
        while let Some(&slot) = slots.get(next) {
            next += 1;
            for (at, edge) in self.pattern.edges.iter().enumerate() {
                if (edge.left != slot && edge.right != slot) || edges.contains(&at) {
                    continue;
                }
                if edge.length.is_some() {
                    return None;
                }
                edges.push(at);
                for slot in [edge.left, edge.rel, edge.right] {
                    if !slots.contains(&slot) {
                        slots.push(slot);
                    }
                }
            }
        }
        Some((slots, edges))
    }
}
