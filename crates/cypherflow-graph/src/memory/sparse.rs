use super::chunks::CHUNK;

const WORDS: usize = CHUNK / 64;

/// A chunk without its blanks.
#[derive(Debug)]
pub(super) struct Sparse<T> {
    /// A bit for each place that holds an item.
    present: [u64; WORDS],
    /// How many items come before each word's.
    before: [u16; WORDS],
    items: Box<[T]>,
    blank: T,
}

impl<T: Clone + Default> Sparse<T> {
    pub fn new(all: &[T], is_blank: impl Fn(&T) -> bool) -> Self {
        let (mut present, mut before, mut items) = ([0; WORDS], [0; WORDS], Vec::new());
        for (word, some) in all.chunks(64).enumerate() {
            before[word] = items.len() as u16;
            for (bit, item) in some.iter().enumerate().filter(|(_, item)| !is_blank(item)) {
                present[word] |= 1 << bit;
                items.push(item.clone());
            }
        }
        Self { present, before, items: items.into(), blank: T::default() }
    }
}

impl<T> Sparse<T> {
    /// Not inlined, so that the loops over dense chunks stay small.
    #[inline(never)]
    pub fn get(&self, at: usize) -> &T {
        let (word, bit) = (self.present[at / 64], 1 << (at % 64));
        let place = usize::from(self.before[at / 64]) + (word & (bit - 1)).count_ones() as usize;
        if word & bit == 0 { &self.blank } else { &self.items[place] }
    }

    pub fn is_blank(&self) -> bool {
        self.items.is_empty()
    }
}
