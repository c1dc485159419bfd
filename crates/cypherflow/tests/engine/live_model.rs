//! After random changes, a live submission equals a fresh one.

use cypherflow::{
    AnyTask, Engine, Input, Output, Spec, Status, Subgraph, Submission, Value, Watch,
};
use fastrand::Rng;

use crate::support::*;

/// Tasks that split on data, cut changes off, read two hops, fail, and expand.
fn tasks() -> Vec<AnyTask> {
    let total = Spec::new("Total", "(t:Total)", "t.value IS NOT NULL")
        .input("parts", Input::many("(p)-[r:IN]->(t)"))
        .compute(|inputs| {
            let parts = inputs.matches("parts")?.map(|part| part.get::<i64>("p", "value"));
            let bias = inputs.get::<Option<i64>>("t", "bias")?.unwrap_or(0);
            Ok([("value", (parts.sum::<Result<i64, _>>()? + bias) % 7)])
        });
    let sign = |name: &str, condition: &str, value: i64| {
        Spec::new(name, "(s:Sign)", "s.value IS NOT NULL")
            .input("source", Input::one("(a)-[r:IN]->(s)").fireable_when(condition))
            .compute(move |_| Ok([("value", value)]))
    };
    let stock = Spec::new("Stock", "(t:Stocked)", "t.value IS NOT NULL")
        .input("lines", Input::many("(s:Stock {kind: 0})<-[l:LINE]-(o:Order)-[r:IN]->(t)"))
        .compute(|inputs| {
            let lines = inputs.matches("lines")?;
            let amounts =
                lines.map(|it| Ok(it.get::<i64>("s", "value")? * it.get::<i64>("l", "n")?));
            Ok([("value", amounts.sum::<Result<i64, cypherflow::InputError>>()?)])
        });
    let rated = unary("Rated").compute(|inputs| {
        let text = "MATCH (s:Stock {key: 0}) CREATE (s)-[:IN]->(t:Total {bias: $n}) RETURN t.value AS value";
        Ok(Output::expand(Submission::cypher(text).param("n", inputs.get::<i64>("a", "value")?))?)
    });
    vec![total, sign("Small", "a.value < 3", 0), sign("Large", "a.value >= 3", 1), stock, rated]
}

struct Follower {
    watch: Watch,
    rows: Vec<Vec<Value>>,
    status: Status,
    /// How many updates did not build the graph anew, although tasks ran.
    revisions: usize,
    whole: Option<cypherflow::SubmissionId>,
}

impl Follower {
    fn new(watch: Watch) -> Self {
        Self { watch, rows: Vec::new(), status: Status::Running, revisions: 0, whole: None }
    }

    async fn check(&mut self, fresh: impl Into<Submission>, engine: &Engine, context: &str) {
        // An edit that changes nothing, so that an update is sure to come.
        self.watch.editor().set_params([("unused", 0)]);
        let update = soon(self.watch.next()).await.unwrap();
        assert!(update.removed.iter().all(|(at, row)| self.rows[*at] == *row), "{context}");
        update.apply(&mut self.rows);
        self.status = update.status;
        let is_revision = self.whole.replace(update.submission) == Some(update.submission);
        self.revisions += usize::from(is_revision && update.counts.total() > 0);

        let fresh = run(engine, fresh).await;
        let sorted = |rows: &[Vec<Value>]| {
            let mut rows = Vec::from_iter(rows.iter().map(|row| format!("{row:?}")));
            rows.sort();
            rows
        };
        let live = (self.status, sorted(&self.rows));
        assert_eq!(live, (fresh.status(), sorted(fresh.rows().values())), "{context}");
        if context.contains("ORDER BY") {
            assert_eq!(self.rows, fresh.rows().values(), "{context}");
        }
    }
}

const WATCHED: [&str; 9] = [
    "MATCH (s:Stock) CREATE (s)-[:IN]->(:Sign)-[:IN]->(t:Total) RETURN s.key, s.note, t.value",
    "MATCH (s:Stock) WHERE s.kind = 1 CREATE (s)-[:IN]->(t:Total) WITH s, t WHERE t.value > 2 RETURN s",
    "MATCH (s:Stock {kind: 0}) MERGE (t:Total) CREATE (s)-[:IN]->(t) RETURN t.value, sum(s.note)",
    "MATCH (s:Stock) CREATE (s)-[:IN]->(t:Total {bias: s.note}) RETURN s.key, t.value ORDER BY t.value, s.key",
    "MATCH (o:Order)-[:LINE]->(:Stock) MERGE (o)-[:IN]->(t:Stocked) RETURN DISTINCT o.key, t.value",
    "MATCH (o:Order) CREATE (o)-[:IN]->(t:Total) RETURN o.key, t.value, [(o)-[:LINE]->(s) WHERE s.key = 1 | s.value]",
    "MATCH (o:Order) CREATE (o)-[:IN]->(:Sign)-[:IN]->(r:Rated) RETURN o.key, r.value",
    "MATCH (s:Stock) CREATE (s)-[:IN]->(t:Total) WITH s, t UNWIND range(1, t.value) AS i RETURN s.key, 60 / (i - 6)",
    "MATCH (o:Order)-[l:LINE]->(s:Stock) WHERE s.value > 2 RETURN o.key, sum(l.n) ORDER BY o.key",
];

