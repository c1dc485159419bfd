//! Engines, workers and NATS servers are killed and paused while submissions run.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    ops::Range,
};

use cypherflow_tests::{Nats, Running, Sandbox, Served, Signal, wait_until};
use serde_json::{Value, json};

use crate::{AT_THE_GATE, probe, write};

/// Squares `$n`, waits for the file `open`, and squares the result in an expansion.
const CHAIN: &str = "
    CREATE (:Root {value: $n})-[:SQUARED]->(:Square)-[:BEFORE]->(:Gate {file: 'open'})
           -[:BEFORE]->(last:Nest {cypher: $rest, n: $n})
    RETURN last.value";
const REST: &str =
    "CREATE (:Root {value: -$nest.n * $nest.n})-[:SQUARED]->(s:Square) RETURN s.value AS value";

struct Site {
    nats: Nats,
    sandbox: Sandbox,
    lease: &'static str,
}

/// The number that a submission was given, and its path.
type Accepted = (i64, String);

impl Site {
    fn new() -> Self {
        Self { nats: Nats::cluster(), sandbox: probe(), lease: "2s" }
    }

    fn engine(&self, name: &str) -> Served {
        let url = self.nats.url();
        self.sandbox
            .serve(&["--nats", &url, "--lease", self.lease, "--member", name, "--data", name])
    }

    fn worker(&self, name: &str) -> Running {
        let arguments =
            ["worker", "--nats", &self.nats.url(), "--lease", self.lease, "--member", name];
        let mut worker = Running::start(self.sandbox.command(&arguments));
        assert!(worker.line().contains("is ready"));
        worker
    }

    fn open(&self) {
        write(&self.sandbox, "open", "");
    }

    /// The number of the server that leads this stream.
    fn leader(&self, stream: &str) -> usize {
        let url = self.nats.url();
        let mut server = TcpStream::connect(url.rsplit("//").next().unwrap()).unwrap();
        let request = format!("SUB reply 1\r\nPUB $JS.API.STREAM.INFO.{stream} reply 0\r\n\r\n");
        write!(server, "CONNECT {{}}\r\n{request}").unwrap();
        let mut lines = BufReader::new(server).lines().map(Result::unwrap);
        let info: Value = lines.find(|line| line.starts_with('{')).unwrap().parse().unwrap();
        info["cluster"]["leader"].as_str().unwrap()[1..].parse().unwrap()
    }
}

#[track_caller]
fn accept(engine: &Served, numbers: Range<i64>) -> Vec<Accepted> {
    let accept = |n| {
        let request = json!({"expression": CHAIN, "params": {"n": n, "rest": REST}, "wait": false});
        let (status, accepted) = engine.post("/v1/submissions", request);
        assert_eq!(status, 202, "{accepted}");
        (n, format!("/v1/submissions/{}", accepted["id"].as_str().unwrap()))
    };
    numbers.map(accept).collect()
}

/// Every engine gives each submission's right answer, and has one derivation for each key.
#[track_caller]
fn assert_all_right(engines: &[&Served], accepted: &[Accepted]) {
    let numbers = std::collections::BTreeSet::from_iter(accepted.iter().map(|it| it.0)).len();
    for engine in engines {
        for (n, path) in accepted {
            let (_, outcome) = engine.get(&format!("{path}?wait=true"));
            let expected = (&json!("Succeeded"), &json!([[n.pow(4)]]));
            assert_eq!((&outcome["status"], &outcome["rows"]), expected, "{outcome}");
        }
        let query = "MATCH ()-[r:SQUARED|BEFORE]->()
                     RETURN r.task AS task, count(*), count(DISTINCT r.derivation) ORDER BY task";
        let (_, found) = engine.post("/v1/query", json!({"query": query}));
        let once = |task, count| json!([task, count, count]);
        let expected = [once("Gate", numbers), once("Nest", numbers), once("Square", 2 * numbers)];
        assert_eq!(found["rows"], json!(expected));
    }
}

/// The paths of the submissions that an engine has run itself, in order.
fn own(engine: &Served) -> Vec<String> {
    let listed = engine.get("/v1/submissions").1["submissions"].take();
    let ids = listed.as_array().unwrap().iter().map(|it| it["id"].as_str().unwrap());
    let mut paths = Vec::from_iter(ids.map(|id| format!("/v1/submissions/{id}")));
    paths.sort();
    paths
}

