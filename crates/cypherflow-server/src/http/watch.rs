//! Live submissions as server-sent events.
//!
//! There is no GET, which a link on another site could make a browser send.

use std::sync::Arc;

use axum::{
    extract::{Path, State},
    http::StatusCode,
    response::Response,
};
use cypherflow::{Editor, Error, Json, Params, Status, SubmissionId, Update, Value, Watch};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::OwnedSemaphorePermit;
use utoipa::ToSchema;

use super::{
    ApiError, Body, Options, Shared, off_thread,
    request::RawParams,
    sse::{Chunk, Feed, Seat},
    submissions::submission_of,
    wire::{ByState, Style, Styled, as_text},
};
use crate::{app::App, metrics::Counted};

/// The open watches, by id.
pub(crate) type Watches = Mutex<HashMap<String, Arc<Mutex<Watched>>>>;

pub(crate) struct Watched {
    editor: Editor,
    parser: Option<String>,
    expression: String,
    params: Params,
    /// For the expression and the parameters, which stay in memory.
    room: Option<OwnedSemaphorePermit>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with an `expression`")]
pub(super) struct WatchRequest {
    /// What to keep current.
    expression: String,
    /// As for a submission.
    parser: Option<String>,
    /// Likewise.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    params: RawParams,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `params` or an `expression`")]
pub(super) struct WatchEdit {
    /// Takes the place of the expression, with the same parser.
    expression: Option<String>,
    /// Parameters to set. The others stay.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    params: RawParams,
}

type Placed<'a> = Vec<(usize, Styled<&'a [Value]>)>;

/// How a live submission's answer has changed, as JSON.
#[derive(Serialize, ToSchema)]
#[schema(as = Update)]
pub struct UpdateJson<'a> {
    /// Succeeded, Failed or Cancelled.
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    status: Status,
    columns: &'a [String],
    /// `[place, row]` for each row that has gone, by its place among the old rows, in order.
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    removed: Placed<'a>,
    /// Likewise for each row that has come, by its place among the new rows.
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    added: Placed<'a>,
    counts: ByState,
    /// Why it has failed.
    errors: &'a [String],
    /// Why a read is answered from Experience, and not computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<&'a str>,
    /// The latest submission that built its whole graph.
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    submission: SubmissionId,
}

impl<'a> UpdateJson<'a> {
    /// With plain values.
    pub fn new(update: &'a Update) -> Self {
        Self::styled(update, Style::default())
    }

    fn styled(update: &'a Update, style: Style) -> Self {
        let placed = |rows: &'a [(usize, Vec<Value>)]| {
            rows.iter().map(|(place, row)| (*place, style.row(row))).collect()
        };
        Self {
            status: update.status,
            columns: &update.columns,
            removed: placed(&update.removed),
            added: placed(&update.added),
            counts: update.counts.into(),
            errors: &update.errors,
            notice: update.notice.as_deref(),
            submission: update.submission,
        }
    }
}

impl std::fmt::Debug for UpdateJson<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("UpdateJson").field("submission", &self.submission).finish_non_exhaustive()
    }
}

/// Keep an answer current.
///
/// The first event is named `started`, and holds the watch's `id`. Each later one is an `update`, of
/// which the first adds all the rows, or is named `refused`, and holds an `error`: the expression is
/// bad input as things stand, and the rows stay as they were. The watch ends when its client goes or
/// the server stops.
#[utoipa::path(post, path = "/v1/watch", tag = "watch", params(Style), request_body = WatchRequest,
    responses(
        (status = 200, body = UpdateJson, content_type = "text/event-stream", description = "The events"),
        (status = 400, body = ApiError, description = "The request is malformed"),
        (status = 413, body = ApiError, description = "Its body is too large"),
        (status = 429, body = ApiError, description = "Too many streams are open"),
    ))]
