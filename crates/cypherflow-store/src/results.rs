//! What tasks have read and produced.

use std::{fmt, num::ParseIntError, ops::Range, str::FromStr, sync::Arc};

use cypherflow_graph::{ArcStr, Chunks, GrowingGraph, Labels, Record, Rel, Value};
use roaring::RoaringBitmap;

use crate::{Marks, RESULTS_SPACE};

/// A cache key: the first 128 bits of a BLAKE3 hash. It prints as hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 16]);

impl Key {
    /// What to say of a text that is no key.
    pub const EXPECTED: &str = "expected a derivation's key, which is 32 hexadecimal digits";
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl FromStr for Key {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(|bits| Self(bits.to_be_bytes()))
    }
}

/// What many derivations have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Recipe {
    /// The task's name.
    pub task: ArcStr,
    /// The task's version.
    pub version: ArcStr,
    /// The hash of the task's name, version, configuration and spec.
    pub digest: [u8; 32],
    /// Which of the output's properties were written on it, not computed.
    pub parameters: Labels,
    /// What the digest was made from. Format 1 did not keep it.
    pub definition: Option<Arc<Definition>>,
    /// Whether its derivations came from a cluster, so that their task ids are those of no task here.
    pub is_foreign: bool,
}

/// What a task's digest covers beside its name and version, kept so that a change can be named.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Definition {
    /// The task's configuration.
    pub config: Value,
    /// Its patterns and conditions, as a map.
    pub spec: Value,
    /// A map of the named parts that its version was hashed from.
    pub version_parts: Value,
}

/// One computation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derivation {
    /// Its cache key.
    pub key: Key,
    /// Its place in [`Results::recipes`].
    pub recipe: u32,
    /// The node that it produced.
    pub output: u32,
    /// Where the relationships that it read end. They start where the previous derivation's end.
    pub rels_end: u32,
    /// How long it took, in seconds.
    pub cost: f32,
    /// The id of the task that made it.
    pub task_id: u64,
    /// When it finished, in milliseconds since 1970.
    pub time: u64,
}

/// What stands in a gap.
impl Default for Derivation {
    fn default() -> Self {
        let (key, recipe) = (Key([0; 16]), u32::MAX);
        Self { key, recipe, output: 0, rels_end: 0, cost: 0.0, task_id: 0, time: 0 }
    }
}

impl Derivation {
    /// Whether this stands for one that has been collected.
    #[inline]
    pub fn is_gap(&self) -> bool {
        self.recipe == u32::MAX
    }
}

/// What has been collected, but is mentioned by the history. It is no part of the graph.
#[derive(Clone, Debug, Default)]
pub struct Remnants {
    pub(crate) nodes: Chunks<Option<Record>>,
    /// These keep their places, without the relationships that they read.
    pub(crate) derivations: Arc<RoaringBitmap>,
}

impl Remnants {
    /// The nodes from index `from` on.
    pub fn nodes(&self, from: u32) -> impl Iterator<Item = (u32, &Record)> {
        self.nodes.entries(from as usize).filter_map(|(at, it)| Some((at as u32, it.as_ref()?)))
    }

    #[cold]
    fn node(&self, index: u32) -> Option<&Record> {
        self.nodes.get(index as usize)?.as_ref()
    }
}

/// Every result, in the order in which it was recorded. A clone is a snapshot.
///
/// They are only added to, until a [`Sweep`](crate::Sweep) makes a copy with gaps. A node or a
/// derivation has its index for good, and no other ever gets it.
#[derive(Clone, Debug)]
pub struct Results {
    /// The nodes, and the relationships that derivations read.
    pub graph: GrowingGraph,
    /// The recipes that derivations refer to.
    pub recipes: Chunks<Recipe>,
    /// The derivations.
    pub derivations: Chunks<Derivation>,
    /// Nodes that were already here when a submission wrote them as givens. Any other node from
    /// `swept_nodes` on is a given exactly if the first derivation that mentions it does not produce it.
    pub given_again: Marks,
    /// Exceptions to that rule: nodes that came from a cluster without the derivation that produced them.
    pub orphans: Marks,
    /// The derivations that have been revoked.
    pub revoked: Marks,
    /// The nodes below this may have lost their producers, so all their givens are in `given_again`.
    pub swept_nodes: u32,
    /// What is kept only for the history.
    pub remnants: Remnants,
}

