//! Cache keys.
//!
//! A key is a BLAKE3 hash, keyed with the task's digest, of the output node's fingerprint and then,
//! input by input, the fingerprints of each match's elements. Only what the spec leaves open is
//! written: the number of matches unless it must be one, and a type unless it is fixed. So the key
//! of a small task takes a single BLAKE3 block.
//!
//! A *fingerprint* is a canonical encoding after its length, or, if that is longer than a hash, a
//! marker and its hash. Golden tests pin all this; a change needs a new context in the task digest.

use cypherflow_graph::{Draft, encoding::Encoder};
use cypherflow_store::Key;
use foldhash::HashMap;

use super::{
    Machine,
    reads::{self, Matches},
};
use crate::task::Cardinality;

const HASHED: u8 = 0xff;

/// The hashes of large settled nodes, so that each is worked out once however often it is read.
pub(super) type Digests = HashMap<u32, [u8; blake3::OUT_LEN]>;

/// Appends the fingerprint of what `encode` writes, and returns its hash if it took one.
#[inline]
fn put_fingerprint(
    out: &mut Vec<u8>,
    encode: impl FnOnce(&mut Vec<u8>),
) -> Option<[u8; blake3::OUT_LEN]> {
    let start = out.len();
    out.push(0);
    encode(out);
    let encoding = &out[start + 1..];
    if encoding.len() <= blake3::OUT_LEN {
        out[start] = encoding.len() as u8;
        return None;
    }
    let hash = blake3::hash(encoding).into();
    out.truncate(start);
    put_hash(out, &hash);
    Some(hash)
}

fn put_hash(out: &mut Vec<u8>, hash: &[u8; blake3::OUT_LEN]) {
    out.push(HASHED);
    out.extend_from_slice(hash);
}

#[inline]
fn put_match(
    out: &mut Vec<u8>,
    graph: &Draft,
    digests: &mut Digests,
    of: &Matches<'_>,
    row: usize,
) {
    for (&element, slot) in of.row(row).iter().zip(&of.input.slots) {
        if !slot.is_node() {
            if !slot.has_fixed_type {
                out.put_text(graph.rel(element).1.as_str());
            }
            out.put_properties(graph.properties_of(element));
        } else if let Some(hash) = digests.get(&element) {
            put_hash(out, hash);
        } else if let Some(hash) = put_fingerprint(out, |out| out.put_record(graph.node(element))) {
            digests.insert(element, hash);
        }
    }
}

impl Machine {
    /// The key of a fireable task. This also puts its matches in their canonical order.
    #[inline]
    pub fn key(&mut self, instance: u32) -> Key {
        let entry = self.instances[instance as usize];
        let task = &self.tasks.tasks[usize::from(entry.task)];
        let (out, digests) = (&mut self.scratch.bytes, &mut self.scratch.digests);
        out.clear();
        put_fingerprint(out, |out| out.put_record(self.graph.node(entry.node)));

        let mut reordered = Vec::new();
        for matches in reads::matches(task, &self.bindings, entry.bindings) {
            if matches.input.cardinality != Cardinality::One {
                out.put_count(matches.count as u64);
            }
            match matches.count {
                0 => {}
                1 => put_match(out, &self.graph, digests, &matches, 0),
                _ => {
                    reordered.push((matches.start, put_sorted(out, &self.graph, digests, &matches)))
                }
            }
        }
        for (start, elements) in reordered {
            self.bindings[start..][..elements.len()].copy_from_slice(&elements);
        }
        if task.spec.volatile {
            // No other task has this key, so it is never found or shared.
            [self.id.engine, self.id.sequence, instance.into()]
                .into_iter()
                .for_each(|n| out.put_count(n));
        }
        let hash = blake3::keyed_hash(&task.digest, out);
        Key(std::array::from_fn(|byte| hash.as_bytes()[byte]))
    }
}

/// Appends the matches in an order that depends on their content alone, and returns their elements
/// in that order.
fn put_sorted(
    out: &mut Vec<u8>,
    graph: &Draft,
    digests: &mut Digests,
    of: &Matches<'_>,
) -> Vec<u32> {
    let (mut bytes, mut rows) = (Vec::new(), Vec::with_capacity(of.count));
    for row in 0..of.count {
        let start = bytes.len();
        put_match(&mut bytes, graph, digests, of, row);
        rows.push((of.row(row), start..bytes.len()));
    }
    let slots = of.input.slots.iter().enumerate();
    let rel_slots: Vec<_> = slots.filter(|(_, slot)| !slot.is_node()).map(|(at, _)| at).collect();
    rows.sort_unstable_by(|(a, a_bytes), (b, b_bytes)| {
        let order = |&at: &usize| graph.properties_of(a[at]).order(graph.properties_of(b[at]));
        let by_rels = rel_slots.iter().map(order).find(|order| order.is_ne());
        by_rels.unwrap_or_else(|| bytes[a_bytes.clone()].cmp(&bytes[b_bytes.clone()]))
    });
    rows.iter().for_each(|(_, range)| out.extend_from_slice(&bytes[range.clone()]));
    rows.into_iter().flat_map(|(elements, _)| elements).copied().collect()
}
