//! Whether the graph, as it was written, is one that the tasks can complete.

use cypherflow_graph::Symbol;

use super::{FailureKind, Machine, instantiate::Matcher};

impl Machine {
    /// Fails each node that has a relationship that no task reads, or is `empty` and has no task.
    pub(super) fn check_shapes(&mut self, empty: &[u32], is_read: &[bool], matcher: &mut Matcher) {
        let unread = (0..)
            .zip(is_read)
            .filter(|(_, is_read)| !**is_read)
            .map(|(rel, _)| self.graph.rel(rel));
        let unread = unread
            .filter(|&(_, rel_type, to)| self.is_open(to) || self.is_mislabelled(to, rel_type))
            .map(|(_, rel_type, to)| (to, Some(rel_type)));
        let mut troubles: Vec<_> = unread.chain(empty.iter().map(|&node| (node, None))).collect();
        troubles.sort_by_key(|trouble| trouble.0);
        troubles.dedup_by_key(|trouble| trouble.0);
        for (node, unread) in troubles {
            let reason = self.explain_shape(node, unread, matcher);
            self.fail(node, FailureKind::Shape, "cannot be computed", reason);
        }
    }

    fn is_open(&self, node: u32) -> bool {
        let profile = &self.profiles[self.nodes[node as usize].profile as usize];
        !self.instances_of(node).is_empty() || !profile.rejected.is_empty()
    }

    /// Whether a task's input leads into `node`, but no task has its labels.
    fn is_mislabelled(&self, node: u32, rel_type: Symbol) -> bool {
        let has_task = || self.tasks.for_labels(self.graph.node(node).labels).next().is_some();
        self.tasks.is_input_type(rel_type) && !self.is_copy(node) && !has_task()
    }

    /// Whether any task is eligible, or was until its node failed.
    pub fn has_eligible_task(&self) -> bool {
        self.instances.iter().any(|instance| instance.was_eligible())
    }

    /// Whether eligible tasks compute or read every node and relationship.
    pub fn is_well_formed(&self) -> bool {
        let is_linked =
            |node| self.graph.outgoing(node).chain(self.graph.incoming(node)).next().is_some();
        let is_used = |node| self.eligible(node).next().is_some() || is_linked(node);
        self.reads_every_rel
            && (0..self.graph.node_count()).all(is_used)
            && self.failures.iter().all(|it| it.kind != FailureKind::Shape)
    }
}
