//! Loads that compute, each with an answer that arithmetic gives.

use std::collections::{HashMap, VecDeque};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{
    clients::{Address, Interface, succeeded},
    world::World,
};

/// Why a fault may fail a submission that was accepted. One kill alone does not.
const CAUSES: [&str; 3] = ["File too large", "the cluster is unavailable", "died 5 times"];

/// Squares `n`, with some bulk, and then an expansion squares that.
fn fourth_power(n: i64) -> String {
    let rest = "CREATE (:Root {value: $nest.n * $nest.n})-[:SQUARED]->(s:Square) \
                RETURN s.value AS value";
    format!(
        "CREATE (:Root {{value: {n}, padding: {n}}})-[:SQUARED]->(s:Square)
                -[:BEFORE]->(last:Nest {{n: {n}, cypher: '{rest}'}})
         RETURN s.value, size(s.padding), last.value"
    )
}

#[track_caller]
fn assert_right(n: i64, outcome: &Value) {
    assert_eq!(outcome["rows"], json!([[n * n, n, n.pow(4)]]), "{outcome}");
}

/// What has been answered is not computed again, until something removes results.
pub fn awaited(world: &World, mut rng: Rng) {
    let (mut answered, mut recent) = (HashMap::new(), [1; 16]);
    world.repeat(|| {
        let n = &mut recent[rng.usize(..16)];
        if rng.bool() {
            *n = rng.i64(1..4000);
        }
        let (n, interface, removals) = (*n, Interface::any(&mut rng), world.removals.now());
        let submit = |at: &Address| interface.submit(&world.sandbox, at, &fourth_power(n));
        let outcome = world.attempt(&format!("{interface:?} submission"), &mut rng, submit)?;
        assert_right(n, &outcome);
        if answered.insert(n, removals).is_some_and(|then| !world.removals.any_since(then)) {
            assert_eq!(outcome["counts"]["Computed"], 0, "a result for {n} is lost: {outcome}");
            world.count("(found cached, as it must be)");
        }
        Some(())
    });
}

/// What has been accepted comes to an end, which is a failure only after a fault.
pub fn accepted(world: &World, mut rng: Rng) {
    let mut pending = VecDeque::new();
    world.repeat(|| {
        while pending.len() < 10 {
            let (n, faults, removals) =
                (rng.i64(4000..8000), world.faults.now(), world.removals.now());
            let request = json!({"expression": fourth_power(n), "wait": false});
            let accept = |at: &Address| at.post("/v1/submissions", request);
            let id = world.attempt("accepted", &mut rng, accept)?["id"].take();
            pending.push_back((n, id.as_str().unwrap().to_owned(), faults, removals));
        }
        let (n, id, faults, removals) = pending[0].clone();
        let fetch = |at: &Address| at.get(&format!("/v1/submissions/{id}?wait=true"));
        match world.attempt("accepted, and fetched", &mut rng, fetch)? {
            None => assert!(world.removals.any_since(removals), "the submission {id} is lost"),
            Some(outcome) => match succeeded(outcome.parse().unwrap()) {
                Ok(outcome) => assert_right(n, &outcome),
                Err(outcome) => {
                    let has_cause = CAUSES.iter().any(|it| outcome.to_string().contains(it));
                    assert!(has_cause && world.faults.any_since(faults), "{outcome}");
                    world.count("(accepted, and failed by a fault)");
                }
            },
        }
        pending.pop_front().map(drop)
    });
}
