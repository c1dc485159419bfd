//! A shop on live data. Its customers, stock, prices and orders are entries of buckets, tasks work
//! out what each order costs and whether it can ship, and purchases are edges that expire.
//!
//! ```
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
//! let engine = shop::engine().build()?;
//! shop::seed(&engine).await?;
//! assert_eq!(engine.run("3455").await?.success()?.get::<f64>(0, "total")?, 320.0);
//! # Ok(()) }
//! ```

mod goods;
mod orders;
mod parser;
mod purchases;
mod routes;
mod seed;
mod tasks;

use cypherflow::{Engine, EngineBuilder};
pub use goods::Item;
pub use orders::{Order, OrderError, place, ship};
pub use routes::routes;
pub use seed::seed;

/// An engine with the shop's parser and tasks.
pub fn engine() -> EngineBuilder {
    Engine::builder().parser(parser::Orders).task(tasks::total()).task(tasks::shipping())
}
