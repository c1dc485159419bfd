//! The hardware and the versions behind a set of figures.

use std::{fs, num::NonZero, process::Command, thread};

use crate::{memory, setup, table, workload::Unit};

const RUST_PEERS: [&str; 5] = ["tokio", "dashmap", "salsa", "dagrs", "axum"];

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// A Markdown list.
pub fn describe(scale: f64, repeats: u64, with_python: bool) -> String {
    let unknown = || "unknown".to_owned();
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(unknown);
    let memory = memory::total().map_or_else(|_| unknown(), |all| table::amount(all, Unit::Bytes));
    let system = output(Command::new("uname").arg("-srm"));
    let load = fs::read_to_string("/proc/loadavg").unwrap_or_else(|_| unknown());
    let load = load.split(' ').next().unwrap_or_default();
    let mut git = Command::new("git");
    let commit = output(git.args(["describe", "--always", "--dirty"]).current_dir(setup::path("")));
    let rust = output(Command::new("rustc").arg("--version"));
    let crates = RUST_PEERS.map(|name| format!("{name} {}", locked(name).unwrap_or("unknown")));

    let mut lines = vec![
        format!("{processor}, {} cores, {memory} of memory; {system}; load {load}", cores()),
        format!("Cypherflow {commit}; {rust}; {}", crates.join(", ")),
    ];
    if with_python {
        let peers = include_str!("../requirements.txt").trim().replace("==", " ");
        let python = output(setup::python().arg("--version"));
        lines.push(format!("{python}; {}", peers.replace('\n', ", ")));
    }
    lines.push(format!("Scale {scale}; medians of {repeats} repeats"));
    lines.iter().map(|line| format!("- {line}\n")).collect()
}

/// The value on the first line `name: value` of a file.
pub fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

fn locked(package: &str) -> Option<&'static str> {
    let heading = format!("name = \"{package}\"\nversion = \"");
    include_str!("../Cargo.lock").split_once(&heading)?.1.split('"').next()
}

fn output(command: &mut Command) -> String {
    match command.output() {
        Ok(ran) if ran.status.success() => String::from_utf8_lossy(&ran.stdout).trim().to_owned(),
        _ => "unknown".to_owned(),
    }
}
