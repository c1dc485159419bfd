use std::sync::Arc;

use cypherflow_graph::Chunks;
use roaring::RoaringBitmap;

/// A log of indexes, whose beginning can be replaced by a set. An index may be in it many times.
///
/// A reader remembers its [`position`](Self::position), and later asks for what came
/// [`since`](Self::since).
#[derive(Clone, Debug, Default)]
pub struct Marks {
    base: Arc<RoaringBitmap>,
    /// The position of the first entry of `log`.
    start: usize,
    log: Chunks<u32>,
}

impl Marks {
    /// Appends an index.
    #[inline]
    pub fn push(&mut self, index: u32) {
        self.log.push(index);
    }

    /// Where the log ends.
    #[inline]
    pub fn position(&self) -> usize {
        self.start + self.log.len()
    }

    /// The indexes from `position` on, and perhaps earlier ones.
    pub fn since(&self, position: usize) -> impl Iterator<Item = u32> {
        let base = (position < self.start).then(|| self.base.iter());
        let later = position.saturating_sub(self.start)..self.log.len();
        base.into_iter().flatten().chain(later.map(|at| self.log[at]))
    }

    /// Every index.
    pub fn all(&self) -> RoaringBitmap {
        self.since(0).collect()
    }

    /// A log that goes on from where this one ends, with `base` in place of all so far.
    pub(crate) fn folded(&self, base: RoaringBitmap) -> Self {
        Self { base: Arc::new(base), start: self.position() + 1, log: Chunks::default() }
    }
}
