//! Stored files that long-lived work keeps from being collected.

use std::sync::{Arc, Weak};

use cypherflow_graph::Value;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::File;

type Counts = Mutex<HashMap<blake3::Hash, usize>>;

/// Files that stay until it and its clones are dropped. A hold would keep all that anyone stores meanwhile.
#[derive(Clone, Debug, Default)]
pub(crate) struct Pins(Arc<Counts>);

impl Pins {
    /// Keeps the files in `value`.
    pub fn add(&self, value: &Value) {
        for file in File::all_in(value) {
            *self.0.lock().entry(file.blob.digest).or_default() += 1;
        }
    }

    /// Undoes one [`add`](Self::add).
    pub fn remove(&self, value: &Value) {
        for file in File::all_in(value) {
            let (mut counts, digest) = (self.0.lock(), file.blob.digest);
            let left = counts.remove(&digest).filter(|&count| count > 1);
            counts.extend(left.map(|count| (digest, count - 1)));
        }
    }
}

/// All the pins of an engine.
#[derive(Debug, Default)]
pub(super) struct Pinboard(Mutex<Vec<Weak<Counts>>>);

impl Pinboard {
    pub fn pins(&self) -> Pins {
        let (pins, mut all) = (Pins::default(), self.0.lock());
        all.retain(|earlier| earlier.strong_count() > 0);
        all.push(Arc::downgrade(&pins.0));
        pins
    }

    pub fn add_to(&self, digests: &mut Vec<blake3::Hash>) {
        let all = Vec::from_iter(self.0.lock().iter().filter_map(Weak::upgrade));
        all.iter().for_each(|counts| digests.extend(counts.lock().keys()));
    }
}
