//! A row of the table: a statement, the parameters to try, and the answers that must come back.

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::graph::{Graph, Reference};
use crate::statistics::median;

/// After the first case, which warms up, an engine goes on until the cases or this time run out.
pub const BUDGET: Duration = Duration::from_millis(300);

/// Run before and after a write, to see what it did.
pub const COUNT_NODES: &str = "MATCH (n:Number) RETURN count(*)";

#[derive(Serialize)]
pub struct Question {
    pub key: &'static str,
    pub title: &'static str,
    /// A peer with a dialect of its own replaces this, by the key.
    pub cypher: &'static str,
    pub kind: Kind,
    #[serde(skip)]
    pub cases: fn(&Reference, &mut Rng) -> Vec<Case>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Read,
    /// A read whose rows must come in order.
    Sorted,
    Write,
}

/// One execution. A peer is told only the parameters.
#[derive(Serialize)]
pub struct Case {
    pub params: BTreeMap<&'static str, Param>,
    #[serde(skip)]
    rows: Vec<Vec<Cell>>,
    #[serde(skip)]
    new_nodes: i64,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Param {
    Integer(i64),
    List(Vec<i64>),
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(untagged)]
pub enum Cell {
    Integer(i64),
    Text(String),
}

/// A question with the cases of one repeat.
#[derive(Serialize)]
pub struct Asked {
    #[serde(flatten)]
    pub question: &'static Question,
    pub cases: Vec<Case>,
}

/// What an engine did with as many cases as it had time for.
#[derive(Deserialize)]
pub struct Answered {
    pub runs: Vec<Run>,
    pub new_nodes: i64,
}

#[derive(Deserialize)]
pub struct Run {
    pub seconds: f64,
    pub rows: Vec<Vec<Cell>>,
}

/// The same seed gives every engine the same cases.
pub fn ask(questions: &'static [Question], graph: &Graph, seed: u64) -> Vec<Asked> {
    let (reference, mut random) = (Reference::new(graph), Rng::with_seed(seed));
    let ask = |question| Asked { question, cases: (question.cases)(&reference, &mut random) };
    questions.iter().map(ask).collect()
}

impl Case {
    pub fn read<const P: usize, const C: usize>(
        params: [(&'static str, i64); P],
        rows: impl IntoIterator<Item = [impl Into<Cell>; C]>,
    ) -> Self {
        let params = params.map(|(name, value)| (name, Param::Integer(value))).into();
        let rows = rows.into_iter().map(|row| row.map(Into::into).into()).collect();
        Self { params, rows, new_nodes: 0 }
    }

    pub fn write(name: &'static str, param: Param, new_nodes: usize) -> Self {
        Self { params: [(name, param)].into(), rows: Vec::new(), new_nodes: new_nodes as i64 }
    }
}

impl From<i64> for Cell {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl Asked {
    /// The median seconds after the warm-up, if every answer is right.
    pub fn mark(mut self, Answered { mut runs, new_nodes }: Answered) -> Result<f64> {
        ensure!(runs.len() >= 2, "only {} of the cases ran", runs.len());
        self.cases.truncate(runs.len());
        for (case, run) in self.cases.iter_mut().zip(&mut runs) {
            if self.question.kind != Kind::Sorted {
                case.rows.sort();
                run.rows.sort();
            }
            ensure!(run.rows == case.rows, "expected {:?}, found {:?}", case.rows, run.rows);
        }
        let expected: i64 = self.cases.iter().map(|case| case.new_nodes).sum();
        ensure!(new_nodes == expected, "expected {expected} new nodes, found {new_nodes}");
        Ok(median(runs[1..].iter().map(|run| run.seconds)))
    }
}
