//! The steps that match a pattern.

use cypherflow_graph::{Direction, GraphRead, Hop, Labels, NodeId, Symbol};

use super::{Expr, Input, Program, Slot};

/// Where the first element of a pattern comes from.
#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub slot: Slot,
    /// The rarest of these narrows the search; the others are left to a filter.
    pub labels: Labels,
    pub lookup: Option<Lookup>,
}

#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub key: Key,
    pub value: Expr,
    /// Whether `value` is a list of the values wanted.
    pub many: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Property(Symbol),
    /// `id()`, or `elementId()` if `text`; of a relationship if `rel`.
    Id {
        text: bool,
        rel: bool,
    },
}

/// A relationship pattern, seen from the end that is known first.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub from: Slot,
    /// For a variable length, this holds a stretch of the trail; for shortest paths, the path.
    pub rel: Slot,
    pub to: Slot,
    pub direction: Direction,
    /// Any type if empty.
    pub types: Vec<Symbol>,
    /// Whether `to` is bound already.
    pub closes: bool,
    /// Whether another part of the pattern could match the same relationship.
    pub contested: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Expand {
    pub link: Link,
    /// Whether the relationship is bound already.
    pub given: bool,
}

/// A variable-length relationship pattern.
#[derive(Debug)]
pub(crate) struct Traversal {
    pub link: Link,
    pub min: usize,
    pub max: usize,
    /// Whether it is followed from its right end.
    pub reversed: bool,
    pub steps: Vec<StepFilter>,
    /// Conditions on the last node, which do not depend on the way there.
    pub accept: Vec<Expr>,
}

/// A condition on every node, or every relationship, of a traversal.
#[derive(Debug)]
pub(crate) struct StepFilter {
    pub on_nodes: bool,
    pub item: Slot,
    pub test: Expr,
}

/// The shortest of the paths between two bound nodes that `check` gives a row for.
#[derive(Debug)]
pub(crate) struct ShortestPaths {
    pub traversal: Traversal,
    pub all: bool,
    pub check: Option<Program>,
}

impl Source {
    /// The label that the fewest nodes have.
    #[inline]
    pub fn label(&self, graph: &dyn GraphRead) -> Option<Symbol> {
        match *self.labels {
            [only] => Some(only),
            _ => self.labels.iter().copied().min_by_key(|&label| graph.estimate_nodes(Some(label))),
        }
    }
}

impl Link {
    /// Appends the hops away from `from`, or only those that reach `to`.
    #[inline]
    pub fn hops(
        &self,
        graph: &dyn GraphRead,
        from: NodeId,
        to: Option<NodeId>,
        out: &mut Vec<Hop>,
    ) {
        match to {
            None => graph.expand(from, self.direction, &self.types, out),
            Some(to) => graph.between(from, to, self.direction, &self.types, out),
        }
    }

    pub fn for_each_input<'a>(&self, visit: &mut dyn FnMut(Input<'a>)) {
        visit(Input::Slot(self.from));
        if self.closes {
            visit(Input::Slot(self.to));
        }
    }
}

impl Traversal {
    pub fn for_each_input<'a>(&'a self, visit: &mut dyn FnMut(Input<'a>)) {
        self.link.for_each_input(visit);
        self.steps
            .iter()
            .map(|step| &step.test)
            .chain(&self.accept)
            .map(Input::Expr)
            .for_each(visit);
    }
}
