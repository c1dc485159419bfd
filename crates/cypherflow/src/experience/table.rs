use std::hint::black_box;

use super::BATCH;

/// Not 0, for which the system would map each page twice: to read it, and again to write it.
const EMPTY: u64 = u64::MAX;

/// Finds an index by a well-mixed 32-bit hash, with linear probing.
///
/// These tables outgrow the processor's cache, so their cost is the cache misses. A general hash
/// table has two for each insertion, and no way to fetch either ahead. This has one, which
/// [`warm`](Self::warm) overlaps with others, and it grows in one sequential pass.
pub(super) struct Table {
    /// A hash above an index, or `EMPTY`. The length is a power of two.
    slots: Vec<u64>,
    len: usize,
    /// How many more are likely to come. If the table has to grow, it makes room for them too.
    pub expected: usize,
}

fn empty_slots(count: usize) -> Vec<u64> {
    vec![EMPTY; (count + count / 3 + 1).max(64).next_power_of_two()]
}

impl Table {
    /// A table of these hashes and indexes, of which there are about `count`.
    pub fn new(count: usize, entries: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut table = Self { slots: empty_slots(count), len: 0, expected: 0 };
        let mut batch = Vec::with_capacity(BATCH);
        entries.for_each(|entry| {
            batch.push(entry);
            if batch.len() == BATCH {
                table.insert_all(batch.iter().copied());
                batch.clear();
            }
        });
        table.insert_all(batch.into_iter());
        table
    }

    /// Inserts about a batch of hashes and indexes, whose places are fetched together.
    #[inline]
    pub fn insert_all(&mut self, entries: impl Iterator<Item = (u32, u32)> + Clone) {
        self.warm(entries.clone().map(|(hash, _)| hash));
        entries.for_each(|(hash, index)| self.insert(hash, index));
    }

    #[inline]
    fn home(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.slots.len() as u64) >> 32) as usize
    }

    /// The first place from the home of `hash` whose slot is empty or passes `stop`.
    #[inline]
    fn probe(&self, hash: u32, mut stop: impl FnMut(u64) -> bool) -> usize {
        let mut at = self.home(hash);
        while self.slots[at] != EMPTY && !stop(self.slots[at]) {
            at = (at + 1) & (self.slots.len() - 1);
        }
        at
    }

    #[inline]
    pub fn find(&self, hash: u32, mut is_it: impl FnMut(u32) -> bool) -> Option<u32> {
        let at = self.probe(hash, |slot| (slot >> 32) as u32 == hash && is_it(slot as u32));
        (self.slots[at] != EMPTY).then_some(self.slots[at] as u32)
    }

    #[inline]
    pub fn insert(&mut self, hash: u32, index: u32) {
        if 4 * self.len >= 3 * self.slots.len() {
            self.grow();
        }
        self.place(u64::from(hash) << 32 | u64::from(index));
        self.len += 1;
    }

    #[inline]
    fn place(&mut self, slot: u64) {
        let at = self.probe((slot >> 32) as u32, |_| false);
        self.slots[at] = slot;
    }

    #[cold]
    fn grow(&mut self) {
        let old = std::mem::replace(&mut self.slots, empty_slots(self.len + self.expected.max(1)));
        old.into_iter().filter(|&slot| slot != EMPTY).for_each(|slot| self.place(slot));
    }

    /// Brings the places of `hashes` into the processor's cache.
    #[inline]
    pub fn warm(&self, hashes: impl Iterator<Item = u32>) {
        black_box(hashes.fold(0, |all, hash| all | self.slots[self.home(hash)]));
    }
}

#[cfg(test)]
mod tests {
    use super::Table;

    #[test]
    fn it_finds_what_it_holds_through_growth_collisions_and_wrapping() {
        let mut random = fastrand::Rng::with_seed(7);
        let hash = |_| [0, u32::MAX, random.u32(..), random.u32(..)][random.usize(..4)];
        let hashes: Vec<_> = (0..2000).map(hash).collect();
        let mut table = Table::new(10, hashes[..150].iter().copied().zip(0..));
        for (index, &hash) in (0..).zip(&hashes).skip(150) {
            assert_eq!(table.find(hash, |found| found == index), None);
            table.insert(hash, index);
        }
        for (index, &hash) in (0..).zip(&hashes) {
            assert_eq!(table.find(hash, |found| found == index), Some(index));
        }
    }
}
