//! Random graphs, submitted concurrently and in any order over one cache, against a naive evaluator.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex},
};

use cypherflow::{AnyTask, Engine, Input, Inputs, Spec, Status, Subgraph, TaskError, Value};
use fastrand::Rng;

use super::{executor::THINNING, support::*};

/// Few values, so that keys often repeat.
const MODULUS: i64 = 11;
const OPERATIONS: [&str; 4] = ["Mix", "Ratio", "Fold", "Parity"];

/// A leaf, or an operation on earlier nodes.
#[derive(Clone, Debug)]
enum Node {
    Leaf(i64),
    Operation(&'static str, Vec<usize>),
}

fn compute(operation: &str, operands: &[i64]) -> Option<i64> {
    let value = match (operation, operands) {
        ("Mix", [a, b]) => 3 * a + b,
        ("Ratio", [a, b]) => a.checked_div(*b)?,
        ("Parity", [a]) => {
            if a % 2 == 0 {
                a / 2
            } else {
                3 * a + 1
            }
        }
        _ => operands.iter().fold(1, |all, next| (2 * all + next) % MODULUS),
    };
    Some(value % MODULUS)
}

fn evaluate(graph: &[Node]) -> Vec<Option<i64>> {
    let mut values = Vec::new();
    for node in graph {
        values.push(match node {
            Node::Leaf(value) => Some(*value),
            Node::Operation(operation, operands) => {
                let operands: Option<Vec<_>> = operands.iter().map(|&at| values[at]).collect();
                operands.and_then(|operands| compute(operation, &operands))
            }
        });
    }
    values
}

fn random_graph(random: &mut Rng) -> Vec<Node> {
    let node = |at: usize, random: &mut Rng| {
        if at < 2 || random.u8(..5) == 0 {
            return Node::Leaf(random.i64(..MODULUS).rem_euclid(MODULUS));
        }
        let operation = OPERATIONS[random.usize(..OPERATIONS.len())];
        let count = match operation {
            "Fold" => random.usize(..4),
            "Parity" => 1,
            _ => 2,
        };
        Node::Operation(operation, (0..count).map(|_| random.usize(..at)).collect())
    };
    let mut graph: Vec<_> = (0..random.usize(2..40)).map(|at| node(at, random)).collect();
    graph.push(Node::Operation("Mix", vec![0, graph.len() - 1]));
    graph
}

/// The graph with its nodes and relationships written in a random order.
fn shuffled(graph: &[Node], random: &mut Rng) -> Subgraph {
    let (mut order, mut subgraph) = (Vec::from_iter(0..graph.len()), Subgraph::new());
    random.shuffle(&mut order);
    let (mut keys, mut rels) = (HashMap::new(), Vec::new());
    for at in order {
        let key = match &graph[at] {
            Node::Leaf(value) => subgraph.node("N", [("value", *value)]),
            Node::Operation(operation, operands) => {
                rels.extend(operands.iter().zip(0i64..).map(|(&from, place)| (from, place, at)));
                subgraph.node("N", [("op", *operation)])
            }
        };
        keys.insert(at, key);
    }
    random.shuffle(&mut rels);
    for (from, place, to) in rels {
        subgraph.relate_with(keys[&from], "IN", keys[&to], [("place", place)]);
    }
    (0..graph.len()).for_each(|at| subgraph.column(at.to_string(), keys[&at], "value"));
    subgraph
}

/// The inputs of every call that returned a value.
type Calls = Arc<Mutex<Vec<String>>>;

fn call(inputs: &Inputs, calls: &Calls) -> Result<[(&'static str, i64); 1], TaskError> {
    let operands =
        inputs.matches("all")?.map(|it| it.get("a", "value")).collect::<Result<Vec<_>, _>>()?;
    let value = compute(inputs.get("out", "op")?, &operands).ok_or("undefined")?;
    calls.lock().unwrap().push(format!("{inputs:?}"));
    Ok([("value", value)])
}

/// Tasks that run in place, on their own threads and as futures, and two that split on data.
fn tasks(calls: &Calls) -> Vec<AnyTask> {
    let spec = |name: &str, operation: &str, condition: &str| {
        Spec::new(name, "(out:N)", "out.value IS NOT NULL")
            .input("own", format!("(out {{op: '{operation}'}})"))
            .input("all", Input::many("(a:N)-[r:IN]->(out)").fireable_when(condition))
            .version("1")
    };
    let plain = [
        spec("Mix", "Mix", "true"),
        spec("Ratio", "Ratio", "true").blocking(),
        spec("Even", "Parity", "a.value % 2 = 0"),
        spec("Odd", "Parity", "a.value % 2 = 1"),
    ];
    let mut tasks = Vec::from(plain.map(|spec| {
        let calls = calls.clone();
        spec.compute(move |inputs| call(inputs, &calls))
    }));
    let calls = calls.clone();
    tasks.push(spec("Fold", "Fold", "true").compute_async(move |inputs| {
        let calls = calls.clone();
        async move {
            tokio::task::yield_now().await;
            call(&inputs, &calls)
        }
    }));
    tasks
}

/// Submits each graph three times, all at once, and cancels a share of the submissions.
async fn check(engine: &Engine, graphs: &[Vec<Node>], random: &mut Rng, cancelled_share: f64) {
    let mut order: Vec<_> = graphs.iter().cycle().take(3 * graphs.len()).collect();
    random.shuffle(&mut order);
    let mut handles = Vec::new();
    for graph in order {
        handles.push((graph, engine.submit(shuffled(graph, random)).unwrap(), false));
        let recent = handles.len() - 1 - random.usize(..handles.len().min(3));
        if random.f64() < cancelled_share {
            handles[recent].1.cancel();
            handles[recent].2 = true;
        }
    }
    for (graph, handle, was_cancelled) in handles {
        let (outcome, expected) = (soon(handle.wait()).await.unwrap(), evaluate(graph));
        assert!(outcome.tasks().iter().all(|task| task.state.is_final()));
        assert_eq!(outcome.tasks().len() as u64, outcome.counts().total());
        if was_cancelled && outcome.status() == Status::Cancelled {
            continue;
        }
        let status = if expected.contains(&None) { Status::Failed } else { Status::Succeeded };
        assert_eq!(outcome.status(), status, "{graph:?}");
        assert_eq!(
            outcome.rows().values(),
            [Vec::from_iter(expected.into_iter().map(Value::from))],
            "{graph:?}"
        );
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn concurrent_submissions_equal_a_naive_evaluator_and_compute_each_key_once() {
    for seed in (0..12).step_by(THINNING) {
        let (mut random, calls) = (Rng::with_seed(seed), Calls::default());
        let graphs: Vec<_> = (0..20).map(|_| random_graph(&mut random)).collect();
        let folder = tempfile::tempdir().unwrap();
        for part in [&graphs[..10], &graphs] {
            let builder = Engine::builder().tasks(tasks(&calls)).data_folder(folder.path());
            check(&builder.start(), part, &mut random, 0.0).await;
        }
        let calls = calls.lock().unwrap();
        assert!(calls.len() > 50);
        assert_eq!(calls.iter().collect::<HashSet<_>>().len(), calls.len(), "seed {seed}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn cancelling_some_submissions_never_harms_the_others() {
    for seed in (100..130).step_by(THINNING) {
        let (mut random, engine) = (Rng::with_seed(seed), engine(tasks(&Calls::default())));
        let graphs: Vec<_> = (0..10).map(|_| random_graph(&mut random)).collect();
        check(&engine, &graphs, &mut random, 0.4).await;
        let repeats = "CALL cypherflow.derivations() YIELD derivation RETURN count(*) - count(DISTINCT derivation)";
        assert_eq!(query(&engine, repeats), "0", "seed {seed}");
    }
}
