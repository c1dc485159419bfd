use std::hint::black_box;

use hashbrown::HashTable;

/// Finds an index by a 32-bit hash. The hash is kept, so that growing reads nothing else.
#[derive(Default)]
pub(super) struct Table(HashTable<(u32, u32)>);

#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Table {
    /// A table of the indexes from 0 on, which have these hashes.
    pub fn new(count: usize, hashes: impl Iterator<Item = u32>) -> Self {
        let mut table = Self(HashTable::with_capacity(count));
        hashes.zip(0..).for_each(|(hash, index)| table.insert(hash, index));
        table
    }

    #[inline]
    pub fn find(&self, hash: u32, is_it: impl Fn(u32) -> bool) -> Option<u32> {
        self.0.find(spread(hash), |entry| entry.0 == hash && is_it(entry.1)).map(|entry| entry.1)
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, index: u32) {
        self.0.insert_unique(spread(hash), (hash, index), |entry| spread(entry.0));
    }

    /// Brings the places of `hashes` into the processor's cache. In a large table nearly every access
    /// misses it, and in a loop this tight the misses overlap instead of adding up.
    #[inline]
    pub fn warm(&self, hashes: impl Iterator<Item = u32>) {
        black_box(hashes.filter_map(|hash| self.find(hash, |_| true)).count());
    }
}
