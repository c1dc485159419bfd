//! Which tasks of a submission ran because others did.

use cypherflow_store::TaskState;
use foldhash::HashMap;

use super::Explanation;
use crate::{
    SubmissionGraph,
    names::{EXPANDED, EXPANSION, RETURNED},
};

pub(super) struct Influence {
    /// For each node, a task that ran and so may have changed it.
    changers: Vec<Option<u64>>,
    /// The first node of each expansion, and the task that it answered, with whether that ran.
    sections: Vec<(u32, Option<(bool, u64)>)>,
}

impl Influence {
    pub fn of(graph: &SubmissionGraph) -> Self {
        let mut producers = vec![None; graph.nodes.len()];
        for task in graph.tasks.iter().filter(|task| task.derivation.is_some()) {
            producers[task.node as usize] = Some((task.state == TaskState::Computed, task.id));
        }
        let changers = producers.iter().map(|it| it.filter(|it| it.0).map(|it| it.1));
        let mut changers = Vec::from_iter(changers);

        let (mut parents, mut answered) = (HashMap::default(), HashMap::<_, Vec<_>>::default());
        for rel in &graph.relationships {
            if rel.rel_type == *EXPANDED {
                let parent = parents.entry(rel.from).or_insert(None);
                *parent = producers[rel.to as usize].max(*parent);
            } else if rel.rel_type == *RETURNED {
                answered.entry(rel.from).or_default().push(rel.to);
            }
        }
        // A cached expansion passes on the changes inside it.
        let mut waiting = Vec::from_iter(answered.keys().copied());
        waiting.sort_unstable();
        while let Some(node) = waiting.pop() {
            let Some(changer) = changers[node as usize] else { continue };
            for above in answered.remove(&node).unwrap_or_default() {
                changers[above as usize].get_or_insert(changer);
                waiting.push(above);
            }
        }
        let starts = (0..).zip(&graph.nodes).filter(|(_, node)| node.record.labels == *EXPANSION);
        let sections = starts.map(|(first, _)| (first, parents.get(&first).copied().flatten()));
        Self { changers, sections: sections.collect() }
    }

    fn parent(&self, node: u32) -> Option<(bool, u64)> {
        self.sections[self.sections.partition_point(|it| it.0 <= node).checked_sub(1)?].1
    }

    /// The task whose expansion holds `node`.
    pub fn within(&self, node: u32) -> Option<u64> {
        self.parent(node).map(|parent| parent.1)
    }

    /// The task that ran and computed `source`, or else wrote the expansion that holds `node`.
    pub fn behind(&self, node: u32, source: Option<u32>) -> Option<u64> {
        let writer = || self.parent(node).filter(|parent| parent.0).map(|parent| parent.1);
        source
            .filter(|&source| source != node)
            .and_then(|source| self.changers[source as usize])
            .or_else(writer)
    }
}

/// Puts root causes first, and every other task after the one that it followed from.
pub(super) fn roots_first(all: &mut [Explanation]) {
    let mut followers = HashMap::<_, Vec<_>>::default();
    all.iter().for_each(|it| followers.entry(it.after).or_default().push(it.task.id));
    let (mut order, mut ranks) = (followers.remove(&None).unwrap_or_default(), HashMap::default());
    while let Some(&id) = order.get(ranks.len()) {
        ranks.insert(id, ranks.len());
        order.extend(followers.remove(&Some(id)).unwrap_or_default());
    }
    all.sort_by_cached_key(|it| ranks.get(&it.task.id).copied().unwrap_or(usize::MAX));
}
