//! Names and sets of labels are never freed, so the room that they may take is bounded.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::GraphError;

pub(crate) const LIMIT_MIB: usize = 128;
/// About what a name or a set takes beyond its content, with its place in a table.
const OVERHEAD: usize = 64;

static USED: AtomicUsize = AtomicUsize::new(0);

/// Counts a new name or set, even beyond the limit.
pub(crate) fn spend(bytes: usize) {
    USED.fetch_add(bytes + OVERHEAD, Relaxed);
}

/// Whether there is room for one more.
pub(crate) fn check(bytes: usize) -> Result<(), GraphError> {
    let fits = USED.load(Relaxed) + bytes + OVERHEAD <= LIMIT_MIB << 20;
    if fits { Ok(()) } else { Err(GraphError::TooManyNames) }
}
