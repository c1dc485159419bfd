//! Property indexes, built by the first lookup that needs one and kept current from then on.

use std::{
    hash::{BuildHasher, Hasher},
    sync::{Arc, LazyLock},
};

use foldhash::{HashMap, quality::RandomState};
use parking_lot::{Mutex, RwLock};

use super::sorted::SortedSet;
use crate::{Record, Symbol, Value};

/// A label (or any node) and a property key.
pub(crate) type Subject = (Option<Symbol>, Symbol);

/// Each entry is a hash of a value above a node's index, so a lookup yields candidates only.
type Entries = SortedSet<u64>;

#[derive(Debug, Default)]
pub(crate) struct Indexes {
    built: RwLock<HashMap<Subject, Arc<Entries>>>,
    /// Held while one is built, so that it is built once and lookups in the others go on.
    building: Mutex<()>,
}

impl Clone for Indexes {
    fn clone(&self) -> Self {
        // A graph that changes all the time would otherwise never keep an index.
        let _building = self.building.lock();
        Self { built: RwLock::new(self.built.read().clone()), building: Mutex::default() }
    }
}

fn entry(value: &Value, node: u32) -> u64 {
    static SEED: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    let mut hasher = SEED.build_hasher();
    value.hash_equivalent(&mut hasher);
    hasher.finish() << 32 | u64::from(node)
}

fn value_of((label, key): Subject, record: Option<&Record>) -> Option<&Value> {
    record.filter(|record| label.is_none_or(|label| record.labels.has(label)))?.properties.get(key)
}

impl Indexes {
    pub fn subjects(&self) -> Vec<Subject> {
        self.built.read().keys().copied().collect()
    }

    /// Builds the index on `subject` from `nodes`, unless it exists.
    pub fn build<'a>(&self, subject: Subject, nodes: impl Iterator<Item = (u32, &'a Record)>) {
        let is_missing = || !self.built.read().contains_key(&subject);
        if let Some(_building) = is_missing().then(|| self.building.lock())
            && is_missing()
        {
            let entry = |(node, record)| Some(entry(value_of(subject, Some(record))?, node));
            let entries = Arc::new(SortedSet::new(nodes.filter_map(entry).collect()));
            self.built.write().insert(subject, entries);
        }
    }

    /// Visits the nodes that may have `value`, or returns false if there is no such index.
    pub fn candidates(&self, subject: Subject, value: &Value, mut visit: impl FnMut(u32)) -> bool {
        let indexes = self.built.read();
        let Some(entries) = indexes.get(&subject) else { return false };
        let start = entry(value, 0);
        let same_hash = entries.iter_from(start).take_while(|entry| entry >> 32 == start >> 32);
        same_hash.for_each(|entry| visit(entry as u32));
        true
    }

    /// About how many nodes have `value`, if there is such an index.
    pub fn estimate(&self, subject: Subject, value: &Value) -> Option<usize> {
        let first = entry(value, 0);
        Some(self.built.read().get(&subject)?.estimate(first, first | u64::from(u32::MAX)))
    }

    #[inline]
    pub fn update(&mut self, node: u32, old: Option<&Record>, new: Option<&Record>) {
        for (&subject, entries) in self.built.get_mut() {
            let (old, new) = (value_of(subject, old), value_of(subject, new));
            if old == new {
                continue;
            }
            let entries = Arc::make_mut(entries);
            old.into_iter().for_each(|old| entries.remove(entry(old, node)));
            new.into_iter().for_each(|new| entries.insert(entry(new, node)));
        }
    }
}
