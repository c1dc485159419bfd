//! Marks, and moves as they are written: `X0` to `O8`.

use std::{fmt, str::FromStr};

/// A player's mark, with its number in a board's `value`. An empty cell is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    X = 1,
    O = 2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub mark: Mark,
    /// From 0 to 8, row by row.
    pub cell: usize,
}

#[derive(Debug, thiserror::Error)]
#[error("a move is X or O and a cell from 0 to 8, such as X0; found {0:?}")]
pub struct MalformedMove(String);

impl FromStr for Move {
    type Err = MalformedMove;

    fn from_str(text: &str) -> Result<Self, MalformedMove> {
        let (mark, digit) = match *text.as_bytes() {
            [b'X', digit @ b'0'..=b'8'] => (Mark::X, digit),
            [b'O', digit @ b'0'..=b'8'] => (Mark::O, digit),
            _ => return Err(MalformedMove(text.into())),
        };
        Ok(Self { mark, cell: (digit - b'0').into() })
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}{}", self.mark, self.cell)
    }
}
