//! Serves an engine over HTTP, Bolt and gRPC, with a web page. Each protocol is a thin adapter over
//! the library's public API.
//!
//! ```
//! use cypherflow_server::Server;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let engine = cypherflow::Engine::builder().build()?;
//! let listening = Server::new("example", engine).http("127.0.0.1:0".parse()?).bind().await?;
//! assert!(listening.http_address().is_some_and(|address| address.port() != 0));
//!
//! let stop = async { /* wait for a signal */ };
//! listening.serve(stop).await?;
//! # Ok(()) }
//! ```

mod access;
mod app;
#[cfg(feature = "bolt")]
mod bolt;
mod buckets;
mod error;
pub mod explained;
mod http;
mod lantern;
mod limits;
mod listener;
mod metrics;
mod server;
mod tls;
pub mod typed;
mod web;

pub use axum;
pub use error::ServeError;
pub use http::{
    ApiError, BodyRoom, UpdateJson,
    cluster::{Member, Offer},
};
pub use limits::Limits;
pub use server::{Listening, Server};
pub use tls::Tls;
pub use web::Page;
