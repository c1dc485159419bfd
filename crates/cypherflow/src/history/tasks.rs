use cypherflow_graph::{ArcStr, Record};
use cypherflow_store::{Content, Key, Results, TaskState, Trace, TraceTask, Transitions};

/// How one task of a submission fared.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TaskReport {
    /// The task's id, as in the Submissions graph and in its node's `taskId`.
    pub id: u64,
    /// Its name.
    pub name: ArcStr,
    /// Its version.
    pub version: ArcStr,
    /// Its latest state.
    pub state: TaskState,
    /// Every state that it has been in.
    pub transitions: Transitions,
    /// Why it did not produce its node.
    pub reason: Option<ArcStr>,
    /// The key of the derivation that it made or found.
    pub derivation: Option<Key>,
    /// The number of its node, counted from 0 in the order of writing.
    pub node: u32,
    /// That node as the submission left it, whichever task produced it.
    pub output: Record,
}

pub(super) fn record_of(content: Content, results: &Results) -> Record {
    match content {
        Content::Own(record) => record,
        Content::Result(index) => results.node(index).clone(),
    }
}

impl TaskReport {
    /// The tasks of a submission. `results` must be at least as recent as its `trace`.
    pub(crate) fn all(trace: &[u8], results: &Results) -> Vec<Self> {
        // A submission that never had a graph has no trace. Any other was checked with the store.
        let Trace { first_task_id, nodes, tasks, .. } = Trace::read(trace).unwrap_or_default();
        let nodes: Vec<_> = nodes.into_iter().map(|content| record_of(content, results)).collect();
        let report = |(id, TraceTask { node, verdict, derivation })| TaskReport {
            id,
            name: verdict.name,
            version: verdict.version,
            state: verdict.transitions.state(),
            transitions: verdict.transitions,
            reason: verdict.reason,
            derivation: derivation.map(|index| results.derivations[index as usize].key),
            node,
            output: nodes[node as usize].clone(),
        };
        (first_task_id..).zip(tasks).map(report).collect()
    }
}
