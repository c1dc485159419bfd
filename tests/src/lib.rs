//! Runs a service's real binary in tests. Everything here panics on what it does not expect.

pub mod bolt;
mod examples;
mod install;
mod nats;
mod sandbox;
mod served;

pub use examples::{check_examples, check_examples_with_curl, check_examples_with_python};
pub use install::nats_server;
pub use nats::Nats;
#[cfg(unix)]
pub use rustix::process::Signal;
pub use sandbox::{Answer, Counts, Finished, Sandbox};
pub use served::{Running, Served, wait_until};

/// Runs the Rust examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
#[doc = include_str!("../../docs/expiry.md")]
#[doc = include_str!("../../docs/files.md")]
#[doc = include_str!("../../docs/forgetting.md")]
#[doc = include_str!("../../docs/guide.md")]
#[doc = include_str!("../../docs/lantern.md")]
#[doc = include_str!("../../docs/live.md")]
#[doc = include_str!("../../docs/submitting.md")]
#[doc = include_str!("../../docs/tasks.md")]
#[doc = include_str!("../../docs/web.md")]
struct Manual;
