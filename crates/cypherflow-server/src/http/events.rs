//! A submission's transitions as server-sent events.
//!
//! Events are made as the client takes them, so a slow one costs no queue. An event's id is the time
//! at which the submission started and the event's number. A submission that resumes after a crash
//! starts anew, and so its numbers are not mistaken for the earlier ones.

use axum::{
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
};
use cypherflow::{Event, Events, TaskState};
use futures_util::FutureExt;
use serde::Serialize;
use tokio::task::coop;
use utoipa::ToSchema;

use super::{
    ApiError, Id, Shared,
    sse::{Chunk, Feed, Seat},
    submissions::Report,
    wire::as_text,
};

/// About how many bytes are sent at a time.
const CHUNK: usize = 32 * 1024;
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
        (status = 421, body = ApiError, description = "Another engine of the cluster has it"),
        (status = 429, body = ApiError, description = "Too many streams are open"),
    ))]
pub(super) async fn follow(
    State(app): Shared,
    Id(id): Id,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    let unknown = || ApiError::no_submission(id);
    let Some(epoch) = app.engine.outcome(id).map(|outcome| outcome.started_at()) else {
        return Err(ApiError::not_here(&app.engine, id).await);
    };
    let last = headers.get("last-event-id").and_then(|last| last.to_str().ok());
    let seen = last.and_then(|last| last.strip_prefix(&format!("{epoch}-")));
    if seen == Some(END) {
        // This is what stops a browser from reconnecting.
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let seen = seen.and_then(|seen| seen.parse().ok());
    let seat = Seat::take(&app)?;
    let events = app.engine.events(id).await.ok_or_else(unknown)?;

    let mut first = Chunk::default();
    if last.is_some() && seen.is_none() {
        first.field("event", "restart").data(&serde_json::Map::new());
    }
    Ok(seat.stream(first, Transitions { epoch, events, count: 0, seen: seen.unwrap_or(0) }))
}

struct Transitions {
    epoch: u64,
    events: Events,
    /// How many events have been taken, and how many of them the client had before.
    count: u64,
    seen: u64,
}

impl Feed for Transitions {
    /// Writes the events that there are, waiting only for the first.
    async fn fill(&mut self, out: &mut Chunk) -> bool {
        while out.bytes() < CHUNK {
            coop::consume_budget().await;
            let next = match self.events.next().now_or_never() {
                None if out.bytes() == 0 => out.wait_for(self.events.next()).await,
                next => next,
            };
            match next {
                Some(Some(event)) => self.write_transition(&event, out),
                Some(None) => {
                    self.write_end(out);
                    return false;
                }
                None => break,
            }
        }
        true
    }
}

impl Transitions {
    fn write_transition(&mut self, event: &Event, out: &mut Chunk) {
        self.count += 1;
        if self.count > self.seen {
            let &Event { task_id, ref task, node, state, ref reason, .. } = event;
            out.field("id", format_args!("{}-{}", self.epoch, self.count));
            out.data(&Transition { task_id, task, node, state, reason: reason.as_deref() });
        }
    }

    /// A submission that was suspended has no end yet. Its client reconnects.
    fn write_end(&self, out: &mut Chunk) {
        if let Ok(outcome) = self.events.outcome() {
            out.field("event", "end").field("id", format_args!("{}-{END}", self.epoch));
            out.data(&Report::brief(&outcome));
        }
    }
}
