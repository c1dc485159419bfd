use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use cypherflow::{
    AnyTask, Engine, Error, Events, GraphName, Input, Inputs, Outcome, Output, Query, Rows, Spec,
    Status, Submission, TaskError, TaskState,
};
use tokio::sync::Semaphore;

pub use super::executor::Start;

/// Counts the calls of compute functions.
#[derive(Clone, Default)]
pub struct Runs(Arc<AtomicUsize>);

impl Runs {
    pub fn tick(&self) -> usize {
        self.0.fetch_add(1, SeqCst)
    }

    /// The calls since the last time of asking.
    pub fn take(&self) -> usize {
        self.0.swap(0, SeqCst)
    }

    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn task<O: Into<Output>>(
        &self,
        spec: Spec,
        compute: impl Fn(&Inputs) -> Result<O, TaskError> + Send + Sync + 'static,
    ) -> AnyTask {
        let runs = self.clone();
        spec.compute(move |inputs| {
            runs.tick();
            compute(inputs)
        })
    }

    /// Add (AUGEND, ADDEND), Subtract (MINUEND, SUBTRAHEND) and Divide (DIVIDEND, DIVISOR).
    pub fn arithmetic(&self, version: &str) -> Vec<AnyTask> {
        type Operation = fn(i64, i64) -> Option<i64>;
        let operations: [(_, _, _, Operation); 3] = [
            ("Add", "AUGEND", "ADDEND", i64::checked_add),
            ("Subtract", "MINUEND", "SUBTRAHEND", i64::checked_sub),
            ("Divide", "DIVIDEND", "DIVISOR", i64::checked_div),
        ];
        let task = |(name, left, right, operation): (_, _, _, Operation)| {
            self.task(binary(name, left, right).version(version), move |inputs| {
                let result = operation(inputs.get("a", "value")?, inputs.get("b", "value")?);
                Ok([("value", result.ok_or("no result")?)])
            })
        };
        operations.map(task).into()
    }
}

pub fn binary(name: &str, left: &str, right: &str) -> Spec {
    let operand = |node: &str, rel: &str, rel_type: &str| {
        Input::one(format!("({node}:Number)-[{rel}:{rel_type}]->(out)"))
            .fireable_when(format!("{node}.value IS NOT NULL"))
    };
    Spec::new(name, "(out:Number)", "out.value IS NOT NULL")
        .input("left", operand("a", "r", left))
        .input("right", operand("b", "s", right))
        .version("1")
}

/// A task on `(out:<name>)` that reads `(a)-[:IN]->(out)`.
pub fn unary(name: &str) -> Spec {
    Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL")
        .input("source", "(a)-[r:IN]->(out)")
        .version("1")
}

/// Gives `value` to the [`unary`] task `name`.
pub fn apply(name: &str, value: impl Into<cypherflow::Value>) -> Submission {
    Submission::cypher(format!("CREATE (:Given {{value: $v}})-[:IN]->(o:{name}) RETURN o.value"))
        .param("v", value)
}

pub fn sum(a: i64, b: i64) -> Submission {
    let text = "CREATE (:Number {value: $a})-[:AUGEND]->(s:Number)<-[:ADDEND]-(:Number {value: $b})
                RETURN s.value";
    Submission::cypher(text).params([("a", a), ("b", b)])
}

/// A task on `(out:<name>)` that reads only its parameters.
pub fn own(name: &str) -> Spec {
    Spec::new(name, format!("(out:{name})"), "out.value IS NOT NULL")
        .input("own", "(out)")
        .version("1")
}

impl Runs {
    /// A task on `(:<name> {n})` that expands to `cypher`, with `$n`.
    pub fn expander(&self, name: &str, cypher: &'static str) -> AnyTask {
        self.task(own(name), move |inputs| {
            let n = inputs.get::<cypherflow::Value>("out", "n")?;
            Ok(Output::expand(Submission::cypher(cypher).param("n", n))?)
        })
    }

    /// Fibonacci numbers, as `(:Fib {n})`.
    pub fn fib(&self) -> AnyTask {
        self.fib_as(own("Fib"))
    }

    pub fn fib_as(&self, spec: Spec) -> AnyTask {
        let smaller =
            "CREATE (a:Fib {n: $n - 1}), (b:Fib {n: $n - 2}) RETURN a.value + b.value AS value";
        self.task(spec, move |inputs| match inputs.get::<i64>("out", "n")? {
            n @ ..2 => Ok(Output::new().set("value", n)),
            n => Ok(Output::expand(Submission::cypher(smaller).param("n", n))?),
        })
    }
}

/// Asks for the value of `(:<label> {n})`.
pub fn ask(label: &str, n: impl Into<cypherflow::Value>) -> Submission {
    Submission::cypher(format!("CREATE (x:{label} {{n: $n}}) RETURN x.value")).param("n", n)
}

pub fn engine(tasks: impl IntoIterator<Item = AnyTask>) -> Engine {
    Engine::builder().tasks(tasks).start_afresh()
}

