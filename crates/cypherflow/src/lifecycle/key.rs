//! Cache keys.
//!
//! A key is a BLAKE3 hash, keyed with the task's digest, of the output node's fingerprint and then,
//! input by input, the fingerprints of each match's elements. Only what the spec leaves open is
//! written: the number of matches unless it must be one, and a type unless it is fixed. So the key
//! of a small task takes a single BLAKE3 block.
//!
//! A *fingerprint* is a canonical encoding after its length, or, if that is longer than a hash, a
//! marker and its hash. Golden tests pin all this; a change needs a new context in the task digest.

use cypherflow_graph::{Record, encoding::Encoder};
use cypherflow_store::Key;
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Answer, Machine, is_small, reads::Matches};
use crate::task::Cardinality;

const HASHED: u8 = 0xff;

/// What working out keys remembers. It is behind locks so that keys can be worked out side by side.
#[derive(Default)]
pub(super) struct Keying {
    /// The hashes of large settled nodes, so that each is worked out once however often it is read.
    digests: Mutex<HashMap<u32, [u8; blake3::OUT_LEN]>>,
    /// Matches in their canonical order, and where they belong in the bindings.
    sorted: Mutex<Vec<(usize, Vec<u32>)>>,
}

/// Appends the fingerprint of `record`, and returns its hash if it took one.
#[inline]
fn put_fingerprint(out: &mut Vec<u8>, record: &Record) -> Option<[u8; blake3::OUT_LEN]> {
    let start = out.len();
    out.push(0);
    out.put_record(record);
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

#[inline]
fn shortened(hash: &[u8; blake3::OUT_LEN]) -> Key {
    Key(std::array::from_fn(|byte| hash[byte]))
}

fn put_hash(out: &mut Vec<u8>, hash: &[u8; blake3::OUT_LEN]) {
    out.push(HASHED);
    out.extend_from_slice(hash);
}

impl Machine {
    /// Fills in the keys of fireable tasks. Call [`sort_matches`](Self::sort_matches) afterwards.
    #[inline]
    pub fn keys(&self, tasks: &mut [(u32, Key)], buffer: &mut Vec<u8>) {
        buffer.reserve(2 * blake3::BLOCK_LEN);
        tasks.iter_mut().for_each(|(instance, key)| *key = self.key(*instance, buffer));
    }

    /// Puts the matches of the tasks that have been keyed in the order that their keys cover.
    #[inline]
    pub fn sort_matches(&mut self) {
        for (start, elements) in self.keying.sorted.get_mut().drain(..) {
            self.bindings[start..][..elements.len()].copy_from_slice(&elements);
        }
    }

    pub(super) fn key(&self, instance: u32, out: &mut Vec<u8>) -> Key {
        let task = self.task(instance);
        out.clear();
        put_fingerprint(out, self.output(instance));
        for matches in self.matches(instance) {
            if matches.input.cardinality != Cardinality::One {
                out.put_count(matches.count as u64);
            }
            match matches.count {
                0 => {}
                1 => self.put_match(out, &matches, 0),
                _ => self.put_sorted(out, &matches),
            }
        }
        if task.spec.volatile {
            // No other task has this key, so it is never found or shared.
            [self.id.engine, self.id.sequence, instance.into()]
                .into_iter()
                .for_each(|n| out.put_count(n));
        }
        shortened(blake3::keyed_hash(&task.digest, out).as_bytes())
    }

    /// The key of the derivation that records an expansion's answer: a hash of the task's own key,
    /// the answer, and the nodes that it came from.
    pub fn answer_key(&self, Answer { instance, properties }: &Answer) -> Key {
        let mut out = Vec::new();
        let own = self.key(*instance, &mut out);
        out.clear();
        out.extend_from_slice(&own.0);
        out.put_properties(properties);
        self.answer_sources(*instance).for_each(|(node, _)| self.put_node(&mut out, node));
        shortened(&blake3::derive_key("cypherflow answer key 1", &out))
    }

    /// A key under which this submission alone computes what is cached under `key`.
    pub fn private_key(&self, key: Key) -> Key {
        let material = [key.0, u128::from(self.id.sequence).to_le_bytes()];
        shortened(&blake3::derive_key("cypherflow private key 1", material.as_flattened()))
    }

    #[inline]
    fn put_match(&self, out: &mut Vec<u8>, of: &Matches<'_>, row: usize) {
        for (&element, slot) in of.row(row).iter().zip(&of.input.slots) {
            if slot.is_node() {
                self.put_node(out, element);
                continue;
            }
            if !slot.has_fixed_type {
                out.put_text(self.graph.rel(element).1.as_str());
            }
            out.put_properties(self.graph.properties_of(element));
        }
    }

    #[inline]
    fn put_node(&self, out: &mut Vec<u8>, node: u32) {
        let (record, digests) = (self.graph.node(node), &self.keying.digests);
        if is_small(record) {
            put_fingerprint(out, record);
            return;
        }
        let known = digests.lock().get(&node).copied();
        if let Some(hash) = known {
            put_hash(out, &hash);
        } else if let Some(hash) = put_fingerprint(out, record) {
            digests.lock().insert(node, hash);
        }
    }

    /// Appends the matches in an order that depends on their content alone.
    fn put_sorted(&self, out: &mut Vec<u8>, of: &Matches<'_>) {
        let (mut bytes, mut rows) = (Vec::new(), Vec::with_capacity(of.count));
        for row in 0..of.count {
            let start = bytes.len();
            self.put_match(&mut bytes, of, row);
            rows.push((of.row(row), start..bytes.len()));
        }
        let has_properties =
            |at: usize| rows.iter().any(|row| !self.graph.properties_of(row.0[at]).is_empty());
        let slots = 0..of.input.slots.len();
        let rel_slots: Vec<_> =
            slots.filter(|&at| !of.input.slots[at].is_node() && has_properties(at)).collect();
        rows.sort_unstable_by(|(a, a_bytes), (b, b_bytes)| {
            let order = |&at: &usize| {
                self.graph.properties_of(a[at]).order(self.graph.properties_of(b[at]))
            };
            let by_rels = rel_slots.iter().map(order).find(|order| order.is_ne());
            by_rels.unwrap_or_else(|| bytes[a_bytes.clone()].cmp(&bytes[b_bytes.clone()]))
        });
        rows.iter().for_each(|(_, range)| out.extend_from_slice(&bytes[range.clone()]));
        let elements = rows.into_iter().flat_map(|(elements, _)| elements).copied().collect();
        self.keying.sorted.lock().push((of.start, elements));
    }
}
