//! What real pipelines do: commands, files and expansions.

mod audit;
mod commands;
mod fib;
mod files;
mod gc;

use crate::workload::Workload;

pub fn workloads() -> Vec<Workload> {
    let mut all = Vec::new();
    all.extend(audit::workloads());
    all.extend(commands::workloads());
    all.extend(fib::workloads());
    all.extend(files::workloads());
    all.extend(gc::workloads());
    all
}
