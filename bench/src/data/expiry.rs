//! Adding to the weights of edges, and letting them expire.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, Instant, UNIX_EPOCH},
};

use anyhow::{Result, ensure};
use cypherflow::{Engine, Error, NodeId, Record, Symbol};

use crate::{
    memory,
    workload::{Entry, Figure, Goal, Job, OURS, Sample, Size, Unit, Workload, sample},
};

/// How many contributions share a transaction.
const BATCH: usize = 10_000;
const HOUR: i64 = 3_600_000;

/// The ends of the contribution with this number, among so many nodes.
type Shape = fn(usize, usize) -> (usize, usize);

const SCATTERED: Shape = |at, nodes| {
    let bits = (at as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let bits = (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((bits >> 40) as usize % nodes, (bits >> 16) as usize % nodes)
};
const HUB: Shape = |at, nodes| (0, at % nodes);
const HOT: Shape = |_, _| (0, 1);

pub fn workloads() -> [Workload; 2] {
    let size = Size::Scaled(1_000_000);
    [
        Workload {
            name: "weights",
            figures: vec![
                Figure::new("scattered", "contributions to new edges", Unit::PerSecond),
                Figure::new("hub", "contributions around a hub", Unit::PerSecond),
                Figure::new("hot", "contributions to one edge", Unit::PerSecond),
            ],
            entries: vec![
                Entry::new(OURS, size, |job| rates(job, false)),
                Entry::new("cypherflow-durable", size, |job| rates(job, true)),
            ],
        },
        Workload {
            name: "expiring",
            figures: vec![
                Figure::new("rate", "expiring edges around a hub", Unit::PerSecond),
                Figure::new("peak", "peak memory", Unit::Bytes),
                Figure::new("growth", "its growth in the second half", Unit::Bytes)
                    .goal(Goal::AtMost(8e6)),
            ],
            entries: vec![Entry::new(OURS, Size::Scaled(100_000), stream).once()],
        },
    ]
}

fn create_nodes(engine: &Engine, count: usize) -> Result<Vec<NodeId>, Error> {
    let node = Record::new("Vertex", ());
    engine.edit_facts(|graph| (0..count).map(|_| Ok(graph.create_node(node.clone())?)).collect())
}

/// Adds contributions of 1, each with its ends and its deadline.
fn contribute(
    engine: &Engine,
    nodes: &[NodeId],
    mut batch: impl Iterator<Item = ((usize, usize), i64)>,
) -> Result<(), Error> {
    let link = Symbol::new("LINK");
    engine.edit_facts(|graph| {
        Ok(batch.try_for_each(|((from, to), until)| {
            graph.add_weight(nodes[from], link, nodes[to], 1.0, Some(until))
        })?)
    })
}

fn rates(job: &Job, is_durable: bool) -> Result<Sample> {
    let rate = |name: &'static str, shape: Shape| -> Result<_> {
        let engine = match is_durable {
            true => Engine::builder().data_folder(job.scratch.join(name)).build()?,
            false => Engine::builder().build()?,
        };
        let nodes = create_nodes(&engine, job.size / 10)?;
        let (later, start) = (engine.now() + HOUR, Instant::now());
        for first in (0..job.size).step_by(BATCH) {
            // No two share a deadline, so none is merged with another.
            let each = |at| (shape(at, nodes.len()), later + at as i64);
            contribute(&engine, &nodes, (first..job.size.min(first + BATCH)).map(each))?;
        }
        let seconds = start.elapsed().as_secs_f64();
        let total: f64 = engine.query_blocking("MATCH ()-[r]->() RETURN sum(r.weight)")?.value()?;
        ensure!(total == job.size as f64, "the weights add up to {total}");
        Ok((name, job.size as f64 / seconds))
    };
    Ok(sample([rate("scattered", SCATTERED)?, rate("hub", HUB)?, rate("hot", HOT)?]))
}

/// Each edge expires when `job.size` more have been added, by a clock that counts them.
fn stream(job: &Job) -> Result<Sample> {
    let added = Arc::new(AtomicU64::new(0));
    let time = Arc::clone(&added);
    let clock = move || UNIX_EPOCH + Duration::from_millis(time.load(SeqCst));
    let engine = Engine::builder().clock(clock).build()?;
    let nodes = create_nodes(&engine, 2 * job.size)?;
    let (batch, mut peaks, start) = (job.size / 10, [0.0; 2], Instant::now());
    for peak in &mut peaks {
        for _ in 0..300 {
            let first = added.fetch_add(batch as u64, SeqCst) as usize + batch;
            let each = |at| (HUB(at, nodes.len()), (at + job.size) as i64);
            contribute(&engine, &nodes, (first..first + batch).map(each))?;
        }
        *peak = memory::peak()?;
    }
    let rate = added.load(SeqCst) as f64 / start.elapsed().as_secs_f64();
    let live: usize = engine.query_blocking("MATCH ()-[r]->() RETURN count(r)")?.value()?;
    ensure!(live == job.size + batch - 1, "{live} edges are live");
    Ok(sample([("rate", rate), ("peak", peaks[1]), ("growth", peaks[1] - peaks[0])]))
}
