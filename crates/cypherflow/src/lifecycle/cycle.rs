//! Finding and naming dependency cycles.

use foldhash::{HashMap, HashSet};
use petgraph::{
    algo::kosaraju_scc,
    graph::{DiGraph, NodeIndex},
};

use super::{Detail, FailureKind, Machine, Progress};

/// How many nodes of a cycle its message shows.
const SHOWN: usize = 8;

impl Machine {
    /// Fails every node on a cycle of reads, and returns whether there was one. Called when nodes
    /// still wait although nothing can run.
    #[cold]
    pub(super) fn fail_cycles(&mut self) -> bool {
        let failures = self.failures.len();
        let waits =
            |node: &u32| matches!(self.nodes[*node as usize].progress, Progress::Waiting(_));
        let waiting = (0..self.graph.node_count()).filter(waits);
        let edges = waiting.flat_map(|node| {
            self.nodes_read(node).into_iter().filter(waits).map(move |read| (node, read))
        });
        let reads = DiGraph::<(), ()>::from_edges(edges);

        for group in kosaraju_scc(&reads) {
            let Some(cycle) = cycle_in(&reads, &group) else { continue };
            let reason = self.show_cycle(&cycle);
            self.fail(cycle[0], FailureKind::Other, "is on a dependency cycle", reason);
            let failure = self.failures.len() as u32 - 1;
            for node in
                group.iter().map(|node| node.index() as u32).filter(|&node| node != cycle[0])
            {
                self.give_up(node, failure, Detail::Upstream(failure));
            }
        }
        self.failures.len() > failures
    }

    /// Aborts a task on each cycle that leads through expansions. The failure then spreads as usual.
    #[cold]
    pub(super) fn fail_recursions(&mut self) {
        let is_unsettled = |node: &u32| {
            matches!(
                self.nodes[*node as usize].progress,
                Progress::Waiting(_) | Progress::Producing
            )
        };
        let (mut edges, mut waiters) = (Vec::new(), HashMap::default());
        for node in (0..self.graph.node_count()).filter(is_unsettled) {
            let reads = self.nodes_read(node).into_iter().filter(is_unsettled);
            edges.extend(reads.map(|read| (node, read)));
        }
        for (nodes, instances) in self.awaited_sections() {
            edges.extend(nodes.clone().filter(is_unsettled).map(|node| (nodes.start, node)));
            for &instance in instances {
                let node = self.instances[instance as usize].node;
                waiters.insert(node, instance);
                edges.push((node, nodes.start));
            }
        }
        let needs = DiGraph::<(), ()>::from_edges(edges);
        for group in kosaraju_scc(&needs) {
            let Some(mut cycle) = cycle_in(&needs, &group) else { continue };
            cycle.retain(|&node| self.nodes[node as usize].progress != Progress::Given);
            let Some(start) = cycle.iter().position(|node| waiters.contains_key(node)) else {
                continue;
            };
            cycle.rotate_left(start);
            let reason =
                format!("its expansion is on a dependency cycle: {}", self.show_cycle(&cycle));
            self.stop_waiting(waiters[&cycle[0]], &reason);
        }
    }

    fn show_cycle(&self, cycle: &[u32]) -> String {
        let mut shown: Vec<_> = cycle.iter().take(SHOWN).map(|&node| self.describe(node)).collect();
        if cycle.len() > SHOWN {
            shown.push(format!("{} more", cycle.len() - SHOWN));
        }
        format!("{} needs node {}", shown.join(" needs "), cycle[0])
    }
}

/// One cycle among the nodes of a strongly connected `group`, unless it is a lone node with no loop.
fn cycle_in(reads: &DiGraph<(), ()>, group: &[NodeIndex]) -> Option<Vec<u32>> {
    let members: HashSet<_> = group.iter().collect();
    let (mut walk, mut seen) = (Vec::new(), HashMap::default());
    let mut node = *group.iter().min()?;
    while !seen.contains_key(&node) {
        seen.insert(node, walk.len());
        walk.push(node.index() as u32);
        node = reads.neighbors(node).find(|next| members.contains(next))?;
    }
    Some(walk.split_off(seen[&node]))
}
