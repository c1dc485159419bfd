//! [`Graph`] against a model too simple to be wrong, through random histories.

use std::collections::BTreeMap;

use cypherflow_graph::{
    Direction, Ends, Graph, GraphError, GraphRead, GraphWrite, Hop, IndexDefinition, NodeId,
    Properties, Record, RelId, Symbol, Value,
};
use fastrand::Rng;

const DIRECTIONS: [Direction; 3] = [Direction::Outgoing, Direction::Incoming, Direction::Both];

#[derive(Clone, Default)]
struct Model {
    nodes: BTreeMap<NodeId, Record>,
    rels: BTreeMap<RelId, (Ends, Properties)>,
}

fn value(rng: &mut Rng) -> Value {
    match rng.u8(..8) {
        0 => Value::Null,
        1 => f64::from(rng.u8(..4)).into(),
        2 => ["a", "b"][rng.usize(..2)].into(),
        _ => rng.u8(..4).into(),
    }
}

/// `i` is always an integer and `f` a float, so that scans can read them as columns.
fn properties(rng: &mut Rng) -> Properties {
    Properties::from([("v", value(rng)), ("i", rng.i32(..).into()), ("f", rng.f64().into())])
}

fn record(rng: &mut Rng) -> Record {
    let labels = ["A", "B"].into_iter().filter(|_| rng.bool()).collect();
    Record { labels, properties: properties(rng) }
}

/// The first few are picked so often that they become hubs.
fn pick<K: Copy, V>(rng: &mut Rng, all: &BTreeMap<K, V>) -> Option<K> {
    let among = if rng.bool() { all.len().min(2) } else { all.len() };
    all.keys().nth(rng.usize(..among.max(1))).copied()
}

fn sorted<T: Ord>(fill: impl FnOnce(&mut Vec<T>)) -> Vec<T> {
    let mut items = Vec::new();
    fill(&mut items);
    items.sort();
    items
}

impl Model {
    /// Makes one random change to both.
    fn change(&mut self, graph: &mut dyn GraphWrite, rng: &mut Rng) {
        match (rng.u8(..12), pick(rng, &self.nodes), pick(rng, &self.nodes), pick(rng, &self.rels))
        {
            (0..4, Some(from), Some(to), _) => {
                let ends = Ends { from, rel_type: ["R", "S", "T"][rng.usize(..3)].into(), to };
                let properties = properties(rng);
                let rel = graph.create_rel(ends, properties.clone()).unwrap();
                assert!(self.rels.insert(rel, (ends, properties)).is_none());
            }
            (4, Some(node), ..) => {
                self.nodes.insert(node, record(rng));
                graph.update_node(node, self.nodes[&node].clone()).unwrap();
            }
            (5, Some(node), ..) if self.hops(node, Direction::Both, &[]).is_empty() => {
                assert_eq!(
                    (graph.delete_node(node), graph.delete_node(node)),
                    (Ok(true), Ok(false))
                );
                assert_eq!(graph.update_node(node, record(rng)), Err(GraphError::Deleted));
                self.nodes.remove(&node);
            }
            (5, Some(node), ..) => assert_eq!(graph.delete_node(node), Err(GraphError::Connected)),
            (6, .., Some(rel)) => {
                self.rels.entry(rel).and_modify(|rel| rel.1 = properties(rng));
                graph.update_rel(rel, self.rels[&rel].1.clone()).unwrap();
            }
            (7, .., Some(rel)) => {
                assert_eq!((graph.delete_rel(rel), graph.delete_rel(rel)), (Ok(true), Ok(false)));
                self.rels.remove(&rel);
            }
            _ => {
                let record = record(rng);
                assert!(
                    self.nodes.insert(graph.create_node(record.clone()).unwrap(), record).is_none()
                );
            }
        }
    }

    fn hops(&self, node: NodeId, direction: Direction, types: &[Symbol]) -> Vec<Hop> {
        let typed = self
            .rels
            .iter()
            .filter(|(_, (ends, _))| types.is_empty() || types.contains(&ends.rel_type));
        let hop = |(&rel, (ends, _)): (_, &(Ends, _))| match direction {
            Direction::Outgoing | Direction::Both if ends.from == node => {
                Some(Hop { rel, node: ends.to })
            }
            Direction::Incoming | Direction::Both if ends.to == node => {
                Some(Hop { rel, node: ends.from })
            }
            _ => None,
        };
        typed.filter_map(hop).collect()
    }

