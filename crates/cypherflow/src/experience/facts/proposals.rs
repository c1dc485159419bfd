//! Facts in a cluster. A commit is a proposal, which readers see only once the log has accepted it.
//!
//! Each state of the facts has a version, and a proposal counts only on the version that it was built
//! on. Versions are random, so that what was built on a refused proposal fits nothing else.

use std::{collections::VecDeque, sync::Arc};

use cypherflow_graph::{
    Changes, Graph, GraphRead, Labels, Symbol,
    encoding::{Decoder, Encoder, Malformed},
};
use cypherflow_store::{read_facts, write_facts};
use foldhash::HashSet;

use super::{Facts, Replaced, State, Turn, is_worth_repeating};
use crate::{
    Error,
    cluster::{Kind, Receipt, Replica},
    experience::kinds::labels_in,
};

#[derive(Default)]
pub(super) struct Proposals {
    /// The version that readers see. It is 0 before the cluster's first write.
    accepted: u64,
    /// This engine's own that are on their way, each built on the one before.
    pending: VecDeque<Pending>,
    /// What the last write of another engine replaced, to be used for the next.
    replaced: Option<Replaced>,
}

struct Pending {
    version: u64,
    graph: Arc<Graph>,
    changes: Arc<Changes>,
}

/// A write, as the log has it.
pub(crate) struct Proposal<'a> {
    base: u64,
    version: u64,
    /// The labels that it gives to facts, and that none had.
    pub new_labels: Vec<Symbol>,
    batch: &'a [u8],
}

impl<'a> Proposal<'a> {
    pub fn read(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut from = Decoder::new(bytes);
        let (batch, new_labels) = (from.bytes()?, from.list(Decoder::symbol)?);
        Ok(Self { batch, new_labels, base: from.count()?, version: from.count()? })
    }

    /// All but the versions.
    fn start(before: &Graph, after: &Graph, changes: &Changes) -> Vec<u8> {
        let (mut batch, mut bytes) = (Vec::new(), Vec::new());
        let written = write_facts(after, Some(changes), |part| {
            batch.extend_from_slice(part);
            Ok(())
        });
        written.expect("only the sink can fail");
        bytes.put_count(batch.len() as u64);
        bytes.append(&mut batch);

        let nodes = changes.nodes.iter().filter_map(|&node| after.stored_node(node));
        let sets: HashSet<Labels> = nodes.map(|node| node.labels).collect();
        let labels = sets.iter().flat_map(|labels| labels.iter().copied());
        let new: HashSet<_> = labels.filter(|&it| before.estimate_nodes(Some(it)) == 0).collect();
        bytes.put_count(new.len() as u64);
        new.iter().for_each(|label| bytes.put_text(label.as_str()));
        bytes
    }
}

impl Turn {
    /// Ends the turn, and blocks until the log has accepted its changes.
    pub fn propose(self, replica: &Replica) -> Result<(), Error> {
        let (facts, version) = (Arc::clone(&self.facts), crate::random().max(1));
        let Some((receipt, replaced)) = self.send(replica, version)? else { return Ok(()) };
        if !receipt.wait_blocking().inspect_err(|_| facts.withdraw(version))? {
            return Err(overtaken());
        }
        replaced.into_iter().for_each(|replaced| facts.recycle(replaced));
        Ok(())
    }

    fn send(
        mut self,
        replica: &Replica,
        version: u64,
    ) -> Result<Option<(Receipt, Option<Replaced>)>, Error> {
        let state = self.facts.state.lock();
        let (old, is_settled) = (Arc::clone(&state.head), state.proposals.pending.is_empty());
        if state.rollbacks != self.rollbacks {
            return Err(overtaken());
        }
        drop(state);
        // Otherwise even a turn that changed nothing may have read what the log will refuse.
        if is_settled && self.changes == Changes::default() {
            return Ok(None);
        }
        let (graph, changes) = self.seal()?;
        let mut bytes = Proposal::start(&old, &graph, &changes);
        let kept = is_worth_repeating(&changes, &graph).then(|| changes.clone());

        let mut state = self.facts.state.lock();
        if state.rollbacks != self.rollbacks {
            return Err(overtaken());
        }
        self.facts.advance(&mut state, &graph);
        let Proposals { accepted, pending, .. } = &mut state.proposals;
        bytes.put_count(pending.back().map_or(*accepted, |last| last.version));
        bytes.put_count(version);
        pending.push_back(Pending { version, graph: Arc::clone(&graph), changes: changes.into() });
        drop(state);
        let receipt = replica.append(Kind::Facts, bytes);
        Ok(Some((receipt, kept.map(|changes| Replaced { old, new: graph, changes }))))
    }
}

