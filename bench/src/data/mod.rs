//! Facts that change while they are used.

mod expiry;

use crate::workload::Workload;

pub fn workloads() -> Vec<Workload> {
    let mut all = Vec::new();
    all.extend(expiry::workloads());
    all
}
