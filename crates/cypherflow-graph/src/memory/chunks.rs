use std::{ops::Index, sync::Arc};

use super::sparse::Sparse;

pub(super) const CHUNK: usize = 1024;

/// A vector whose clones share memory: a write copies only the chunk that it lands in. Growing it
/// never moves what it holds.
///
/// Each full chunk has an `M` for what readers work out from its items, which a write resets.
///
/// Default items are *blanks*. A chunk of little else can be [packed](Self::pack), so that a vector
/// with gaps keeps its indexes and takes memory only for what is left.
#[derive(Debug)]
pub struct Chunks<T, M = ()> {
    full: Vec<Part<T, M>>,
    /// Owned, so that pushing needs no atomic operation. Always shorter than a chunk.
    tail: Vec<T>,
}

#[derive(Debug)]
enum Part<T, M> {
    Dense(Arc<Chunk<T, M>>),
    Sparse(Arc<Sparse<T>>),
}

impl<T, M> Clone for Part<T, M> {
    fn clone(&self) -> Self {
        match self {
            Self::Dense(chunk) => Self::Dense(Arc::clone(chunk)),
            Self::Sparse(chunk) => Self::Sparse(Arc::clone(chunk)),
        }
    }
}

#[derive(Debug)]
struct Chunk<T, M> {
    items: [T; CHUNK],
    memo: M,
}

impl<T: Clone, M: Default> Clone for Chunk<T, M> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), memo: M::default() }
    }
}

impl<T: Clone, M> Clone for Chunks<T, M> {
    fn clone(&self) -> Self {
        Self { full: self.full.clone(), tail: self.tail.clone() }
    }
}

impl<T, M> Default for Chunks<T, M> {
    fn default() -> Self {
        Self { full: Vec::new(), tail: Vec::new() }
    }
}

impl<T, M: Default> Chunks<T, M> {
    /// How many items there are.
    #[inline]
    pub fn len(&self) -> usize {
        self.full.len() * CHUNK + self.tail.len()
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at `index`.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        match self.full.get(index / CHUNK) {
            Some(Part::Dense(chunk)) => Some(&chunk.items[index % CHUNK]),
            Some(Part::Sparse(chunk)) => Some(chunk.get(index % CHUNK)),
            None => self.tail.get(index - self.full.len() * CHUNK),
        }
    }

    /// The items and the memo of the chunk that `index` is in, unless that is packed or growing.
    pub(super) fn full_chunk(&self, index: usize) -> Option<(&[T], &M)> {
        let Part::Dense(chunk) = self.full.get(index / CHUNK)? else { return None };
        Some((&chunk.items[..], &chunk.memo))
    }

    /// Every item, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        (0..self.len()).map(|index| &self[index])
    }

    /// The items from index `from` on, with their indexes. Whole chunks of blanks may be left out.
    pub fn entries(&self, from: usize) -> impl Iterator<Item = (usize, &T)> {
        let is_blank =
            |at: usize| matches!(self.full.get(at), Some(Part::Sparse(it)) if it.is_blank());
        let chunks = (from / CHUNK..=self.full.len()).filter(move |&at| !is_blank(at));
        let indexes =
            chunks.flat_map(move |at| from.max(at * CHUNK)..self.len().min((at + 1) * CHUNK));
        indexes.map(|index| (index, &self[index]))
    }

    /// Appends an item.
    #[inline]
    pub fn push(&mut self, item: T) {
        self.tail.push(item);
        if self.tail.len() == CHUNK {
            self.seal();
        }
    }

    #[cold]
    fn seal(&mut self) {
        let full = std::mem::replace(&mut self.tail, Vec::with_capacity(CHUNK));
        self.full.push(Part::dense(full));
    }
}

impl<T, M: Default> Part<T, M> {
    fn dense(items: Vec<T>) -> Self {
        let items = items.try_into().ok().expect("there are enough items for a chunk");
        Self::Dense(Arc::new(Chunk { items, memo: M::default() }))
    }
}

impl<T: Clone, M: Default> Part<T, M> {
    #[cold]
    fn unpack(&mut self) {
        if let Self::Sparse(chunk) = self {
            *self = Self::dense((0..CHUNK).map(|at| chunk.get(at).clone()).collect());
        }
    }
}