pub fn calculator() -> (Engine, Runs) {
    let runs = Runs::default();
    (engine(runs.arithmetic("1")), runs)
}

/// A task that waits at a gate, then copies its input, or fails if that is negative.
#[derive(Clone)]
pub struct Gate {
    pub started: Runs,
    pub dropped: Runs,
    permits: Arc<Semaphore>,
}

impl Gate {
    pub fn new() -> Self {
        Self {
            started: Runs::default(),
            dropped: Runs::default(),
            permits: Arc::new(Semaphore::new(0)),
        }
    }

    pub fn open(&self) {
        self.permits.add_permits(1 << 20);
    }

    pub fn task(&self, spec: Spec) -> AnyTask {
        struct Unfinished(Option<Runs>);
        impl Drop for Unfinished {
            fn drop(&mut self) {
                self.0.as_ref().map(Runs::tick);
            }
        }
        let gate = self.clone();
        spec.compute_async(move |inputs| {
            let gate = gate.clone();
            async move {
                gate.started.tick();
                let mut unfinished = Unfinished(Some(gate.dropped));
                gate.permits.acquire().await?.forget();
                unfinished.0 = None;
                let value =
                    u32::try_from(inputs.get::<i64>("a", "value")?).map_err(|_| "negative")?;
                Ok([("value", value)])
            }
        })
    }
}

/// A clock that moves only when it is told to.
#[derive(Clone, Default)]
pub struct Dial(Arc<AtomicU64>);

impl Dial {
    pub fn advance(&self, seconds: u64) {
        self.0.fetch_add(seconds, SeqCst);
    }

    pub fn seconds(&self) -> u64 {
        self.0.load(SeqCst)
    }

    pub fn builder(&self) -> cypherflow::EngineBuilder {
        let dial = self.clone();
        Engine::builder()
            .clock(move || SystemTime::UNIX_EPOCH + Duration::from_secs(dial.seconds()))
    }
}

/// Checks that every relationship of Experience has both its nodes.
#[track_caller]
pub fn assert_nothing_dangles(engine: &Engine) {
    for pattern in ["(a)-[r]->(b)", "(b)<-[r]-(a)"] {
        let found = engine.query_blocking(format!("MATCH {pattern} RETURN r")).unwrap();
        let graph = engine.snapshot(GraphName::Experience);
        for row in found.values() {
            let cypherflow::Value::Relationship(rel) = &row[0] else { panic!("{row:?}") };
            assert!(graph.record(rel.ends.from).is_some() && graph.record(rel.ends.to).is_some());
        }
    }
    let listed =
        "CALL cypherflow.derivations() YIELD output WHERE labels(output) = [] RETURN count(*)";
    assert_eq!(query(engine, listed), "0");
}

/// Turns a hang into a failure. The limit is far above what any test needs.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(120), future).await.expect("it hangs")
}

pub async fn until(condition: impl Fn() -> bool) {
    soon(async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    })
    .await;
}

pub async fn until_state(events: &mut Events, state: TaskState) {
    while soon(events.next()).await.expect("the state is never reached").state != state {}
}

pub async fn run(engine: &Engine, submission: impl Into<Submission>) -> Outcome {
    soon(engine.run(submission)).await.unwrap()
}

/// The rows of a submission that must succeed, as Cypher.
pub async fn answer(engine: &Engine, submission: impl Into<Submission>) -> String {
    show(run(engine, submission).await.success().unwrap())
}

/// The errors of a submission that must fail.
pub async fn failure(engine: &Engine, submission: impl Into<Submission>) -> String {
    let outcome = run(engine, submission).await;
    assert_eq!(outcome.status(), Status::Failed, "{outcome:?}");
    assert!(outcome.tasks().iter().all(|task| task.state.is_final()));
    assert!(outcome.tasks().iter().all(|task| task.derivation.is_some() != task.reason.is_some()));
    outcome.errors().join("\n")
}

pub async fn refusal(engine: &Engine, submission: impl Into<Submission>) -> String {
    let error: Error = soon(engine.run(submission)).await.unwrap_err();
    assert!(error.is_bad_input(), "{error:?}");
    error.to_string()
}

pub fn show(rows: &Rows) -> String {
    let row = |row: &Vec<_>| row.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    rows.values().iter().map(row).collect::<Vec<_>>().join("; ")
}

pub fn query(engine: &Engine, text: &str) -> String {
    show(&engine.query_blocking(text).unwrap())
}

pub fn history(engine: &Engine, text: &str) -> String {
    show(&engine.query_blocking(Query::new(text).on(GraphName::Submissions)).unwrap())
}

/// The transitions and reason of each task with this name.
pub fn story(outcome: &Outcome, task: &str) -> String {
    let tell = |report: cypherflow::TaskReport| {
        let states: Vec<_> = report.transitions.iter().map(|state| state.to_string()).collect();
        states.join(" ") + &report.reason.map(|reason| format!(": {reason}")).unwrap_or_default()
    };
    let reports = outcome.tasks().into_iter().filter(|report| report.name == task);
    reports.map(tell).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
