use std::{ops::Range, sync::Arc};

use cypherflow_cypher::Span;
use cypherflow_graph::Direction;

use super::{
    BatchScan, Expand, Expr, Input, Merge, Program, ShortestPaths, Slot, Source, Traversal, Union,
    Update,
};
use crate::procedures::Procedure;

/// One step of a stage. For each row that reaches it, it passes on any number of rows.
#[derive(Debug)]
#[repr(u8)]
pub(crate) enum Op {
    Let(Slot, Expr),
    Filter(Expr),
    /// A filter that was moved ahead of steps which may yet drop the row. So it lets a row through
    /// on an error, and notes in `passed` whether a later filter may skip the test.
    Sieve {
        test: Expr,
        passed: Slot,
    },
    Unwind(Slot, Expr),
    Source(Source),
    BatchScan(Box<BatchScan>),
    /// Binds `node` to each end of a bound relationship from which it leads in `direction`.
    Endpoint {
        rel: Slot,
        node: Slot,
        direction: Direction,
    },
    Expand(Expand),
    /// Every trail.
    Walk(Box<Traversal>),
    /// Every node at the end of a trail, once.
    Reach(Box<Traversal>),
    Shortest(Box<ShortestPaths>),
    /// Begins a pattern within which no relationship may be used twice.
    NewTrail,
    /// Uses a bound relationship in the current pattern.
    Claim(Slot),
    HashJoin(Box<HashJoin>),
    /// Goes on at the target whose source is the smallest. Each alternative ends with a `Jump`.
    Choose {
        /// A node that is bound already. The first plan follows its relationships this way.
        around: Option<(Slot, Direction)>,
        sources: Vec<Source>,
        targets: Vec<usize>,
    },
    Jump(usize),
    /// If no row reaches its `Matched`, goes on at `after` with null in `slots`.
    Optional {
        slots: Range<Slot>,
        matched: Slot,
        after: usize,
    },
    Matched(Slot),
    Distinct(Vec<Slot>),
    /// These name one of the stage's counts.
    Skip(usize),
    Limit(usize),
    Call(Box<Call>),
    /// Without `slots`, it passes each row on once.
    Subquery {
        union: Union,
        slots: Range<Slot>,
    },
    Update(Box<Update>),
    Merge(Box<Merge>),
}

#[derive(Debug)]
pub(crate) struct HashJoin {
    /// Reads no slot from outside, so it runs once.
    pub build: Program,
    pub build_key: Expr,
    pub probe_key: Expr,
    pub slots: Vec<Slot>,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub procedure: Arc<Procedure>,
    pub arguments: Vec<Expr>,
    /// The procedure's column for each of `slots`.
    pub columns: Vec<usize>,
    pub slots: Range<Slot>,
    pub span: Span,
}

impl Op {
    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(Input<'a>)) {
        match self {
            Self::Let(_, expr)
            | Self::Filter(expr)
            | Self::Sieve { test: expr, .. }
            | Self::Unwind(_, expr) => visit(Input::Expr(expr)),
            Self::Source(source) => {
                source.lookup.iter().for_each(|lookup| visit(Input::Expr(&lookup.value)));
            }
            Self::Endpoint { rel, .. } | Self::Claim(rel) => visit(Input::Slot(*rel)),
            Self::Expand(Expand { link, given }) => {
                link.for_each_input(visit);
                if *given {
                    visit(Input::Slot(link.rel));
                }
            }
            Self::Walk(traversal) | Self::Reach(traversal) => traversal.for_each_input(visit),
            Self::Shortest(shortest) => {
                shortest.traversal.for_each_input(visit);
                shortest.check.iter().for_each(|check| visit(Input::Program(check)));
            }
            Self::HashJoin(join) => {
                visit(Input::Program(&join.build));
                visit(Input::Expr(&join.probe_key));
            }
            Self::Distinct(slots) => slots.iter().for_each(|&slot| visit(Input::Slot(slot))),
            Self::Call(call) => call.arguments.iter().map(Input::Expr).for_each(visit),
            Self::Subquery { union, .. } => union.programs().map(Input::Program).for_each(visit),
            Self::Update(update) => update.for_each_input(visit),
            Self::Merge(merge) => merge.for_each_input(visit),
            // The operators that follow these read whatever they do.
            Self::Choose { .. } | Self::BatchScan(_) => {}
            Self::NewTrail
            | Self::Jump(_)
            | Self::Optional { .. }
            | Self::Matched(_)
            | Self::Skip(_)
            | Self::Limit(_) => {}
        }
    }
}
