//! The HTTP API, through a real socket.

mod buckets;
mod events;
mod explanations;
mod guards;
mod limits;
mod queries;
mod submissions;
mod support;
mod watch;