impl<T: PartialEq, M: Default> Chunks<Option<T>, M> {
    /// The places at which `other` holds something else. Chunks that the two share are skipped.
    pub(super) fn differences(&self, other: &Self) -> Vec<u32> {
        let is_shared = |chunk: usize| {
            let both = self.full.get(chunk).zip(other.full.get(chunk));
            matches!(both, Some((Part::Dense(own), Part::Dense(theirs))) if Arc::ptr_eq(own, theirs))
        };
        let end = self.len().max(other.len());
        let chunks = (0..end.div_ceil(CHUNK)).filter(|&chunk| !is_shared(chunk));
        let places = chunks.flat_map(|chunk| chunk * CHUNK..end.min((chunk + 1) * CHUNK));
        let differs = |&at: &usize| {
            self.get(at).and_then(Option::as_ref) != other.get(at).and_then(Option::as_ref)
        };
        places.filter(differs).map(|at| at as u32).collect()
    }
}

impl<T: Clone + Default, M: Default> Chunks<T, M> {
    /// The item at `index`, after growing the vector with default items if it is too short.
    #[inline]
    pub fn slot(&mut self, index: usize) -> &mut T {
        if self.len() <= index {
            self.pad_to(index + 1);
        }
        let sealed = self.full.len() * CHUNK;
        match self.full.get_mut(index / CHUNK) {
            Some(part) => {
                if matches!(part, Part::Sparse(_)) {
                    part.unpack();
                }
                let Part::Dense(chunk) = part else { unreachable!("it has been unpacked") };
                let chunk = Arc::make_mut(chunk);
                chunk.memo = M::default();
                &mut chunk.items[index % CHUNK]
            }
            None => &mut self.tail[index - sealed],
        }
    }

    /// Appends blanks until there are `len` items. Whole chunks of them take almost no memory.
    #[inline]
    pub fn pad_to(&mut self, len: usize) {
        while self.len() < len {
            match self.tail.is_empty() && len - self.len() >= CHUNK {
                true => self.skip_chunks(len / CHUNK),
                false => self.push(T::default()),
            }
        }
    }

    #[cold]
    fn skip_chunks(&mut self, until: usize) {
        self.full.resize(until, Part::Sparse(Arc::new(Sparse::new(&[], |_| true))));
    }

    /// Frees the blanks of each chunk that is a quarter blank or more. A write to one unpacks it.
    pub fn pack(&mut self, is_blank: impl Fn(&T) -> bool) {
        for part in &mut self.full {
            if let Part::Dense(chunk) = part
                && chunk.items.iter().filter(|item| is_blank(item)).count() >= CHUNK / 4
            {
                *part = Part::Sparse(Arc::new(Sparse::new(&chunk.items, &is_blank)));
            }
        }
    }
}

impl<T, M: Default> Index<usize> for Chunks<T, M> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect("the index is within the vector")
    }
}

#[cfg(test)]
mod tests {
    use super::{CHUNK, Chunks, Part};

    #[test]
    fn gaps_and_packing_change_no_item_and_free_the_blanks() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut chunks, mut twin) = (Chunks::<u32>::default(), Vec::new());
        for _ in 0..300 {
            let at = random.usize(..twin.len() + 300);
            match random.u8(..20) {
                0 => chunks.pack(|&item| item == 0),
                1 => {
                    twin.resize(twin.len() + 3000, 0);
                    chunks.pad_to(twin.len());
                }
                _ => {
                    twin.resize(twin.len().max(at + 1), 0);
                    twin[at] = random.u32(1..);
                    *chunks.slot(at) = twin[at];
                }
            }
            let filled = |entry: &(usize, &u32)| *entry.1 != 0;
            let expected = twin.iter().enumerate().skip(at).filter(filled);
            assert!(chunks.entries(at).filter(filled).eq(expected));
        }
        chunks.pack(|&item| item == 0);
        assert!(chunks.iter().eq(&twin) && twin.len() > 10 * CHUNK);
        assert!(chunks.full.iter().all(|part| matches!(part, Part::Sparse(_))));
    }
}