    fn check(&self, graph: &dyn GraphRead, rng: &mut Rng) {
        for label in [None, Some("A".into()), Some("B".into())] {
            self.check_nodes(graph, label, rng);
        }
        assert!(graph.estimate_rels(None) >= self.rels.len());
        for (&rel, (ends, properties)) in &self.rels {
            assert_eq!((graph.ends(rel), &graph.rel_properties(rel)), (Some(*ends), properties));
            assert_eq!(graph.rel_property(rel, "v".into()), properties.named("v").into());
        }
        for _ in 0..4 {
            let (Some(node), Some(other)) = (pick(rng, &self.nodes), pick(rng, &self.nodes)) else {
                return;
            };
            let types: Vec<Symbol> =
                ["R", "S", "Unused"].into_iter().filter(|_| rng.bool()).map(Symbol::new).collect();
            for direction in DIRECTIONS {
                let mut hops = self.hops(node, direction, &types);
                assert_eq!(sorted(|out| graph.expand(node, direction, &types, out)), hops);
                assert!(graph.degree(node, direction) >= hops.len());
                hops.retain(|hop| hop.node == other);
                assert_eq!(sorted(|out| graph.between(node, other, direction, &types, out)), hops);
            }
        }
    }

    fn check_nodes(&self, graph: &dyn GraphRead, label: Option<Symbol>, rng: &mut Rng) {
        let wanted = self
            .nodes
            .iter()
            .filter(|(_, record)| label.is_none_or(|label| record.labels.has(label)));
        let (mut position, mut scanned, mut batch) = (Some(NodeId(0)), Vec::new(), Vec::new());
        while let Some(from) = position {
            position = graph.scan(label, from, &mut batch);
            for key in ["i", "f", "v"] {
                let mut found = Vec::new();
                graph.node_properties(&batch, key.into(), &mut found);
                assert!(
                    found
                        .into_iter()
                        .eq(batch.iter().map(|node| self.nodes[node].properties.named(key).into()))
                );
            }
            scanned.append(&mut batch);
        }
        assert!(scanned.iter().map(|node| (node, graph.record(*node).unwrap())).eq(wanted.clone()));
        assert!(graph.estimate_nodes(label) >= scanned.len());

        let value = value(rng);
        let has_value = |record: &Record| {
            record.properties.named("v").is_some_and(|v| v.equals(&value) == Some(true))
        };
        let wanted: Vec<_> =
            wanted.filter(|(_, record)| has_value(record)).map(|(node, _)| *node).collect();
        assert_eq!(sorted(|out| graph.seek(label, "v".into(), &value, out)), wanted);
        let estimate = graph.estimate_seek(label, "v".into(), &value);
        assert!(value.is_null() || estimate <= wanted.len() * 3 && wanted.len() <= estimate * 3);
    }
}

/// Commits or rolls back `rounds` transactions, and checks every snapshot at the end.
fn history(seed: u64, rounds: usize, changes: usize) -> Model {
    let mut rng = Rng::with_seed(seed);
    let (mut graph, mut model, mut snapshots) = (Graph::new(7), Model::default(), Vec::new());
    for _ in 0..rounds {
        let (mut transaction, mut changed) = (graph.begin(), model.clone());
        (0..rng.usize(..changes)).for_each(|_| changed.change(&mut transaction, &mut rng));
        changed.check(&transaction, &mut rng);
        if rng.u8(..3) > 0 {
            transaction.commit().unwrap();
            model = changed;
        } else {
            drop(transaction);
        }
        model.check(&graph, &mut rng);
        snapshots.extend((rng.u8(..4) == 0).then(|| (graph.clone(), model.clone())));
    }
    snapshots.iter().for_each(|(graph, model)| model.check(graph, &mut rng));
    model
}

#[test]
fn small_graphs() {
    (0..40).for_each(|seed| drop(history(seed, 20, 15)));
}

#[test]
fn graphs_of_several_chunks_with_hubs() {
    let model = history(1, 48, 800);
    let most = model
        .nodes
        .keys()
        .take(2)
        .map(|&node| model.hops(node, Direction::Outgoing, &[]).len())
        .max();
    assert!(
        model.nodes.len() > 2048 && most > Some(512),
        "{} nodes, degree {most:?}",
        model.nodes.len()
    );
}

#[test]
fn a_commit_that_breaks_a_constraint_changes_nothing() {
    let mut graph = Graph::new(0);
    let mut add = |values: &[Value]| {
        let mut changes = graph.begin();
        let unique =
            IndexDefinition { name: "u".into(), label: "A".into(), keys: "v".into(), unique: true };
        changes.set_indexes(vec![unique]).unwrap();
        values
            .iter()
            .for_each(|value| _ = changes.create_node(Record::new("A", [("v", value)])).unwrap());
        changes.commit().map(drop)
    };
    assert_eq!(add(&[1.into(), Value::Null, Value::Null]), Ok(()));
    assert!(matches!(add(&[2.into(), 1.0.into()]), Err(GraphError::NotUnique { .. })));
    assert_eq!(add(&[2.into()]), Ok(()));
    assert_eq!(graph.estimate_nodes(None), 4);
}
