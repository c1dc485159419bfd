use std::hash::Hash;

use foldhash::HashMap;
use smallvec::SmallVec;

const FEW: usize = 8;

/// Numbers keys in order of first use. While there are few, it neither hashes nor allocates.
#[derive(Debug)]
pub struct Numbering<K> {
    few: SmallVec<[K; FEW]>,
    rest: Option<HashMap<K, usize>>,
}

impl<K> Default for Numbering<K> {
    fn default() -> Self {
        Self { few: SmallVec::new(), rest: None }
    }
}

impl<K: Eq + Hash> Numbering<K> {
    /// The number of `key`, if it has been used.
    #[inline]
    pub fn get(&self, key: &K) -> Option<usize> {
        self.few
            .iter()
            .position(|known| known == key)
            .or_else(|| self.rest.as_ref()?.get(key).copied())
    }

    /// The number of `key`, and whether this is its first use.
    #[inline]
    pub fn number(&mut self, key: K) -> (usize, bool) {
        if let Some(number) = self.few.iter().position(|known| *known == key) {
            return (number, false);
        }
        if self.few.len() < FEW {
            self.few.push(key);
            return (self.few.len() - 1, true);
        }
        let rest = self.rest.get_or_insert_default();
        let next = FEW + rest.len();
        let number = *rest.entry(key).or_insert(next);
        (number, number == next)
    }
}
