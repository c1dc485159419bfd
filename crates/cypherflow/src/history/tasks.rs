use cypherflow_graph::{ArcStr, NodeId, Record, Rel};
use cypherflow_store::{
    Content, Key, RESULTS_SPACE, Results, SubmissionRecord, TaskState, Trace, TraceTask,
    Transitions,
};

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
    /// What it [logged](crate::Inputs::log).
    pub log: Option<ArcStr>,
    /// The name of the worker that ran it. `None` if it did not run, or ran in the engine itself.
    pub worker: Option<ArcStr>,
    /// The index of its derivation. A key that was forgotten and computed again has several.
    pub(crate) derivation_index: Option<u32>,
}

pub(super) fn record_of(content: Content, results: &Results) -> Record {
    match content {
        Content::Own(record) => record,
        Content::Result(index) => results.node(index).clone(),
    }
}

/// A submission's own graph and its tasks, as they stood at one moment.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SubmissionGraph {
    /// Its nodes, in the order of writing. Each expansion adds an `:Expansion` node and then its own.
    pub nodes: Vec<SubmissionNode>,
    /// Its relationships, between the numbers of those nodes.
    pub relationships: Vec<Rel>,
    /// Its tasks, in the order of their ids.
    pub tasks: Vec<TaskReport>,
}

/// A node of a [`SubmissionGraph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SubmissionNode {
    /// Its labels and properties.
    pub record: Record,
    /// The equal result in Experience, if the submission recorded or found one that has not been collected.
    pub result: Option<NodeId>,
}

impl SubmissionGraph {
    /// `results` must be at least as recent as the record.
    pub(crate) fn read(of: &SubmissionRecord, results: &Results) -> Self {
        // A submission that never had a graph has no trace. Any other was checked with the store.
        let Trace { nodes, rels, tasks, .. } = Trace::read(&of.trace).unwrap_or_default();
        let node = |content: Content| SubmissionNode {
            result: match content {
                Content::Result(index) => {
                    results.graph.graph().node(index).map(|_| NodeId::new(RESULTS_SPACE, index))
                }
                Content::Own(_) => None,
            },
            record: record_of(content, results),
        };
        let nodes = Vec::from_iter(nodes.into_iter().map(node));
        let report = |TraceTask { id, node, verdict, derivation, worker }| TaskReport {
            id,
            name: verdict.name,
            version: verdict.version,
            state: verdict.transitions.state(),
            transitions: verdict.transitions,
            reason: verdict.reason,
            derivation: derivation.map(|index| results.derivations[index as usize].key),
            node,
            output: nodes[node as usize].record.clone(),
            log: of.log(id).cloned(),
            worker,
            derivation_index: derivation,
        };
        let mut tasks = Vec::from_iter(tasks.into_iter().map(report));
        tasks.sort_by_key(|task| task.id);
        Self { nodes, relationships: rels, tasks }
    }
}
