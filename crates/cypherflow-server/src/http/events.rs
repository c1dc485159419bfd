//! A submission's transitions as server-sent events.
//!
//! Events are made as the client takes them, so a slow one costs no queue. An event's id is the time
//! at which the submission started and the event's number. A submission that resumes after a crash
//! starts anew, and so its numbers are not mistaken for the earlier ones.

use std::{convert::Infallible, io::Write, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use cypherflow::{Event, Events, TaskState};
use futures_util::{FutureExt, stream};
use serde::Serialize;
use tokio::{sync::OwnedSemaphorePermit, task::coop, time};
use utoipa::ToSchema;

use super::{ApiError, Id, Shared, submissions::Report, wire::as_text};

/// How many streams may be open. Each keeps its submission's graph in memory.
pub(crate) const MAX_STREAMS: usize = 256;
/// About how many bytes are sent at a time.
const CHUNK: usize = 32 * 1024;
/// A comment is sent after this much silence, so that proxies keep the connection.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
/// Stands for the number of the last event of all.
const END: &str = "end";

/// A task has entered a state.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Transition<'a> {
    task_id: u64,
    /// The task's name.
    task: &'a str,
    /// The number of its node in the submission's graph.
    node: u32,
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    state: TaskState,
    /// Why, if the state is Aborted or NotEligible.
    reason: Option<&'a str>,
}

/// Follow a submission's tasks.
///
/// Every transition is sent, from the first, however late the client comes. The last event is named
/// `end`, and holds the submission without its rows. With `Last-Event-ID` the stream goes on after
/// that event, or, if the submission has since resumed after a crash, starts again with one named
/// `restart`.
#[utoipa::path(get, path = "/v1/submissions/{id}/events", tag = "submissions",
    params(("id" = String, Path), ("Last-Event-ID" = Option<String>, Header)),
    responses(
        (status = 200, body = Transition, content_type = "text/event-stream", description = "The events"),
        (status = 204, description = "The client has had them all"),
        (status = 404, body = ApiError, description = "It is not in the history"),
        (status = 429, body = ApiError, description = "Too many streams are open"),
    ))]
pub(super) async fn follow(
    State(app): Shared,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let unknown = || ApiError::no_submission(id);
    let epoch = app.engine.outcome(id).ok_or_else(unknown)?.started_at();
    let last = headers.get("last-event-id").and_then(|last| last.to_str().ok());
    let seen = last.and_then(|last| last.strip_prefix(&format!("{epoch}-")));
    if seen == Some(END) {
        // This is what stops a browser from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let seen = seen.and_then(|seen| seen.parse().ok());
    let room = Arc::clone(&app.stream_room).try_acquire_owned();
    let _room = room.map_err(|_| ApiError::busy(format!("{MAX_STREAMS} streams are open")))?;
    let events = app.engine.events(id).await.ok_or_else(unknown)?;

    let mut out = Vec::new();
    if last.is_some() && seen.is_none() {
        out.extend_from_slice(b"event: restart\ndata: {}\n\n");
    }
    let feed = Feed { epoch, events, count: 0, seen: seen.unwrap_or(0), out, _room };
    let chunks = stream::unfold(Some(feed), async |feed| {
        let mut feed = feed?;
        let goes_on = feed.fill().await;
        Some((Ok::<_, Infallible>(std::mem::take(&mut feed.out)), goes_on.then_some(feed)))
    });
    let headers =
        [(header::CONTENT_TYPE, "text/event-stream"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(chunks)).into_response())
}

struct Feed {
    epoch: u64,
    events: Events,
    /// How many events have been taken, and how many of them the client had before.
    count: u64,
    seen: u64,
    out: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl Feed {
    /// Writes the events that there are, waiting only for the first. Returns whether more may come.
    async fn fill(&mut self) -> bool {
        while self.out.len() < CHUNK {
            coop::consume_budget().await;
            let next = match self.events.next().now_or_never() {
                Some(next) => Ok(next),
                None if self.out.is_empty() => time::timeout(KEEP_ALIVE, self.events.next()).await,
                None => break,
            };
            match next {
                Ok(Some(event)) => self.write_transition(&event),
                Ok(None) => {
                    self.write_end();
                    return false;
                }
                Err(_) => self.out.extend_from_slice(b":\n\n"),
            }
        }
        true
    }

    fn write_transition(&mut self, event: &Event) {
        self.count += 1;
        if self.count > self.seen {
            let &Event { task_id, ref task, node, state, ref reason, .. } = event;
            self.write(
                self.count,
                &Transition { task_id, task, node, state, reason: reason.as_deref() },
            );
        }
    }

    /// A submission that was suspended has no end yet. Its client reconnects.
    fn write_end(&mut self) {
        if let Ok(outcome) = self.events.outcome() {
            self.out.extend_from_slice(b"event: end\n");
            self.write(END, &Report::brief(&outcome));
        }
    }

    /// JSON escapes line breaks, so users' text cannot end the event. Writing to memory cannot fail.
    fn write(&mut self, number: impl std::fmt::Display, data: &impl Serialize) {
        write!(self.out, "id: {}-{number}\ndata: ", self.epoch).ok();
        serde_json::to_writer(&mut self.out, data).ok();
        self.out.extend_from_slice(b"\n\n");
    }
}
