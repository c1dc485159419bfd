//! What explanations read of the results. Only this module knows how those are numbered.

use cypherflow_graph::{ArcStr, Labels, NodeId, Record, Rel};
use cypherflow_store::{Key, RESULTS_SPACE, Recipe};

use crate::experience::{Ledger, ResultsView, Versions};

/// One computation that Experience has recorded.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Derivation {
    /// Its cache key.
    pub key: Key,
    /// The name of its task.
    pub task: ArcStr,
    /// That task's version.
    pub version: ArcStr,
    /// The id of the task that made it.
    pub task_id: u64,
    /// Whether it came from another engine of a cluster. Its id is then that of no task here.
    pub is_foreign: bool,
    /// When it finished, in milliseconds since 1970.
    pub time: u64,
    /// How long it took, in seconds.
    pub cost: f32,
    /// The result that it produced.
    pub output: NodeId,
    /// Which of that result's properties were written, not computed.
    pub parameters: Labels,
}

impl Derivation {
    /// The task that made it, in words, such as `task 7`.
    pub fn maker(&self) -> String {
        match self.is_foreign {
            true => "a task of another engine".into(),
            false => format!("task {}", self.task_id),
        }
    }
}

/// A snapshot. Its indexes mean nothing outside it.
pub(super) struct Recorded(ResultsView);

/// A derivation in a snapshot.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub index: u32,
    pub stored: &'a cypherflow_store::Derivation,
    pub recipe: &'a Recipe,
}

impl Entry<'_> {
    pub fn describe(self) -> Derivation {
        let Self { stored, recipe, .. } = self;
        Derivation {
            key: stored.key,
            task: recipe.task.clone(),
            version: recipe.version.clone(),
            task_id: stored.task_id,
            is_foreign: recipe.is_foreign,
            time: stored.time,
            cost: stored.cost,
            output: result_id(stored.output),
            parameters: recipe.parameters,
        }
    }
}

pub(super) fn result_id(index: u32) -> NodeId {
    NodeId::new(RESULTS_SPACE, index)
}

impl Recorded {
    pub fn of(ledger: &Ledger) -> Self {
        Self(ledger.view(Versions::All))
    }

    pub fn entry(&self, index: u32) -> Entry<'_> {
        let results = self.0.results();
        let stored = &results.derivations[index as usize];
        Entry { index, stored, recipe: &results.recipes[stored.recipe as usize] }
    }

    /// Those that have not been collected, oldest first.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.0.results().whole(0).map(|(index, _)| self.entry(index))
    }

    /// Whether it is one of those, or a collected one that the history mentions, whose inputs are gone.
    pub fn has(&self, index: u32) -> bool {
        self.0.results().derivations.get(index as usize).is_some_and(|it| !it.is_gap())
    }

    /// The latest derivation with this key, even if it has been forgotten.
    pub fn find(&self, key: Key) -> Option<u32> {
        self.entries().filter(|entry| entry.stored.key == key).last().map(|entry| entry.index)
    }

    pub fn index_of(&self, node: NodeId) -> Option<u32> {
        let exists = self.0.results().graph.graph().node(node.index()).is_some();
        (node.space() == RESULTS_SPACE && exists).then(|| node.index())
    }

    pub fn node(&self, index: u32) -> &Record {
        self.0.results().node(index)
    }

    pub fn is_given(&self, node: u32) -> bool {
        self.0.is_given(node)
    }

    /// The derivations that produced a node, oldest first.
    pub fn producers(&self, node: u32) -> Vec<u32> {
        let mut producers = Vec::from_iter(self.0.producers(node));
        producers.reverse();
        producers
    }

    /// The relationships that a derivation read.
    pub fn reads(&self, derivation: u32) -> impl Iterator<Item = &Rel> {
        self.0.results().read_by(derivation)
    }
}