fn random_write(random: &mut Rng) -> String {
    let (key, order, n) = (random.u8(..6), random.u8(..3), random.u8(..7));
    let (stock, order) =
        (format!("(s:Stock {{key: {key}}})"), format!("(o:Order {{key: {order}}})"));
    match random.u8(..20) {
        0..8 => format!("MERGE {stock} SET s.value = {n}"),
        8..10 => format!("MATCH {stock} SET s.note = {n}"),
        10 => format!("MATCH {stock} SET s.kind = {}", n % 2),
        11 => format!("MATCH {stock} SET s.value = {}", if n < 2 { "'bad'" } else { "0" }),
        12 => format!("MATCH {stock} DETACH DELETE s"),
        13..16 => format!("MERGE {order} SET o.value = {n}"),
        16..18 => format!("MATCH {stock}, {order} MERGE (o)-[l:LINE]->(s) SET l.n = {n}"),
        18 => format!("MATCH {order}-[l]->{stock} DELETE l"),
        _ => format!("MATCH {stock} REMOVE s:Stock SET s:Retired"),
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn after_random_writes_of_facts() {
    let mut revisions = [0; WATCHED.len()];
    for seed in 0..4 {
        let (engine, mut random) = (engine(tasks()), Rng::with_seed(seed));
        query(
            &engine,
            "UNWIND range(0, 5) AS n CREATE (s:Stock {key: n, value: n, kind: n % 2})
                        MERGE (o:Order {key: n % 3, value: 1}) CREATE (o)-[:LINE {n: 1}]->(s)",
        );
        let mut followers = WATCHED.map(|text| Follower::new(engine.watch(text)));
        for step in 0..100 {
            let writes = Vec::from_iter((0..random.u8(1..3)).map(|_| random_write(&mut random)));
            writes.iter().for_each(|write| drop(query(&engine, write)));
            for (follower, text) in followers.iter_mut().zip(WATCHED) {
                follower
                    .check(text, &engine, &format!("seed {seed}, step {step}: {writes:?}: {text}"))
                    .await;
            }
        }
        revisions.iter_mut().zip(&followers).for_each(|(count, it)| *count += it.revisions);
    }
    assert!(
        revisions[..8].iter().all(|&count| count > 5),
        "too few were incremental: {revisions:?}"
    );
}

/// A random DAG of totals and signs, with these givens and biases.
fn dag(seed: u64, values: &[Value]) -> (Subgraph, Vec<cypherflow::NodeKey>) {
    let (mut graph, mut random, mut nodes) = (Subgraph::new(), Rng::with_seed(seed), Vec::new());
    for (at, value) in values.iter().enumerate() {
        let (label, key, inputs) = match at {
            ..10 => ("Given", "value", 0),
            _ if random.u8(..5) == 0 => ("Sign", "bias", 1),
            _ => ("Total", "bias", random.u8(1..4)),
        };
        let node = graph.node(label, [(key, value.clone())]);
        for _ in 0..inputs {
            let reach = [3, 30, at][random.usize(..3)];
            graph.relate(nodes[random.usize(at.saturating_sub(reach)..at)], "IN", node);
        }
        graph.column(format!("n{at}"), node, "value");
        nodes.push(node);
    }
    (graph, nodes)
}

#[tokio::test(flavor = "multi_thread")]
async fn after_random_edits_of_givens() {
    for seed in 0..4 {
        let (engine, mut random) = (engine(tasks()), Rng::with_seed(seed));
        let mut values = vec![Value::from(1); 300];
        let (graph, nodes) = dag(seed, &values);
        let mut follower = Follower::new(engine.watch(graph));
        for step in 0..60 {
            for _ in 0..random.u8(1..4) {
                let at = if random.bool() { random.usize(..10) } else { random.usize(..300) };
                values[at] =
                    if random.u8(..40) == 0 { Value::Null } else { random.i64(0..7).into() };
                let key = if at < 10 { "value" } else { "bias" };
                follower.watch.editor().set([(nodes[at], key, values[at].clone())]).unwrap();
            }
            follower
                .check(dag(seed, &values).0, &engine, &format!("seed {seed}, step {step}"))
                .await;
        }
        assert!(follower.revisions > 10, "too few were incremental: {}", follower.revisions);
    }
}
