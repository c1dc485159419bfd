//! Random submissions, forgetting, collecting, clock jumps and restarts, beside a plain map.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use cypherflow::{Collection, Engine, Forget, Submission};
use fastrand::Rng;

use crate::support::*;

/// Far above the real time that a submission takes, and no multiple of a jump.
const TTL: u64 = 25_000;
const JUMP: u64 = 10_000;

/// A task's name, its version and its input.
type Call = (&'static str, u8, i64);

#[derive(Default)]
struct Twin {
    /// When each result was computed.
    cache: BTreeMap<Call, u64>,
    version: u8,
    dial: Dial,
    calls: Arc<Mutex<Vec<Call>>>,
}

fn compute((task, version, input): Call) -> i64 {
    if task == "First" { (input * 7 + i64::from(version)) % 900 } else { input / 2 }
}

impl Twin {
    /// First has versions, and Second a time to live.
    fn open(&self, folder: &Path) -> Engine {
        let task = |name, version: u8, spec: cypherflow::Spec| {
            let calls = Arc::clone(&self.calls);
            spec.version(version.to_string()).compute(move |inputs| {
                let call = (name, version, inputs.get("a", "value")?);
                calls.lock().unwrap().push(call);
                Ok([("value", compute(call))])
            })
        };
        let second = task("Second", 0, unary("Second").ttl(Duration::from_secs(TTL)));
        let builder =
            self.dial.builder().tasks([task("First", self.version, unary("First")), second]);
        builder.data_folder(folder).build().unwrap()
    }

    fn is_usable(&self, call: &Call) -> bool {
        self.cache.get(call).is_some_and(|time| match call.0 {
            "First" => call.1 == self.version,
            _ => self.dial.seconds() < time + TTL,
        })
    }

    fn usable(&self) -> BTreeSet<Call> {
        self.cache.keys().copied().filter(|call| self.is_usable(call)).collect()
    }

    async fn submit(&mut self, engine: &Engine, from: i64, to: i64) {
        let (mut expected, mut total) = (BTreeSet::new(), 0);
        for input in from..=to {
            let first = ("First", self.version, input);
            let second = ("Second", 0, compute(first));
            expected.extend([first, second].into_iter().filter(|call| !self.is_usable(call)));
            total += compute(second);
        }
        let text = "UNWIND range($from, $to) AS n
            CREATE (:Given {value: n})-[:IN]->(:First)-[:IN]->(s:Second) RETURN sum(s.value)";
        let submission = Submission::cypher(text).params([("from", from), ("to", to)]);
        assert_eq!(answer(engine, submission).await, total.to_string());
        let mut calls = std::mem::take(&mut *self.calls.lock().unwrap());
        calls.sort_unstable();
        assert!(calls.iter().eq(&expected), "{calls:?} {expected:?}");
        self.cache.extend(calls.into_iter().map(|call| (call, self.dial.seconds())));
    }
}

/// The calls that a plain query shows.
fn stored(engine: &Engine) -> BTreeSet<Call> {
    let rows =
        engine.query_blocking("MATCH (a)-[r]->() RETURN r.task, r.version, a.value").unwrap();
    let call = |row: &Vec<cypherflow::Value>| {
        let task = if row[0].as_str() == Some("First") { "First" } else { "Second" };
        (task, row[1].as_str().unwrap().parse().unwrap(), row[2].as_i64().unwrap())
    };
    rows.values().iter().map(call).collect()
}

#[tokio::test]
async fn the_engine_runs_what_a_plain_map_lacks() {
    let summary = "MATCH (s:Submission)-[:HAS_TASK]->(t)-[:OUTPUTS]->(n) WITH s, sum(n.value) AS total,
                   count(DISTINCT t.derivation) AS keys, min(t.derivation) AS least RETURN s.id, total, keys, least";
    for seed in 0..3 {
        let (mut random, folder, mut twin) =
            (Rng::with_seed(seed), tempfile::tempdir().unwrap(), Twin::default());
        let mut engine = twin.open(folder.path());
        for _ in 0..40 {
            // Sometimes enough to leave gaps of whole chunks.
            let (from, length) = (random.i64(0..1500), [5, 30, 30, 1200][random.usize(..4)]);
            let to = from + random.i64(0..length);
            match random.u8(..12) {
                0 | 1 => {
                    let task = ["First", "Second"][random.usize(..2)];
                    let range =
                        format!("MATCH (a)-[r]->() WHERE {from} <= a.value <= {to} RETURN r");
                    engine.forget(Forget::new().task(task).matching(range)).await.unwrap();
                    twin.cache.retain(|call, _| call.0 != task || !(from..=to).contains(&call.2));
                }
                2..=4 => {
                    let (before, budget) =
                        (history(&engine, summary), random.bool().then(|| random.u64(1..150_000)));
                    let collection =
                        Collection::new().budget(budget).keep_history(random.usize(..5));
                    let collected = engine.collect(collection).await.unwrap();
                    assert!(
                        budget.is_none_or(|budget| collected.after.bytes <= budget),
                        "{collected:?}"
                    );
                    let (usable, left) = (twin.usable(), stored(&engine));
                    assert!(left.is_subset(&usable));
                    assert_eq!((usable.len() - left.len()) as u64, collected.unused);
                    assert!(budget.is_some() || collected.unused == 0);
                    twin.cache.retain(|call, _| left.contains(call));
                    assert!(history(&engine, summary).split("; ").all(|row| before.contains(row)));
                    assert_nothing_dangles(&engine);
                }
                5 => twin.dial.advance(JUMP * random.u64(1..3)),
                6 | 7 => {
                    drop(engine);
                    twin.version = [twin.version, random.u8(..3)][random.usize(..2)];
                    engine = twin.open(folder.path());
                }
                _ => twin.submit(&engine, from, to).await,
            }
            if random.bool() {
                assert!(stored(&engine).iter().eq(twin.cache.keys()), "seed {seed}");
                let seconds = twin.usable().into_iter().filter(|call| call.0 == "Second");
                let values = BTreeSet::from_iter(seconds.map(compute));
                let read = answer(&engine, "MATCH (s:Second) RETURN count(s)").await;
                assert_eq!(read, values.len().to_string(), "seed {seed}");
            }
        }
    }
}
