use super::*;

const NODE: Size = Size { width: 120, height: 60 };

/// Lays the graph out, and checks what must hold of any layout.
fn check(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Layout {
    let edge = |(from, to)| SketchEdge { from, to, label: Size { width: 50, height: 16 } };
    let sketch = Sketch { nodes: vec![NODE; nodes], edges: edges.into_iter().map(edge).collect() };
    let layout = sketch.layout();
    assert_eq!((layout.nodes.len(), layout.edges.len()), (nodes, sketch.edges.len()));
    for (at, a) in layout.nodes.iter().enumerate() {
        assert!((59.9..=layout.width - 59.9).contains(&a.x), "{a:?} is outside");
        assert!((29.9..=layout.height - 29.9).contains(&a.y), "{a:?} is outside");
        for b in &layout.nodes[..at] {
            assert!((a.x - b.x).abs() >= 120.0 || (a.y - b.y).abs() >= 60.0, "{a:?} covers {b:?}");
        }
    }
    layout
}

#[test]
fn edges_run_to_the_right_and_around_nodes() {
    let Layout { nodes, edges, .. } = check(3, [(0, 1), (1, 2), (0, 2)]);
    assert!(nodes[0].x < nodes[1].x && nodes[1].x < nodes[2].x);
    let beside = edges[2].via.iter().find(|spot| spot.x == nodes[1].x).unwrap();
    assert!((beside.y - nodes[1].y).abs() > 30.0);
}

#[test]
fn the_later_edge_of_a_cycle_runs_back() {
    let Layout { nodes, edges, .. } = check(3, [(1, 2), (2, 0), (0, 1)]);
    assert!(nodes[1].x < nodes[2].x && nodes[2].x < nodes[0].x);
    assert!(edges[2].via.is_sorted_by(|a, b| a.x > b.x));
}

#[test]
fn parallel_edges_and_loops_each_have_a_place() {
    let layout = check(2, [(0, 1), (0, 1), (1, 0), (0, 0), (0, 0)]);
    let mut heights = Vec::from_iter(layout.edges.iter().map(|edge| edge.label.y));
    heights.sort_by(f64::total_cmp);
    assert!(heights.is_sorted_by(|a, b| b - a >= 16.0), "{heights:?}");
}

#[test]
fn any_shape_up_to_the_limits_is_laid_out() {
    check(0, []);
    check(MAX_NODES, []);
    check(MAX_NODES, (1..MAX_NODES).map(|node| (node - 1, node)));
    check(MAX_NODES, (1..MAX_NODES).map(|node| (node, 0)));
    check(MAX_NODES, (1..MAX_NODES).map(|node| (node, (node - 1) / 2)));
    check(20, (0..MAX_EDGES).map(|pair| (pair / 20, pair % 20)));

    let mut random = fastrand::Rng::with_seed(1);
    for nodes in (1..=12).cycle().take(120).chain([60, 120, MAX_NODES]) {
        check(nodes, (0..2 * nodes).map(|_| (random.usize(..nodes), random.usize(..nodes))));
    }
}