#[test]
fn a_worker_is_killed_in_a_task() {
    let site = Site::new();
    let (first, second, doomed) =
        (site.engine("first"), site.engine("second"), site.worker("doomed"));
    let accepted = [accept(&first, 1..5), accept(&second, 3..7)].concat();
    doomed.wait_for(AT_THE_GATE);
    let other = site.worker("other");
    drop(doomed);
    other.wait_for(AT_THE_GATE);
    site.open();
    assert_all_right(&[&first, &second], &accepted);
    for part in ["events", "tasks", "graph", "explain"] {
        let (status, refusal) = second.get(&format!("{}/{part}", accepted[0].1));
        assert_eq!(status, 421, "{refusal}");
    }
}

#[test]
fn a_worker_is_paused_past_its_lease() {
    let site = Site::new();
    let (engine, paused) = (site.engine("engine"), site.worker("paused"));
    let mut accepted = accept(&engine, 1..2);
    paused.wait_for(AT_THE_GATE);
    paused.signal(Signal::STOP);
    let other = site.worker("other");
    other.wait_for(AT_THE_GATE);
    // Both now finish the same call.
    site.open();
    paused.signal(Signal::CONT);
    assert_all_right(&[&engine], &accepted);

    drop(other);
    accepted.extend(accept(&engine, 2..5));
    assert_all_right(&[&engine], &accepted);
}

#[test]
fn an_engine_is_killed_and_returns() {
    let site = Site::new();
    let [doomed, second, third] = ["doomed", "second", "third"].map(|name| site.engine(name));
    let worker = site.worker("worker");
    let mut accepted = accept(&doomed, 1..7);
    worker.wait_for(AT_THE_GATE);
    accepted.extend(accept(&second, 1..3));
    doomed.kill();
    wait_until("they are taken over", || own(&second).len() + own(&third).len() >= accepted.len());
    let returned = site.engine("doomed");
    site.open();
    assert_all_right(&[&second, &third, &returned], &accepted);

    let mut paths = Vec::from_iter(accepted.into_iter().map(|it| it.1));
    let mut run = [&second, &third, &returned].map(own).concat();
    [&mut paths, &mut run].into_iter().for_each(|paths| paths.sort());
    assert_eq!(run, paths);
}

#[test]
fn an_engine_that_wakes_leaves_alone_what_was_taken_over() {
    let site = Site::new();
    let (paused, other, worker) =
        (site.engine("paused"), site.engine("other"), site.worker("worker"));
    let mut accepted = accept(&paused, 1..4);
    worker.wait_for(AT_THE_GATE);
    paused.process.signal(Signal::STOP);
    wait_until("they are taken over", || own(&other).len() == 3);
    let (_, path) = accepted.pop().unwrap();
    assert_eq!(other.post(&format!("{path}/cancel"), json!({})).1["status"], "Cancelled");
    site.open();
    paused.process.signal(Signal::CONT);

    for engine in [&paused, &other] {
        assert_eq!(engine.get(&format!("{path}?wait=true")).1["status"], "Cancelled");
    }
    wait_until("it has given them up", || own(&paused).is_empty());
    accepted.extend(accept(&paused, 3..5));
    assert_all_right(&[&paused, &other], &accepted);
}

#[test]
fn the_leader_of_the_log_is_killed() {
    let mut site = Site::new();
    let (first, second, worker) =
        (site.engine("first"), site.engine("second"), site.worker("worker"));
    let mut accepted = [accept(&first, 1..5), accept(&second, 3..7)].concat();
    worker.wait_for(AT_THE_GATE);
    site.nats.kill(site.leader("cypherflow_log"));
    site.open();
    accepted.extend(accept(&second, 6..9));
    assert_all_right(&[&first, &second], &accepted);
}

#[test]
fn a_submission_that_outlives_five_engines_fails() {
    let site = Site { nats: Nats::single(), sandbox: probe(), lease: "500ms" };
    let (mut engine, _worker) = (site.engine("engine"), site.worker("worker"));
    let (_, path) = accept(&engine, 1..2).remove(0);
    for _ in 0..5 {
        assert_eq!(engine.get(&path).1["status"], "Running");
        // No other engine sees it go.
        engine.kill();
        engine = site.engine("engine");
        wait_until("it is taken over", || own(&engine) == [&*path]);
    }
    let (_, outcome) = engine.get(&format!("{path}?wait=true"));
    assert!(outcome["errors"][0].as_str().unwrap().contains("died 5 times"), "{outcome}");
}
