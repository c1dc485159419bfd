//! The relationships that a statement directs into results, and which of its variables may be one node.

use std::ops::Range;

use foldhash::HashMap;

/// A variable, under all the names that `WITH` gives it.
pub(super) type Id = usize;

#[derive(Default)]
pub(super) struct Arrivals {
    variables: Vec<Variable>,
    all: Vec<Arrival>,
    /// The first node that has been found at fault.
    fault: Option<String>,
}

struct Variable {
    /// Whether a pattern binds it, so that its properties are plain data.
    is_element: bool,
    /// The variables whose nodes its value may have in it, until it has been joined with them.
    holds: Vec<Id>,
    /// Leads to the one that stands for all that may be the same node.
    parent: Id,
}

struct Arrival {
    node: Id,
    name: String,
    /// The first arrival that comes after the end of its subquery.
    sealed_at: usize,
    /// For each `OR` or `UNION` that it is in, the later arrivals that no row needs together with it.
    excludes: Vec<Range<usize>>,
}

/// How many variables and arrivals there were at some point.
#[derive(Clone, Copy)]
pub(super) struct Mark {
    pub ids: Id,
    pub arrivals: usize,
}

impl Arrivals {
    pub fn mark(&self) -> Mark {
        Mark { ids: self.variables.len(), arrivals: self.all.len() }
    }

    pub fn value(&mut self, holds: Vec<Id>) -> Id {
        let id = self.variables.len();
        self.variables.push(Variable { is_element: false, holds, parent: id });
        id
    }

    pub fn element(&mut self, holds: Vec<Id>) -> Id {
        let id = self.value(holds);
        self.variables[id].is_element = true;
        id
    }

    /// The same variable, where the rewrite does not follow it.
    pub fn alias(&mut self, of: Id) -> Id {
        if self.is_element(of) { self.element(vec![of]) } else { self.value(vec![of]) }
    }

    pub fn is_element(&self, id: Id) -> bool {
        self.variables[id].is_element
    }

    pub fn add(&mut self, node: Id, name: &str) {
        self.equate(&[node], &[node]);
        let excludes = Vec::new();
        self.all.push(Arrival { node, name: name.into(), sealed_at: usize::MAX, excludes });
    }

    /// Notes that a node in one value may be a node in the other.
    pub fn equate(&mut self, left: &[Id], right: &[Id]) {
        let ([first, ..], [_, ..]) = (left, right) else { return };
        let (root, mut pending) = (self.root(*first), [left, right].concat());
        while let Some(id) = pending.pop() {
            pending.append(&mut self.variables[id].holds);
            let other = self.root(id);
            self.variables[other].parent = root;
        }
    }

    /// Ends a subquery, which began at `start`, for its arrivals at the variables around it.
    pub fn seal(&mut self, start: Mark) {
        let end = self.all.len();
        for arrival in self.all[start.arrivals..].iter_mut().filter(|it| it.node < start.ids) {
            arrival.sealed_at = arrival.sealed_at.min(end);
        }
    }

    /// Drops the arrivals since `start`.
    pub fn discard(&mut self, start: Mark) {
        self.all.truncate(start.arrivals);
    }

    /// Drops the arrivals since `start`, once they have been checked against each other.
    pub fn conclude(&mut self, start: Mark) {
        let found = self.unconnected_from(start.arrivals);
        self.fault = self.fault.take().or(found);
        self.discard(start);
    }

    /// Notes that these consecutive spans of arrivals are alternatives.
    pub fn exclude(&mut self, spans: Vec<Range<usize>>) {
        let end = self.all.len();
        for span in spans.into_iter().filter(|span| span.end < end) {
            self.all[span.clone()].iter_mut().for_each(|it| it.excludes.push(span.end..end));
        }
    }

    /// The name of a node with an arrival that is not connected to an earlier one.
    pub fn unconnected(mut self) -> Option<String> {
        self.fault.take().or_else(|| self.unconnected_from(0))
    }

    fn unconnected_from(&mut self, start: usize) -> Option<String> {
        let mut earlier = HashMap::<Id, Vec<usize>>::default();
        for at in start..self.all.len() {
            let others = earlier.entry(self.root(self.all[at].node)).or_default();
            let Arrival { node, name, sealed_at, .. } = &self.all[at];
            let is_apart = |other: &Arrival| {
                (other.node != *node || other.sealed_at <= at)
                    && !other.excludes.iter().any(|span| span.contains(&at))
            };
            if others.iter().any(|&other| is_apart(&self.all[other])) {
                return Some(name.clone());
            }
            // The many arrivals of one pattern at a hub are all alike.
            let is_alike = |other: &Arrival| {
                (other.node, other.sealed_at) == (*node, *sealed_at) && other.excludes.is_empty()
            };
            if !others.last().is_some_and(|&last| is_alike(&self.all[last])) {
                others.push(at);
            }
        }
        None
    }

    fn root(&mut self, mut id: Id) -> Id {
        while self.variables[id].parent != id {
            let grandparent = self.variables[self.variables[id].parent].parent;
            self.variables[id].parent = grandparent;
            id = grandparent;
        }
        id
    }
}
