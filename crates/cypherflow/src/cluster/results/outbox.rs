//! What an engine tells the log about results. Items share an entry until that is sent.

use cypherflow_graph::{Labels, Properties, encoding::Encoder};
use cypherflow_store::{Key, Portable, PortableWriter, Recipe};
use foldhash::HashMap;

use super::{ABORT, CLAIM, DERIVATION, DOOMED_DERIVATION, RELEASE, REVOCATION};
use crate::{
    cluster::{Kind, Replica},
    engine::Shared,
    task::CompiledTask,
};

/// An entry takes no more items once it is this long, apart from one large node that they may share.
const ENTRY_BYTES: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Outbox {
    /// Of the latest entry.
    writer: PortableWriter,
    recipes: HashMap<([u8; 32], Labels), Recipe>,
}

impl Replica {
    pub(super) fn item(&self, tag: u8, write: impl FnOnce(&mut Vec<u8>, &mut Outbox)) {
        let outbox = &mut *self.results.outbox.lock();
        self.outbox.extend(Kind::Results, ENTRY_BYTES + outbox.writer.largest_node(), |out| {
            if out.is_empty() {
                outbox.writer = PortableWriter::default();
            }
            out.push(tag);
            write(out, outbox);
        });
    }

    pub(super) fn signal(&self, tag: u8) {
        self.item(tag, |_, _| {});
    }

    fn about(&self, tag: u8, key: Key, write: impl FnOnce(&mut Vec<u8>)) {
        self.item(tag, |out, _| {
            out.extend_from_slice(&key.0);
            write(out);
        });
    }

    /// Claims a key. The flight with this id, if there is one, is told how that went.
    pub fn claim(&self, key: Key, flight: Option<u64>) {
        self.about(CLAIM, key, |out| out.put_count(flight.map_or(0, |id| id + 1)));
    }

    /// Gives up a claim, whether or not it was granted.
    pub fn release(&self, key: Key) {
        self.about(RELEASE, key, |_| {});
    }

    /// Ends a claim, and fails the tasks that wait for it.
    pub fn abort(&self, key: Key, reason: &str) {
        self.about(ABORT, key, |out| out.put_text(reason));
    }

    /// Puts a derivation forward. `written` is what its output node had before.
    pub fn offer(
        &self,
        task: &CompiledTask,
        written: &Properties,
        derivation: &Portable,
        is_doomed: bool,
    ) {
        let parameters = written.iter().map(|it| it.key).collect::<Labels>();
        let ttl = task.spec.ttl.map_or(0, |ttl| ttl.as_millis().saturating_add(1));
        self.item(if is_doomed { DOOMED_DERIVATION } else { DERIVATION }, |out, outbox| {
            let recipe = outbox.recipes.entry((task.digest, parameters));
            out.put_count(ttl.try_into().unwrap_or(u64::MAX));
            outbox.writer.write(out, recipe.or_insert_with(|| task.recipe(parameters)), derivation);
        });
    }

    /// Revokes derivations, by their keys and times.
    pub fn revoke(&self, derivations: impl IntoIterator<Item = (Key, u64)>) {
        for (key, time) in derivations {
            self.about(REVOCATION, key, |out| out.put_count(time));
        }
    }
}

impl Shared {
    /// Revokes derivations. In a cluster that takes effect before whatever this engine appends next.
    pub fn revoke(&self, derivations: impl IntoIterator<Item = u32>) {
        let Some(replica) = &self.replica else { return self.ledger.revoke(derivations) };
        let all = &self.ledger.snapshot().results.derivations;
        let stored = derivations.into_iter().filter_map(|index| all.get(index as usize));
        replica.revoke(stored.filter(|it| !it.is_gap()).map(|it| (it.key, it.time)));
    }
}
