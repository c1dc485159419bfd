use cypherflow_graph::{Draft, Labels, Properties, Record, Symbol, Value};

use crate::Error;

/// A submission built in code: what `CREATE … RETURN` would write, with no text to parse.
///
/// Names are interned on each call. In a long loop, make a [`Labels`] or [`Symbol`] once and pass it.
///
/// ```
/// use cypherflow::Subgraph;
///
/// let mut graph = Subgraph::new();
/// let two = graph.node("Number", [("value", 2)]);
/// let three = graph.node("Number", [("value", 3)]);
/// let sum = graph.node("Number", ());
/// graph.relate(two, "AUGEND", sum);
/// graph.relate(three, "ADDEND", sum);
/// graph.column("value", sum, "value");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Subgraph {
    pub(super) draft: Draft,
    pub(super) columns: Vec<Column>,
    /// Whether it was given a key that it did not make.
    has_foreign_key: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Column {
    pub name: String,
    pub node: u32,
    pub property: Symbol,
}

/// A node of a [`Subgraph`]. It means nothing in any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeKey(pub(crate) u32);

impl Subgraph {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty graph with room for this many elements.
    pub fn with_capacity(nodes: usize, relationships: usize) -> Self {
        Self { draft: Draft::with_capacity(nodes, relationships), ..Self::default() }
    }

    /// Adds a node. Pass `()` for no properties.
    #[inline]
    pub fn node(
        &mut self,
        labels: impl Into<Labels>,
        properties: impl Into<Properties>,
    ) -> NodeKey {
        NodeKey(self.draft.add_node(Record::new(labels, properties)))
    }

    /// Adds a relationship.
    #[inline]
    pub fn relate(&mut self, from: NodeKey, rel_type: impl Into<Symbol>, to: NodeKey) {
        self.relate_with(from, rel_type, to, ());
    }

    /// Adds a relationship with properties.
    #[inline]
    pub fn relate_with(
        &mut self,
        from: NodeKey,
        rel_type: impl Into<Symbol>,
        to: NodeKey,
        properties: impl Into<Properties>,
    ) {
        if self.check(from) && self.check(to) {
            self.draft.add_rel(from.0, rel_type.into(), to.0, properties.into());
        }
    }

    /// Adds a column to the submission's one row: a property of `node`, once tasks have run.
    pub fn column(&mut self, name: impl Into<String>, node: NodeKey, property: impl Into<Symbol>) {
        if self.check(node) {
            self.columns.push(Column {
                name: name.into(),
                node: node.0,
                property: property.into(),
            });
        }
    }

    /// Sets a property of a node, or with null removes it, and returns the node as it then is.
    pub(crate) fn set(&mut self, node: NodeKey, key: Symbol, value: Value) -> Option<Record> {
        let mut record = self.check(node).then(|| self.draft.node(node.0).clone())?;
        record.properties.set(key, value);
        self.draft.set_node(node.0, record.clone());
        Some(record)
    }

    pub(crate) fn node_count(&self) -> u32 {
        self.draft.node_count()
    }

    pub(super) fn check_keys(&self) -> Result<(), Error> {
        match self.has_foreign_key {
            true => Err(Error::Refused("the subgraph was given a node of another subgraph".into())),
            false => Ok(()),
        }
    }

    #[inline]
    fn check(&mut self, node: NodeKey) -> bool {
        self.has_foreign_key |= node.0 >= self.draft.node_count();
        !self.has_foreign_key
    }
}
