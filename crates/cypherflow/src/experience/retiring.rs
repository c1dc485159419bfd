//! Taking results out of the ledger while submissions go on using it.

use std::sync::Arc;

use cypherflow_graph::Record;
use cypherflow_store::{Indexes, Key, Results, Sweep};
use roaring::RoaringBitmap;

use super::{
    Ledger, Linked,
    ledger::{key_entry, table_of_keys},
    recorder::ByContent,
    table::Table,
};

/// The copy catches up with no lock held, until no more than this many derivations are left to copy.
const SHORT_TAIL: usize = 4096;
/// It does not try more often than this, in case results come faster than it copies them.
const ROUNDS: usize = 8;

/// While it lives, a result with its key is revoked as it is recorded.
pub(crate) struct Doom(Arc<Ledger>, pub Key);

impl Drop for Doom {
    fn drop(&mut self) {
        let doomed = &mut self.0.state.lock().doomed;
        let left = doomed.get_mut(&self.1).map(|count| {
            *count -= 1;
            *count
        });
        if left == Some(0) {
            doomed.remove(&self.1);
        }
    }
}

/// Notes what submissions find in the ledger, so that a collection can spare it. Only one may live.
pub(crate) struct Watch<'a> {
    ledger: &'a Ledger,
    /// The derivations from this one on were recorded after it began.
    pub first_new: u32,
}

impl Ledger {
    pub fn doom(self: &Arc<Self>, key: Key) -> Doom {
        *self.state.lock().doomed.entry(key).or_default() += 1;
        Doom(Arc::clone(self), key)
    }

    pub fn watch(&self) -> Watch<'_> {
        let mut state = self.state.lock();
        state.found = Some(Indexes::default());
        Watch { ledger: self, first_new: state.data.results.derivations.len() as u32 }
    }
}

/// The ledger's contents without what is collected, until they take its place.
struct Successor {
    sweep: Sweep,
    data: Linked,
    by_key: Table,
    by_content: ByContent,
}

impl Successor {
    /// Returns how many derivations it had to copy.
    fn catch_up(&mut self, old: &Results, found: &RoaringBitmap) -> usize {
        let Self { sweep, data: Linked { results, .. }, by_key, by_content } = self;
        let first = results.derivations.len();
        let mut enter =
            |index, node: &Record| by_content.table.insert(by_content.hash(node), index);
        sweep.catch_up(old, results, &mut enter);
        Sweep::restore(old, results, found.iter(), enter);
        results.whole(first).map(key_entry).for_each(|(hash, index)| by_key.insert(hash, index));
        results.derivations.len() - first
    }
}

impl Watch<'_> {
    /// Makes lookups miss these derivations, and returns those that it is too late for.
    pub fn condemn(&self, derivations: &RoaringBitmap) -> RoaringBitmap {
        let state = &mut *self.ledger.state.lock();
        let spared =
            state.found.as_ref().map(|it| &it.derivations & derivations).unwrap_or_default();
        state.withdrawn |= derivations - &spared;
        spared
    }

    /// Leaves only what is `whole` or `mentioned` of the snapshot `old`, and all that has been added or
    /// found since. Every other derivation must have been [condemned](Self::condemn).
    pub fn sweep(self, old: Arc<Linked>, whole: &Indexes, mentioned: &Indexes) {
        let ledger = self.ledger;
        let (sweep, results) = Sweep::start(&old.results, whole, mentioned);
        let ((by_key, collected), by_content) = (table_of_keys(&results), ByContent::new(&results));
        let mut data = Linked::new(results, Arc::clone(&old.lifetimes));
        data.sweeps = old.sweeps + 1;
        // Otherwise the next query would do this, with the ledger locked.
        let is_queried = old.has_been_queried();
        if is_queried {
            data.link();
            data.results.graph.graph().adopt_indexes(old.results.graph.graph());
        }
        let planned = old.results.derivations.len() as u32;
        drop(old);

        let mut next = Successor { sweep, data, by_key, by_content };
        for _ in 0..ROUNDS {
            let copied = next.catch_up(&ledger.snapshot().results, &RoaringBitmap::new());
            if is_queried {
                next.data.link();
            }
            if copied <= SHORT_TAIL {
                break;
            }
        }
        let later = planned..next.data.results.derivations.len() as u32;
        let mut recency = ledger.recency().only(whole.derivations.iter().chain(later));

        let (mut by_key, mut state) = (ledger.by_key.lock(), ledger.state.lock());
        let found = state.found.take().unwrap_or_default();
        next.catch_up(&state.data.results, &found.nodes);
        next.data.adopt(Arc::clone(&state.data.lifetimes));
        found.derivations.iter().for_each(|it| recency.touch(it, state.recency.stamp(it)));
        (state.withdrawn, state.collected) = (next.data.results.revoked.all(), collected);
        let replaced = (
            std::mem::replace(&mut *by_key, next.by_key),
            std::mem::replace(&mut state.data, Arc::new(next.data)),
            state.by_content.replace(next.by_content),
            std::mem::replace(&mut state.recency, recency),
            std::mem::take(&mut state.expiring),
        );
        drop((by_key, state));
        drop(replaced);
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        self.ledger.state.lock().found = None;
    }
}
