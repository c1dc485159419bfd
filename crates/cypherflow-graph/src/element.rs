//! Nodes, relationships and paths: as ids into a graph, and as copies that outlive it.

use crate::{Labels, Properties, Symbol};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        ///
        /// The high half names the *space* (which graph, where several are read as one) and the low
        /// half is a dense index within it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u64);

        impl $name {
            /// The id of element `index` in `space`.
            #[inline]
            pub const fn new(space: u32, index: u32) -> Self {
                Self((space as u64) << 32 | index as u64)
            }

            /// Which graph the element is in.
            #[inline]
            pub const fn space(self) -> u32 {
                (self.0 >> 32) as u32
            }

            /// The element's position in its graph.
            #[inline]
            pub const fn index(self) -> u32 {
                self.0 as u32
            }
        }
    };
}

id! {
    /// Identifies a node.
    NodeId
}
id! {
    /// Identifies a relationship.
    RelId
}

/// What a node holds. Two results with equal records are one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// The node's labels.
    pub labels: Labels,
    /// The node's properties.
    pub properties: Properties,
}

const _: () = assert!(size_of::<Option<Record>>() <= 32);

impl Record {
    /// A record with these labels and properties.
    #[inline]
    pub fn new(labels: impl Into<Labels>, properties: impl Into<Properties>) -> Self {
        Self { labels: labels.into(), properties: properties.into() }
    }
}

/// A relationship's type and the nodes that it joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ends {
    /// Where it starts.
    pub from: NodeId,
    /// Its type.
    pub rel_type: Symbol,
    /// Where it ends.
    pub to: NodeId,
}

/// Which of a node's relationships to follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Those that start at the node.
    Outgoing,
    /// Those that end at the node.
    Incoming,
    /// Both kinds; a loop counts once.
    Both,
}

impl Direction {
    /// The same relationships, seen from their other end.
    #[must_use]
    pub fn reversed(self) -> Self {
        match self {
            Self::Outgoing => Self::Incoming,
            Self::Incoming => Self::Outgoing,
            Self::Both => Self::Both,
        }
    }
}

/// One step away from a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Hop {
    /// The relationship followed.
    pub rel: RelId,
    /// The node reached.
    pub node: NodeId,
}

/// A path, as ids into a graph.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathRef {
    /// The first node.
    pub start: NodeId,
    /// The steps from there.
    pub hops: Vec<Hop>,
}

/// A copy of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// Its id in the graph that it was read from.
    pub id: NodeId,
    /// Its labels and properties.
    pub record: Record,
}

/// A copy of a relationship.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Relationship {
    /// Its id in the graph that it was read from.
    pub id: RelId,
    /// Its type and nodes.
    pub ends: Ends,
    /// Its properties.
    pub properties: Properties,
}

/// A copy of a path. Relationship `i` joins nodes `i` and `i + 1`, in either direction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Path {
    /// The nodes, in order.
    pub nodes: Vec<Node>,
    /// The relationships, in order.
    pub relationships: Vec<Relationship>,
}
