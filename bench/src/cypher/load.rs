//! Puts the graph into Cypherflow: stored as facts, or computed as results.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use cypherflow::{Engine, Labels, Properties, Record, Subgraph, Symbol, Value, graph::Ends};

use super::{dag, graph::Graph};
use crate::{
    addition::{add, addition},
    runtime::RUNTIME,
};

pub fn facts(graph: &Graph) -> Result<Engine> {
    let engine = Engine::builder().build()?;
    let (label, [value, state]) = (Labels::from(graph.label), ["value", "state"].map(Symbol::from));
    engine.edit_facts(|facts| {
        let mut ids = Vec::with_capacity(graph.nodes.len());
        for node in &graph.nodes {
            let properties = [(value, Value::from(node.value)), (state, node.state.into())];
            ids.push(facts.create_node(Record::new(label, properties))?);
        }
        for edge in &graph.edges {
            let ends = Ends { from: ids[edge.from], rel_type: edge.kind.into(), to: ids[edge.to] };
            facts.create_rel(ends, Properties::from([(value, edge.value.as_deref())]))?;
        }
        anyhow::Ok(())
    })?;
    Ok(engine)
}

/// A submission for each layer. It writes the operands by value, and they meet the sums of the
/// layer below in Experience, as one node each.
pub fn computed_dag(graph: &Graph) -> Result<Engine> {
    let engine = Engine::builder().task(addition().compute(add)).build()?;
    let (label, value) = (Labels::from(graph.label), Symbol::from("value"));
    let width = graph.nodes.len() / dag::LAYERS;
    for layer in graph.edges.chunks(2 * width) {
        let (mut subgraph, mut written) = (Subgraph::new(), HashMap::new());
        for operands in layer.chunks(2) {
            let sum = subgraph.node(label, ());
            for edge in operands {
                let write = || subgraph.node(label, [(value, graph.nodes[edge.from].value)]);
                let operand = *written.entry(edge.from).or_insert_with(write);
                subgraph.relate(operand, edge.kind, sum);
            }
        }
        let outcome = RUNTIME.block_on(engine.run(subgraph))?;
        outcome.success()?;
        let computed = outcome.counts().computed;
        ensure!(computed == width as u64, "computed {computed} of a layer's {width} sums");
    }
    Ok(engine)
}

pub fn explored_game(_: &Graph) -> Result<Engine> {
    let engine = tictactoe::engine().build()?;
    RUNTIME.block_on(tictactoe::explore(&engine, |_| {}))?;
    Ok(engine)
}
