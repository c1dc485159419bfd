//! Serves an engine.
