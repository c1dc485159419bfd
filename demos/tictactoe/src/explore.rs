//! Playing every game.

use cypherflow::{Engine, Error, Map, Rows, Submission, Value};
use serde::Deserialize;

use crate::board::Board;

/// How many moves [`explore`] plays.
pub const LEGAL_MOVES: u64 = 16_167;

const PLAY_ALL: &str = "
    UNWIND $positions AS position
    CREATE (old:Board {value: position.board})
    WITH old, position UNWIND position.moves AS move
    CREATE (old)-[:NEXT_MOVE {value: move}]->(new:Board)
    RETURN DISTINCT new.value AS board";

const TOTALS: &str = "
    MATCH (board:Board) WITH count(board) AS boards
    MATCH (:Board)-[move:NEXT_MOVE]->(:Board)
    RETURN boards, count(move) AS moves";

#[derive(Deserialize)]
struct Reached {
    board: Board,
}

/// Plays every legal move, and returns how many `boards` and `moves` Experience then holds.
///
/// All boards with the same number of marks are played in one submission, after which `played` is
/// called with the number of its moves.
pub async fn explore(engine: &Engine, mut played: impl FnMut(u64)) -> Result<Rows, Error> {
    let mut boards = vec![Board::default()];
    loop {
        boards.retain(|board| board.legal_moves().next().is_some());
        if boards.is_empty() {
            return engine.query(TOTALS).await;
        }
        let positions: Value = boards.iter().copied().map(position).collect();
        let outcome =
            engine.run(Submission::cypher(PLAY_ALL).param("positions", positions)).await?;
        let reached: Vec<Reached> = outcome.success()?.to()?;
        played(boards.iter().flat_map(|board| board.legal_moves()).count() as u64);
        boards = reached.into_iter().map(|row| row.board).collect();
    }
}

fn position(board: Board) -> Map {
    let moves = board.legal_moves().map(|legal| legal.to_string()).collect();
    Map::from([("board".into(), Vec::from(board).into()), ("moves".into(), moves)])
}
