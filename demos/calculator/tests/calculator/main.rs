//! Tests of the calculator. All but those in `twin` go through its binary.

mod arithmetic;
mod cache;
mod command_line;
mod cypher;
mod scale;
mod syntax;
mod twin;

use cypherflow_tests::{Sandbox, check_examples};

const PROGRAM: &str = env!("CARGO_BIN_EXE_calculator");

fn calculator() -> Sandbox {
    Sandbox::new(PROGRAM)
}

#[test]
fn the_documentation_shows_what_is_printed() {
    check_examples(PROGRAM);
}

#[test]
#[cfg(unix)]
#[ignore = "needs curl; .ci/run runs it"]
fn the_documentation_with_curl_is_true() {
    cypherflow_tests::check_examples_with_curl(PROGRAM);
}
