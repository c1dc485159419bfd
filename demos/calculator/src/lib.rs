//! A calculator that remembers every step.
//!
//! A parser turns an expression into a graph of `:Number` nodes, and tasks fill in their values.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
//! let engine = calculator::engine().build()?;
//! assert_eq!(engine.run("(2 + 3) * 4").await?.value::<i64>()?, 20);
//!
//! // The number 4 and the product of 5 and 4 are known by now.
//! assert_eq!(engine.run("(1 + 4) * 4").await?.counts().cached, 3);
//! # Ok(()) }
//! ```

mod number;
mod operator;
mod parser;
mod tasks;
mod token;

use cypherflow::{Engine, EngineBuilder};
pub use parser::MAX_NESTING;

/// An engine with the calculator's parser and tasks.
pub fn engine() -> EngineBuilder {
    Engine::builder()
        .parser(parser::Arithmetic::new())
        .task(tasks::number())
        .tasks(operator::Operator::ALL.map(tasks::operation))
}
