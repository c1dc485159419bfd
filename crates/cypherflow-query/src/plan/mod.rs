//! What a statement compiles to.
//!
//! Each variable has a slot of its own, which one operator writes, so no row is ever copied from
//! clause to clause. A program is a list of stages. Within a stage, operators run like nested loops;
//! between stages, rows are held in a table: around writes, and for sorting and aggregation.

mod batch;
mod expr;
mod op;
mod pattern;
mod update;

pub(crate) use batch::{BatchEnd, BatchScan, Kernel};
use cypherflow_cypher::{Aggregate, Span};
use cypherflow_graph::Value;
pub(crate) use expr::{Expr, LabelTest, Operation, PathPart};
pub(crate) use op::{Call, HashJoin, Op};
pub(crate) use pattern::{Expand, Key, Link, Lookup, ShortestPaths, Source, StepFilter, Traversal};
use smallvec::SmallVec;
pub(crate) use update::{Merge, NewProperties, Update};

use crate::{Error, ErrorKind, Params, error::Result};

/// The number of a variable or of an intermediate value.
pub(crate) type Slot = usize;

/// The values of the parameters, by number.
pub(crate) type Arguments = SmallVec<[Value; 4]>;

/// What the programs of one statement share.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub slots: usize,
    /// How many operators and stage ends there are, each numbered for `PROFILE`.
    pub operators: usize,
    pub parameters: Vec<(String, Span)>,
    /// The name of each slot that has one, if the plan is to be shown.
    pub names: foldhash::HashMap<Slot, String>,
}

/// One or more programs that give the same columns.
#[derive(Debug)]
pub(crate) struct Union {
    pub branches: Vec<Branch>,
    pub distinct: bool,
}

#[derive(Debug)]
pub(crate) struct Branch {
    pub program: Program,
    pub columns: Vec<Slot>,
}

#[derive(Debug)]
pub(crate) struct Program {
    /// The last one, and no other, ends in [`End::Emit`].
    pub stages: Vec<Stage>,
    /// No stage after this many writes.
    pub writing_stages: usize,
    /// The slots of enclosing programs that it reads.
    pub imports: Vec<Slot>,
    pub random: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Stage {
    pub ops: Vec<Op>,
    pub end: End,
    /// The slots of earlier stages that this one reads.
    pub loads: Vec<Slot>,
    /// Those of `loads` that no later stage reads.
    pub drops: Vec<Slot>,
    /// The slots of this stage that later ones read.
    pub keeps: Vec<Slot>,
    /// The argument of each `SKIP` and `LIMIT`.
    pub counts: Vec<Expr>,
    /// The number of its first operator.
    pub first_operator: usize,
}

/// What becomes of the rows of a stage.
#[derive(Debug, Default)]
pub(crate) enum End {
    /// They leave the program.
    #[default]
    Emit,
    /// They wait until all have arrived.
    Hold,
    Sort(Sort),
    Group(Grouping),
}

#[derive(Debug)]
pub(crate) struct Sort {
    /// Each key, and whether it descends.
    pub keys: Vec<(Slot, bool)>,
    /// If there are any, no more rows are wanted than their sum.
    pub top: Vec<Expr>,
}

#[derive(Debug)]
pub(crate) struct Grouping {
    pub keys: Vec<(Slot, Expr)>,
    pub aggregates: Vec<Aggregation>,
}

#[derive(Debug)]
pub(crate) struct Aggregation {
    pub slot: Slot,
    pub function: Aggregate,
    pub distinct: bool,
    pub arguments: Vec<Expr>,
    pub span: Span,
}

impl Layout {
    #[inline]
    pub fn arguments(&self, params: &Params) -> Result<Arguments> {
        let mut arguments = Arguments::with_capacity(self.parameters.len());
        for (name, span) in &self.parameters {
            let Some(value) = params.get(name) else {
                let message = format!("the parameter ${name} was not given");
                return Err(Error::new(ErrorKind::MissingParameter, message).at(*span));
            };
            arguments.push(value.clone());
        }
        Ok(arguments)
    }
}

/// Something that a part of a plan depends on.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Slot(Slot),
    Expr(&'a Expr),
    Program(&'a Program),
}

impl Input<'_> {
    /// Visits the slots that are read, some maybe more than once.
    pub fn for_each_slot(self, visit: &mut dyn FnMut(Slot)) {
        match self {
            Self::Slot(slot) => visit(slot),
            Self::Expr(expr) => expr.for_each_slot(visit),
            Self::Program(program) => program.imports.iter().copied().for_each(visit),
        }
    }

    /// Whether it may differ each time, even for the same slots and graph.
    pub fn is_random(self) -> bool {
        match self {
            Self::Slot(_) => false,
            Self::Expr(expr) => expr.is_random(),
            Self::Program(program) => program.random,
        }
    }
}

impl Stage {
    pub fn is_random(&self) -> bool {
        let mut random = self.counts.iter().any(Expr::is_random);
        let mut visit = |input: Input| random |= input.is_random();
        self.ops.iter().for_each(|op| op.for_each_input(&mut visit));
        self.end.for_each_input(&mut visit);
        random
    }
}

impl Union {
    pub fn programs(&self) -> impl Iterator<Item = &Program> {
        self.branches.iter().map(|branch| &branch.program)
    }
}

impl End {
    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(Input<'a>)) {
        match self {
            Self::Emit | Self::Hold => {}
            Self::Sort(sort) => sort.keys.iter().for_each(|key| visit(Input::Slot(key.0))),
            Self::Group(Grouping { keys, aggregates }) => {
                let arguments = aggregates.iter().flat_map(|aggregate| &aggregate.arguments);
                keys.iter().map(|key| &key.1).chain(arguments).map(Input::Expr).for_each(visit);
            }
        }
    }
}
