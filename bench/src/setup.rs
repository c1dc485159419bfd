//! Installs what the chosen contenders need, before anything is timed.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::workload::Need;

/// As its first argument, it makes this binary the calculator.
pub const CALCULATOR: &str = "calculator";

/// A path under `bench/`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The interpreter of the benchmark's virtual environment.
pub fn python() -> Command {
    Command::new(path(".venv/bin/python"))
}

/// The calculator's command line, which this binary has too.
pub fn calculator() -> Result<Command> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(CALCULATOR);
    Ok(command)
}

/// Returns the needs that are not met, and why.
pub fn provide(python: bool) -> BTreeMap<Need, String> {
    let missing = match python {
        true => install_python_peers().err().map(|error| format!("{error:#}")),
        false => Some("left out".into()),
    };
    missing.map(|why| (Need::Python, why)).into_iter().collect()
}

fn install_python_peers() -> Result<()> {
    let (requirements, installed) = (path("requirements.txt"), path(".venv/requirements.txt"));
    let wanted = fs::read_to_string(&requirements)?;
    if fs::read_to_string(&installed).is_ok_and(|installed| installed == wanted) {
        return Ok(());
    }
    eprintln!("Installing the Python peers in {}", path(".venv").display());
    run(Command::new("python3").args(["-m", "venv"]).arg(path(".venv")))
        .context("making a virtual environment")?;
    // One at a time, so that a peer with no build for this machine fails alone, when it is run.
    let install = |requirement: &&str| {
        let pip = ["-m", "pip", "install", "--quiet", "--only-binary", ":all:", requirement];
        run(python().args(pip).arg("--constraint").arg(path("constraints.txt"))).is_ok()
    };
    if wanted.lines().filter(install).count() == wanted.lines().count() {
        fs::copy(requirements, installed)?;
    }
    Ok(())
}

fn run(command: &mut Command) -> Result<()> {
    // Standard output is for the tables.
    let status = command.stdout(std::io::stderr()).status()?;
    ensure!(status.success(), "{status}");
    Ok(())
}
