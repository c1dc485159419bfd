//! The part of a stage that can run a column at a time.

use cypherflow_cypher::ast::{ArithmeticOp, ComparisonOp, LogicalOp};
use cypherflow_graph::Symbol;

use super::{Expr, Source};

/// A scan that does the work of the operators after it for a whole batch of nodes. Those operators
/// stay in the stage, and take over for any batch that meets an error.
#[derive(Debug)]
pub(crate) struct BatchScan {
    pub source: Source,
    /// The properties that the kernels read.
    pub keys: Vec<Symbol>,
    /// The tests of the filters that come straight after the scan.
    pub filters: Vec<Kernel>,
    pub end: BatchEnd,
}

/// What becomes of the nodes that pass the filters.
#[derive(Debug)]
pub(crate) enum BatchEnd {
    /// They go on one by one.
    Rows,
    /// They go on unless their first sort key keeps them out of the top rows.
    Top(Kernel),
    /// They are aggregated. An aggregate without an argument counts them.
    Group { keys: Vec<Kernel>, arguments: Vec<Option<Kernel>> },
}

/// An expression over the scanned node.
#[derive(Clone, Debug)]
pub(crate) enum Kernel {
    /// The same for every node.
    Uniform(Expr),
    /// A position in [`BatchScan::keys`].
    Property(usize),
    Arithmetic(ArithmeticOp, Box<[Kernel; 2]>),
    Compare(ComparisonOp, Box<[Kernel; 2]>),
    Logical(LogicalOp, Box<[Kernel; 2]>),
    Not(Box<Kernel>),
    IsNull(Box<Kernel>),
    /// Anything else, evaluated for each node.
    Each(Expr),
}

impl Kernel {
    /// Whether it only compares properties with each other or with a constant, so that it fails for
    /// every node or for none.
    pub fn is_plain_comparison(&self) -> bool {
        let is_plain = |side: &Self| matches!(side, Self::Property(_) | Self::Uniform(_));
        matches!(self, Self::Compare(_, sides) if sides.iter().all(is_plain))
    }
}
