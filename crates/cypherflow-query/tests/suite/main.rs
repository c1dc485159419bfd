//! Tests through the public API, in one program so that they link once.

mod api;
mod differential;
mod docs;
mod generator;
mod language;
mod limits;
mod plans;
mod scale;
mod specs;
mod support;
