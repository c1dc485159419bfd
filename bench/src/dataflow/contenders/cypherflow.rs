//! Cypherflow as users get it: the public API, a real spec, and provenance and history on.

use std::{fmt::Write, path::Path};

use anyhow::{Context, Result};
use cypherflow::{
    AnyTask, Engine, Inputs, Labels, NodeKey, Outcome, Output, Prepared, Spec, Subgraph,
    Submission, Symbol, Task, TaskError, async_trait,
};

use super::{Contender, Timed, time_each};
use crate::{
    addition::{add, addition, binary},
    dataflow::circuit::{Circuit, Tally, Work, burn},
};

/// How many other tasks a crowded engine has for the label `Number`.
const CROWD: usize = 200;

const FOUR_TERMS: &str = "
    CREATE (:Number {value: $a})-[:AUGEND]->(left:Number)<-[:ADDEND]-(:Number {value: $b}),
           (:Number {value: $c})-[:AUGEND]->(right:Number)<-[:ADDEND]-(:Number {value: $d}),
           (left)-[:AUGEND]->(sum:Number)<-[:ADDEND]-(right)
    RETURN sum.value";

#[derive(Clone)]
pub struct Cypherflow {
    pub engine: Engine,
    form: Form,
}

/// How a circuit is submitted.
#[derive(Clone)]
enum Form {
    Subgraph,
    /// A clause for each node.
    Text,
    /// For a tree of four leaves only.
    FourTerms(Prepared),
}

impl Cypherflow {
    pub fn in_memory(work: Work) -> Result<Self> {
        let task = match work {
            Work::Nothing => addition().compute(add),
            Work::Burn(duration) => addition().compute(move |inputs| {
                burn(duration);
                add(inputs)
            }),
            Work::Sleep(_) => addition().compute_async(move |inputs| async move {
                work.perform().await;
                add(&inputs)
            }),
        };
        Self::with_tasks([task])
    }

    pub fn on_disk(folder: &Path) -> Result<Self> {
        Ok(Self::of(Engine::builder().task(addition().compute(add)).data_folder(folder).build()?))
    }

    pub fn of(engine: Engine) -> Self {
        Self { engine, form: Form::Subgraph }
    }

    /// With a [`Task`] in place of the closure.
    pub fn with_trait() -> Result<Self> {
        Self::with_tasks([Addition.into()])
    }

    /// With many other tasks that complete a `Number`, each from relationships of its own.
    pub fn crowded() -> Result<Self> {
        let other = |n| binary(&format!("Other{n}"), &format!("LEFT{n}"), &format!("RIGHT{n}"));
        Self::with_tasks((0..CROWD).map(other).chain([addition()]).map(|spec| spec.compute(add)))
    }

    fn with_tasks(tasks: impl IntoIterator<Item = AnyTask>) -> Result<Self> {
        Ok(Self::of(Engine::builder().tasks(tasks).build()?))
    }

    pub fn by_text(self) -> Self {
        Self { form: Form::Text, ..self }
    }

    pub fn by_prepared_four_terms(self) -> Result<Self> {
        Ok(Self { form: Form::FourTerms(self.engine.prepare(FOUR_TERMS)?), ..self })
    }

    pub async fn evaluate(&self, circuit: &Circuit) -> Result<Tally> {
        let submission = match &self.form {
            Form::Subgraph => subgraph(circuit).0.into(),
            Form::Text => Submission::cypher(text(circuit)?),
            Form::FourTerms(prepared) => {
                let [a, b, c, d] = circuit.leaves[..].try_into()?;
                prepared.with([("a", a), ("b", b), ("c", c), ("d", d)])
            }
        };
        tally(&self.engine.run(submission).await?)
    }
}

impl Contender for Cypherflow {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        time_each(circuits, async |circuit| self.evaluate(circuit).await)
    }
}

/// The answer is the total of the one row.
pub fn tally(outcome: &Outcome) -> Result<Tally> {
    let row = outcome.success()?.values().first().context("no row")?;
    let answer = row.iter().map(|value| value.to::<i64>()).sum::<Result<_, _>>()?;
    let counts = outcome.counts();
    Ok(Tally { answer, computed: counts.computed, cached: counts.cached })
}

struct Addition;

#[async_trait]
impl Task for Addition {
    fn spec(&self) -> Spec {
        addition()
    }

    async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError> {
        add(&inputs)
    }
}

/// Also gives the circuit's nodes.
pub fn subgraph(circuit: &Circuit) -> (Subgraph, Vec<NodeKey>) {
    let number = Labels::from("Number");
    let [value, augend, addend] = ["value", "AUGEND", "ADDEND"].map(Symbol::from);
    let mut graph = Subgraph::with_capacity(circuit.nodes(), 2 * circuit.sums.len());
    let mut nodes = Vec::with_capacity(circuit.nodes());
    nodes.extend(circuit.leaves.iter().map(|&leaf| graph.node(number, [(value, leaf)])));
    for &[a, b] in &circuit.sums {
        let sum = graph.node(number, ());
        graph.relate(nodes[a], augend, sum);
        graph.relate(nodes[b], addend, sum);
        nodes.push(sum);
    }
    for output in circuit.outputs.clone() {
        graph.column(format!("n{output}"), nodes[output], value);
    }
    (graph, nodes)
}

fn text(circuit: &Circuit) -> Result<String> {
    let mut text = String::new();
    for (node, leaf) in circuit.leaves.iter().enumerate() {
        writeln!(text, "CREATE (n{node}:Number {{value: {leaf}}})")?;
    }
    for ([a, b], node) in circuit.sums.iter().zip(circuit.leaves.len()..) {
        writeln!(text, "CREATE (n{a})-[:AUGEND]->(n{node}:Number)<-[:ADDEND]-(n{b})")?;
    }
    let columns = Vec::from_iter(circuit.outputs.clone().map(|node| format!("n{node}.value")));
    write!(text, "RETURN {}", columns.join(", "))?;
    Ok(text)
}
