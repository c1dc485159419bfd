//! Asks Cypherflow, through [`Engine::query_blocking`].

use std::time::Instant;

use anyhow::{Result, ensure};
use cypherflow::{Engine, Params, Query, Value};

use super::{
    BYTES, Dataset, game,
    graph::Graph,
    load, marked,
    question::{self, Answered, Asked, BUDGET, COUNT_NODES, Case, Kind, Param, Run},
};
use crate::{
    memory,
    workload::{Job, Sample},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    AsFacts,
    /// Results cannot be written to.
    AsResults,
}

pub fn measure(job: &Job, dataset: &Dataset, held: Held) -> Result<Sample> {
    let graph = (dataset.generate)(job);
    let before = memory::resident()?;
    let engine = if held == Held::AsFacts { load::facts } else { dataset.compute }(&graph)?;
    let label = graph.label;
    engine.query_blocking(format!("CREATE INDEX FOR (n:{label}) ON (n.value)"))?;
    // If building the index was put off, it still counts toward the memory.
    engine.query_blocking(format!("MATCH (n:{label} {{value: 0}}) RETURN n"))?;
    let bytes = (memory::resident()? - before) / (graph.nodes.len() + graph.edges.len()) as f64;
    check_size(&engine, &graph)?;

    let mut sample = Sample::from([(BYTES.to_owned(), Ok(bytes))]);
    for asked in question::ask(dataset.questions, &graph, job.seed) {
        if held == Held::AsFacts || asked.question.kind != Kind::Write {
            let answered = answer(&engine, &asked, held);
            sample.extend([marked(asked, answered)]);
        }
    }
    Ok(sample)
}

fn check_size(engine: &Engine, graph: &Graph) -> Result<()> {
    let count = |cypher| engine.query_blocking(cypher)?.value::<usize>();
    let found = (count("MATCH (n) RETURN count(n)")?, count("MATCH ()-[r]->() RETURN count(r)")?);
    let expected = (graph.nodes.len(), graph.edges.len());
    ensure!(found == expected, "expected {expected:?} nodes and edges, found {found:?}");
    Ok(())
}

fn answer(engine: &Engine, Asked { question, cases }: &Asked, held: Held) -> Result<Answered> {
    let count_nodes = || match question.kind {
        Kind::Write => engine.query_blocking(COUNT_NODES)?.value::<i64>(),
        _ => Ok(0),
    };
    let before = count_nodes()?;
    let (mut runs, mut spent) = (Vec::with_capacity(cases.len()), 0.0);
    for case in cases {
        // The peers convert their parameters on the clock too.
        let start = Instant::now();
        let rows = engine.query_blocking(Query::new(question.cypher).params(params(case, held)))?;
        let seconds = start.elapsed().as_secs_f64();
        let read = |row: &Vec<Value>| row.iter().map(Value::to).collect();
        let rows = rows.values().iter().map(read).collect::<Result<_, _>>()?;
        spent += if runs.is_empty() { 0.0 } else { seconds };
        runs.push(Run { seconds, rows });
        if spent > BUDGET.as_secs_f64() {
            break;
        }
    }
    Ok(Answered { runs, new_nodes: count_nodes()? - before })
}

fn params(case: &Case, held: Held) -> Params {
    let list = |items: &[i64]| items.iter().copied().map(Value::from).collect::<Value>();
    let value = |name, param: &Param| match *param {
        // The demo's boards are lists.
        Param::Integer(code) if held == Held::AsResults && name == "board" => {
            list(&game::cells(code))
        }
        Param::Integer(integer) => integer.into(),
        Param::List(ref items) => list(items),
    };
    case.params.iter().map(|(&name, param)| (name, value(name, param))).collect()
}
