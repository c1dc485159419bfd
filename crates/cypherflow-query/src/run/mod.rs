//! Runs a plan.

mod aggregate;
mod batch;
mod budget;
mod choice;
mod column;
mod detach;
mod group;
mod kernels;
mod membership;
mod merge;
mod ops;
mod reach;
mod sets;
mod shortest;
mod sort;
mod source;
mod stage;
mod table;
mod trail;
mod update;
mod walk;

use std::ops::ControlFlow;

use budget::Budget;
pub(crate) use budget::{CELL, ListBuilder, effort};
use cypherflow_graph::{ArcStr, Ends, GraphRead, GraphWrite, Hop, NodeId, RelId, Value};
use foldhash::{HashMap, HashSet};
pub(crate) use table::Table;
use trail::Trail;

use crate::{Context, Error, ErrorKind, Stats, error::Result, plan::Slot};

/// Whether more rows are wanted.
pub(crate) type Flow = ControlFlow<()>;

/// Takes the row that is in the slots.
pub(crate) type Sink<'s, 'a> = dyn FnMut(&mut Machine<'a>) -> Result<Flow> + 's;

/// One run of a statement.
pub(crate) struct Machine<'a> {
    pub access: Access<'a>,
    pub params: &'a [Value],
    pub state: State,
    pub trail: Trail,
    /// The candidates of every open choice, the newest last.
    hops: Vec<Hop>,
    ids: Vec<NodeId>,
    budget: Budget<'a>,
    pub files: Option<&'a dyn crate::FileSource>,
    pub clock: Option<&'a dyn crate::Clock>,
}

/// The part of a run that outlives a pause.
#[derive(Default)]
pub(crate) struct State {
    pub slots: Vec<Value>,
    pub stats: Stats,
    pub has_deleted: bool,
    /// The rows that each operator has passed on; empty without `PROFILE`.
    pub profile: Vec<u64>,
    pub rare: Option<Box<Rare>>,
}

impl State {
    /// A copy without what is only remembered to save time.
    pub fn duplicate(&self) -> Self {
        let rare = self.rare.as_ref().map(|rare| Rare {
            deleted_rels: rare.deleted_rels.clone(),
            doomed: rare.doomed.clone(),
            regexes: rare.regexes.clone(),
            timestamp: rare.timestamp,
            ..Rare::default()
        });
        Self {
            slots: self.slots.clone(),
            profile: self.profile.clone(),
            rare: rare.map(Box::new),
            ..*self
        }
    }
}

/// State that most statements never need.
#[derive(Default)]
pub(crate) struct Rare {
    /// A deleted relationship still has its type and ends.
    pub deleted_rels: HashMap<RelId, Ends>,
    /// Nodes that are deleted as soon as their relationships are.
    doomed: HashSet<NodeId>,
    pub regexes: HashMap<ArcStr, regex::Regex>,
    pub timestamp: Option<i64>,
    /// By the address of the expression.
    searched: HashMap<usize, Box<membership::Searched>>,
    /// For each `Choose` that has run many times: how often, and what it chose.
    decisions: HashMap<usize, (u64, usize)>,
}

pub(crate) enum Access<'a> {
    Read(&'a dyn GraphRead),
    Write { graph: &'a mut dyn GraphWrite, merging: bool },
}

impl<'a> Access<'a> {
    pub fn write(graph: &'a mut dyn GraphWrite) -> Self {
        Self::Write { graph, merging: false }
    }

    #[inline]
    pub fn graph(&self) -> &dyn GraphRead {
        match self {
            Self::Read(graph) => *graph,
            Self::Write { graph, merging: false } => &**graph,
            Self::Write { graph, merging: true } => graph.merge_scope(),
        }
    }

    #[inline]
    pub fn writer(&mut self) -> Result<&mut dyn GraphWrite> {
        match self {
            Self::Read(_) => Err(Self::read_only()),
            Self::Write { graph, .. } => Ok(&mut **graph),
        }
    }

    #[inline]
    pub fn reborrow(&mut self) -> Access<'_> {
        match self {
            Self::Read(graph) => Access::Read(*graph),
            Self::Write { graph, .. } => Access::write(&mut **graph),
        }
    }

    pub fn read_only() -> Error {
        Error::new(ErrorKind::ReadOnly, "the statement writes, but may only read here")
    }
}

impl<'a> Machine<'a> {
    #[inline]
    pub fn new(access: Access<'a>, params: &'a [Value], context: &Context<'a>) -> Self {
        let (state, trail, budget) = (State::default(), Trail::default(), Budget::new(context));
        Self {
            access,
            params,
            state,
            trail,
            hops: Vec::new(),
            ids: Vec::new(),
            budget,
            files: context.files,
            clock: context.clock,
        }
    }

    #[inline]
    pub fn graph(&self) -> &dyn GraphRead {
        self.access.graph()
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> &Value {
        &self.state.slots[slot]
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        let cell = &mut self.state.slots[slot];
        if is_inline(cell) {
            std::mem::forget(std::mem::replace(cell, value));
        } else {
            *cell = value;
        }
    }

    /// Lends the machine memory that has been allocated before, or takes it back.
    pub fn swap_buffers(&mut self, slots: &mut Vec<Value>, hops: &mut Vec<Hop>) {
        std::mem::swap(&mut self.state.slots, slots);
        std::mem::swap(&mut self.hops, hops);
    }

    pub fn rare(&mut self) -> &mut Rare {
        self.state.rare.get_or_insert_default()
    }

    /// The node in `slot`, or `None` for null.
    #[inline]
    pub fn node(&self, slot: Slot) -> Result<Option<NodeId>> {
        node_id(self.get(slot))
    }

    /// The relationship in `slot`, or `None` for null.
    #[inline]
    pub fn rel(&self, slot: Slot) -> Result<Option<RelId>> {
        match self.get(slot) {
            Value::RelRef(rel) => Ok(Some(*rel)),
            Value::Relationship(rel) => Ok(Some(rel.id)),
            Value::Null => Ok(None),
            other => Err(Error::expected("a relationship", other)),
        }
    }
}

#[inline]
pub(crate) fn node_id(value: &Value) -> Result<Option<NodeId>> {
    match value {
        Value::NodeRef(node) => Ok(Some(*node)),
        Value::Node(node) => Ok(Some(node.id)),
        Value::Null => Ok(None),
        other => Err(Error::expected("a node", other)),
    }
}

/// Whether `value` owns no memory.
#[inline]
pub(crate) fn is_inline(value: &Value) -> bool {
    use Value::{Boolean, Float, Integer, NodeRef, Null, RelRef};
    matches!(value, Null | Boolean(_) | Integer(_) | Float(_) | NodeRef(_) | RelRef(_))
}

/// Drops `value`. The compiler does not inline a value's destructor, and most have nothing to free.
#[inline]
pub(crate) fn discard(value: Value) {
    if is_inline(&value) {
        std::mem::forget(value);
    }
}