pub(super) async fn start(
    State(app): Shared,
    Options(style): Options<Style>,
    Body(WatchRequest { expression, parser, params }, room): Body<WatchRequest>,
) -> Result<Response, ApiError> {
    let (params, seat) = (params.read(style)?, Seat::take(&app)?);
    let watch = app.engine.watch(submission_of(parser.clone(), expression.clone(), params.clone()));
    let watched = Watched { editor: watch.editor(), parser, expression, params, room };
    let (id, mut first) = (uuid::Uuid::new_v4().to_string(), Chunk::default());
    first.field("event", "started").data(&json!({"id": id}));
    app.watches.lock().insert(id.clone(), Arc::new(watched.into()));
    Ok(seat.stream(first, Updates { _counted: app.metrics.watch(), app, id, watch, style }))
}

/// Change a watch's parameters or expression.
///
/// Its stream gets an `update` or a `refused` for this, perhaps together with other changes.
#[utoipa::path(patch, path = "/v1/watch/{id}", tag = "watch",
    params(("id" = String, Path), Style), request_body = WatchEdit,
    responses(
        (status = 204, description = "The change is taken"),
        (status = 400, body = ApiError, description = "The request is malformed"),
        (status = 404, body = ApiError, description = "There is no such watch"),
        (status = 413, body = ApiError, description = "With the earlier parameters, it is too large"),
        (status = 429, body = ApiError, description = "Too many large requests are under way"),
    ))]
pub(super) async fn edit(
    State(app): Shared,
    Path(id): Path<String>,
    Options(style): Options<Style>,
    Body(edit, _room): Body<WatchEdit>,
) -> Result<StatusCode, ApiError> {
    let unknown = || ApiError::not_found(format!("there is no watch `{id}`; it may have ended"));
    let watched = app.watches.lock().get(&id).cloned().ok_or_else(unknown)?;
    off_thread(move || watched.lock().edit(edit, style, &app)).await??;
    Ok(StatusCode::NO_CONTENT)
}

impl Watched {
    /// Edits add up, so it is their sum that must fit into one request.
    fn edit(&mut self, edit: WatchEdit, style: Style, app: &App) -> Result<(), ApiError> {
        let expression = edit.expression.unwrap_or_else(|| self.expression.clone());
        let mut params = self.params.clone();
        for (name, value) in edit.params.read(style)?.iter() {
            params.insert(name.to_owned(), value.clone());
        }
        let written = |value| serde_json::to_vec(&Json(value)).map_or(0, |bytes| bytes.len());
        let sizes = params.iter().map(|(name, value)| name.len() + written(value));
        let (size, limit) = (expression.len() + sizes.sum::<usize>(), app.limits.body);
        if size > limit {
            let message = format!("the watch would have more than {limit} bytes, the limit");
            return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        self.room = app.body_room.take(size)?;
        self.editor.replace(submission_of(self.parser.clone(), expression.clone(), params.clone()));
        (self.expression, self.params) = (expression, params);
        Ok(())
    }
}

struct Updates {
    app: Arc<App>,
    id: String,
    watch: Watch,
    style: Style,
    _counted: Counted,
}

impl Feed for Updates {
    async fn fill(&mut self, out: &mut Chunk) -> bool {
        let next = self.app.stopping.run_until_cancelled(out.wait_for(self.watch.next())).await;
        match next {
            None => false,
            Some(None) => true,
            Some(Some(Ok(update))) => {
                let style = self.style;
                let written = off_thread(move || {
                    let mut out = Chunk::default();
                    out.field("event", "update").data(&UpdateJson::styled(&update, style));
                    out
                });
                written.await.map(|written| *out = written).is_ok()
            }
            Some(Some(Err(error))) => {
                let goes_on = !matches!(error, Error::Internal(_) | Error::Closed);
                out.field("event", "refused").data(&ApiError::from(error));
                goes_on
            }
        }
    }
}

impl Drop for Updates {
    fn drop(&mut self) {
        self.app.watches.lock().remove(&self.id);
    }
}
