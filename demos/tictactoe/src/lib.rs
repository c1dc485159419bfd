//! Tic-tac-toe as a graph: boards are nodes, and moves are the relationships between them.
//!
//! A board that two orders of moves reach is one node, so playing builds up the graph of the game.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
//! let engine = tictactoe::engine().build()?;
//! let outcome = engine.run(r#"{"board": [1,1,0, 2,2,0, 0,0,0], "move": "X2"}"#).await?;
//! assert_eq!(outcome.success()?.get::<&str>(0, "state")?, "WIN_X");
//! # Ok(()) }
//! ```

mod board;
mod explore;
mod moves;
mod parser;
mod tasks;

use cypherflow::{Engine, EngineBuilder};
pub use explore::{LEGAL_MOVES, explore};

/// An engine with the game's parser and tasks.
pub fn engine() -> EngineBuilder {
    Engine::builder().parser(parser::Turn).task(tasks::InitializeBoard).task(tasks::PlaceMark)
}
