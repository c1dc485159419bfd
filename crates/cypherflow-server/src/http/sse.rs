//! What streams of server-sent events share. Each is made as its client takes it, and so has no queue.

use std::{convert::Infallible, io::Write, sync::Arc, time::Duration};

use axum::{
    body::Body,
    http::header,
    response::{IntoResponse, Response},
};
use futures_util::stream;
use serde::Serialize;
use tokio::{sync::OwnedSemaphorePermit, time};

use super::ApiError;
use crate::app::App;

/// How many streams may be open. Each keeps its submission's graph in memory.
pub(crate) const MAX_STREAMS: usize = 256;
/// A comment is sent after this much silence, so that proxies keep the connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

/// The source of a stream. It is dropped when its client goes.
pub(super) trait Feed: Send + 'static {
    /// Writes the next events, and returns whether more may come.
    fn fill(&mut self, out: &mut Chunk) -> impl Future<Output = bool> + Send;
}

/// Events that are sent together.
#[derive(Default)]
pub(super) struct Chunk(Vec<u8>);

impl Chunk {
    /// Starts an event with a field such as `event` or `id`. Writing to memory cannot fail.
    pub fn field(&mut self, name: &str, value: impl std::fmt::Display) -> &mut Self {
        writeln!(self.0, "{name}: {value}").ok();
        self
    }

    /// Ends an event. JSON escapes line breaks, so users' text cannot end it early.
    pub fn data(&mut self, data: &impl Serialize) {
        self.0.extend_from_slice(b"data: ");
        serde_json::to_writer(&mut self.0, data).ok();
        self.0.extend_from_slice(b"\n\n");
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }

    /// Waits for `next`, or gives up on it and writes a comment.
    pub async fn wait_for<T>(&mut self, next: impl Future<Output = T>) -> Option<T> {
        time::timeout(KEEP_ALIVE, next).await.map_err(|_| self.0.extend_from_slice(b":\n\n")).ok()
    }
}

/// A place among the open streams.
pub(super) struct Seat {
    _permit: OwnedSemaphorePermit,
}

impl Seat {
    pub fn take(app: &App) -> Result<Self, ApiError> {
        let permit = Arc::clone(&app.stream_room).try_acquire_owned();
        let full = |_| ApiError::busy(format!("{MAX_STREAMS} streams are open"));
        Ok(Self { _permit: permit.map_err(full)? })
    }

    /// Sends `first` at once, and then all of `feed`.
    pub fn stream(self, first: Chunk, feed: impl Feed) -> Response {
        let chunks = stream::unfold(Some((self, first, feed)), |state| async {
            let (seat, mut out, mut feed) = state?;
            let goes_on = out.bytes() > 0 || feed.fill(&mut out).await;
            Some((Ok::<_, Infallible>(out.0), goes_on.then(|| (seat, Chunk::default(), feed))))
        });
        let headers =
            [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
        (headers, Body::from_stream(chunks)).into_response()
    }
}
