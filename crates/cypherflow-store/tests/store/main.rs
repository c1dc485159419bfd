//! Tests of the store within one process. Those that kill processes are in the top-level `tests`.

mod damage;
mod encoding;
mod facts;
mod folder;
mod model;
mod random;
mod round_trip;