impl Default for Results {
    fn default() -> Self {
        let graph = GrowingGraph::new(RESULTS_SPACE);
        Self {
            graph,
            recipes: Chunks::default(),
            derivations: Chunks::default(),
            given_again: Marks::default(),
            orphans: Marks::default(),
            revoked: Marks::default(),
            swept_nodes: 0,
            remnants: Remnants::default(),
        }
    }
}

/// How far [`Results`] go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Extent {
    pub(crate) recipes: usize,
    pub(crate) nodes: u32,
    pub(crate) derivations: usize,
    pub(crate) given_again: usize,
    pub(crate) orphans: usize,
    pub(crate) revoked: usize,
}

impl Results {
    /// Node `index`, which must exist, if only as a remnant.
    #[inline]
    pub fn node(&self, index: u32) -> &Record {
        self.find_node(index).expect("a result that anything refers to is kept")
    }

    #[inline]
    pub(crate) fn find_node(&self, index: u32) -> Option<&Record> {
        self.graph.graph().node(index).or_else(|| self.remnants.node(index))
    }

    /// The relationships that derivation `index` read.
    #[inline]
    pub fn rels_of(&self, index: usize) -> Range<u32> {
        let derivation = &self.derivations[index];
        let start = index.checked_sub(1).map_or(0, |before| self.derivations[before].rels_end);
        if derivation.is_gap() { 0..0 } else { start..derivation.rels_end }
    }

    /// Those relationships themselves.
    pub fn read_by(&self, index: u32) -> impl Iterator<Item = &Rel> {
        self.rels_of(index as usize).filter_map(|rel| self.graph.graph().rel(rel))
    }

    /// The nodes that derivation `index` produced or read, with repeats.
    pub fn nodes_of(&self, index: u32) -> impl Iterator<Item = u32> {
        let read = self.read_by(index).flat_map(|rel| [rel.from, rel.to]);
        read.chain([self.derivations[index as usize].output])
    }

    /// The derivations from index `from` on that have not been collected. Revoked ones are among them.
    pub fn whole(&self, from: usize) -> impl Iterator<Item = (u32, &Derivation)> {
        self.stored(from).filter(|&(index, _)| !self.remnants.derivations.contains(index))
    }

    /// Those, and the remnants.
    pub fn stored(&self, from: usize) -> impl Iterator<Item = (u32, &Derivation)> {
        let slots = self.derivations.entries(from).filter(|(_, it)| !it.is_gap());
        slots.map(|(index, derivation)| (index as u32, derivation))
    }

    /// The nodes from index `from` on, remnants included.
    pub fn stored_nodes(&self, from: u32) -> impl Iterator<Item = (u32, &Record)> {
        let mut remnants = self.remnants.nodes(from).peekable();
        let mut whole = self.graph.graph().nodes_from(from).peekable();
        std::iter::from_fn(move || match whole.peek().map(|next| next.0) {
            Some(next) => {
                remnants.next_if(|it| it.0 == next);
                remnants.next_if(|it| it.0 < next).or_else(|| whole.next())
            }
            None => remnants.next(),
        })
    }

    /// How far they go.
    pub fn extent(&self) -> Extent {
        Extent {
            recipes: self.recipes.len(),
            nodes: self.graph.graph().node_slots(),
            derivations: self.derivations.len(),
            given_again: self.given_again.position(),
            orphans: self.orphans.position(),
            revoked: self.revoked.position(),
        }
    }

    /// Leaves a gap, so that the next derivation gets index `next`.
    pub(crate) fn skip_derivations(&mut self, next: usize) {
        if next > self.derivations.len() {
            // The last of a gap says where the relationships of the next derivation start.
            self.derivations.slot(next - 1).rels_end = self.graph.graph().rel_slots();
        }
    }

    /// Frees the memory of gaps.
    pub fn pack(&mut self) {
        self.graph.pack();
        self.remnants.nodes.pack(Option::is_none);
        self.derivations.pack(|derivation| derivation.is_gap() && derivation.rels_end == 0);
    }
}
