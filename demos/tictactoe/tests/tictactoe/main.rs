//! Tests of the game, through its binary.

mod explore;
mod play;
mod recommend;

use cypherflow_tests::{Sandbox, check_examples};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tictactoe");

fn tictactoe() -> Sandbox {
    Sandbox::new(PROGRAM)
}

#[test]
fn the_documentation_shows_what_is_printed() {
    check_examples(PROGRAM);
}
