//! dagrs, which has no cache. Leaves are constants of the sums that read them, not nodes.

use std::sync::Arc;

use anyhow::{Context, Result};
use cypherflow::async_trait;
use dagrs::{
    Action, Content, DefaultNode, EnvVar, Graph, InChannels, NodeTable, OutChannels, Output,
};

use super::{Contender, Timed, time_each};
use crate::dataflow::circuit::{Circuit, Tally};

pub struct Dagrs;

/// Adds whatever arrives to a constant.
struct Add(i64);

#[async_trait]
impl Action for Add {
    async fn run(&self, from: &mut InChannels, to: &mut OutChannels, _: Arc<EnvVar>) -> Output {
        let operands = from.map(|content| content.ok()?.get::<i64>().copied()).await;
        let sum = operands.into_iter().sum::<Option<i64>>().expect("operands are integers");
        let sum = Content::new(self.0 + sum);
        to.broadcast(sum.clone()).await;
        Output::Out(Some(sum))
    }
}

async fn evaluate(circuit: &Circuit) -> Result<Tally> {
    let (mut graph, mut names) = (Graph::new(), NodeTable::default());
    let mut sums = Vec::with_capacity(circuit.sums.len());
    let first_sum = circuit.leaves.len();
    for operands in &circuit.sums {
        let constant = operands.iter().filter_map(|&node| circuit.leaves.get(node)).sum();
        let node = DefaultNode::with_action(sums.len().to_string(), Add(constant), &mut names);
        let sum = graph.add_node(node)?;
        for operand in operands.iter().filter_map(|node| node.checked_sub(first_sum)) {
            graph.add_edge(sums[operand], [sum])?;
        }
        sums.push(sum);
    }
    let report = graph.async_start().await?;
    let results = graph.get_results::<i64>();
    let value = |node: usize| results.get(&sums[node - first_sum])?.as_deref().copied();
    let answer = circuit.outputs.clone().map(value).sum::<Option<_>>().context("no answer")?;
    Ok(circuit.tally(answer, report.node_succeeded as u64))
}

impl Contender for Dagrs {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        time_each(circuits, evaluate)
    }
}
