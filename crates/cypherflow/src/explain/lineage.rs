//! Walks back from results, breadth first. Each is visited once, so the walk ends on cycles.

use cypherflow_graph::{NodeId, Record, Rel};
use foldhash::HashMap;

use super::recorded::{Derivation, Recorded, result_id};

/// Where a walk through the lineage stops. By default, only at 1,000,000 derivations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    /// How many derivations in all.
    pub derivations: usize,
    /// How many of each starting result's derivations to skip, oldest first.
    pub offset: usize,
    /// How many to take of each starting result.
    pub of_start: usize,
    /// How many to take of each other result.
    pub of_others: usize,
    /// How many of the relationships that one derivation read.
    pub reads: usize,
    /// How many derivations deep.
    pub depth: usize,
    /// Once this many results have been reached, none but the starts is looked into.
    pub results: usize,
}

impl Default for Bounds {
    fn default() -> Self {
        const ALL: usize = usize::MAX;
        let (of_start, of_others, reads, depth, results) = (ALL, ALL, ALL, ALL, ALL);
        Self { derivations: 1_000_000, offset: 0, of_start, of_others, reads, depth, results }
    }
}

/// How some results were made.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Lineage {
    /// Each appears once, and the starts come first.
    pub results: Vec<Reached>,
    /// The derivations, in the order of their outputs, then oldest first.
    pub steps: Vec<Step>,
}

/// A result in a [`Lineage`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reached {
    /// Its id in Experience.
    pub id: NodeId,
    /// Its labels and properties.
    pub record: Record,
    /// How many derivations lie between it and the nearest start.
    pub depth: usize,
    /// Whether some submission has written it, with no task to produce it.
    pub is_given: bool,
    /// How many derivations produced it.
    pub derivations: usize,
    /// How many of those lie beyond the bounds.
    pub omitted: usize,
}

/// One derivation in a [`Lineage`], with its own inputs and no other's.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The computation.
    pub derivation: Derivation,
    /// The place of its output in [`Lineage::results`].
    pub output: usize,
    /// The relationships that it read, between places in [`Lineage::results`]. Those at the output
    /// come first.
    pub reads: Vec<Rel>,
    /// How many more it read.
    pub omitted: usize,
}

struct Walk<'a> {
    recorded: &'a Recorded,
    bounds: Bounds,
    lineage: Lineage,
    places: HashMap<u32, u32>,
}

impl Lineage {
    /// Whether the bounds left nothing out.
    pub fn is_whole(&self) -> bool {
        self.results.iter().all(|it| it.omitted == 0) && self.steps.iter().all(|it| it.omitted == 0)
    }

    pub(super) fn of_results(
        recorded: &Recorded,
        starts: impl Iterator<Item = u32>,
        bounds: Bounds,
    ) -> Self {
        let mut walk = Walk::new(recorded, bounds);
        starts.for_each(|node| _ = walk.reach(node, 0));
        walk.go_on_from(0)
    }

    pub(super) fn of_derivation(recorded: &Recorded, derivation: u32, bounds: Bounds) -> Self {
        let mut walk = Walk::new(recorded, bounds);
        walk.reach(recorded.entry(derivation).stored.output, 0);
        walk.look_into(0, &[derivation]);
        walk.go_on_from(1)
    }
}

impl<'a> Walk<'a> {
    fn new(recorded: &'a Recorded, bounds: Bounds) -> Self {
        Self { recorded, bounds, lineage: Lineage::default(), places: HashMap::default() }
    }

    fn reach(&mut self, node: u32, depth: usize) -> u32 {
        *self.places.entry(node).or_insert_with(|| {
            self.lineage.results.push(Reached {
                id: result_id(node),
                record: self.recorded.node(node).clone(),
                depth,
                is_given: self.recorded.is_given(node),
                derivations: 0,
                omitted: 0,
            });
            self.lineage.results.len() as u32 - 1
        })
    }

    fn go_on_from(mut self, mut place: usize) -> Lineage {
        while let Some(result) = self.lineage.results.get(place) {
            self.look_into(place, &self.recorded.producers(result.id.index()));
            place += 1;
        }
        self.lineage
    }

    fn look_into(&mut self, place: usize, producers: &[u32]) {
        let (bounds, Lineage { results, steps }) = (self.bounds, &mut self.lineage);
        let depth = results[place].depth;
        let (skipped, wanted) = match depth {
            0 => (bounds.offset, bounds.of_start),
            _ if depth < bounds.depth && results.len() < bounds.results => (0, bounds.of_others),
            _ => (0, 0),
        };
        let taken =
            producers.iter().skip(skipped).take(wanted.min(bounds.derivations - steps.len()));
        results[place].derivations = producers.len();
        results[place].omitted = producers.len() - taken.len();
        for &index in taken {
            let entry = self.recorded.entry(index);
            let mut all = Vec::from_iter(self.recorded.reads(index));
            all.sort_by_key(|rel| ![rel.from, rel.to].contains(&entry.stored.output));
            let reads = Vec::from_iter(all.iter().take(bounds.reads).map(|&rel| {
                let mut rel = rel.clone();
                (rel.from, rel.to) =
                    (self.reach(rel.from, depth + 1), self.reach(rel.to, depth + 1));
                rel
            }));
            let (derivation, omitted) = (entry.describe(), all.len() - reads.len());
            self.lineage.steps.push(Step { derivation, output: place, reads, omitted });
        }
    }
}
