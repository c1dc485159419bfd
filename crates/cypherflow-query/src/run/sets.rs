//! Sets of values, under the equivalence of `DISTINCT` and grouping.

use std::hash::{BuildHasher, Hasher};

use cypherflow_graph::{NodeId, Value};
use foldhash::{HashSet, fast::RandomState};
use hashbrown::HashTable;

use super::{CELL, Machine, budget::effort};
use crate::{error::Result, plan::Slot};

/// Numbers the distinct keys that it is given, which are all of one length.
#[derive(Default)]
pub(super) struct KeySet {
    /// The keys, end to end.
    pub values: Vec<Value>,
    /// Half of each key's hash, so that growing reads no keys, and its number.
    table: HashTable<(u32, u32)>,
    hasher: RandomState,
}

/// The table takes some bits from each end of a hash.
#[inline]
fn spread(half: u32) -> u64 {
    u64::from(half) << 32 | u64::from(half)
}

impl KeySet {
    #[inline]
    fn hash(&self, key: &[Value]) -> u32 {
        let mut hasher = self.hasher.build_hasher();
        key.iter().for_each(|value| value.hash_equivalent(&mut hasher));
        hasher.finish() as u32
    }

    #[inline]
    fn find_hashed(&self, hash: u32, key: &[Value]) -> Option<usize> {
        let same = |&(known, number): &(u32, u32)| {
            let stored = &self.values[number as usize * key.len()..];
            known == hash && key.iter().zip(stored).all(|(a, b)| a.order(b).is_eq())
        };
        self.table.find(spread(hash), same).map(|entry| entry.1 as usize)
    }

    pub fn find(&self, key: &[Value]) -> Option<usize> {
        self.find_hashed(self.hash(key), key)
    }

    /// The key's number, and whether it is new.
    #[inline]
    pub fn insert(&mut self, machine: &mut Machine, key: &[Value]) -> Result<(usize, bool)> {
        machine.tick(key.iter().map(effort).sum())?;
        let hash = self.hash(key);
        match self.find_hashed(hash, key) {
            Some(number) => Ok((number, false)),
            None => self.add(machine, hash, key).map(|number| (number, true)),
        }
    }

    fn add(&mut self, machine: &mut Machine, hash: u32, key: &[Value]) -> Result<usize> {
        machine.hold(CELL)?;
        key.iter().try_for_each(|value| machine.hold_value(value))?;
        let number = self.table.len();
        self.table.insert_unique(spread(hash), (hash, number as u32), |entry| spread(entry.0));
        self.values.extend_from_slice(key);
        Ok(number)
    }
}

/// The rows that have been seen.
#[derive(Default)]
pub(super) struct Seen {
    /// The rows that are just a node.
    nodes: NodeSet,
    others: KeySet,
    row: Vec<Value>,
}

impl Seen {
    /// Returns whether the row in `slots` is new.
    #[inline]
    pub fn insert_slots(&mut self, machine: &mut Machine, slots: &[Slot]) -> Result<bool> {
        if let [slot] = slots
            && let Some(node) = lone_node(machine.get(*slot))
        {
            return Ok(self.nodes.insert(node));
        }
        self.row.clear();
        self.row.extend(slots.iter().map(|&slot| machine.get(slot).clone()));
        Ok(self.others.insert(machine, &self.row)?.1)
    }

    /// Returns whether `value` is new within `group`.
    #[inline]
    pub fn insert(&mut self, machine: &mut Machine, group: usize, value: &Value) -> Result<bool> {
        match lone_node(value) {
            Some(node) if group == 0 => Ok(self.nodes.insert(node)),
            _ => Ok(self.others.insert(machine, &[Value::Integer(group as i64), value.clone()])?.1),
        }
    }
}

#[inline]
fn lone_node(value: &Value) -> Option<NodeId> {
    match value {
        Value::NodeRef(node) => Some(*node),
        Value::Node(node) => Some(node.id),
        _ => None,
    }
}

/// A set of nodes: a hash set while it is small, and then mostly a bitmap of one id space.
#[derive(Default)]
pub(super) struct NodeSet {
    sparse: HashSet<NodeId>,
    /// The first id of the bitmap's space.
    origin: u64,
    bits: Vec<u64>,
}

impl NodeSet {
    /// A bitmap may have this many bits for each node of the set that it does not cover yet.
    const BITS_PER_NODE: usize = 1 << 13;

    /// Returns whether `node` is new.
    #[inline]
    pub fn insert(&mut self, node: NodeId) -> bool {
        let offset = node.0.wrapping_sub(self.origin);
        match usize::try_from(offset / 64).ok().and_then(|word| self.bits.get_mut(word)) {
            Some(word) => {
                let (before, bit) = (*word, 1 << (offset % 64));
                *word |= bit;
                before & bit == 0
            }
            None => self.insert_sparse(node),
        }
    }

    fn insert_sparse(&mut self, node: NodeId) -> bool {
        let new = self.sparse.insert(node);
        let len = self.sparse.len();
        if new && len >= 64 && len.is_power_of_two() {
            if self.bits.is_empty() {
                self.origin = NodeId::new(node.space(), 0).0;
            }
            let (origin, most) = (self.origin, (len * Self::BITS_PER_NODE) as u64);
            let offsets = self.sparse.iter().map(|node| node.0.wrapping_sub(origin));
            let covered = offsets.filter(|&offset| offset < most.min(1 << 32)).max();
            let words = covered.map_or(0, |last| (last + last / 4) / 64 + 1).min(1 << 26) as usize;
            if words > self.bits.len() {
                self.bits.resize(words, 0);
                let bits = words as u64 * 64;
                let moved: Vec<_> =
                    self.sparse.extract_if(|node| node.0.wrapping_sub(origin) < bits).collect();
                moved.into_iter().for_each(|node| _ = self.insert(node));
            }
        }
        new
    }
}