fn overtaken() -> Error {
    Error::Contended("another engine got in first, so the write changed nothing; try again".into())
}

impl Facts {
    /// What the log has made of the facts so far, and its version.
    pub fn accepted(&self) -> (Arc<Graph>, u64) {
        let state = self.state.lock();
        (Arc::clone(state.shown()), state.proposals.accepted)
    }

    /// Shows `proposal` to readers and returns what it touched, if it `may_count` and fits.
    pub fn consider(
        &self,
        proposal: &Proposal<'_>,
        may_count: bool,
    ) -> Result<Option<Arc<Changes>>, Malformed> {
        let mut state = self.state.lock();
        if !may_count || proposal.base != state.proposals.accepted {
            drop(state);
            self.withdraw(proposal.version);
            return Ok(None);
        }
        let (old, Proposals { pending, replaced, .. }) =
            (Arc::clone(state.shown()), &mut state.proposals);
        let own = pending.front().filter(|own| own.version == proposal.version);
        let (own, replaced) =
            (own.map(|own| (Arc::clone(&own.graph), Arc::clone(&own.changes))), replaced.take());
        drop(state);
        if let Some((graph, changes)) = own {
            drop((old, replaced));
            self.accept(graph, proposal.version, &proposal.new_labels);
            return Ok(Some(changes));
        }

        let mut new = replaced.and_then(Replaced::into_spare).unwrap_or_else(|| Arc::clone(&old));
        let mut changes = Changes::default();
        read_facts(Arc::make_mut(&mut new), proposal.batch, Some(&mut changes))?;
        self.accept(Arc::clone(&new), proposal.version, &proposal.new_labels);
        if is_worth_repeating(&changes, &new) {
            let replaced = Replaced { old, new, changes: changes.clone() };
            self.state.lock().proposals.replaced = Some(replaced);
        }
        Ok(Some(changes.into()))
    }

    /// Shows readers facts that have come from a checkpoint or a folder.
    pub fn replace(&self, graph: Arc<Graph>, version: u64) {
        let _unfit = self.state.lock().proposals.replaced.take();
        let labels = labels_in(&graph);
        self.accept(graph, version, &labels);
    }

    fn accept(&self, graph: Arc<Graph>, version: u64, new_labels: &[Symbol]) {
        let before = self.shown();
        graph.adopt_indexes(&before);
        let relabelling = self.relabelling.lock();
        self.kinds.give_to_facts(new_labels);
        let mut state = self.state.lock();
        let own = state.proposals.pending.pop_front_if(|own| own.version == version);
        let undone = own.is_none().then(|| self.start_over(&mut state, &graph));
        (state.saved, state.proposals.accepted) = (Some(graph), version);
        let stale = state.aged.take();
        drop((state, relabelling, undone, stale));
        self.changed.notify_waiters();
        self.release_labels_soon();
    }

    /// Stops building on a proposal of this engine's. If the log accepts it all the same, it is applied
    /// like another engine's.
    fn withdraw(&self, version: u64) {
        let mut state = self.state.lock();
        if state.proposals.pending.iter().any(|own| own.version == version) {
            let shown = Arc::clone(state.shown());
            let undone = self.start_over(&mut state, &shown);
            drop((state, undone));
            self.release_labels_soon();
        }
    }

    /// Makes `graph` the head, and dooms a turn that is under way. Returns what is to be freed.
    fn start_over(&self, state: &mut State, graph: &Arc<Graph>) -> impl Sized + use<> {
        state.rollbacks += 1;
        (self.advance(state, graph), std::mem::take(&mut state.proposals.pending))
    }
}
