//! Derivations in a form that means the same to every engine: by content, with no index of a folder.

use cypherflow_graph::{
    Labels, Numbering, Record, Rel,
    encoding::{Decoder, Encoder, Malformed},
};

use crate::{
    Key, Recipe, Results,
    results_log::{put_rel, read_rel},
    trace::{numbered, put_number},
};

/// The encoding of a node is written once for each stream if it is longer than this.
const LARGE: usize = 128;
const GIVEN: u8 = 1;
const NUMBERED: u8 = 2;

/// One computation, with all that it read and produced. Its [`Recipe`] goes beside it.
#[derive(Clone, Debug, PartialEq)]
pub struct Portable {
    /// Its cache key.
    pub key: Key,
    /// The id of the task that made it, in the engine that had that task.
    pub task_id: u64,
    /// When it finished, in milliseconds since 1970.
    pub time: u64,
    /// How long it took, in seconds.
    pub cost: f32,
    /// Each with whether a submission wrote it, with no task to produce it.
    pub nodes: Vec<(Record, bool)>,
    /// The place of the node that it produced.
    pub output: u32,
    /// The relationships that it read, between places in `nodes`.
    pub rels: Vec<Rel>,
}

impl Portable {
    /// The nodes, output and relationships of a derivation, from nodes that are numbered in any way.
    pub fn gather(
        mut rels: Vec<Rel>,
        output: u32,
        node: impl Fn(u32) -> (Record, bool),
    ) -> (Vec<(Record, bool)>, u32, Vec<Rel>) {
        let (mut places, mut nodes) = (Numbering::default(), Vec::with_capacity(rels.len() + 1));
        let mut place = |number: u32| {
            let (place, is_new) = places.number(number);
            nodes.extend(is_new.then(|| node(number)));
            place as u32
        };
        rels.iter_mut().for_each(|rel| (rel.from, rel.to) = (place(rel.from), place(rel.to)));
        let output = place(output);
        (nodes, output, rels)
    }
}

impl Results {
    /// Derivation `index`, which must not have been collected.
    pub fn portable(&self, index: u32, is_given: impl Fn(u32) -> bool) -> Portable {
        let crate::Derivation { key, task_id, time, cost, output, .. } =
            self.derivations[index as usize];
        let node = |node| (self.node(node).clone(), is_given(node));
        let (nodes, output, rels) =
            Portable::gather(self.read_by(index).cloned().collect(), output, node);
        Portable { key, task_id, time, cost, nodes, output, rels }
    }
}

/// Writes a stream of derivations, which spells out each recipe and each large node once.
#[derive(Debug, Default)]
pub struct PortableWriter {
    recipes: Numbering<([u8; 32], Labels)>,
    large: Numbering<Record>,
    largest: usize,
}

impl PortableWriter {
    /// Appends a derivation.
    pub fn write(&mut self, out: &mut Vec<u8>, recipe: &Recipe, derivation: &Portable) {
        if put_number(out, &mut self.recipes, (recipe.digest, recipe.parameters)) {
            out.push(recipe.tag());
            recipe.write(out);
        }
        out.extend_from_slice(&derivation.key.0);
        out.put_count(derivation.task_id);
        out.put_count(derivation.time);
        out.extend_from_slice(&derivation.cost.to_le_bytes());
        out.put_count(derivation.nodes.len() as u64);
        derivation.nodes.iter().for_each(|(node, is_given)| self.write_node(out, node, *is_given));
        out.put_count(derivation.output.into());
        out.put_count(derivation.rels.len() as u64);
        derivation.rels.iter().for_each(|rel| put_rel(out, rel));
    }

    fn write_node(&mut self, out: &mut Vec<u8>, node: &Record, is_given: bool) {
        let (start, flags) = (out.len(), if is_given { GIVEN } else { 0 });
        out.push(flags);
        out.put_record(node);
        if out.len() - start > LARGE {
            self.largest = self.largest.max(out.len() - start);
            out.truncate(start);
            out.push(flags | NUMBERED);
            if put_number(out, &mut self.large, node.clone()) {
                out.put_record(node);
            }
        }
    }

    /// The most bytes that a new stream would spend on one of the nodes that this one has.
    pub fn largest_node(&self) -> usize {
        self.largest
    }
}

/// Reads what one [`PortableWriter`] wrote, in order.
#[derive(Debug, Default)]
pub struct PortableReader {
    recipes: Vec<Recipe>,
    large: Vec<Record>,
}

impl PortableReader {
    /// The next derivation.
    pub fn read(&mut self, from: &mut Decoder<'_>) -> Result<(&Recipe, Portable), Malformed> {
        let recipe = numbered(from, &mut self.recipes, |from| {
            let [tag] = from.array()?;
            Recipe::read(tag, from)
        })?;
        let node = |from: &mut Decoder<'_>| {
            let [flags] = from.array()?;
            let record = match flags & NUMBERED {
                0 => from.record()?,
                _ => numbered(from, &mut self.large, Decoder::record)?.clone(),
            };
            Ok((record, flags & GIVEN != 0))
        };
        let read = Portable {
            key: Key(from.array()?),
            task_id: from.count()?,
            time: from.count()?,
            cost: f32::from_le_bytes(from.array()?),
            nodes: from.list(node)?,
            output: from.count()?,
            rels: from.list(read_rel)?,
        };
        let last = read.rels.iter().map(|rel| rel.from.max(rel.to)).fold(read.output, u32::max);
        match (last as usize) < read.nodes.len() {
            true => Ok((recipe, read)),
            false => Err(Malformed("a derivation refers to a node that is missing")),
        }
    }
}
