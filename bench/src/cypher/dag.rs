//! A layered graph of sums, and the questions about it.

use std::collections::HashSet;

use fastrand::Rng;

use super::{
    graph::{Edge, Graph, Neighbours, Node, Reference},
    question::{Case, Kind, Param, Question},
};

pub const LAYERS: usize = 20;

/// The first nodes of the bottom layer.
const HUBS: usize = 8;
const HUB_SHARE: f64 = 0.02;

/// Cases for a statement that takes microseconds, and for one that takes milliseconds.
const MANY: usize = 2000;
const FEW: usize = 40;

/// About `size` nodes, layer after layer. Each above the bottom is the sum of two from the layer
/// below, or of one and a hub, and has its AUGEND and ADDEND as consecutive edges.
pub fn generate(size: usize, seed: u64) -> Graph {
    let width = (size / LAYERS).max(2 * HUBS);
    let mut random = Rng::with_seed(seed);
    let mut nodes = Vec::with_capacity(LAYERS * width);
    let mut edges = Vec::with_capacity(2 * nodes.capacity());
    // Results with equal values are one node, so a value that is taken is drawn again.
    let mut taken = HashSet::with_capacity(nodes.capacity());
    while nodes.len() < width {
        // Small enough for the total of all layers to fit in 64 bits.
        let value = random.i64(0..1 << 24);
        nodes.extend(taken.insert(value).then_some(Node { value, state: None }));
    }
    while nodes.len() < LAYERS * width {
        let (to, layer) = (nodes.len(), nodes.len() / width);
        let below = (layer - 1) * width..layer * width;
        // Every leaf is read, or it would not be among the results.
        let augend = if layer == 1 { to - width } else { random.usize(below.clone()) };
        let is_from_hub = random.f64() < HUB_SHARE;
        let addend = random.usize(if is_from_hub { 0..HUBS } else { below });
        let value = nodes[augend].value + nodes[addend].value;
        if augend != addend && taken.insert(value) {
            nodes.push(Node { value, state: None });
            let operands = [(augend, "AUGEND"), (addend, "ADDEND")];
            edges.extend(operands.map(|(from, kind)| Edge { from, to, kind, value: None }));
        }
    }
    Graph { label: "Number", nodes, edges }
}

/// Writes come last, so that the reads see the graph as it was loaded.
pub const QUESTIONS: &[Question] = &[
    Question {
        key: super::FLOOR,
        title: "`RETURN 1`",
        cypher: "RETURN 1",
        kind: Kind::Read,
        cases: |_, _| (0..MANY).map(|_| Case::read([], [[1]])).collect(),
    },
    Question {
        key: "point",
        title: "point lookup",
        cypher: "MATCH (n:Number {value: $value}) RETURN n.value",
        kind: Kind::Read,
        cases: |dag, random| hops(dag, random, 0),
    },
    Question {
        key: "one-hop",
        title: "one hop",
        cypher: "MATCH (n:Number {value: $value})<-[:AUGEND|ADDEND]-(a) RETURN a.value",
        kind: Kind::Read,
        cases: |dag, random| hops(dag, random, 1),
    },
    Question {
        key: "two-hops",
        title: "two hops",
        cypher: "MATCH (n:Number {value: $value})<-[:AUGEND|ADDEND]-()<-[:AUGEND|ADDEND]-(a) \
                 RETURN a.value",
        kind: Kind::Read,
        cases: |dag, random| hops(dag, random, 2),
    },
    Question {
        key: "ancestors",
        title: "distinct ancestors, `*1..10`",
        cypher: "MATCH (n:Number {value: $value})<-[:AUGEND|ADDEND*1..10]-(a) \
                 RETURN count(DISTINCT a)",
        kind: Kind::Read,
        cases: |dag, random| reach(dag, &dag.sources, from_top(dag, random, 5 * FEW), 10),
    },
    Question {
        key: "hub-3",
        title: "downstream of a hub, `*1..3`",
        cypher: "MATCH (n:Number {value: $value})-[:AUGEND|ADDEND*1..3]->(a) \
                 RETURN count(DISTINCT a)",
        kind: Kind::Read,
        cases: |dag, _| reach(dag, &dag.targets, 0..HUBS, 3),
    },
    Question {
        key: "hub-10",
        title: "downstream of a hub, `*1..10`",
        cypher: "MATCH (n:Number {value: $value})-[:AUGEND|ADDEND*1..10]->(a) \
                 RETURN count(DISTINCT a)",
        kind: Kind::Read,
        cases: |dag, _| reach(dag, &dag.targets, 0..HUBS, 10),
    },
    Question {
        key: "shortest",
        title: "`shortestPath`, length 10",
        cypher: "MATCH p = shortestPath(\
                 (a:Number {value: $source})-[:AUGEND|ADDEND*..15]->(b:Number {value: $target})) \
                 RETURN length(p)",
        kind: Kind::Read,
        cases: shortest_paths,
    },
    Question {
        key: "scan",
        title: "scan, filter and aggregate",
        cypher: "MATCH (n:Number) WHERE n.value % 1000 < $bound RETURN count(*), sum(n.value)",
        kind: Kind::Read,
        cases: scans,
    },
    Question {
        key: "top",
        title: "top 10",
        cypher: "MATCH (n:Number) WHERE n.value <> $except \
                 RETURN n.value ORDER BY n.value DESC LIMIT 10",
        kind: Kind::Sorted,
        cases: top_tens,
    },
    Question {
        key: "create",
        title: "`CREATE`",
        cypher: "CREATE (n:Number {value: $value})",
        kind: Kind::Write,
        cases: |_, random| {
            let create = |value| Case::write("value", Param::Integer(value), 1);
            unused(0, MANY, random).into_iter().map(create).collect()
        },
    },
    Question {
        key: "merge",
        title: "`MERGE`, three in four new",
        cypher: "MERGE (n:Number {value: $value})",
        kind: Kind::Write,
        cases: merges,
    },
    Question {
        key: "unwind",
        title: "`UNWIND`, 10,000 creates",
        cypher: "UNWIND $batch AS item CREATE (n:Number {value: item})",
        kind: Kind::Write,
        cases: |_, random| {
            let create = |all: &[i64]| Case::write("batch", Param::List(all.into()), all.len());
            unused(2, 100_000, random).chunks(10_000).map(create).collect()
        },
    },
];

