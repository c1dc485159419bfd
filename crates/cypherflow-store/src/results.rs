//! What tasks have read and produced, and its log on disk.

use std::{fmt, num::ParseIntError, ops::Range, str::FromStr, sync::Arc};

use cypherflow_graph::{
    ArcStr, Chunks, GrowingGraph, Labels, Record, Rel, Value,
    encoding::{Decoder, Encoder, Malformed},
};

use crate::{Marks, RESULTS_SPACE, batches::Batches, error::Fault};

/// A cache key: the first 128 bits of a BLAKE3 hash. It prints as hexadecimal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(pub [u8; 16]);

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

/// Every result, in the order in which it was recorded. Only ever added to; a clone is a snapshot.
#[derive(Clone, Debug)]
pub struct Results {
    /// The nodes, and the relationships that derivations read.
    pub graph: GrowingGraph,
    /// The recipes that derivations refer to.
    pub recipes: Chunks<Recipe>,
    /// The derivations.
    pub derivations: Chunks<Derivation>,
    /// Nodes that were already here when a submission wrote them as givens. Any other node is a given
    /// exactly if the first derivation that mentions it does not produce it.
    pub given_again: Marks,
    /// The derivations that have been revoked.
    pub revoked: Marks,
}

impl Default for Results {
    fn default() -> Self {
        let graph = GrowingGraph::new(RESULTS_SPACE);
        Self {
            graph,
            recipes: Chunks::default(),
            derivations: Chunks::default(),
            given_again: Marks::default(),
            revoked: Marks::default(),
        }
    }
}

/// How much of [`Results`] there is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    recipes: usize,
    nodes: u32,
    derivations: usize,
    given_again: usize,
    revoked: usize,
}

const RECIPE: u8 = 0;
const NODE: u8 = 1;
const DERIVATION: u8 = 2;
const GIVEN_AGAIN: u8 = 3;
const REVOKED: u8 = 4;
/// A recipe, and then its definition.
const DEFINED_RECIPE: u8 = 16;

impl Results {
    /// Node `index`, which must exist.
    #[inline]
    pub fn node(&self, index: u32) -> &Record {
        self.graph.graph().node(index).expect("results are never deleted")
    }

    /// The relationships that derivation `index` read.
    #[inline]
    pub fn rels_of(&self, index: usize) -> Range<u32> {
        let start = index.checked_sub(1).map_or(0, |before| self.derivations[before].rels_end);
        start..self.derivations[index].rels_end
    }

    pub(crate) fn extent(&self) -> Extent {
        let nodes = self.graph.graph().node_slots();
        Extent {
            recipes: self.recipes.len(),
            nodes,
            derivations: self.derivations.len(),
            given_again: self.given_again.position(),
            revoked: self.revoked.position(),
        }
    }

    /// Logs what lies beyond `saved`.
    pub(crate) fn write(&self, saved: Extent, log: &mut Batches<'_>) -> Result<(), Fault> {
        let extent = self.extent();
        for recipe in (saved.recipes..extent.recipes).map(|index| &self.recipes[index]) {
            let out =
                log.item(if recipe.definition.is_some() { DEFINED_RECIPE } else { RECIPE })?;
            out.put_text(&recipe.task);
            out.put_text(&recipe.version);
            out.extend_from_slice(&recipe.digest);
            out.put_labels(recipe.parameters);
            if let Some(Definition { config, spec, version_parts }) = recipe.definition.as_deref() {
                [config, spec, version_parts].into_iter().for_each(|value| out.put_value(value));
            }
        }
        for node in saved.nodes..extent.nodes {
            log.item(NODE)?.put_record(self.node(node));
        }
        for node in self.given_again.since(saved.given_again) {
            log.item(GIVEN_AGAIN)?.put_count(node.into());
        }
        for index in saved.derivations..extent.derivations {
            let (derivation, rels) = (&self.derivations[index], self.rels_of(index));
            let out = log.item(DERIVATION)?;
            out.extend_from_slice(&derivation.key.0);
            out.put_count(derivation.recipe.into());
            out.put_count(derivation.output.into());
            out.extend_from_slice(&derivation.cost.to_le_bytes());
            out.put_count(derivation.task_id);
            out.put_count(derivation.time);
            out.put_count(rels.len() as u64);
            rels.filter_map(|rel| self.graph.graph().rel(rel)).for_each(|rel| put_rel(out, rel));
        }
        for derivation in self.revoked.since(saved.revoked) {
            log.item(REVOKED)?.put_count(derivation.into());
        }
        Ok(())
    }

    /// Adds the items of one batch.
    pub(crate) fn read(&mut self, batch: &[u8]) -> Result<(), Malformed> {
        let mut from = Decoder::new(batch);
        while !from.is_finished() {
            match from.array()? {
                [tag @ (RECIPE | DEFINED_RECIPE)] => self.recipes.push(Recipe {
                    task: from.text()?.into(),
                    version: from.text()?.into(),
                    digest: from.array()?,
                    parameters: from.labels()?,
                    definition: (tag != RECIPE).then(|| read_definition(&mut from)).transpose()?,
                }),
                [NODE] => drop(self.graph.push_node(from.record()?)),
                [GIVEN_AGAIN] => match from.count()? {
                    node if node < self.graph.graph().node_slots() => self.given_again.push(node),
                    _ => return Err(Malformed("a given refers to a node that is missing")),
                },
                [REVOKED] => match from.count()? {
                    index if (index as usize) < self.derivations.len() => self.revoked.push(index),
                    _ => return Err(Malformed("a revoked derivation is missing")),
                },
                [DERIVATION] => self.read_derivation(&mut from)?,
                _ => return Err(Malformed("a result is of an unknown kind")),
            }
        }
        Ok(())
    }

    fn read_derivation(&mut self, from: &mut Decoder<'_>) -> Result<(), Malformed> {
        let (key, recipe, output) = (Key(from.array()?), from.count()?, from.count()?);
        let (cost, task_id, time) =
            (f32::from_le_bytes(from.array()?), from.count()?, from.count()?);
        let mut last_node = output;
        for _ in 0..from.count::<u32>()? {
            let rel = read_rel(from)?;
            last_node = rel.from.max(rel.to).max(last_node);
            self.graph.push_rel(rel);
        }
        let graph = self.graph.graph();
        if last_node >= graph.node_slots() || recipe as usize >= self.recipes.len() {
            return Err(Malformed("a derivation refers to something that is missing"));
        }
        let rels_end = graph.rel_slots();
        self.derivations.push(Derivation { key, recipe, output, rels_end, cost, task_id, time });
        Ok(())
    }
}

fn read_definition(from: &mut Decoder<'_>) -> Result<Arc<Definition>, Malformed> {
    let (config, spec, version_parts) = (from.value()?, from.value()?, from.value()?);
    Ok(Arc::new(Definition { config, spec, version_parts }))
}

pub(crate) fn put_rel(out: &mut Vec<u8>, rel: &Rel) {
    out.put_count(rel.from.into());
    out.put_text(rel.rel_type.as_str());
    out.put_count(rel.to.into());
    out.put_properties(rel.properties());
}

pub(crate) fn read_rel(from: &mut Decoder<'_>) -> Result<Rel, Malformed> {
    Ok(Rel::new(from.count()?, from.symbol()?, from.count()?, from.properties()?))
}
