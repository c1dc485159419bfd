//! Builds and installs what the chosen contenders need, before anything is timed.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};

use crate::workload::Need;

/// Names a calculator to measure, in place of a fresh release build.
const OTHER_CALCULATOR: &str = "BENCH_CALCULATOR";

/// A path under `bench/`.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(relative)
}

/// The interpreter of the benchmark's virtual environment.
pub fn python() -> Command {
    Command::new(path(".venv/bin/python"))
}

pub fn calculator() -> Command {
    let other = env::var_os(OTHER_CALCULATOR);
    Command::new(other.unwrap_or_else(|| path("../target/release/calculator").into()))
}

/// Returns the needs that are not met, and why.
pub fn provide(python: bool, calculator: bool) -> BTreeMap<Need, String> {
    let provide = |need, is_wanted: bool, make: fn() -> Result<()>| match is_wanted {
        true => make().err().map(|error| (need, format!("{error:#}"))),
        false => Some((need, "left out".into())),
    };
    let python = provide(Need::Python, python, install_python_peers);
    python.into_iter().chain(provide(Need::Calculator, calculator, build_calculator)).collect()
}

fn build_calculator() -> Result<()> {
    if env::var_os(OTHER_CALCULATOR).is_some() {
        return Ok(());
    }
    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--package", "calculator", "--target-dir", "target"]);
    run(cargo.current_dir(path(".."))).context("building the calculator")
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