/// Up to `count` different nodes of the top layer.
fn from_top(dag: &Reference, random: &mut Rng, count: usize) -> Vec<usize> {
    let all = dag.graph.nodes.len();
    pick(all - all / LAYERS..all, count, random)
}

/// Up to `count` of the items, in random order.
fn pick<T>(items: impl Iterator<Item = T>, count: usize, random: &mut Rng) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    random.shuffle(&mut items);
    items.truncate(count);
    items
}

/// Values that no node has, and that no other `lane` yields.
fn unused(lane: i64, count: usize, random: &mut Rng) -> Vec<i64> {
    pick((1..=count as i64).map(|at| -(lane << 32) - at), count, random)
}

fn hops(dag: &Reference, random: &mut Rng, length: usize) -> Vec<Case> {
    let all = dag.graph.nodes.len();
    let case = |node| {
        let rows = dag.sources.ends(node, length).into_iter().map(|end| [dag.value(end)]);
        Case::read([("value", dag.value(node))], rows)
    };
    pick(2 * all / LAYERS..all, MANY, random).into_iter().map(case).collect()
}

fn reach(
    dag: &Reference,
    direction: &Neighbours,
    starts: impl IntoIterator<Item = usize>,
    depth: usize,
) -> Vec<Case> {
    let case = |start| {
        let reached: usize = direction.levels(start, depth).iter().map(Vec::len).sum();
        Case::read([("value", dag.value(start))], [[reached as i64]])
    };
    starts.into_iter().map(case).collect()
}

fn shortest_paths(dag: &Reference, random: &mut Rng) -> Vec<Case> {
    const LENGTH: usize = 10;
    let targets = from_top(dag, random, 5 * FEW);
    let case = |target| {
        let farthest = dag.sources.levels(target, LENGTH).pop()?;
        let source = random.choice(Vec::from_iter(farthest.into_iter().filter(|&n| n >= HUBS)))?;
        let params = [("source", dag.value(source)), ("target", dag.value(target))];
        Some(Case::read(params, [[LENGTH as i64]]))
    };
    targets.into_iter().filter_map(case).collect()
}

fn scans(dag: &Reference, random: &mut Rng) -> Vec<Case> {
    let case = |bound| {
        let kept = || dag.values().filter(|value| value % 1000 < bound);
        Case::read([("bound", bound)], [[kept().count() as i64, kept().sum()]])
    };
    pick(450..550, FEW, random).into_iter().map(case).collect()
}

fn top_tens(dag: &Reference, _: &mut Rng) -> Vec<Case> {
    let mut values = Vec::from_iter(dag.values());
    values.sort_unstable_by(|a, b| b.cmp(a));
    let case = |&except| {
        let rows = values.iter().filter(|&&value| value != except).take(10).map(|&value| [value]);
        Case::read([("except", except)], rows)
    };
    values[..FEW].iter().map(case).collect()
}

fn merges(dag: &Reference, random: &mut Rng) -> Vec<Case> {
    let values = unused(1, MANY, random);
    let case = |(at, value)| match at % 4 {
        0 => Case::write(
            "value",
            Param::Integer(dag.value(random.usize(..dag.graph.nodes.len()))),
            0,
        ),
        _ => Case::write("value", Param::Integer(value), 1),
    };
    values.into_iter().enumerate().map(case).collect()
}
