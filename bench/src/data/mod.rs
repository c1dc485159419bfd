//! Facts that change while they are used.

mod buckets;
mod expiry;
mod grpc;
mod lantern;

use crate::workload::Workload;

pub fn workloads() -> Vec<Workload> {
    let mut all = Vec::new();
    all.extend(buckets::workloads());
    all.extend(expiry::workloads());
    all.extend(lantern::workloads());
    all
}
