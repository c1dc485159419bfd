//! What is written is what is read.

use std::fs;

use cypherflow_graph::Record;
use cypherflow_store::{
    Commit, Content, Section, Store, StoreError, SubmissionId, Trace, TraceTask, TraceWriter,
    Verdict,
};
use fastrand::Rng;

use crate::{
    model::{Model, listing},
    random,
};

#[test]
fn random_commits_survive_reopening_at_any_point() {
    for seed in 0..4 {
        let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(seed));
        let mut model = Model::default();
        for _ in 0..8 {
            let (mut store, contents) = Store::open(&folder).unwrap();
            assert_eq!(listing(&contents), listing(&model.0), "seed {seed}");
            (0..rng.u8(..5)).for_each(|_| model.step(&mut rng, &mut store).unwrap());
        }
    }
}

#[test]
fn one_commit_may_span_batches_and_one_item_may_exceed_a_batch() {
    let folder = tempfile::tempdir().unwrap();
    let (mut store, mut contents) = Store::open(&folder).unwrap();
    for length in (0..2_000).chain([1_500_000, 0]) {
        contents.results.graph.push_node(Record::new("Text", [("text", "x".repeat(length))]));
    }
    store.commit(&Commit::new(&contents.results, &contents.facts)).unwrap();
    drop(store);

    let (_, reopened) = Store::open(&folder).unwrap();
    assert_eq!(reopened.results.graph.graph().node_slots(), 2_002);
    assert!((0..2_002).all(|node| reopened.results.node(node) == contents.results.node(node)));
}

#[test]
fn a_commit_after_a_failed_one_writes_the_results_and_facts_that_are_missing() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), Rng::with_seed(5));
    let (database, aside) = (folder.path().join("store.redb"), folder.path().join("aside"));
    let (mut store, mut model) = (Store::open(&folder).unwrap().0, Model::default());

    fs::rename(&database, &aside).unwrap();
    for _ in 0..5 {
        assert!(matches!(model.step(&mut rng, &mut store), Err(StoreError::Io { .. })));
    }
    fs::rename(&aside, &database).unwrap();
    model.0.history.clear();
    model.step(&mut rng, &mut store).unwrap();
    drop(store);
    assert_eq!(listing(&Store::open(&folder).unwrap().1), listing(&model.0));
}

/// A trace, how many of its tasks were tried, and its bytes. It has enough kinds of everything to
/// outgrow the writer's short lists.
fn random_trace(rng: &mut Rng) -> (Trace, usize, Vec<u8>) {
    let index = |rng: &mut Rng| random::count(rng) as u32;
    let verdicts: Vec<_> = (0..20).map(|_| random::verdict(rng)).collect();
    let rejected =
        |key: u32| -> Vec<Verdict> { verdicts[key as usize..][..key as usize % 3].into() };

    let nodes: Vec<_> = random::some(rng, 30, |rng| {
        (random::record(rng), rng.bool().then(|| index(rng)), rng.u32(..16))
    });
    let rels: Vec<_> = random::some(rng, 30, |rng| {
        let (from, to) = (index(rng), index(rng));
        random::rel(rng, from, to)
    });
    let tasks: Vec<_> =
        random::some(rng, 30, |rng| (index(rng), rng.usize(..20), rng.bool().then(|| index(rng))));

    let first_task_id = random::count(rng);
    let keyed = nodes
        .iter()
        .map(|(own, result, key)| (result.map_or(Content::Own(own), Content::Result), *key));
    let order: Vec<_> = random::some(rng, 5, |rng| rng.u32(..));
    let section = Section { first_node: rng.u32(..30), first_task_id: random::count(rng) };
    let sections = Vec::from_iter(rng.bool().then_some(section));
    let ran = (0..tasks.len() as u32).filter(|_| rng.u8(..8) == 0);
    let workers = Vec::from_iter(ran.map(|task| (task, format!("worker {}", task % 3).into())));
    let bytes = TraceWriter::new(first_task_id, 0)
        .nodes(keyed, rejected)
        .rels(rels.iter().map(|rel| ((rel.from, rel.rel_type, rel.to), rel.properties())))
        .tasks(tasks.iter().copied(), |key| verdicts[key].clone())
        .finish(order.iter().copied(), sections.iter().copied(), &workers);

    let mut trace = Trace { rels, order, sections, ..Trace::default() };
    for (node, key, derivation) in tasks {
        let verdict = verdicts[key].clone();
        trace.tasks.push(TraceTask { id: 0, node, verdict, derivation, worker: None });
    }
    let tried = trace.tasks.len();
    workers.into_iter().for_each(|(task, name)| trace.tasks[task as usize].worker = Some(name));
    for (node, (own, result, key)) in (0..).zip(nodes) {
        trace.nodes.push(result.map_or(Content::Own(own), Content::Result));
        let task = |verdict| TraceTask { id: 0, node, verdict, derivation: None, worker: None };
        trace.tasks.extend(rejected(key).into_iter().map(task));
    }
    let mut next_ids = [first_task_id, section.first_task_id];
    for task in &mut trace.tasks {
        let is_added = !trace.sections.is_empty() && task.node >= section.first_node;
        task.id = next_ids[usize::from(is_added)];
        next_ids[usize::from(is_added)] = task.id.wrapping_add(1);
    }
    (trace, tried, bytes)
}

#[test]
fn traces_come_back_as_they_were_written() {
    let mut rng = Rng::with_seed(6);
    for _ in 0..500 {
        let (mut trace, tried, bytes) = random_trace(&mut rng);
        assert_eq!(Trace::read(&bytes).as_ref(), Ok(&trace));
        trace.tasks.truncate(tried);
        assert_eq!(Trace::read_tried(&bytes), Ok(trace));
    }
}

#[test]
fn garbled_traces_cause_no_panic_and_short_ones_are_refused() {
    let mut rng = Rng::with_seed(7);
    for _ in 0..1_000 {
        let (whole, _, mut bytes) = random_trace(&mut rng);
        // The last two lists are optional, so a trace may end before either.
        if let Ok(short) = Trace::read(&bytes[..rng.usize(..bytes.len())]) {
            assert!(short != whole && short.sections.is_empty());
            assert_eq!((short.nodes, short.tasks.len()), (whole.nodes, whole.tasks.len()));
        }
        random::garble(&mut rng, &mut bytes);
        drop(Trace::read(&bytes));
    }
}

#[test]
fn submission_ids_parse_back_and_sort_as_their_text_does() {
    let mut rng = Rng::with_seed(8);
    for _ in 0..1_000 {
        let [a, b] = std::array::from_fn(|_| SubmissionId {
            sequence: random::count(&mut rng),
            engine: random::count(&mut rng),
        });
        assert_eq!(a.to_string().parse(), Ok(a));
        assert_eq!(a.cmp(&b), a.to_string().cmp(&b.to_string()));
    }
}
