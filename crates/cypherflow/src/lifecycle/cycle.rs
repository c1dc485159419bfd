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
    /// Fails every node on a cycle. Called when nodes still wait although nothing can run, so there
    /// is at least one.
    #[cold]
    pub(super) fn fail_cycles(&mut self) {
        let waits =
            |node: &u32| matches!(self.nodes[*node as usize].progress, Progress::Waiting(_));
        let waiting = (0..self.graph.node_count()).filter(waits);
        let edges = waiting.flat_map(|node| {
            self.nodes_read(node).into_iter().filter(waits).map(move |read| (node, read))
        });
        let reads = DiGraph::<(), ()>::from_edges(edges);

        for group in kosaraju_scc(&reads) {
            let Some(cycle) = cycle_in(&reads, &group) else { continue };
            let mut shown: Vec<_> =
                cycle.iter().take(SHOWN).map(|&node| self.describe(node)).collect();
            if cycle.len() > SHOWN {
                shown.push(format!("{} more", cycle.len() - SHOWN));
            }
            let reason = format!("{} needs node {}", shown.join(" needs "), cycle[0]);
            self.fail(cycle[0], FailureKind::Other, "is on a dependency cycle", reason);
            let failure = self.failures.len() as u32 - 1;
            for node in
                group.iter().map(|node| node.index() as u32).filter(|&node| node != cycle[0])
            {
                self.give_up(node, failure, Detail::Upstream(failure));
            }
        }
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
