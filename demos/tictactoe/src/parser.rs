//! From `{"board": [0,0,0,0,0,0,0,0,0], "move": "X0"}` to Cypher.

use cypherflow::{ExpressionParser, ParseError, Submission};
use serde::Deserialize;

const PLAY: &str = "CREATE (old:Board {value: $board})-[:NEXT_MOVE {value: $move}]->(new:Board)
                    RETURN new.value AS value, new.state AS state";

/// The parser. It checks only the form: the rules are for the tasks, which Cypher reaches too.
pub struct Turn;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `board` and `move`")]
struct Request {
    board: Vec<i64>,
    r#move: String,
}

impl ExpressionParser for Turn {
    fn name(&self) -> &str {
        "tictactoe"
    }

    fn parse(&self, expression: &str) -> Result<Submission, ParseError> {
        let request: Request =
            serde_json::from_str(expression).map_err(|error| locate(&error, expression))?;
        Ok(Submission::cypher(PLAY).param("board", request.board).param("move", request.r#move))
    }
}

/// serde_json spells out a line and a column; the engine wants a byte, and shows an excerpt.
fn locate(error: &serde_json::Error, expression: &str) -> ParseError {
    let (message, line, column) = (error.to_string(), error.line(), error.column());
    let message = message.trim_end_matches(&format!(" at line {line} column {column}"));
    let lines_before = expression.split_inclusive('\n').take(line.saturating_sub(1));
    let byte = lines_before.map(str::len).sum::<usize>() + column.saturating_sub(1);
    ParseError::new(message).at(byte..byte + 1)
}
