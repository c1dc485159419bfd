//! Runs a service's real binary in tests. Everything here panics on what it does not expect.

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
