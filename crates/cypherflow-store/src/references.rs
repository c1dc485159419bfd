//! Whether all that results and history refer to is there.
//!
//! Readers rely on it. A folder has only ever been written by the store, so only a backup is checked.

use cypherflow_graph::encoding::Malformed;

use crate::{Content, Contents, Results, Trace};

pub(crate) fn check(Contents { results, history, .. }: &Contents) -> Result<(), Malformed> {
    let is_in_graph = |node| results.graph.graph().node(node).is_some();
    if !results.whole(0).all(|(index, _)| results.nodes_of(index).all(is_in_graph)) {
        return Err(Malformed("a derivation refers to a node that is missing"));
    }
    // A trace that cannot be read counts as empty, as it does for its readers.
    let mut traces = history.iter().filter_map(|record| Trace::read(&record.trace).ok());
    match traces.all(|trace| is_complete(&trace, results)) {
        true => Ok(()),
        false => Err(Malformed("a submission refers to something that is missing")),
    }
}

fn is_complete(Trace { nodes, rels, tasks, .. }: &Trace, results: &Results) -> bool {
    let is_stored = |node: &Content| match *node {
        Content::Result(index) => results.find_node(index).is_some(),
        Content::Own(_) => true,
    };
    let is_derivation =
        |index| results.derivations.get(index as usize).is_some_and(|it| !it.is_gap());
    let ends = rels.iter().flat_map(|rel| [rel.from, rel.to]);
    nodes.iter().all(is_stored)
        && ends.chain(tasks.iter().map(|task| task.node)).all(|node| (node as usize) < nodes.len())
        && tasks.iter().filter_map(|task| task.derivation).all(is_derivation)
}
