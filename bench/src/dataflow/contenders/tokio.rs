//! The baseline: what one would write by hand, with no patterns, provenance or history.
//!
//! Each sum is a spawned task that awaits its operands; leaves are plain values. The memo is keyed
//! by a BLAKE3 hash of the task's name and operands, as a cache for inputs of any size must be.

use std::sync::Arc;

use anyhow::{Context, Result};
use dashmap::DashMap;
use tokio::task::JoinHandle;

use super::{Contender, Timed, time_each};
use crate::dataflow::circuit::{Circuit, Tally, Work};

type Memo = DashMap<[u8; 32], i64, foldhash::fast::RandomState>;

#[derive(Default)]
pub struct Baseline {
    memo: Arc<Memo>,
}

enum Operand {
    Leaf(i64),
    Sum(JoinHandle<i64>),
}

impl Operand {
    async fn value(self) -> i64 {
        match self {
            Self::Leaf(value) => value,
            Self::Sum(task) => task.await.expect("additions do not panic"),
        }
    }
}

impl Baseline {
    async fn evaluate(&self, circuit: &Circuit) -> Result<Tally> {
        let known = self.memo.len();
        let mut tasks: Vec<Option<JoinHandle<i64>>> = Vec::with_capacity(circuit.sums.len());
        let take = |tasks: &mut [Option<_>], node: usize| match circuit.leaves.get(node) {
            Some(&leaf) => Ok(Operand::Leaf(leaf)),
            None => tasks[node - circuit.leaves.len()].take().map(Operand::Sum).context("reused"),
        };
        for &[a, b] in &circuit.sums {
            let (a, b) = (take(&mut tasks, a)?, take(&mut tasks, b)?);
            tasks.push(Some(self.spawn(a, b)));
        }
        let mut answer = 0;
        for output in circuit.outputs.clone() {
            answer += take(&mut tasks, output)?.value().await;
        }
        Ok(circuit.tally(answer, (self.memo.len() - known) as u64))
    }

    fn spawn(&self, a: Operand, b: Operand) -> JoinHandle<i64> {
        let memo = Arc::clone(&self.memo);
        tokio::spawn(async move {
            let (a, b) = (a.value().await, b.value().await);
            let content = [*b"Addition", a.to_le_bytes(), b.to_le_bytes()];
            let key = blake3::hash(content.as_flattened()).into();
            if let Some(sum) = memo.get(&key) {
                return *sum;
            }
            memo.insert(key, a + b);
            a + b
        })
    }
}

impl Contender for Baseline {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        time_each(circuits, async |circuit| self.evaluate(circuit).await)
    }
}

/// A spawned task for each of [`Circuit::pairs`], and no memo.
pub struct Bare(pub Work);

impl Contender for Bare {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        let work = self.0;
        time_each(circuits, async |circuit| {
            let tasks = Vec::from_iter(circuit.sums.iter().map(|operands| {
                let [a, b] = operands.map(|leaf| circuit.leaves[leaf]);
                tokio::spawn(async move {
                    work.perform().await;
                    a + b
                })
            }));
            let mut tally = Tally::cold(0, 0);
            for task in tasks {
                tally.answer += task.await?;
                tally.computed += 1;
            }
            Ok(tally)
        })
    }
}
