//! Asks a peer, through `python/cypher.py`.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Result, anyhow, ensure};
use serde_json::json;

use super::{
    Dataset,
    graph::Graph,
    marked,
    question::{self, Answered, BUDGET, COUNT_NODES},
};
use crate::{
    process, setup,
    workload::{Job, Sample},
};

pub fn measure(job: &Job, dataset: &Dataset, peer: &str) -> Result<Sample> {
    let graph = (dataset.generate)(job);
    let kinds = BTreeSet::from_iter(graph.edges.iter().map(|edge| edge.kind));
    write_tables(&graph, &kinds, job.scratch)?;
    let questions = question::ask(dataset.questions, &graph, job.seed);
    let plan = json!({
        "label": graph.label,
        "kinds": kinds,
        "budget": BUDGET.as_secs_f64(),
        "count_nodes": COUNT_NODES,
        "questions": questions,
    });

    let mut python = setup::python();
    python.arg(setup::path("python/cypher.py")).arg(peer).current_dir(job.scratch);
    let answers: Vec<Result<Answered, String>> =
        process::json(&mut python, &serde_json::to_vec(&plan)?, job.deadline)?;
    ensure!(answers.len() == questions.len(), "it left questions out");
    let answers = answers.into_iter().map(|answered| answered.map_err(|cause| anyhow!(cause)));
    Ok(questions.into_iter().zip(answers).map(|(asked, answer)| marked(asked, answer)).collect())
}

/// A CSV file for the label and one for each type of edge, with a last column of text if it has one.
fn write_tables(graph: &Graph, kinds: &BTreeSet<&str>, folder: &Path) -> Result<()> {
    let create = |name| File::create(folder.join(format!("{name}.csv"))).map(BufWriter::new);
    let last = |text: Option<&str>| text.map(|text| format!(",{text}")).unwrap_or_default();

    let mut file = create(graph.label)?;
    writeln!(file, "value{}", last(graph.nodes[0].state.and(Some("state"))))?;
    for node in &graph.nodes {
        writeln!(file, "{}{}", node.value, last(node.state))?;
    }
    file.flush()?;

    for &kind in kinds {
        let mut file = create(kind)?;
        writeln!(file, "source,target{}", last(graph.edges[0].value.as_ref().and(Some("value"))))?;
        for edge in graph.edges.iter().filter(|edge| edge.kind == kind) {
            let [source, target] = [edge.from, edge.to].map(|node| graph.nodes[node].value);
            writeln!(file, "{source},{target}{}", last(edge.value.as_deref()))?;
        }
        file.flush()?;
    }
    Ok(())
}
