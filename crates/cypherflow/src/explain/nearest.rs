//! Finds, among the earlier derivations of one task, the one that a new computation replaces.
//!
//! Equal inputs are nearest. Otherwise a few candidates are drawn from an index and weighed by what
//! they share with the new one, so the cost for each task does not grow with their number.

use std::cmp::Ordering;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::sketch::{Feature, Kind, Sketch};

/// How many candidates are weighed, and how many of them one feature may put forward.
const CANDIDATES: usize = 24;
const PER_FEATURE: usize = 8;
/// With up to this many features, a derivation is also found by all of them but any one. Values
/// that are each common, as in a grid of settings, then still lead to it.
const FEW: usize = 16;

type Places = SmallVec<[u32; 2]>;

#[derive(Default)]
pub(super) struct Nearest {
    /// Derivations by the hash of their inputs, oldest first.
    same: HashMap<u64, Places>,
    /// The derivations that may have been replaced, with their features.
    candidates: Vec<(u32, Vec<Feature>)>,
    /// Places in `candidates`.
    by_feature: HashMap<u64, Places>,
    by_all_but_one: HashMap<u64, Places>,
}

fn all_but_one(features: &[Feature]) -> impl Iterator<Item = u64> {
    let few = if (2..=FEW).contains(&features.len()) { features } else { &[] };
    let sum = few.iter().map(|it| it.hash).fold(0, u64::wrapping_add);
    few.iter().map(move |it| sum.wrapping_sub(it.hash))
}

impl Nearest {
    /// Takes derivations oldest first. One that the submission has reused has not been replaced.
    pub fn add(&mut self, derivation: u32, sketch: &Sketch, is_reused: bool) {
        self.same.entry(sketch.hash()).or_default().push(derivation);
        if is_reused {
            return;
        }
        let (features, place) = (sketch.features(), self.candidates.len() as u32);
        features.iter().for_each(|it| self.by_feature.entry(it.hash).or_default().push(place));
        all_but_one(&features)
            .for_each(|it| self.by_all_but_one.entry(it).or_default().push(place));
        self.candidates.push((derivation, features));
    }

    /// The derivations with the same inputs, oldest first.
    pub fn same_as(&self, sketch: &Sketch) -> &[u32] {
        self.same.get(&sketch.hash()).map_or(&[], |found| found)
    }

    /// The one that shares most, and of those the latest. A run on other files is not comparable.
    pub fn most_like(&self, sketch: &Sketch) -> Option<u32> {
        let features = sketch.features();
        let mut shared = Vec::from_iter(features.iter().filter_map(|feature| {
            let places = self.by_feature.get(&feature.hash)?;
            let weight =
                if matches!(feature.kind, Kind::Name | Kind::FilePath) { 16.0 } else { 1.0 };
            Some((*feature, places, weight / (1.0 + (places.len() as f64).ln())))
        }));
        let is_file = |it: &Feature| matches!(it.kind, Kind::FilePath | Kind::FileContent);
        if features.iter().any(|it| it.kind == Kind::FilePath)
            && !shared.iter().any(|it| is_file(&it.0))
        {
            return None;
        }
        shared.sort_by(|a, b| b.2.total_cmp(&a.2));

        let close = all_but_one(&features).filter_map(|it| self.by_all_but_one.get(&it)?.last());
        let sharing = shared.iter().flat_map(|it| it.1.iter().rev().take(PER_FEATURE));
        let latest = self.candidates.len().checked_sub(1)? as u32;
        let mut places =
            Vec::from_iter(close.chain(sharing.take(CANDIDATES)).copied().chain([latest]));
        places.sort_unstable();
        places.dedup();
        let scored = places.into_iter().map(|place| {
            let (derivation, own) = &self.candidates[place as usize];
            let common = shared.iter().filter(|it| own.binary_search(&it.0).is_ok());
            (common.map(|it| it.2).sum::<f64>(), *derivation)
        });
        scored.max_by(|a, b| a.partial_cmp(b).unwrap_or(Ordering::Equal)).map(|best| best.1)
    }
}
