//! Makes any graph into one whose links each join two neighbouring layers.
//!
//! `rust-sugiyama` does not take loops, does not say where it routes an edge, and makes any number of
//! waypoints. So each edge becomes a chain of small nodes here, one of which holds its label.

use petgraph::{
    Direction::{Incoming, Outgoing},
    algo::{has_path_connecting, toposort},
    graph::{DiGraph, NodeIndex},
};

use super::{Size, Sketch};

/// Bounds the time that a tangled graph takes. The longest edges beyond it are left straight.
const MAX_WAYPOINTS: usize = 600;

/// An edge's waypoints in its own direction, and the one with its label; `None` if it is straight.
pub(super) type Chain = Option<(Vec<usize>, usize)>;

pub(super) struct Layered {
    /// The sketch's nodes, then the waypoints.
    pub sizes: Vec<Size>,
    pub links: Vec<(usize, usize)>,
    pub chains: Vec<Chain>,
}

pub(super) fn of(sketch: &Sketch) -> Layered {
    let ranks = ranks(sketch);
    let mut layered = Layered {
        sizes: sketch.nodes.clone(),
        links: Vec::new(),
        chains: vec![None; sketch.edges.len()],
    };
    // Nodes take every second layer, so that there is always one between them for labels.
    let waypoints = |at: usize| {
        let edge = &sketch.edges[at];
        (2 * ranks[edge.from].abs_diff(ranks[edge.to])).max(2) - 1
    };
    let mut shortest_first = Vec::from_iter(0..sketch.edges.len());
    shortest_first.sort_by_key(|&at| waypoints(at));
    for at in shortest_first {
        let (edge, first, count) = (&sketch.edges[at], layered.sizes.len(), waypoints(at));
        if first - sketch.nodes.len() + count > MAX_WAYPOINTS {
            break;
        }
        let (via, label) = (Vec::from_iter(first..first + count), first + count / 4 * 2);
        layered.sizes.resize(first + count, Size::default());
        layered.sizes[label] = edge.label;

        let end = (edge.to != edge.from).then_some(edge.to);
        let mut path = Vec::from_iter([edge.from].into_iter().chain(via.clone()).chain(end));
        if ranks[edge.from] > ranks[edge.to] {
            path.reverse();
        }
        layered.links.extend(path.windows(2).map(|pair| (pair[0], pair[1])));
        layered.chains[at] = Some((via, label));
    }
    layered
}

/// A rank for each node, which differs between the ends of any edge but a loop.
fn ranks(sketch: &Sketch) -> Vec<usize> {
    let mut acyclic = DiGraph::<(), ()>::new();
    let nodes = Vec::from_iter(sketch.nodes.iter().map(|_| acyclic.add_node(())));
    for edge in sketch.edges.iter().filter(|edge| edge.from != edge.to) {
        let (from, to) = (nodes[edge.from], nodes[edge.to]);
        match has_path_connecting(&acyclic, to, from, None) {
            true => acyclic.add_edge(to, from, ()),
            false => acyclic.add_edge(from, to, ()),
        };
    }
    let order = toposort(&acyclic, None).unwrap_or_default();
    let next = |node, way| acyclic.neighbors_directed(node, way).map(NodeIndex::index);

    let mut ranks = vec![0; nodes.len()];
    for &node in &order {
        ranks[node.index()] = next(node, Incoming).map(|it| ranks[it] + 1).max().unwrap_or(0);
    }
    // An input sits next to its first reader, not at the far left.
    for &node in order.iter().rev() {
        if next(node, Outgoing).count() >= next(node, Incoming).count()
            && let Some(nearest) = next(node, Outgoing).map(|it| ranks[it]).min()
        {
            ranks[node.index()] = nearest - 1;
        }
    }
    ranks
}
