//! Dask, Hamilton and joblib. They time themselves, so starting Python and passing the input cost nothing.

use std::{process::Command, time::Instant};

use anyhow::Result;

use super::{Contender, Timed};
use crate::{dataflow::circuit::Circuit, process, setup, workload::Job};

pub struct Python {
    command: Command,
    deadline: Instant,
}

impl Python {
    pub fn new(peer: &str, job: &Job) -> Self {
        let mut command = setup::python();
        command.arg(setup::path("python/dataflow.py")).arg(peer).arg(job.scratch);
        Self { command, deadline: job.deadline }
    }
}

impl Contender for Python {
    fn run(&mut self, circuits: &[&Circuit]) -> Result<Vec<Timed>> {
        process::json(&mut self.command, &serde_json::to_vec(circuits)?, self.deadline)
    }
}
