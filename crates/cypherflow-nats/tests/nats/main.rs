//! Engines and workers in one process, on real NATS servers.

mod members;
mod registry;
mod support;
mod work;
