use cypherflow_graph::{Hop, RelId, Value};
use foldhash::HashSet;

/// Up to this many hops of a pattern are searched one by one.
const SCANNED: usize = 24;

/// The hops taken so far, which keep a pattern from using a relationship twice. Paths are made from
/// it too, but only if someone reads them.
#[derive(Default)]
pub(crate) struct Trail {
    hops: Vec<Hop>,
    /// Where the current pattern begins.
    base: usize,
    long: Option<Box<Index>>,
}

/// The hops that are further than [`SCANNED`] from their pattern's base.
#[derive(Default)]
struct Index {
    used: HashSet<(usize, RelId)>,
    /// The position and base of each, in order.
    entries: Vec<(usize, usize)>,
}

/// A state of the trail to go back to.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    len: u32,
    base: u32,
}

impl Trail {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.hops.len()
    }

    #[inline]
    pub(super) fn begin_pattern(&mut self) {
        self.base = self.hops.len();
    }

    #[inline]
    pub(super) fn mark(&self) -> Mark {
        Mark { len: self.hops.len() as u32, base: self.base as u32 }
    }

    #[inline]
    pub(super) fn restore(&mut self, mark: Mark) {
        self.truncate(mark.len as usize);
        self.restore_base(mark);
    }

    #[inline]
    pub(super) fn restore_base(&mut self, mark: Mark) {
        self.base = mark.base as usize;
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: usize) {
        if self.long.is_some() {
            self.unindex(len);
        }
        self.hops.truncate(len);
    }

    #[cold]
    fn unindex(&mut self, len: usize) {
        let Some(index) = &mut self.long else { return };
        while let Some((at, base)) = index.entries.pop_if(|entry| entry.0 >= len) {
            index.used.remove(&(base, self.hops[at].rel));
        }
    }

    /// Takes `hop`, unless the current pattern has used its relationship.
    #[inline]
    pub(super) fn take(&mut self, hop: Hop) -> bool {
        let taken = &self.hops[self.base..];
        let long = taken.len() >= SCANNED;
        if taken.iter().take(SCANNED).any(|earlier| earlier.rel == hop.rel)
            || long && !self.index(hop)
        {
            return false;
        }
        self.hops.push(hop);
        true
    }

    #[cold]
    fn index(&mut self, hop: Hop) -> bool {
        let index = self.long.get_or_insert_default();
        let new = index.used.insert((self.base, hop.rel));
        index.entries.extend(new.then_some((self.hops.len(), self.base)));
        new
    }

    pub(super) fn since(&self, start: usize) -> &[Hop] {
        &self.hops[start..]
    }

    /// Stands for the hops from `start` on, which were taken from right to left if `reversed`.
    #[inline]
    pub(super) fn stretch(&self, start: usize, reversed: bool) -> Value {
        let (left, right) = if reversed { (self.len(), start) } else { (start, self.len()) };
        Value::Integer((left as i64) << 32 | right as i64)
    }

    /// The hops of a [stretch](Self::stretch) as they were taken, and whether that was reversed.
    pub fn read(&self, stretch: i64) -> (&[Hop], bool) {
        let (left, right) = ((stretch >> 32) as usize, stretch as u32 as usize);
        (&self.hops[left.min(right)..left.max(right)], left > right)
    }
}
