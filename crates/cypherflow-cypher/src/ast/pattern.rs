use std::iter;

use super::{Expr, Name, Span};

/// `[variable =] (start)-[...]->(...)...`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path {
    /// The name of the whole path.
    pub variable: Option<Name>,
    /// Set inside `shortestPath(...)` and `allShortestPaths(...)`, which hold exactly one hop.
    pub shortest: Option<Shortest>,
    /// The first node.
    pub start: NodePattern,
    /// Each relationship with the node after it.
    pub hops: Vec<Hop>,
    /// Where it was written.
    pub span: Span,
}

impl Path {
    /// The nodes, from left to right.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = &NodePattern> {
        iter::once(&self.start).chain(self.hops.iter().map(|hop| &hop.node))
    }

    /// The nodes, from left to right.
    pub fn nodes_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut NodePattern> {
        iter::once(&mut self.start).chain(self.hops.iter_mut().map(|hop| &mut hop.node))
    }

    /// The relationships, from left to right.
    pub fn relationships(&self) -> impl DoubleEndedIterator<Item = &RelationshipPattern> {
        self.hops.iter().map(|hop| &hop.relationship)
    }
}

impl From<NodePattern> for Path {
    fn from(start: NodePattern) -> Self {
        Self { span: start.span, start, ..Self::default() }
    }
}

/// Which shortest paths to find between each pair of ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shortest {
    /// `shortestPath`
    One,
    /// `allShortestPaths`
    All,
}

/// A relationship and the node on its right.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Hop {
    /// The relationship.
    pub relationship: RelationshipPattern,
    /// The node.
    pub node: NodePattern,
}

/// `(variable:labels {properties} WHERE filter)`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodePattern {
    /// Its name.
    pub variable: Option<Name>,
    /// In `CREATE` and `MERGE`, always a [conjunction](LabelExpr::as_conjunction).
    pub labels: Option<LabelExpr>,
    /// A map literal or, in `CREATE` only, a parameter.
    pub properties: Option<Box<Expr>>,
    /// The inner `WHERE` predicate.
    pub filter: Option<Box<Expr>>,
    /// Where it was written.
    pub span: Span,
}

/// `-[variable:types *length {properties} WHERE filter]->`
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RelationshipPattern {
    /// Its name; a list of relationships when `length` is set.
    pub variable: Option<Name>,
    /// In `CREATE` and `MERGE`, always one [`LabelExpr::Label`].
    pub types: Option<LabelExpr>,
    /// Which way it points.
    pub direction: Direction,
    /// Set when `*` was written.
    pub length: Option<Length>,
    /// A map literal or, in `CREATE` only, a parameter.
    pub properties: Option<Box<Expr>>,
    /// The inner `WHERE` predicate; never together with `length`.
    pub filter: Option<Box<Expr>>,
    /// Where it was written.
    pub span: Span,
}

/// Which way a relationship points, seen from the node on its left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Direction {
    /// `-->`
    #[default]
    Outgoing,
    /// `<--`
    Incoming,
    /// `--` or `<-->`
    Either,
}

/// The inclusive bounds of `*min..max`. `min` may exceed `max`, which matches nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Length {
    /// 1 unless written.
    pub min: u64,
    /// `None` for no bound.
    pub max: Option<u64>,
}

/// A condition on a node's labels or a relationship's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LabelExpr {
    /// `:A`
    Label(Name),
    /// `:%`: has any label at all.
    Any,
    /// `:!A`
    Not(Box<LabelExpr>),
    /// `:A:B` or `:A&B`
    And(Vec<LabelExpr>),
    /// `:A|B`
    Or(Vec<LabelExpr>),
}

impl LabelExpr {
    /// The condition that asks for all of `labels`; `None` if there are none.
    pub fn all_of(labels: impl IntoIterator<Item = impl Into<Name>>) -> Option<Self> {
        let mut labels: Vec<_> = labels.into_iter().map(|name| Self::Label(name.into())).collect();
        if labels.len() > 1 { Some(Self::And(labels)) } else { labels.pop() }
    }

    /// The names, if this is just `:A` or `:A:B:...`.
    pub fn as_conjunction(&self) -> Option<Vec<&Name>> {
        match self {
            Self::And(operands) => operands.iter().map(Self::as_label).collect(),
            other => other.as_label().map(|name| vec![name]),
        }
    }

    /// The names, if this is just `:A` or `:A|B|...`.
    pub fn as_alternatives(&self) -> Option<Vec<&Name>> {
        match self {
            Self::Or(operands) => operands.iter().map(Self::as_label).collect(),
            other => other.as_label().map(|name| vec![name]),
        }
    }

    /// The name, if this is just `:A`.
    pub fn as_label(&self) -> Option<&Name> {
        match self {
            Self::Label(name) => Some(name),
            _ => None,
        }
    }
}
