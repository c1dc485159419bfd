use std::{ops::Index, sync::Arc};

const CHUNK: usize = 1024;

/// A vector whose clones share memory: a write copies only the chunk that it lands in. Growing it
/// never moves what it holds.
#[derive(Clone, Debug)]
pub struct Chunks<T> {
    full: Vec<Arc<[T; CHUNK]>>,
    /// Owned, so that pushing needs no atomic operation. Always shorter than a chunk.
    tail: Vec<T>,
}

impl<T> Default for Chunks<T> {
    fn default() -> Self {
        Self { full: Vec::new(), tail: Vec::new() }
    }
}

impl<T> Chunks<T> {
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
            Some(chunk) => Some(&chunk[index % CHUNK]),
            None => self.tail.get(index - self.full.len() * CHUNK),
        }
    }

    /// Every item, in order.
    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.full.iter().flat_map(|chunk| chunk.iter()).chain(&self.tail)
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
        let chunk: Arc<[T]> = self.tail.drain(..).collect();
        self.full.extend(chunk.try_into().ok());
    }
}

impl<T: Clone + Default> Chunks<T> {
    /// The item at `index`, after growing the vector with default items if it is too short.
    #[inline]
    pub fn slot(&mut self, index: usize) -> &mut T {
        while self.len() <= index {
            self.push(T::default());
        }
        let sealed = self.full.len() * CHUNK;
        match self.full.get_mut(index / CHUNK) {
            Some(chunk) => &mut Arc::make_mut(chunk)[index % CHUNK],
            None => &mut self.tail[index - sealed],
        }
    }
}

impl<T> Index<usize> for Chunks<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        self.get(index).expect("the index is within the vector")
    }
}
