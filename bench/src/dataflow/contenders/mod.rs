//! The engines that run circuits.

pub mod cypherflow;
pub mod dagrs;
pub mod python;
pub mod salsa;
pub mod tokio;

use std::time::Instant;

use anyhow::Result;
use serde::Deserialize;

use super::circuit::{Circuit, Tally};
use crate::runtime::RUNTIME;

pub trait Contender {
    /// Runs the circuits one after another, with one cache for all.
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>>;
}

#[derive(Deserialize)]
pub struct Timed {
    pub seconds: f64,
    pub tally: Tally,
}

/// Times `run` on each circuit. It must build the graph, run it and read the answer.
pub fn time_each(
    circuits: &[&Circuit],
    run: impl AsyncFn(&Circuit) -> Result<Tally>,
) -> Result<Vec<Timed>> {
    RUNTIME.block_on(async {
        let mut all = Vec::with_capacity(circuits.len());
        for circuit in circuits {
            let start = Instant::now();
            let tally = run(circuit).await?;
            all.push(Timed { seconds: start.elapsed().as_secs_f64(), tally });
        }
        Ok(all)
    })
}
