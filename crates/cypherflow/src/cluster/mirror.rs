//! How far an engine has followed the log, and what it has learned beside the results and the facts.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use cypherflow_graph::{
    Changes, Graph, GraphRead, Symbol,
    encoding::{Decoder, Encoder, Malformed},
};
use cypherflow_store::Membership;
use parking_lot::Mutex;

use super::{Lease, apply::Stamp, lease::Queue, repeats::Repeats};
use crate::{
    engine::Shared,
    experience::{Facts, Ledger, Linked, Proposal},
};

pub(crate) struct Mirror {
    /// The id of the log.
    pub(super) cluster: String,
    pub lease: Arc<Lease>,
    /// Held while a message or a checkpoint is applied, and locked before all else.
    pub(super) applying: Mutex<()>,
    pub(super) standing: Mutex<Standing>,
    /// `None` without a data folder.
    pub(super) unsaved: Mutex<Option<Unsaved>>,
    /// Until then the engine may yet be refused, so its folder is left as it is.
    pub(super) has_joined: AtomicBool,
}

/// The same on every replica at one position.
#[derive(Clone, Default)]
pub(super) struct Standing {
    pub position: u64,
    /// The author of the message there, and the number of its first entry.
    pub mark: (u64, u64),
    /// Where the last checkpoint was begun.
    pub checkpoint_position: u64,
    /// How much has been appended since.
    pub log_bytes: u64,
    /// The size of the last checkpoint that was finished.
    pub checkpoint_bytes: u64,
    /// Each label that a result has had. Engines differ in their tasks and in what they have collected,
    /// so only this can say for all of them which labels facts may not have.
    pub result_labels: BTreeSet<Symbol>,
    pub repeats: Repeats,
}

/// The part of a [`Cut`] that is neither results nor facts, as folders and checkpoints keep it.
#[derive(Default)]
pub(super) struct State {
    pub standing: Standing,
    pub facts_version: u64,
    queue: Queue,
}

/// How the facts differ from those that the data folder was last given.
#[derive(Default)]
pub(crate) struct Unsaved {
    changes: Changes,
    pub is_everything: bool,
}

/// Experience at one position of the log.
pub(crate) struct Cut {
    pub results: Arc<Linked>,
    pub facts: Arc<Graph>,
    pub membership: Membership,
    pub position: u64,
}

impl Mirror {
    pub(super) fn new(cluster: String, lease: Lease) -> Self {
        let (applying, standing, unsaved, has_joined) = Default::default();
        Self { cluster, lease: lease.into(), applying, standing, unsaved, has_joined }
    }

    pub fn has_joined(&self) -> bool {
        self.has_joined.load(SeqCst)
    }

    pub fn position(&self) -> u64 {
        self.standing.lock().position
    }

    pub fn has_unsaved_facts(&self) -> bool {
        let is_any = |it: &Unsaved| it.is_everything || !it.changes().is_empty();
        self.unsaved.lock().as_ref().is_some_and(is_any)
    }

    /// What the data folder's next commit is to hold.
    pub fn cut_to_save(&self, ledger: &Ledger, facts: &Facts) -> (Cut, Unsaved) {
        let _applying = self.applying.lock();
        let unsaved = self.unsaved.lock().as_mut().map(std::mem::take);
        (self.cut(ledger, facts), unsaved.unwrap_or_default())
    }

    /// Only between two messages.
    pub(super) fn cut(&self, ledger: &Ledger, facts: &Facts) -> Cut {
        let ((facts, facts_version), standing) = (facts.accepted(), self.standing.lock().clone());
        let position = standing.position;
        let state = State { standing, facts_version, queue: self.lease.queue() }.write();
        let membership = Membership { cluster: self.cluster.clone(), state };
        Cut { results: ledger.snapshot(), facts, membership, position }
    }

    /// Goes on from a checkpoint or a folder, whose results the ledger has by now.
    pub(super) fn restore(&self, shared: &Shared, state: State, facts: Arc<Graph>) {
        shared.kinds.give_to_results(state.standing.result_labels.iter().copied());
        *self.standing.lock() = state.standing;
        shared.facts.replace(facts, state.facts_version);
        self.lease.restore(state.queue);
    }

