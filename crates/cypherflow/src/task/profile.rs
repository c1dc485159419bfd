//! Which tasks are worth trying on a node.
//!
//! Most tasks can be ruled in or out from a node's *signature*: its labels, which of the properties
//! that specs test it has, and which of the relationship types that specs need. That is worked out
//! once for each signature, so a node costs the same with five tasks registered or five hundred.

use std::sync::Arc;

use cypherflow_cypher::ast;
use cypherflow_graph::{ArcStr, Direction, Draft, Labels, Numbering, Symbol};
use cypherflow_query::PlanCache;
use dashmap::DashMap;
use foldhash::{HashMap, fast::RandomState};

use super::{AnyTask, Cardinality, CompiledTask};
use crate::{Error, Prepared};

/// Signatures depend on what users submit, so only so many are remembered.
const MAX_PROFILES: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct SetId {
    pub engine: u64,
    generation: u64,
}

/// The tasks of an engine at one time.
pub(crate) struct TaskSet {
    pub id: SetId,
    pub tasks: Vec<Arc<CompiledTask>>,
    /// Submissions, as they are planned for these tasks.
    pub plans: PlanCache<Prepared>,
    numbers: HashMap<ArcStr, usize>,
    /// The properties whose presence specs test. The first 64 have a bit in a signature.
    keys: Numbering<Symbol>,
    /// The types that specs need at their output node, and whether they lead into it. With many, some
    /// share a bit, which only means that more paths are tried.
    rels: Numbering<(Symbol, bool)>,
    needs_outgoing: bool,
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
    pub fn new(tasks: Vec<AnyTask>, files: &crate::Files) -> Result<Self, Error> {
        let mut set = Self::empty(SetId { engine: crate::random(), generation: 0 });
        for task in tasks {
            set.add(CompiledTask::new(task, files)?.into())?;
        }
        Ok(set)
    }

    /// An empty set, to take the place of this one.
    pub(super) fn successor(&self) -> Self {
        Self::empty(SetId { generation: self.id.generation + 1, ..self.id })
    }

    fn empty(id: SetId) -> Self {
        Self {
            id,
            tasks: Vec::new(),
            plans: PlanCache::default(),
            numbers: HashMap::default(),
            keys: Numbering::default(),
            rels: Numbering::default(),
            needs_outgoing: false,
            profiles: DashMap::default(),
        }
    }

    pub fn named(&self, name: &str) -> Option<&Arc<CompiledTask>> {
        self.numbers.get(name).map(|&number| &self.tasks[number])
    }

    pub(super) fn add(&mut self, task: Arc<CompiledTask>) -> Result<(), Error> {
        let refuse = |why: &str| {
            Err(Error::Spec { task: task.name.to_string(), message: why.into(), mistake: None })
        };
        if self.named(&task.name).is_some() {
            return refuse("another task has the same name");
        }
        if self.tasks.len() == usize::from(u16::MAX) {
            return refuse("an engine holds at most 65,535 tasks");
        }
        self.numbers.insert(task.name.clone(), self.tasks.len());
        for &key in task.computed_keys.iter().filter(|_| task.tests_presence_only) {
            self.keys.number(key);
        }
        for &(rel_type, direction) in task.inputs.iter().flat_map(|input| &input.needs) {
            self.rels.number((rel_type, direction == Direction::Incoming));
            self.needs_outgoing |= direction == Direction::Outgoing;
        }
        self.tasks.push(task);
        Ok(())
    }

    #[inline]
    fn key_bit(&self, key: Symbol) -> u64 {
        self.keys.get(&key).and_then(|number| 1u64.checked_shl(number as u32)).unwrap_or(0)
    }

    #[inline]
    fn rel_bit(&self, rel_type: Symbol, is_incoming: bool) -> u128 {
        self.rels.get(&(rel_type, is_incoming)).map_or(0, |number| 1 << (number % 128))
    }

    #[inline]
    pub fn signature(&self, graph: &Draft, node: u32) -> Signature {
        let record = graph.node(node);
        let keys = record.properties.iter().fold(0, |all, it| all | self.key_bit(it.key));
        let mut rels = graph.incoming(node).fold(0, |all, it| all | self.rel_bit(it.1, true));
        if self.needs_outgoing {
            rels = graph.outgoing(node).fold(rels, |all, it| all | self.rel_bit(it.1, false));
        }
        Signature { labels: record.labels, keys, rels }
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
            let has_bit = |&key| self.key_bit(key) != 0;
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
        let leaves = |it| self.rel_bit(it, false) != 0 && !self.is_input_type(it);
        match (rel.direction, rel_type.is_some_and(leaves)) {
            (ast::Direction::Outgoing, true) => ast::Direction::Incoming,
            (ast::Direction::Incoming, true) => ast::Direction::Outgoing,
            (direction, _) => direction,
        }
    }

    /// Whether a derivation may have a relationship of this type at its output node.
    pub fn joins_output(&self, rel_type: &str) -> bool {
        Symbol::existing(rel_type).is_some_and(|it| {
            self.rel_bit(it, true) | self.rel_bit(it, false) != 0
                || [*crate::names::EXPANDED, *crate::names::RETURNED].contains(&it)
        })
    }

    /// Whether some task's output has this label, or with none, whether there is any task.
    pub fn may_output(&self, label: Option<&str>) -> bool {
        let has = |labels: Labels, name| labels.iter().any(|own| own.as_str() == name);
        self.tasks.iter().any(|task| label.is_none_or(|name| has(task.labels, name)))
    }

    /// Whether some task needs a relationship of this type into its output node.
    pub fn is_input_type(&self, rel_type: Symbol) -> bool {
        self.rel_bit(rel_type, true) != 0
    }

    /// The tasks whose output labels are all among `labels`, with their numbers.
    pub fn for_labels(&self, labels: Labels) -> impl Iterator<Item = (u16, &CompiledTask)> {
        let numbered = self.tasks.iter().enumerate().map(|(number, task)| (number as u16, &**task));
        numbered.filter(move |(_, task)| labels.has_all(task.labels))
    }

    fn unmatchable_input(&self, task: &CompiledTask, signature: Signature) -> Option<usize> {
        let lacks = |&(rel_type, direction): &_| {
            signature.rels & self.rel_bit(rel_type, direction == Direction::Incoming) == 0
        };
        let mut inputs = task.inputs.iter();
        inputs.position(|input| {
            input.cardinality == Cardinality::One && input.needs.iter().any(lacks)
        })
    }
}
