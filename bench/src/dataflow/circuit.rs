//! The input of every dataflow contender: additions, wired to each other.

use std::{ops::Range, time::Duration};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

/// Nodes are numbered with the leaves first. Each feeds exactly one sum, or is an output, so the
/// outputs add up to the total of the leaves whatever the wiring.
#[derive(Serialize)]
pub struct Circuit {
    pub leaves: Vec<i64>,
    /// The operands of each sum, which come before it.
    pub sums: Vec<[usize; 2]>,
    pub outputs: Range<usize>,
}

/// What a contender made of a circuit.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Tally {
    /// The total of the outputs.
    pub answer: i64,
    pub computed: u64,
    pub cached: u64,
}

/// What a task does beside adding.
#[derive(Clone, Copy)]
pub enum Work {
    Nothing,
    Burn(Duration),
    Sleep(Duration),
}

/// Random integers, all different, small enough for millions of them to add up in 64 bits.
pub fn distinct_integers(count: usize, seed: u64) -> Vec<i64> {
    let (count, mut random) = (count as i64, fastrand::Rng::with_seed(seed));
    (0..count).map(|remainder| random.i64(0..=(1 << 40) / count) * count + remainder).collect()
}

impl Circuit {
    /// A balanced sum.
    pub fn tree(leaves: Vec<i64>) -> Self {
        let sums = (0..leaves.len() - 1).map(|at| [2 * at, 2 * at + 1]).collect();
        Self::new(leaves, sums)
    }

    /// Each sum adds a leaf to the sum before it.
    pub fn chain(leaves: Vec<i64>) -> Self {
        let count = leaves.len();
        let sums = (1..count).map(|at| [if at == 1 { 0 } else { count + at - 2 }, at]).collect();
        Self::new(leaves, sums)
    }

    /// Sums that do not depend on each other. The number of leaves must be even.
    pub fn pairs(leaves: Vec<i64>) -> Self {
        let sums = (0..leaves.len() / 2).map(|at| [2 * at, 2 * at + 1]).collect();
        Self::new(leaves, sums)
    }

    fn new(leaves: Vec<i64>, sums: Vec<[usize; 2]>) -> Self {
        let outputs = 2 * sums.len()..leaves.len() + sums.len();
        Self { leaves, sums, outputs }
    }

    pub fn nodes(&self) -> usize {
        self.outputs.end
    }

    pub fn tasks(&self) -> u64 {
        self.sums.len() as u64
    }

    /// The tally of a first run.
    pub fn cold(&self) -> Tally {
        Tally::cold(self.leaves.iter().sum(), self.tasks())
    }

    /// The tally of a contender that counts only the additions it carries out.
    pub fn tally(&self, answer: i64, computed: u64) -> Tally {
        Tally { answer, computed, cached: self.tasks().saturating_sub(computed) }
    }
}

impl Tally {
    pub fn cold(answer: i64, tasks: u64) -> Self {
        Self { answer, computed: tasks, cached: 0 }
    }

    /// The same tasks, all from the cache.
    pub fn warm(self) -> Self {
        Self { computed: 0, cached: self.computed + self.cached, ..self }
    }

    pub fn check(&self, expected: Self) -> Result<()> {
        ensure!(*self == expected, "expected {expected:?}, found {self:?}");
        Ok(())
    }
}

impl Work {
    pub async fn perform(self) {
        match self {
            Self::Sleep(duration) => tokio::time::sleep(duration).await,
            Self::Burn(duration) => burn(duration),
            Self::Nothing => {}
        }
    }
}

/// Counts the thread's own time, so that more threads than cores gain nothing.
pub fn burn(duration: Duration) {
    let start = cpu_time::ThreadTime::now();
    while start.elapsed() < duration {
        (0..2000).for_each(|step| _ = std::hint::black_box(step));
    }
}