    /// Notes that all the facts must be saved.
    pub(super) fn note_replacement(&self) {
        self.unsaved.lock().iter_mut().for_each(Unsaved::cover_everything);
    }

    /// Applies a write of facts, if its author has the lease and built on the facts as they are.
    pub(super) fn write_facts(
        &self,
        shared: &Shared,
        stamp: Stamp,
        bytes: &[u8],
    ) -> Result<bool, Malformed> {
        let proposal = Proposal::read(bytes)?;
        let is_taken = |label| self.standing.lock().result_labels.contains(label);
        let may_count =
            self.lease.holder() == Some(stamp.author) && !proposal.new_labels.iter().any(is_taken);
        let Some(changes) = shared.facts.consider(&proposal, may_count)? else { return Ok(false) };
        let facts = shared.facts.accepted().0;
        if let Some(unsaved) = self.unsaved.lock().as_mut().filter(|it| !it.is_everything) {
            unsaved.changes.append(Arc::unwrap_or_clone(changes));
            // So a folder that cannot be written does not make the list grow for ever.
            let slots = facts.node_slots() as usize + facts.rel_slots() as usize;
            if unsaved.changes.count() > slots + (1 << 20) {
                unsaved.cover_everything();
            }
        }
        Ok(true)
    }

    /// Gives `labels` to results that the log is about to add, or returns one that facts have.
    pub fn admit_results(
        &self,
        shared: &Shared,
        labels: impl Iterator<Item = Symbol>,
    ) -> Result<(), Symbol> {
        let known = &mut self.standing.lock().result_labels;
        let new = Vec::from_iter(labels.filter(|label| !known.contains(label)));
        if !new.is_empty() {
            let facts = shared.facts.accepted().0;
            if let Some(&label) = new.iter().find(|&&it| facts.estimate_nodes(Some(it)) > 0) {
                return Err(label);
            }
            shared.kinds.give_to_results(new.iter().copied());
            known.extend(new);
        }
        Ok(())
    }
}

impl Unsaved {
    pub fn changes(&self) -> &[Changes] {
        if self.changes == Changes::default() { &[] } else { std::slice::from_ref(&self.changes) }
    }

    fn cover_everything(&mut self) {
        *self = Self { changes: Changes::default(), is_everything: true };
    }
}

impl State {
    fn write(&self) -> Vec<u8> {
        let (Self { standing: it, facts_version, queue }, mut out) = (self, Vec::new());
        let checkpoint = [it.checkpoint_position, it.log_bytes, it.checkpoint_bytes];
        let counts = [it.position, it.mark.0, it.mark.1].into_iter().chain(checkpoint);
        counts.chain([it.result_labels.len() as u64]).for_each(|count| out.put_count(count));
        it.result_labels.iter().for_each(|label| out.put_text(label.as_str()));
        out.put_count(*facts_version);
        queue.write(&mut out);
        it.repeats.write(&mut out);
        out
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let from = &mut Decoder::new(bytes);
        let mut standing = Standing {
            position: from.count()?,
            mark: (from.count()?, from.count()?),
            checkpoint_position: from.count()?,
            log_bytes: from.count()?,
            checkpoint_bytes: from.count()?,
            result_labels: from.list(Decoder::symbol)?,
            repeats: Repeats::default(),
        };
        let (facts_version, queue) = (from.count()?, Queue::read(from)?);
        standing.repeats = Repeats::read(from)?;
        Ok(Self { standing, facts_version, queue })
    }
}

#[cfg(test)]
mod tests {
    use super::State;

    /// Folders and checkpoints hold these bytes.
    #[test]
    fn the_state_keeps_its_form() {
        let bytes = b"\x01\x02\x03\x04\x05\x06\x01\x01L\x07\x08\x02\x09\x0a\x0b\x0c";
        let state = State::read(bytes).unwrap();
        let it = &state.standing;
        assert_eq!((it.position, it.mark, state.facts_version), (1, (2, 3), 7));
        assert_eq!((it.checkpoint_position, it.log_bytes, it.checkpoint_bytes), (4, 5, 6));
        assert_eq!((it.result_labels.first(), state.queue.holder()), (Some(&"L".into()), Some(9)));
        assert_eq!(state.write(), bytes);
    }
}
