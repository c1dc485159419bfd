use std::{ops::Index, sync::Arc};

pub(super) const CHUNK: usize = 1024;

/// A vector whose clones share memory: a write copies only the chunk that it lands in. Growing it
/// never moves what it holds.
///
/// Each full chunk has an `M` for what readers work out from its items, which a write resets.
#[derive(Debug)]
pub struct Chunks<T, M = ()> {
    full: Vec<Arc<Chunk<T, M>>>,
    /// Owned, so that pushing needs no atomic operation. Always shorter than a chunk.
    tail: Vec<T>,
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
            Some(chunk) => Some(&chunk.items[index % CHUNK]),
            None => self.tail.get(index - self.full.len() * CHUNK),
        }
    }

    /// The items and the memo of the chunk that `index` is in, unless that is still growing.
    pub(super) fn full_chunk(&self, index: usize) -> Option<(&[T], &M)> {
        self.full.get(index / CHUNK).map(|chunk| (&chunk.items[..], &chunk.memo))
    }

    /// Every item, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.full.iter().flat_map(|chunk| &chunk.items).chain(&self.tail)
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
        if let Ok(items) = full.try_into() {
            self.full.push(Arc::new(Chunk { items, memo: M::default() }));
        }
    }
}

impl<T: Clone + Default, M: Default> Chunks<T, M> {
    /// The item at `index`, after growing the vector with default items if it is too short.
    #[inline]
    pub fn slot(&mut self, index: usize) -> &mut T {
        while self.len() <= index {
            self.push(T::default());
        }
        let sealed = self.full.len() * CHUNK;
        match self.full.get_mut(index / CHUNK) {
            Some(chunk) => {
                let chunk = Arc::make_mut(chunk);
                chunk.memo = M::default();
                &mut chunk.items[index % CHUNK]
            }
            None => &mut self.tail[index - sealed],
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
