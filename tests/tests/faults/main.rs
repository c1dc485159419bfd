//! The soak, and damaged input for every parser and decoder. See `docs/testing.md`.
#![cfg(target_os = "linux")]

mod fuzz;
mod soak;

/// The number in an environment variable, or else `default`.
fn setting(variable: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{variable} is no number"));
    std::env::var(variable).map_or(default, parse)
}
