//! The graph that every engine loads, and plain searches in it that give the expected answers.

/// All nodes have one label.
pub struct Graph {
    pub label: &'static str,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
}

pub struct Node {
    /// Unique, and indexed.
    pub value: i64,
    pub state: Option<&'static str>,
}

pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub kind: &'static str,
    pub value: Option<Box<str>>,
}

/// Each node's neighbours in one direction, once for each edge.
pub struct Neighbours(Vec<Vec<usize>>);

/// A graph, ready to be searched.
pub struct Reference<'a> {
    pub graph: &'a Graph,
    pub sources: Neighbours,
    pub targets: Neighbours,
}

impl<'a> Reference<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut sources = vec![Vec::new(); graph.nodes.len()];
        let mut targets = sources.clone();
        for edge in &graph.edges {
            sources[edge.to].push(edge.from);
            targets[edge.from].push(edge.to);
        }
        Self { graph, sources: Neighbours(sources), targets: Neighbours(targets) }
    }

    pub fn value(&self, node: usize) -> i64 {
        self.graph.nodes[node].value
    }

    pub fn values(&self) -> impl Iterator<Item = i64> {
        self.graph.nodes.iter().map(|node| node.value)
    }
}

impl Neighbours {
    pub fn of(&self, node: usize) -> &[usize] {
        &self.0[node]
    }

    /// The end of every path of exactly `length` edges.
    pub fn ends(&self, start: usize, length: usize) -> Vec<usize> {
        let step = |nodes: Vec<_>, _| nodes.iter().flat_map(|&at| self.of(at)).copied().collect();
        (0..length).fold(vec![start], step)
    }

    /// The nodes at distance 1, at distance 2, and so on up to `depth`.
    pub fn levels(&self, start: usize, depth: usize) -> Vec<Vec<usize>> {
        let mut is_seen = vec![false; self.0.len()];
        let mut levels = vec![vec![start]];
        for at in 0..depth {
            let reached = levels[at].iter().flat_map(|&node| self.of(node)).copied();
            let next = reached.filter(|&node| !std::mem::replace(&mut is_seen[node], true));
            levels.push(next.collect());
        }
        levels.split_off(1)
    }
}
