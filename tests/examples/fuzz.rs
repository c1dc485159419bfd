//! Coverage-guided fuzzing of the target that `FUZZ_TARGET` names. See `docs/testing.md`.

#![no_main]

#[path = "../tests/faults/fuzz/targets/mod.rs"]
mod targets;

use std::{env, fs, path::Path, sync::LazyLock};

use targets::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    let target = TARGETS.iter().find(|target| target.name == name);
    target.unwrap_or_else(|| panic!("set FUZZ_TARGET to one of {:?}", TARGETS.map(|it| it.name)))
});

/// Puts the target's seeds into the corpus, which is the first folder among the arguments.
fn sow() {
    let corpus = env::args().skip(1).find(|word| Path::new(word).is_dir());
    let Some(corpus) = corpus else { return };
    for (number, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("{corpus}/seed-{number}"), seed).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: sow(), |bytes: &[u8]| {
    (TARGET.run)(bytes);
});
