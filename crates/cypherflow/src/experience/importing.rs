//! How a cluster's log changes the ledger.
//!
//! What is decided here rests on the log alone, and on no clock or task of this engine, so every
//! replica decides the same. Indexes differ between them: a derivation is named by its key and time.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use cypherflow_store::{Key, Portable, Recipe};
use smallvec::SmallVec;

use super::{
    Ledger, Recorder,
    ledger::{State, is_full, key_hash},
    recorder::ByContent,
    table::Table,
};
use crate::lifecycle::Produced;

/// A derivation on its way into the ledger.
pub(crate) struct Import<'a> {
    pub recipe: &'a Recipe,
    pub derivation: Portable,
    /// Whether its task id is one of this engine's.
    pub is_own: bool,
    /// Whether it was forgotten while it was being computed.
    pub is_revoked: bool,
}

/// The derivations of `key` that have not been revoked.
fn standing(by_key: &Table, state: &State, key: Key) -> SmallVec<[u32; 2]> {
    let (derivations, mut found) = (&state.data.results.derivations, SmallVec::new());
    by_key.find(key_hash(key), |index| {
        if derivations[index as usize].key == key && !state.withdrawn.contains(index) {
            found.push(index);
        }
        false
    });
    found
}

impl Ledger {
    /// Adds a derivation, unless the latest of its key is still good by its time. Returns whichever
    /// then stands, and whether that is the new one.
    pub fn import(&self, new: Import<'_>, is_good: impl FnOnce(u64) -> bool) -> (Produced, bool) {
        let (mut by_key, mut state) = (self.by_key.lock(), self.state.lock());
        let latest = standing(&by_key, &state, new.derivation.key).into_iter().max();
        let good = latest.filter(|&it| is_good(state.data.results.derivations[it as usize].time));
        let derivation = good.unwrap_or_else(|| self.add(&mut by_key, &mut state, new));
        (state.hand_out(derivation), good.is_none())
    }

    /// Adds a derivation unless that very one stands, and returns its index.
    pub fn restore(&self, new: Import<'_>) -> u32 {
        let (mut by_key, mut state) = (self.by_key.lock(), self.state.lock());
        let Portable { key, time, nodes, output, .. } = &new.derivation;
        let same = standing(&by_key, &state, *key).into_iter().find(|&index| {
            let known = &state.data.results.derivations[index as usize];
            known.time == *time
                && *state.data.results.node(known.output) == nodes[*output as usize].0
        });
        same.unwrap_or_else(|| self.add(&mut by_key, &mut state, new))
    }

    fn add(&self, by_key: &mut Table, state: &mut State, new: Import<'_>) -> u32 {
        let Import { recipe, mut derivation, is_own, is_revoked } = new;
        if !is_own {
            // An id that no task here has, and that says when the derivation came among those that do.
            derivation.task_id = self.counters.next_tasks(1);
        }
        let State { data, by_content, recipes, .. } = state;
        let results = &mut Arc::make_mut(data).results;
        let by_content = by_content.get_or_insert_with(|| ByContent::new(results));
        let index = results.derivations.len() as u32;
        by_key.insert(key_hash(derivation.key), index);
        Recorder::new(results, by_content, recipes).import(recipe, derivation, !is_own);
        if is_full(results) {
            self.is_full.store(true, Relaxed);
        }
        if is_revoked {
            state.revoke(index);
        }
        index
    }

    /// Revokes what was derived for `key` at `time`, if that still stands.
    pub fn revoke_named(&self, key: Key, time: u64) {
        let (by_key, mut state) = (self.by_key.lock(), self.state.lock());
        for index in standing(&by_key, &state, key) {
            if state.data.results.derivations[index as usize].time == time {
                state.revoke(index);
            }
        }
    }
}
