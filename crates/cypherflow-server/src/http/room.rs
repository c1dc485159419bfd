//! The memory that large requests share.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::ApiError;

/// A body of up to this many bytes needs no room of its own, and is quick to parse.
pub(super) const SMALL: usize = 64 * 1024;
/// How many bodies of the largest size there is room for at once.
const LARGEST_AT_ONCE: usize = 8;

/// The room that a server has for large bodies, with a permit for each KiB. A service's
/// [own routes](crate::Server::routes) get it as an [`Extension`](axum::Extension).
#[derive(Clone, Debug)]
pub struct BodyRoom(pub(crate) Arc<Semaphore>);

impl BodyRoom {
    pub(crate) fn new(largest: usize) -> Self {
        Self(Semaphore::new(permits(largest) as usize * LARGEST_AT_ONCE).into())
    }

    /// Takes room for a body of `size` bytes until the permit is dropped, or refuses it with 429.
    /// A small one needs none.
    pub fn take(&self, size: usize) -> Result<Option<OwnedSemaphorePermit>, ApiError> {
        let take = || Arc::clone(&self.0).try_acquire_many_owned(permits(size));
        let taken = (size > SMALL).then(take).transpose();
        taken.map_err(|_| ApiError::busy("too many large requests are under way"))
    }
}

fn permits(size: usize) -> u32 {
    size.div_ceil(1024).min(u32::MAX as usize / LARGEST_AT_ONCE) as u32
}
