//! The two ways in which a `:Board` gets its properties.

use cypherflow::{Input, Inputs, Output, Spec, Task, TaskError, async_trait};
use serde::Serialize;

use crate::board::{Board, State};

/// Pinned, so that results outlive a rebuild. Change it whenever an answer would change.
const VERSION: &str = "1";

/// Only a task gives a node its `taskId`, so a `state` that a user wrote is checked, not trusted.
const COMPLETE: &str = "board.taskId IS NOT NULL AND board.value IS NOT NULL \
                        AND board.state IS NOT NULL AND board.winningPositions IS NOT NULL";

/// Validates a written board and completes it.
pub struct InitializeBoard;

#[async_trait]
impl Task for InitializeBoard {
    fn spec(&self) -> Spec {
        Spec::new("InitializeBoard", "(board:Board)", COMPLETE)
            .input("board", Input::one("(board:Board)").fireable_when("board.value IS NOT NULL"))
            .version(VERSION)
    }

    async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError> {
        describe(inputs.get::<Vec<i64>>("board", "value")?.try_into()?)
    }
}

/// Applies a move to a board.
pub struct PlaceMark;

#[async_trait]
impl Task for PlaceMark {
    fn spec(&self) -> Spec {
        let turn = Input::one("(old:Board)-[move:NEXT_MOVE]->(board)")
            .fireable_when("old.state IS NOT NULL AND move.value IS NOT NULL");
        Spec::new("PlaceMark", "(board:Board)", COMPLETE).input("turn", turn).version(VERSION)
    }

    async fn compute(&self, inputs: Inputs) -> Result<Output, TaskError> {
        let old: Board = inputs.get("old", "value")?;
        describe(old.play(inputs.get::<&str>("move", "value")?.parse()?)?)
    }
}

/// Both tasks give a board the same properties, which makes it one node whichever produced it.
fn describe(board: Board) -> Result<Output, TaskError> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Node {
        value: Board,
        state: State,
        winning_positions: Vec<usize>,
    }

    let (state, winning_positions) = (board.state(), board.winning_positions());
    Ok(Output::from_serde(&Node { value: board, state, winning_positions })?)
}
