//! Reclaiming in small steps changes nothing that is read, and two moments can be compared.

use std::sync::Arc;

use cypherflow_graph::{Changes, EXPIRES_AT, Graph, GraphRead, GraphWrite, Record, RelId};
use fastrand::Rng;

/// A hub with one busy edge, among nodes and contributions that expire between 1 and 20.
fn graph(random: &mut Rng) -> Graph {
    let mut graph = Graph::new(0);
    let mut write = graph.begin();
    let mut create = |until| write.create_node(Record::new("N", [(*EXPIRES_AT, until)])).unwrap();
    let nodes = Vec::from_iter((0..100).map(|at| create(if at < 2 { 15 } else { at % 20 + 1 })));
    for _ in 0..1000 {
        let [from, to] = [(); 2].map(|()| nodes[random.usize(..100) % [2, 100][random.usize(..2)]]);
        write.add_weight(from, "R".into(), to, random.f32(), Some(random.i64(1..=20))).unwrap();
    }
    write.commit().unwrap();
    graph
}

fn rels(graph: &Graph) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    let read = |rel| (graph.ends(rel), graph.rel_properties(rel), graph.next_expiry(rel));
    Vec::from_iter((0..graph.rel_slots()).map(|rel| read(RelId::new(0, rel))))
}

#[test]
fn each_step_of_reclaiming_is_small_and_unseen() {
    let whole = Arc::new(graph(&mut Rng::with_seed(1)));
    let mut swept = Graph::clone(&whole);
    for now in [3, 9, 15, 20] {
        let expected = whole.at(now);
        swept.set_moment(now);
        assert!(swept.is_overdue());
        while swept.is_overdue() {
            let mut step = swept.begin();
            step.reclaim(30);
            assert!((1..=60).contains(&step.commit().unwrap().count()));
            assert_eq!(rels(&swept), rels(&expected));
            assert_eq!(swept.changes_since(&expected), Changes::default());
        }
        assert_eq!(expected.count_nodes(Some("N".into())), swept.estimate_nodes(None));
        assert_eq!(expected.count_rels(Some("R".into())), swept.estimate_rels(None));
    }
    assert_eq!((swept.deadline(), swept.estimate_nodes(None)), (None, 0));
}

#[test]
fn the_changes_between_two_moments_are_what_reads_differently() {
    let whole = Arc::new(graph(&mut Rng::with_seed(2)));
    for (then, now) in [(0, 1), (4, 5), (5, 16), (9, 7)] {
        let (older, newer) = (whole.at(then), whole.at(now));
        let (before, after, changes) = (rels(&older), rels(&newer), newer.changes_since(&older));
        let differing =
            (0..whole.rel_slots()).filter(|&it| before[it as usize] != after[it as usize]);
        assert_eq!(changes.rels, Vec::from_iter(differing));
        assert_eq!(
            changes.nodes,
            Vec::from_iter((0..100).filter(|&it| older.node(it) != newer.node(it)))
        );
        assert!(!changes.nodes.is_empty() && !changes.rels.is_empty());
    }
}
