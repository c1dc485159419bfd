//! Random work, cancellations, false departures, forgetting and collecting, on three engines at once.

use std::collections::BTreeMap;

use cypherflow::{Collection, Forget, Status};
use fastrand::Rng;

use super::*;

const KEYS: i64 = 12;
const SOME: &str = "UNWIND $keys AS n CREATE (t:Ticket {n: n})-[:TERM]->(s:Sum)
                    RETURN n, t.value, s.value";

/// The value of each key, as far as it has been seen since it was last forgotten.
#[derive(Default)]
struct Model {
    values: BTreeMap<i64, i64>,
    /// No value up to this is to be seen again, but those in `values`.
    floor: i64,
}

impl Model {
    fn see(&mut self, outcome: &Outcome) {
        for row in outcome.success().unwrap().values() {
            let [n, ticket, sum] = [0, 1, 2].map(|at| row[at].as_i64().unwrap());
            assert!(ticket > self.floor || self.values.contains_key(&n), "{n} is stale");
            assert_eq!((ticket, sum), (*self.values.entry(n).or_insert(ticket), ticket));
        }
    }
}

async fn play(seed: u64) {
    let (nats, tasks, mut rng) = (Nats::single(), Tasks::new(), Rng::with_seed(seed));
    let (observer, mut model) = (join(&nats, "observer"), Model::default());
    let mut engines = [(); 3].map(|()| tasks.engine(&nats));
    for _ in 0..60 {
        let mut handles = Vec::new();
        for _ in 0..rng.usize(2..8) {
            let keys = cypherflow::Value::from_iter((0..4).map(|_| rng.i64(0..KEYS)));
            let engine = &engines[rng.usize(..3)];
            handles.push(engine.submit(Submission::cypher(SOME).param("keys", keys)).unwrap());
            tokio::time::sleep(Duration::from_micros(rng.u64(..1500))).await;
            match rng.u8(..8) {
                0 | 1 => rng.choice(&handles).unwrap().cancel(),
                2 => engine.downgrade().member_left(rng.choice(observer.members()).unwrap().id),
                3 => drop(soon(engine.collect(Collection::new().keep_history(1))).await.unwrap()),
                _ => {}
            }
        }
        for handle in handles {
            let outcome = ended(&handle).await;
            if outcome.status() != Status::Cancelled {
                model.see(&outcome);
            }
        }

        // What cancelled submissions have computed is then in the log too.
        for engine in &engines {
            contents(engine).await;
        }
        let expected = contents(&engines[0]).await;
        let twice = "CALL cypherflow.derivations() YIELD derivation
                     WITH derivation, count(*) AS n WHERE n > 1 RETURN derivation";
        for engine in &engines {
            assert_eq!(contents(engine).await, expected, "seed {seed}");
            assert_eq!(query(engine, twice).await, "", "seed {seed}");
        }

        let engine = &mut engines[rng.usize(..3)];
        match rng.u8(..12) {
            0..6 => {
                let n = rng.i64(0..KEYS - 3);
                let some = format!("MATCH (t:Ticket) WHERE {n} <= t.n <= {n} + 3 RETURN t");
                soon(engine.forget(Forget::new().matching(some))).await.unwrap();
                model.values.retain(|key, _| !(n..=n + 3).contains(key));
            }
            6..9 => {
                soon(engine.forget(Forget::new().task("Ticket"))).await.unwrap();
                model = Model { floor: tasks.calls.load(SeqCst) as i64, ..Model::default() };
            }
            9 => *engine = tasks.engine(&nats),
            _ => {}
        }
    }
    for engine in &engines {
        assert_eq!(engine.downgrade().claim_holders(), [0; 0], "seed {seed}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn every_engine_sees_one_value_for_each_key() {
    for seed in 0..2 {
        play(seed).await;
    }
}
