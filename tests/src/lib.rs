//! Runs a service's real binary in tests. Everything here panics on what it does not expect.

mod examples;
mod sandbox;

pub use examples::check_examples;
pub use sandbox::{Answer, Counts, Finished, Sandbox};
