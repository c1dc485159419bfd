//! Audits the dependencies of every Rust project in a folder.
//!
//! ```text
//! Lockfile ─► Audit ═ expands to ═► Package ─► Verdict ─► Group ─► … ─► Group ─► Project ─► Report
//!                                  Advisory ─┘
//! ```

mod advisories;
mod examine;
mod findings;
mod lockfile;
mod parser;
mod sources;
mod survey;

use std::{env, path::PathBuf};

use cypherflow::{Engine, EngineBuilder};

/// The query, on the Submissions graph, for which projects are exposed and by what path.
pub const EXPOSED: &str = include_str!("../exposed.cypher");

/// Where cargo keeps its downloads.
pub fn cargo_home() -> PathBuf {
    let usual = || env::home_dir().unwrap_or_default().join(".cargo");
    env::var_os("CARGO_HOME").map_or_else(usual, PathBuf::from)
}

/// An engine with the audit's parser and tasks, which looks for sources under `cargo_home`.
pub fn engine(cargo_home: PathBuf) -> EngineBuilder {
    Engine::builder().parser(parser::Folder).tasks([
        lockfile::task(),
        survey::task(cargo_home),
        examine::task(),
        advisories::judge(),
        findings::roll_up(),
        findings::trace(),
        findings::report(),
    ])
}
