//! A live submission's rows, and the nodes that each came from.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
};

use cypherflow_graph::{
    Direction, Ends, GraphRead, Hop, Labels, NodeId, Properties, Record, RelId, Symbol, Value,
};
use cypherflow_store::RESULTS_SPACE;

use super::diff::{Diff, Row};
use crate::{Error, forward::forward, names::KEYS};

/// The rows, in the parts in which the `RETURN` can be evaluated apart.
#[derive(Default)]
pub(super) struct Table {
    parts: Vec<Vec<Row>>,
    /// How many parts have other than one row. With none, a part's number is its row's.
    irregular: usize,
    /// Each node whose properties a part has ever read, and that part.
    sources: BTreeSet<(NodeId, u32)>,
    /// Whether a part has read one of the engine's properties, which differ with every run, or a stored
    /// result, which may be collected. Neither can be read again later.
    pub reads_provenance: bool,
}

impl Table {
    /// Rows that came from nothing that can be followed.
    pub fn of(rows: Vec<Row>) -> Self {
        Self { irregular: usize::from(rows.len() != 1), parts: vec![rows], ..Self::default() }
    }

    /// Notes what each part reads. If one fails, the rows are left as they are.
    pub fn follow(&mut self, parts: usize, with: &Evaluator<'_>) -> Result<(), Error> {
        let parts = (0..parts as u32).map(|part| self.evaluate_part(part, with));
        self.parts = parts.collect::<Result<_, _>>()?;
        self.irregular = self.parts.iter().filter(|rows| rows.len() != 1).count();
        Ok(())
    }

    pub fn rows(&self) -> Vec<Row> {
        self.parts.concat()
    }

    /// How many reads have been noted.
    pub fn source_count(&self) -> usize {
        self.sources.len()
    }

    pub fn reads(&self, node: NodeId) -> bool {
        self.readers(node).next().is_some()
    }

    fn readers(&self, node: NodeId) -> impl Iterator<Item = u32> {
        self.sources.range((node, 0)..=(node, u32::MAX)).map(|source| source.1)
    }

    /// Evaluates the parts again that have read any of the `changed` nodes. If it gives up, the rows are
    /// as they were.
    pub fn revise(&mut self, changed: &[NodeId], with: &Evaluator<'_>) -> Option<Diff> {
        let parts = BTreeSet::from_iter(changed.iter().flat_map(|&node| self.readers(node)));
        let fresh =
            parts.into_iter().map(|part| Ok((part as usize, self.evaluate_part(part, with)?)));
        let fresh =
            fresh.collect::<Result<Vec<_>, Error>>().ok().filter(|_| !self.reads_provenance)?;

        let (mut diff, is_regular) = (Diff::default(), self.irregular == 0);
        let (mut passed, mut old_start, mut new_start) = (0, 0, 0);
        for (part, rows) in fresh {
            let between = &self.parts[passed..part];
            let skipped =
                if is_regular { between.len() } else { between.iter().map(Vec::len).sum() };
            let old = std::mem::replace(&mut self.parts[part], rows);
            let new = &self.parts[part];
            diff.add((old_start + skipped, &old), (new_start + skipped, new));
            (old_start, new_start) =
                (old_start + skipped + old.len(), new_start + skipped + new.len());
            self.irregular =
                self.irregular + usize::from(new.len() != 1) - usize::from(old.len() != 1);
            passed = part + 1;
        }
        Some(diff)
    }

    fn evaluate_part(&mut self, part: u32, with: &Evaluator<'_>) -> Result<Vec<Row>, Error> {
        let noting =
            Noting { graph: with.graph, nodes: RefCell::default(), provenance: false.into() };
        let rows = (with.finish)(part as usize, &noting);
        let nodes = noting.nodes.into_inner();
        self.reads_provenance |=
            noting.provenance.get() || nodes.iter().any(|node| node.space() == RESULTS_SPACE);
        self.sources.extend(nodes.into_iter().map(|node| (node, part)));
        rows
    }
}

type Finish<'a> = &'a dyn Fn(usize, &dyn GraphRead) -> Result<Vec<Row>, Error>;

/// The settled graph over Experience, and how to evaluate a part of the `RETURN` on such a graph.
pub(super) struct Evaluator<'a> {
    pub graph: &'a dyn GraphRead,
    pub finish: Finish<'a>,
}

struct Noting<'a> {
    graph: &'a dyn GraphRead,
    nodes: RefCell<Vec<NodeId>>,
    provenance: Cell<bool>,
}

impl Noting<'_> {
    fn inner(&self) -> &dyn GraphRead {
        self.graph
    }
}

impl GraphRead for Noting<'_> {
    forward!(ends, rel_properties, expand, degree, scan, seek, estimates);

    fn record(&self, node: NodeId) -> Option<&Record> {
        self.nodes.borrow_mut().push(node);
        self.graph.record(node)
    }

    fn labels_of(&self, node: NodeId) -> Option<Labels> {
        self.graph.labels_of(node)
    }

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        self.nodes.borrow_mut().push(node);
        self.provenance.set(self.provenance.get() || KEYS.owns(key));
        self.graph.node_property(node, key)
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        self.provenance
            .set(self.provenance.get() || KEYS.owns_on_rels(key) || rel.space() == RESULTS_SPACE);
        self.graph.rel_property(rel, key)
    }
}
