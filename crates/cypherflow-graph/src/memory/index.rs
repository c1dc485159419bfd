//! Property indexes, built by the first lookup that needs one and kept current from then on.

use std::{
    hash::{BuildHasher, Hasher},
    sync::{Arc, LazyLock},
};

use foldhash::{HashMap, quality::RandomState};
use parking_lot::RwLock;

use super::sorted::SortedSet;
use crate::{Record, Symbol, Value};

/// A label (or any node) and a property key.
pub(crate) type Subject = (Option<Symbol>, Symbol);

/// Each entry is a hash of a value above a node's index, so a lookup yields candidates only.
type Entries = SortedSet<u64>;

#[derive(Debug, Default)]
pub(crate) struct Indexes(RwLock<HashMap<Subject, Arc<Entries>>>);

impl Clone for Indexes {
    fn clone(&self) -> Self {
        Self(RwLock::new(self.0.read().clone()))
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
        self.0.read().keys().copied().collect()
    }

    /// Builds the index on `subject` from `nodes`, unless it exists.
    pub fn build<'a>(&self, subject: Subject, nodes: impl Iterator<Item = (u32, &'a Record)>) {
        self.0.write().entry(subject).or_insert_with(|| {
            let entry = |(node, record)| Some(entry(value_of(subject, Some(record))?, node));
            Arc::new(SortedSet::new(nodes.filter_map(entry).collect()))
        });
    }

    /// Visits the nodes that may have `value`, or returns false if there is no such index.
    pub fn candidates(&self, subject: Subject, value: &Value, mut visit: impl FnMut(u32)) -> bool {
        let indexes = self.0.read();
        let Some(entries) = indexes.get(&subject) else { return false };
        let start = entry(value, 0);
        let same_hash = entries.iter_from(start).take_while(|entry| entry >> 32 == start >> 32);
        same_hash.for_each(|entry| visit(entry as u32));
        true
    }

    /// About how many nodes have `value`, if there is such an index.
    pub fn estimate(&self, subject: Subject, value: &Value) -> Option<usize> {
        let first = entry(value, 0);
        Some(self.0.read().get(&subject)?.estimate(first, first | u64::from(u32::MAX)))
    }

    #[inline]
    pub fn update(&mut self, node: u32, old: Option<&Record>, new: Option<&Record>) {
        for (&subject, entries) in self.0.get_mut() {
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
