//! Engines and workers in one process, on real NATS servers.

mod behaviour;
mod checkpoints;
mod facts;
mod facts_model;
mod files;
mod folders;
mod members;
mod registry;
mod relay;
mod results;
mod submissions;
mod support;
mod work;
