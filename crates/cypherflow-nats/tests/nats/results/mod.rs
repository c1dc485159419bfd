//! Results that several engines share. The tasks are unpinned, so each runs in the engine that has it.

mod claims;
mod model;
mod outages;
mod sharing;
mod upkeep;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use cypherflow::{
    AnyTask, Engine, EngineBuilder, Handle, Input, Outcome, Output, Spec, Submission, TaskState,
};
use cypherflow_tests::Nats;
use tokio::sync::Semaphore;

use crate::support::join;

/// Tasks for any number of engines, which count their calls together.
#[derive(Clone)]
struct Tasks {
    calls: Arc<AtomicU64>,
    /// What `calls` was at the last time of asking.
    seen: Arc<AtomicU64>,
    gate: Arc<Semaphore>,
    seconds: Arc<AtomicU64>,
}

fn own(name: &str) -> Spec {
    Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL").input("own", "(out)")
}

impl Tasks {
    fn new() -> Self {
        let (calls, seen, seconds) = Default::default();
        Self { calls, seen, seconds, gate: Arc::new(Semaphore::new(0)) }
    }

    /// The calls since the last time of asking.
    fn take(&self) -> u64 {
        let calls = self.calls.load(SeqCst);
        calls - self.seen.swap(calls, SeqCst)
    }

    async fn until_called(&self, times: u64) {
        until(|| self.calls.load(SeqCst) == times).await;
    }

    /// Gives the number of its call, so no two computations agree.
    fn ticket(&self, spec: Spec) -> AnyTask {
        let calls = Arc::clone(&self.calls);
        spec.compute(move |_| Ok([("value", calls.fetch_add(1, SeqCst) as i64 + 1)]))
    }

    /// A ticket that then waits to be let through `gate`, and fails if its `n` is negative.
    fn gated(&self, gate: &Arc<Semaphore>) -> AnyTask {
        let (calls, gate) = (Arc::clone(&self.calls), Arc::clone(gate));
        own("Gated").compute_async(move |inputs| {
            let (call, gate) = (calls.fetch_add(1, SeqCst) as i64 + 1, Arc::clone(&gate));
            async move {
                gate.acquire().await?.forget();
                match inputs.get::<i64>("out", "n")? {
                    ..0 => Err(format!("call {call} failed").into()),
                    _ => Ok([("value", call)]),
                }
            }
        })
    }

    fn all(&self) -> Vec<AnyTask> {
        let (adds, fibs) = (Arc::clone(&self.calls), Arc::clone(&self.calls));
        let add = Spec::new("Add", "(out:Sum)", "out.value IS NOT NULL")
            .input("terms", Input::many("(a)-[r:TERM]->(out)"))
            .compute(move |inputs| {
                adds.fetch_add(1, SeqCst);
                let terms = inputs.matches("terms")?.map(|term| term.get::<i64>("a", "value"));
                Ok([("value", terms.sum::<Result<i64, _>>()?)])
            });
        let smaller =
            "CREATE (a:Fib {n: $n - 1}), (b:Fib {n: $n - 2}) RETURN a.value + b.value AS value";
        let fib = own("Fib").compute(move |inputs| {
            fibs.fetch_add(1, SeqCst);
            match inputs.get::<i64>("out", "n")? {
                n @ ..2 => Ok(Output::new().set("value", n)),
                n => Ok(Output::expand(Submission::cypher(smaller).param("n", n))?),
            }
        });
        let tickets = [own("Ticket"), own("Fresh").volatile(), own("Rate").ttl(MINUTE)];
        let tickets = tickets.map(|spec| self.ticket(spec));
        [add, fib, self.gated(&self.gate)].into_iter().chain(tickets).collect()
    }

    fn builder(&self) -> EngineBuilder {
        let seconds = Arc::clone(&self.seconds);
        let clock = move || SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.load(SeqCst));
        Engine::builder().tasks(self.all()).clock(clock)
    }

    fn engine(&self, nats: &Nats) -> Engine {
        join(nats, "engine").engine(self.builder()).unwrap()
    }
}

const MINUTE: Duration = Duration::from_secs(60);

fn engines<const N: usize>() -> (Nats, Tasks, [Engine; N]) {
    let (nats, tasks) = (Nats::single(), Tasks::new());
    let engines = std::array::from_fn(|_| tasks.engine(&nats));
    (nats, tasks, engines)
}

fn ask(label: &str, n: i64) -> Submission {
    Submission::cypher(format!("CREATE (x:{label} {{n: $n}}) RETURN x.value")).param("n", n)
}

/// Turns a hang into a failure.
async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(2 * MINUTE, future).await.expect("it hangs")
}

async fn until(condition: impl Fn() -> bool) {
    soon(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    })
    .await;
}

async fn run(engine: &Engine, submission: impl Into<Submission>) -> Outcome {
    soon(engine.run(submission)).await.unwrap()
}

async fn value(engine: &Engine, submission: impl Into<Submission>) -> i64 {
    run(engine, submission).await.value().unwrap()
}

async fn ended(handle: &Handle) -> Outcome {
    soon(handle.wait()).await.unwrap()
}

async fn query(engine: &Engine, text: &str) -> String {
    let rows = soon(engine.query(text)).await.unwrap();
    let row = |row: &Vec<_>| Vec::from_iter(row.iter().map(ToString::to_string)).join(", ");
    Vec::from_iter(rows.values().iter().map(row)).join("; ")
}

/// Submits, and returns once the log has the claim of its one task.
async fn claim(engine: &Engine, submission: Submission) -> Handle {
    let handle = engine.submit(submission).unwrap();
    let mut events = handle.events();
    while soon(events.next()).await.unwrap().state != TaskState::Fireable {}
    query(engine, "MATCH (n:Gated) RETURN count(n)").await;
    handle
}

/// All that an engine holds of the results, apart from its own numbers.
async fn contents(engine: &Engine) -> String {
    let derivations = "CALL cypherflow.derivations() YIELD derivation AS key, task, version, output
                       RETURN key, task, version, properties(output) ORDER BY key, output.value";
    let reads = "MATCH (a)-[r]->(b) RETURN r.derivation AS key, type(r) AS t, labels(a) AS l,
                 properties(a) AS from, properties(b) ORDER BY key, t, l, from";
    query(engine, derivations).await + "\n" + &query(engine, reads).await
}
