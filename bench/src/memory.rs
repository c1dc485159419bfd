//! Resident memory in bytes, as Linux reports it. It includes what the allocator holds in reserve.

use anyhow::{Context, Result};

use crate::machine;

pub fn resident() -> Result<f64> {
    resident_of(std::process::id())
}

pub fn resident_of(process: u32) -> Result<f64> {
    bytes(&format!("/proc/{process}/status"), "VmRSS")
}

/// The most that [`resident`] has been.
pub fn peak() -> Result<f64> {
    bytes("/proc/self/status", "VmHWM")
}

/// The memory of the machine.
pub fn total() -> Result<f64> {
    bytes("/proc/meminfo", "MemTotal")
}

fn bytes(file: &str, name: &str) -> Result<f64> {
    let value = machine::field(file, name).with_context(|| format!("no {name} in {file}"))?;
    Ok(value.trim_end_matches(" kB").parse::<f64>()? * 1024.0)
}
