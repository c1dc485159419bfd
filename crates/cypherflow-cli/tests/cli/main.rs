//! The commands, through the real `cypherflow` binary and the example service.

#[cfg(unix)]
mod completions;
mod explain;
mod export;
mod import;
#[cfg(unix)]
mod manifest;
mod query;
mod run;
mod shell;
#[cfg(unix)]
mod terminal;

use std::{env::consts::EXE_SUFFIX, fs, path::Path};

use cypherflow_tests::{Finished, Sandbox};

const CYPHERFLOW: &str = env!("CARGO_BIN_EXE_cypherflow");

fn cypherflow() -> Sandbox {
    Sandbox::new(CYPHERFLOW)
}

fn adder() -> Sandbox {
    let program = Path::new(CYPHERFLOW).with_file_name(format!("examples/adder{EXE_SUFFIX}"));
    assert!(program.exists(), "`cargo test` builds the example only when no target is chosen");
    Sandbox::new(program.to_str().unwrap())
}

fn write(sandbox: &Sandbox, file: &str, contents: impl AsRef<[u8]>) {
    fs::write(sandbox.scratch().join(file), contents).unwrap();
}

fn read(sandbox: &Sandbox, file: &str) -> String {
    fs::read_to_string(sandbox.scratch().join(file)).unwrap()
}

/// The output of a call that must succeed.
#[track_caller]
fn output(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let Finished { status, stdout, stderr } = sandbox.call(arguments);
    assert_eq!(status, 0, "{arguments:?}: {stderr}");
    stdout
}

#[test]
#[cfg(unix)]
fn the_documentation_is_true() {
    cypherflow_tests::check_examples(CYPHERFLOW);
}

#[test]
#[ignore = "needs Python; .ci/run runs it"]
fn the_documentation_with_python() {
    cypherflow_tests::check_examples_with_python(CYPHERFLOW);
}
