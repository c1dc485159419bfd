//! When each derivation was last used.

use cypherflow_graph::{
    Chunks,
    encoding::{Decoder, Encoder, Malformed},
};
use roaring::RoaringBitmap;

/// How many derivations' stamps are saved as one value.
const PAGE: usize = 1024;

/// For each derivation that has been found in the cache, the id that the next task would have had
/// when that last happened. Unlike a clock, that never ties or goes back.
#[derive(Clone, Debug, Default)]
pub struct Recency {
    stamps: Chunks<u64>,
    unsaved: RoaringBitmap,
    /// A page that is known to be among the `unsaved`.
    last_page: Option<u32>,
}

impl Recency {
    /// Notes a use.
    #[inline]
    pub fn touch(&mut self, derivation: u32, stamp: u64) {
        *self.stamps.slot(derivation as usize) = stamp;
        let page = derivation / PAGE as u32;
        if self.last_page.replace(page) != Some(page) {
            self.unsaved.insert(page);
        }
    }

    /// 0 if it has never been used again.
    pub fn stamp(&self, derivation: u32) -> u64 {
        self.stamps.get(derivation as usize).copied().unwrap_or_default()
    }

    /// Whether [`take_unsaved`](Self::take_unsaved) would give anything.
    pub fn has_unsaved(&self) -> bool {
        !self.unsaved.is_empty()
    }

    /// A copy for a [`Commit`](crate::Commit), which writes the pages that have changed since the last.
    pub fn take_unsaved(&mut self) -> Self {
        self.last_page = None;
        Self {
            stamps: self.stamps.clone(),
            unsaved: std::mem::take(&mut self.unsaved),
            last_page: None,
        }
    }

    /// The stamps of these derivations alone, all unsaved.
    pub fn only(&self, derivations: impl IntoIterator<Item = u32>) -> Self {
        let mut kept = Self::default();
        let stamps = derivations.into_iter().map(|it| (it, self.stamp(it))).filter(|it| it.1 > 0);
        stamps.for_each(|(derivation, stamp)| kept.touch(derivation, stamp));
        kept.pack();
        kept
    }

    pub(crate) fn pack(&mut self) {
        self.stamps.pack(|&stamp| stamp == 0);
    }

    /// The number and the bytes of each page that has changed, or of `all`. Neighbours were mostly
    /// used together, so each stamp is written as the bits in which it differs from the one before.
    pub(crate) fn pages(&self, all: bool) -> impl Iterator<Item = (u64, Vec<u8>)> {
        let used = self.stamps.entries(0).filter(|it| *it.1 > 0).map(|it| (it.0 / PAGE) as u32);
        let pages = if all { used.collect() } else { self.unsaved.clone() };
        pages.into_iter().map(|page| {
            let (mut out, mut last) = (Vec::new(), 0);
            for at in 0..PAGE as u32 {
                let stamp = self.stamp(page * PAGE as u32 + at);
                out.put_count(stamp ^ std::mem::replace(&mut last, stamp));
            }
            (page.into(), out)
        })
    }

    /// Takes in a page, as far as it is about the first `derivations`.
    pub(crate) fn read(
        &mut self,
        page: u64,
        bytes: &[u8],
        derivations: usize,
    ) -> Result<(), Malformed> {
        let (mut from, mut stamp) = (Decoder::new(bytes), 0);
        for index in ((page as usize).saturating_mul(PAGE)..derivations).take(PAGE) {
            stamp ^= from.count::<u64>()?;
            *self.stamps.slot(index) = stamp;
        }
        Ok(())
    }
}
