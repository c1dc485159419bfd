//! Runs the openCypher Technology Compatibility Kit.
//!
//! `OPENCYPHER_TCK=DIR cargo test --workspace --test tck [-- FILTER]`, where DIR holds the
//! kit's `features` and `graphs` folders.

mod effects;
mod scenario;
mod steps;
mod values;

use std::{
    env, fs, panic,
    path::{Path, PathBuf},
    process::ExitCode,
};

use scenario::Scenario;

/// Where this implementation differs from the kit on purpose, as docs/cypher.md explains: the
/// scenario's name, what it must fail with, and why.
const DEVIATIONS: &[(&str, &str, &str)] = &[(
    "Failing when setting a list of maps as a property",
    "expected TypeError InvalidPropertyType, but the query succeeded",
    "maps, and lists of them, can be properties",
)];

#[derive(Default)]
struct Tally {
    passed: usize,
    deviated: usize,
    failed: usize,
    skipped: usize,
}

fn main() -> ExitCode {
    let Some(kit) = env::var_os("OPENCYPHER_TCK").map(PathBuf::from) else {
        eprintln!("set OPENCYPHER_TCK to the folder that holds the kit's `features` and `graphs`");
        return ExitCode::FAILURE;
    };
    // Cargo runs tests in the crate's folder, but a relative path is usually from the workspace's.
    let kit = if kit.exists() {
        kit
    } else {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(kit)
    };
    let files = feature_files(&kit.join("features"));
    if files.is_empty() {
        eprintln!("there are no .feature files under {}", kit.join("features").display());
        return ExitCode::FAILURE;
    }
    let filter =
        env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let mut tally = Tally::default();
    for file in files {
        match scenario::load(&file) {
            Ok(all) => {
                all.iter().filter(|it| it.name.contains(&filter)).for_each(|it| tally.run(it, &kit))
            }
            Err(why) => tally.fail(&file.display().to_string(), &why),
        }
    }
    let Tally { passed, deviated, failed, skipped } = tally;
    println!("{passed} passed, {} failed, {skipped} skipped", failed + deviated);
    if failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

impl Tally {
    fn run(&mut self, scenario: &Scenario, kit: &Path) {
        if scenario.uses_temporal_values() {
            self.skipped += 1;
            return;
        }
        let outcome = panic::catch_unwind(|| steps::run(&scenario.steps, kit));
        let outcome = outcome.unwrap_or_else(|_| Err("panicked".into()));
        match (outcome, DEVIATIONS.iter().find(|(name, ..)| scenario.name.contains(name))) {
            (Ok(()), None) => self.passed += 1,
            (Ok(()), Some(_)) => {
                self.fail(&scenario.name, "it is listed as a deviation, but passed")
            }
            (Err(why), Some((_, stated, reason))) if why == *stated => {
                println!("FAILED on purpose: {}\n    {reason}", scenario.name);
                self.deviated += 1;
            }
            (Err(why), _) => self.fail(&scenario.name, &why),
        }
    }

    fn fail(&mut self, name: &str, why: &str) {
        println!("FAILED: {name}\n    {}", why.replace('\n', "\n    "));
        self.failed += 1;
    }
}

fn feature_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if path.extension().is_some_and(|extension| extension == "feature") {
            files.push(path);
        } else {
            files.extend(feature_files(&path));
        }
    }
    files.sort();
    files
}
