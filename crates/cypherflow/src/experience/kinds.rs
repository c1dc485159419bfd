//! A label belongs to results or to facts, never both.

use std::sync::Arc;

use cypherflow_graph::{Graph, GraphError, GraphRead, Labels, Symbol};
use cypherflow_store::Contents;
use dashmap::DashMap;
use foldhash::{HashSet, fast::RandomState};
use smallvec::SmallVec;

use crate::{
    Error,
    names::{self, EXPANSION, SNAPSHOT},
    task::TaskSet,
};

pub(crate) struct Kinds(DashMap<Symbol, Kind, RandomState>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Fact,
    Result,
    /// Written by this many running submissions, which may yet record results with it.
    Claimed(usize),
}

impl Kinds {
    pub fn new(contents: &Contents, tasks: &TaskSet) -> Self {
        let kinds = DashMap::default();
        let outputs =
            tasks.tasks.iter().map(|task| task.labels).chain([Labels::from(*SNAPSHOT), *EXPANSION]);
        let results = outputs.chain(label_sets(contents.results.graph.graph()));
        let facts = label_sets(&contents.facts).into_iter().map(|labels| (labels, Kind::Fact));
        for (labels, kind) in results.map(|labels| (labels, Kind::Result)).chain(facts) {
            for &label in labels.iter() {
                kinds.insert(label, kind);
            }
        }
        Self(kinds)
    }

    /// Keeps the tasks' output labels for results, unless facts have them.
    pub fn adopt(&self, tasks: &TaskSet) {
        tasks.tasks.iter().for_each(|task| self.import(task.labels));
    }

    /// Claims the labels that a submission wrote, unless facts have one of them.
    pub fn claim_for_results(
        self: &Arc<Self>,
        sets: impl Iterator<Item = Labels>,
    ) -> Result<Claims, Error> {
        let mut claims = Claims { kinds: None, labels: SmallVec::new() };
        for labels in sets {
            if let Some((label, purpose)) =
                labels.iter().find_map(|&label| Some((label, names::kept_for(label)?)))
            {
                return Err(Error::Refused(format!("the label :{label} is kept for {purpose}")));
            }
            for &label in labels.iter().filter(|label| !self.is(label, Kind::Result)) {
                match &mut *self.0.entry(label).or_insert(Kind::Claimed(0)) {
                    Kind::Claimed(count) => *count += 1,
                    Kind::Result => continue,
                    Kind::Fact => {
                        return Err(Error::Refused(format!(
                            ":{label} is a label of facts, which a submission cannot write; bring a \
                             fact in as in MATCH (f:{label}) CREATE (f)-[:INPUT]->(r:Result) RETURN r"
                        )));
                    }
                }
                claims.kinds.get_or_insert_with(|| Arc::clone(self));
                claims.labels.push(label);
            }
        }
        Ok(claims)
    }

    /// Claims the labels of a fact, unless results have one of them. Returns whether any is new.
    pub(super) fn claim_for_facts(&self, labels: Labels) -> Result<bool, GraphError> {
        let mut any_new = false;
        for &label in labels.iter().filter(|label| !self.is(label, Kind::Fact)) {
            if *self.0.entry(label).or_insert(Kind::Fact) != Kind::Fact {
                return Err(GraphError::Refused(format!(
                    ":{label} is a label of results, which only tasks write; submit the statement to \
                     compute it, or give the fact another label"
                )));
            }
            any_new = true;
        }
        Ok(any_new)
    }

    /// Keeps labels for results, unless facts have them.
    fn import(&self, labels: Labels) {
        for &label in labels.iter().filter(|label| !self.is(label, Kind::Result)) {
            let kind = &mut *self.0.entry(label).or_insert(Kind::Result);
            *kind = if *kind == Kind::Fact { Kind::Fact } else { Kind::Result };
        }
    }

    /// Notes that a cluster's log has given these labels to facts, whatever is under way here.
    pub(super) fn give_to_facts(&self, labels: &[Symbol]) {
        labels.iter().for_each(|&label| _ = self.0.insert(label, Kind::Fact));
    }

    /// Likewise, to results.
    pub fn give_to_results(&self, labels: impl Iterator<Item = Symbol>) {
        labels.for_each(|label| _ = self.0.insert(label, Kind::Result));
    }

    /// Frees the labels that no fact in any of `graphs` has.
    pub(super) fn release_facts(&self, graphs: &[&Graph]) {
        let is_used = |label| graphs.iter().any(|graph| graph.estimate_nodes(Some(label)) > 0);
        self.0.retain(|&label, kind| *kind != Kind::Fact || is_used(label));
    }

    pub fn is_of_results(&self, label: Symbol) -> bool {
        self.is(&label, Kind::Result)
    }

    #[inline]
    fn is(&self, label: &Symbol, kind: Kind) -> bool {
        self.0.get(label).is_some_and(|known| *known == kind)
    }
}

/// The labels of the nodes that `graph` holds, expired or not. One may be listed more than once.
pub(super) fn labels_in(graph: &Graph) -> Vec<Symbol> {
    label_sets(graph).iter().flat_map(|labels| labels.iter().copied()).collect()
}

fn label_sets(graph: &Graph) -> HashSet<Labels> {
    let mut last = Labels::default();
    graph
        .nodes_from(0)
        .map(|(_, node)| node.labels)
        .filter(|&labels| std::mem::replace(&mut last, labels) != labels)
        .collect()
}

/// Labels that a running submission holds. They are freed on drop, unless they are kept.
pub(crate) struct Claims {
    kinds: Option<Arc<Kinds>>,
    labels: SmallVec<[Symbol; 2]>,
}

impl Claims {
    /// Holds the labels of `other` from now on.
    pub fn take_over(&mut self, other: &mut Self) {
        self.kinds = self.kinds.take().or(other.kinds.take());
        self.labels.append(&mut other.labels);
    }

    /// Makes those that are among `recorded` labels of results for good.
    pub fn keep(&self, recorded: impl Iterator<Item = Labels>) {
        let Some(kinds) = &self.kinds else { return };
        for labels in recorded.collect::<HashSet<_>>() {
            for &label in labels.iter().filter(|label| self.labels.contains(label)) {
                kinds.0.insert(label, Kind::Result);
            }
        }
    }
}

impl Drop for Claims {
    fn drop(&mut self) {
        let Some(kinds) = &self.kinds else { return };
        for label in &self.labels {
            kinds.0.remove_if_mut(label, |_, kind| {
                if let Kind::Claimed(count) = kind {
                    *count -= 1;
                }
                *kind == Kind::Claimed(0)
            });
        }
    }
}
