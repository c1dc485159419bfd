//! Which tasks are worth trying on a node.
//!
//! Most tasks can be ruled in or out from a node's *signature*: its labels, which of the properties
//! that specs test it has, and which of the relationship types that specs need. That is worked out
//! once for each signature, so a node costs the same with five tasks registered or five hundred.

use std::sync::Arc;

use cypherflow_cypher::ast;
use cypherflow_graph::{Direction, Draft, Labels, Symbol};
use dashmap::DashMap;
use foldhash::{HashMap, HashSet, fast::RandomState};

use super::{AnyTask, Cardinality, CompiledTask};
use crate::Error;

/// Signatures depend on what users submit, so only so many are remembered.
const MAX_PROFILES: usize = 10_000;

/// The tasks of an engine.
pub(crate) struct TaskSet {
    pub tasks: Vec<Arc<CompiledTask>>,
    key_bits: HashMap<Symbol, u64>,
    /// Types share a bit when there are many, which only means that more paths are tried.
    incoming_bits: HashMap<Symbol, u128>,
    outgoing_bits: HashMap<Symbol, u128>,
    profiles: DashMap<Signature, Arc<Profile>, RandomState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Signature {
    labels: Labels,
    keys: u64,
    rels: u128,
}

/// What a signature says about the tasks whose labels it has.
#[derive(Debug, Default)]
pub(crate) struct Profile {
    pub labels: Labels,
    /// Tasks to try, and whether the node is known to be open for each.
    pub candidates: Vec<(u16, bool)>,
    /// Tasks for which the node is open, with an input that cannot match.
    pub rejected: Vec<(u16, u16)>,
}

impl TaskSet {
    pub fn new(tasks: Vec<AnyTask>) -> Result<Self, Error> {
        let mut set = Self {
            tasks: Vec::new(),
            key_bits: HashMap::default(),
            incoming_bits: HashMap::default(),
            outgoing_bits: HashMap::default(),
            profiles: DashMap::default(),
        };
        let mut names = HashSet::default();
        for task in tasks {
            let task = CompiledTask::new(task)?;
            let refuse =
                |why: &str| Error::Spec { task: task.name.to_string(), message: why.into() };
            if !names.insert(task.name.clone()) {
                return Err(refuse("another task has the same name"));
            }
            if names.len() > usize::from(u16::MAX) {
                return Err(refuse("an engine holds at most 65,535 tasks"));
            }
            set.add(task);
        }
        Ok(set)
    }

    fn add(&mut self, task: CompiledTask) {
        for &key in task.computed_keys.iter().filter(|_| task.tests_presence_only) {
            if let Some(bit) = 1u64.checked_shl(self.key_bits.len() as u32) {
                self.key_bits.entry(key).or_insert(bit);
            }
        }
        for &(rel_type, direction) in task.inputs.iter().flat_map(|input| &input.needs) {
            let bit = 1 << ((self.incoming_bits.len() + self.outgoing_bits.len()) % 128);
            let incoming = direction == Direction::Incoming;
            let bits = if incoming { &mut self.incoming_bits } else { &mut self.outgoing_bits };
            bits.entry(rel_type).or_insert(bit);
        }
        self.tasks.push(Arc::new(task));
    }

    #[inline]
    pub fn signature(&self, graph: &Draft, node: u32) -> Signature {
        let record = graph.node(node);
        let keys = record.properties.iter().filter_map(|property| self.key_bits.get(&property.key));
        let mut rels = rel_bits(&self.incoming_bits, graph.incoming(node));
        if !self.outgoing_bits.is_empty() {
            rels |= rel_bits(&self.outgoing_bits, graph.outgoing(node));
        }
        Signature { labels: record.labels, keys: keys.fold(0, |all, bit| all | bit), rels }
    }

    /// The profile of `signature`. `is_open` tests a task on some node that has this signature.
    pub fn profile(
        &self,
        signature: Signature,
        is_open: impl Fn(&CompiledTask) -> bool,
    ) -> Arc<Profile> {
        if let Some(known) = self.profiles.get(&signature) {
            return Arc::clone(&known);
        }
        let mut profile = Profile { labels: signature.labels, ..Profile::default() };
        for (number, task) in self.for_labels(signature.labels) {
            let has_bit = |key| self.key_bits.contains_key(key);
            if !(task.tests_presence_only && task.computed_keys.iter().all(has_bit)) {
                profile.candidates.push((number, false));
            } else if is_open(task) {
                match self.unmatchable_input(task, signature) {
                    Some(input) => profile.rejected.push((number, input as u16)),
                    None => profile.candidates.push((number, true)),
                }
            }
        }
        let profile = Arc::new(profile);
        if self.profiles.len() < MAX_PROFILES {
            self.profiles.insert(signature, Arc::clone(&profile));
        }
        profile
    }

    /// The way in which `rel` leads to the node that is computed from it. That is the way it points,
    /// unless tasks read its type only as leaving their output node.
    pub fn flow(&self, rel: &ast::RelationshipPattern) -> ast::Direction {
        let rel_type =
            rel.types.as_ref().and_then(|types| Symbol::existing(types.as_label()?.as_str()));
        let leaves =
            |it| self.outgoing_bits.contains_key(&it) && !self.incoming_bits.contains_key(&it);
        match (rel.direction, rel_type.is_some_and(leaves)) {
            (ast::Direction::Outgoing, true) => ast::Direction::Incoming,
            (ast::Direction::Incoming, true) => ast::Direction::Outgoing,
            (direction, _) => direction,
        }
    }

    /// Whether some task needs a relationship of this type into its output node.
    pub fn is_input_type(&self, rel_type: Symbol) -> bool {
        self.incoming_bits.contains_key(&rel_type)
    }

    /// The tasks whose output labels are all among `labels`, with their numbers.
    pub fn for_labels(&self, labels: Labels) -> impl Iterator<Item = (u16, &CompiledTask)> {
        let numbered = self.tasks.iter().enumerate().map(|(number, task)| (number as u16, &**task));
        numbered.filter(move |(_, task)| labels.has_all(task.labels))
    }

    fn unmatchable_input(&self, task: &CompiledTask, signature: Signature) -> Option<usize> {
        let lacks = |(rel_type, direction): &(Symbol, Direction)| {
            let incoming = *direction == Direction::Incoming;
            let bits = if incoming { &self.incoming_bits } else { &self.outgoing_bits };
            signature.rels & bits[rel_type] == 0
        };
        let mut inputs = task.inputs.iter();
        inputs.position(|input| {
            input.cardinality == Cardinality::One && input.needs.iter().any(lacks)
        })
    }
}

#[inline]
fn rel_bits(bits: &HashMap<Symbol, u128>, rels: impl Iterator<Item = (u32, Symbol, u32)>) -> u128 {
    rels.filter_map(|(_, rel_type, _)| bits.get(&rel_type)).fold(0, |all, bit| all | bit)
}
