//! What real pipelines do: commands, files and expansions.

mod fib;

use crate::workload::Workload;

pub fn workloads() -> Vec<Workload> {
    let mut all = Vec::new();
    all.extend(fib::workloads());
    all
}
