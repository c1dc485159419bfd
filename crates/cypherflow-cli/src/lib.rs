//! The Cypherflow commands, as a library for a service's `main`.
//!
//! ```no_run
//! use cypherflow::{Engine, Spec};
//! use cypherflow_cli::Service;
//!
//! fn main() -> std::process::ExitCode {
//!     let greet = Spec::new("Greet", "(g:Greeting)", "g.text IS NOT NULL")
//!         .input("name", "(g)")
//!         .compute(|inputs| Ok([("text", format!("Hello, {}", inputs.get::<&str>("g", "name")?))]));
//!     Service::new("greeter", Engine::builder().task(greet)).about("Greets people").main()
//! }
//! ```
//!
//! That program has the commands `run`, `query`, `tasks`, `shell`, `import`, `export` and `serve`.
//! [`Service::command`] adds its own.

mod arguments;
#[cfg_attr(not(feature = "nats"), path = "cluster/absent.rs")]
mod cluster;
mod commands;
mod error;
mod export;
mod import;
mod interrupt;
mod invocation;
mod json;
mod manifest;
mod notation;
mod output;
mod progress;
mod remote;
mod service;
mod session;
mod shell;
mod signals;
mod text;

pub use clap;
pub use cypherflow_server::Page;
pub use invocation::Invocation;
pub use manifest::{Manifest, ManifestError};
pub use progress::ProgressBar;
pub use service::Service;
