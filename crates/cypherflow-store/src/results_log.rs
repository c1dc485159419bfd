//! The log of results on disk. Nodes and derivations are numbered by their places in it.

use std::sync::Arc;

use cypherflow_graph::{
    Rel,
    encoding::{Decoder, Encoder, Malformed},
};

use crate::{
    Definition, Derivation, Extent, Key, Recipe, Results,
    batches::{Batches, footprint},
    error::Fault,
};

const RECIPE: u8 = 0;
const NODE: u8 = 1;
const DERIVATION: u8 = 2;
const GIVEN_AGAIN: u8 = 3;
const REVOKED: u8 = 4;
/// These give the index of the next node, or of the next derivation, after a gap.
const NEXT_NODE: u8 = 5;
const NEXT_DERIVATION: u8 = 6;
const REMNANT_NODE: u8 = 7;
const REMNANT_DERIVATION: u8 = 8;
const SWEPT_NODES: u8 = 9;
const ORPHAN: u8 = 10;
/// These are added to the tag of a recipe. With the first, its definition follows.
const DEFINED: u8 = 16;
const FOREIGN: u8 = 32;

impl Recipe {
    pub(crate) fn tag(&self) -> u8 {
        let defined = if self.definition.is_some() { DEFINED } else { 0 };
        RECIPE | defined | if self.is_foreign { FOREIGN } else { 0 }
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.put_text(&self.task);
        out.put_text(&self.version);
        out.extend_from_slice(&self.digest);
        out.put_labels(self.parameters);
        if let Some(Definition { config, spec, version_parts }) = self.definition.as_deref() {
            [config, spec, version_parts].into_iter().for_each(|value| out.put_value(value));
        }
    }

    pub(crate) fn read(tag: u8, from: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            task: from.text()?.into(),
            version: from.text()?.into(),
            digest: from.array()?,
            parameters: from.labels()?,
            definition: (tag & DEFINED != 0).then(|| read_definition(from)).transpose()?,
            is_foreign: tag & FOREIGN != 0,
        })
    }
}

impl Results {
    /// Logs what lies beyond `saved`.
    pub(crate) fn write(&self, saved: Extent, log: &mut Batches<'_>) -> Result<(), Fault> {
        let extent = self.extent();
        for recipe in (saved.recipes..extent.recipes).map(|index| &self.recipes[index]) {
            recipe.write(log.item(recipe.tag())?);
        }
        let mut next = saved.nodes as usize;
        for (index, record) in self.stored_nodes(saved.nodes) {
            skip(log, NEXT_NODE, &mut next, index as usize)?;
            let is_whole = self.graph.graph().node(index).is_some();
            log.item(if is_whole { NODE } else { REMNANT_NODE })?.put_record(record);
        }
        skip(log, NEXT_NODE, &mut next, extent.nodes as usize)?;
        // A log that was begun before the sweep still has the producers that it took away.
        if saved.nodes == 0 && self.swept_nodes > 0 {
            log.item(SWEPT_NODES)?.put_count(self.swept_nodes.into());
        }
        for node in self.given_again.since(saved.given_again) {
            log.item(GIVEN_AGAIN)?.put_count(node.into());
        }
        for node in self.orphans.since(saved.orphans) {
            log.item(ORPHAN)?.put_count(node.into());
        }
        next = saved.derivations;
        for (index, _) in self.stored(saved.derivations) {
            skip(log, NEXT_DERIVATION, &mut next, index as usize)?;
            let is_remnant = self.remnants.derivations.contains(index);
            let out = log.item(if is_remnant { REMNANT_DERIVATION } else { DERIVATION })?;
            self.put_derivation(index, !is_remnant, out);
        }
        skip(log, NEXT_DERIVATION, &mut next, extent.derivations)?;
        for derivation in self.revoked.since(saved.revoked) {
            log.item(REVOKED)?.put_count(derivation.into());
        }
        Ok(())
    }

    /// How many bytes the log takes for what lies beyond `extent`.
    pub fn bytes_since(&self, extent: Extent) -> u64 {
        Batches::measure(|log| self.write(extent, log))
    }

    /// How many bytes the log takes for node `index`. `buffer` is memory to use again.
    pub fn node_bytes(&self, index: u32, buffer: &mut Vec<u8>) -> u64 {
        buffer.clear();
        buffer.put_record(self.node(index));
        // Its tag, and the mark that it may have as a given.
        footprint(5 + buffer.len())
    }

    /// Likewise for a derivation, if it `is_whole` or else as a remnant.
    pub fn derivation_bytes(&self, index: u32, is_whole: bool, buffer: &mut Vec<u8>) -> u64 {
        buffer.clear();
        self.put_derivation(index, is_whole, buffer);
        footprint(1 + buffer.len())
    }

    #[inline]
    fn put_derivation(&self, index: u32, is_whole: bool, out: &mut Vec<u8>) {
        let derivation = &self.derivations[index as usize];
        out.extend_from_slice(&derivation.key.0);
        out.put_count(derivation.recipe.into());
        out.put_count(derivation.output.into());
        out.extend_from_slice(&derivation.cost.to_le_bytes());
        out.put_count(derivation.task_id);
        out.put_count(derivation.time);
        let rels = if is_whole { self.rels_of(index as usize) } else { 0..0 };
        out.put_count(rels.len() as u64);
        rels.filter_map(|rel| self.graph.graph().rel(rel)).for_each(|rel| put_rel(out, rel));
    }

    /// Adds the items of one batch.
    pub(crate) fn read(&mut self, batch: &[u8]) -> Result<(), Malformed> {
        let mut from = Decoder::new(batch);
        while !from.is_finished() {
            match from.array()? {
                [tag] if tag & !(DEFINED | FOREIGN) == RECIPE => {
                    self.recipes.push(Recipe::read(tag, &mut from)?);
                }
                [NODE] => drop(self.graph.push_node(from.record()?)),
                [NEXT_NODE] => self.graph.skip_nodes(from.count()?),
                [REMNANT_NODE] => self.push_remnant(from.record()?),
                [SWEPT_NODES] => self.swept_nodes = from.count()?,
                [GIVEN_AGAIN] => match from.count()? {
                    node if node < self.graph.graph().node_slots() => self.given_again.push(node),
                    _ => return Err(Malformed("a given refers to a node that is missing")),
                },
                [ORPHAN] => match from.count()? {
                    node if node < self.graph.graph().node_slots() => self.orphans.push(node),
                    _ => return Err(Malformed("an orphan refers to a node that is missing")),
                },
                [REVOKED] => match from.count()? {
                    index if (index as usize) < self.derivations.len() => self.revoked.push(index),
                    _ => return Err(Malformed("a revoked derivation is missing")),
                },
                [DERIVATION] => self.read_derivation(&mut from)?,
                [NEXT_DERIVATION] => self.skip_derivations(from.count::<u32>()? as usize),
                [REMNANT_DERIVATION] => {
                    let index = self.derivations.len() as u32;
                    Arc::make_mut(&mut self.remnants.derivations).insert(index);
                    self.read_derivation(&mut from)?;
                }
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

/// Logs a gap unless `index` is the `next`, and moves on past it.
#[inline]
fn skip(log: &mut Batches<'_>, tag: u8, next: &mut usize, index: usize) -> Result<(), Fault> {
    if std::mem::replace(next, index + 1) != index {
        log.item(tag)?.put_count(index as u64);
    }
    Ok(())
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
