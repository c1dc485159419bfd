//! The rules of the game. They know nothing of the engine.

use serde::{Deserialize, Serialize};

use crate::moves::{Mark, Move};

const CELLS: usize = 9;
const LINES: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

/// A position that legal play can reach, X moving first. It is written as a list of nine numbers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<i64>", into = "Vec<i64>")]
pub struct Board([Option<Mark>; CELLS]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Ongoing,
    WinX,
    WinO,
    Draw,
}

/// A board or a move that the rules do not allow.
#[derive(Debug, thiserror::Error)]
pub enum Illegal {
    #[error("a board has 9 cells, found {0}")]
    Size(usize),
    #[error("a cell is 0 (empty), 1 (X) or 2 (O), found {0}")]
    Cell(i64),
    #[error("X moves first and the players take turns, but X has {0} marks and O has {1}")]
    Counts(usize, usize),
    #[error("play went on after {0:?} had won")]
    PlayedOn(Mark),
    #[error("the game is over")]
    GameOver,
    #[error("it is {0:?}'s turn")]
    Turn(Mark),
    #[error("cell {0} is occupied")]
    Occupied(usize),
}

impl Board {
    /// The board after one more move.
    pub fn play(mut self, Move { mark, cell }: Move) -> Result<Self, Illegal> {
        if self.state() != State::Ongoing {
            return Err(Illegal::GameOver);
        }
        if mark != self.turn() {
            return Err(Illegal::Turn(self.turn()));
        }
        match self.0[cell].replace(mark) {
            Some(_) => Err(Illegal::Occupied(cell)),
            None => Ok(self),
        }
    }

    pub fn legal_moves(self) -> impl Iterator<Item = Move> {
        let moves = (0..CELLS).map(move |cell| Move { mark: self.turn(), cell });
        moves.filter(move |&candidate| self.play(candidate).is_ok())
    }

    pub fn state(self) -> State {
        if self.has_won(Mark::X) {
            State::WinX
        } else if self.has_won(Mark::O) {
            State::WinO
        } else if self.0.contains(&None) {
            State::Ongoing
        } else {
            State::Draw
        }
    }

    /// The cells of the winner's line, in order; of both lines, if the last move made two.
    pub fn winning_positions(self) -> Vec<usize> {
        let lines = self.lines_of(Mark::X).chain(self.lines_of(Mark::O));
        let mut cells: Vec<_> = lines.flatten().collect();
        cells.sort_unstable();
        cells.dedup();
        cells
    }

    fn turn(self) -> Mark {
        if self.count(Mark::X) == self.count(Mark::O) { Mark::X } else { Mark::O }
    }

    fn count(self, mark: Mark) -> usize {
        self.0.iter().filter(|&&cell| cell == Some(mark)).count()
    }

    fn has_won(self, mark: Mark) -> bool {
        self.lines_of(mark).next().is_some()
    }

    fn lines_of(self, mark: Mark) -> impl Iterator<Item = [usize; 3]> {
        LINES.into_iter().filter(move |line| line.iter().all(|&cell| self.0[cell] == Some(mark)))
    }
}

impl TryFrom<Vec<i64>> for Board {
    type Error = Illegal;

    fn try_from(numbers: Vec<i64>) -> Result<Self, Illegal> {
        if numbers.len() != CELLS {
            return Err(Illegal::Size(numbers.len()));
        }
        let mut board = Self::default();
        for (cell, number) in board.0.iter_mut().zip(numbers) {
            *cell = match number {
                0 => None,
                1 => Some(Mark::X),
                2 => Some(Mark::O),
                _ => return Err(Illegal::Cell(number)),
            };
        }
        let (xs, os) = (board.count(Mark::X), board.count(Mark::O));
        if xs != os && xs != os + 1 {
            return Err(Illegal::Counts(xs, os));
        }
        // A winner made the last move. This also rules out two winners.
        if board.has_won(board.turn()) {
            return Err(Illegal::PlayedOn(board.turn()));
        }
        Ok(board)
    }
}

impl From<Board> for Vec<i64> {
    fn from(board: Board) -> Self {
        board.0.map(|cell| cell.map_or(0, |mark| mark as i64)).into()
    }
}
