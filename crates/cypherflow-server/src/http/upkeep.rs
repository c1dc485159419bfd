//! Forgetting results, and collecting them.

use axum::{extract::State, response::Response};
use cypherflow::{Collection, Forget, Key, Value};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ApiError, Body, Options, Shared, off_thread,
    query::QueryRequest,
    wire::{self, Style, Styled},
};

/// How many derivations an answer lists, unless the request says otherwise.
const LISTED: usize = 1000;

/// The derivations that meet every condition given. At least one is needed.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `task`, `version`, `keys` or `match`")]
pub(super) struct ForgetRequest {
    task: Option<String>,
    version: Option<String>,
    /// Any of these keys.
    #[schema(min_items = 1)]
    keys: Option<Vec<String>>,
    /// A query that returns their outputs, their relationships or their keys.
    #[serde(rename = "match")]
    matching: Option<QueryRequest>,
    /// Only say what would be forgotten.
    #[serde(default)]
    preview: bool,
    /// How many to list. The default is 1,000.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Forgotten<'a> {
    /// How many derivations.
    count: u64,
    /// How many computations under way will not be cached.
    in_flight: usize,
    columns: &'a [String],
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    rows: Styled<&'a [Vec<Value>]>,
}

/// Revoke derivations, so that their tasks run again. It is on disk when it is answered.
#[utoipa::path(post, path = "/v1/forget", tag = "graphs", params(Style), request_body = ForgetRequest,
    responses(
        (status = 200, body = Forgotten, description = "What was forgotten, or would be"),
        (status = 400, body = ApiError, description = "The request or its query is wrong"),
        (status = 422, body = ApiError, description = "Its query failed on the data"),
    ))]
pub(super) async fn forget(
    State(app): Shared,
    Options(style): Options<Style>,
    Body(request, _room): Body<ForgetRequest>,
) -> Result<Response, ApiError> {
    let mut which = Forget::new().preview(request.preview);
    which = request.task.into_iter().fold(which, Forget::task);
    which = request.version.into_iter().fold(which, Forget::version);
    if request.keys.as_ref().is_some_and(Vec::is_empty) {
        return Err(ApiError::bad_request("`keys` is empty; leave it out to mean any key"));
    }
    for key in request.keys.into_iter().flatten() {
        which = which.key(key.parse().or(Err(ApiError::bad_request(Key::EXPECTED)))?);
    }
    if let Some(query) = request.matching {
        which = which.matching(query.read(style)?);
    }
    let forgotten = app.engine.forget(which).await?;
    off_thread(move || {
        let rows = forgotten.rows(request.limit.unwrap_or(LISTED));
        let (count, in_flight) = (forgotten.count(), forgotten.in_flight());
        wire::json(&Forgotten {
            count,
            in_flight,
            columns: rows.columns(),
            rows: style.rows(&rows),
        })
    })
    .await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "an object")]
pub(super) struct GcRequest {
    /// Also remove what was least recently used, down to this many bytes.
    budget: Option<u64>,
    /// Also remove all but this many of the latest submissions.
    keep_history: Option<usize>,
    /// Only say what would go.
    #[serde(default)]
    preview: bool,
}

/// Remove revoked, expired and outdated results, and files that nothing names.
#[utoipa::path(post, path = "/v1/gc", tag = "graphs", request_body = GcRequest,
    responses(
        (status = 200, body = Object, description = "The amounts `before` and `after`, and why derivations went"),
        (status = 400, body = ApiError, description = "The request is wrong"),
    ))]
pub(super) async fn gc(
    State(app): Shared,
    Body(request, _room): Body<GcRequest>,
) -> Result<Response, ApiError> {
    let collection = Collection::new().budget(request.budget).keep_history(request.keep_history);
    Ok(wire::json(&app.engine.collect(collection.preview(request.preview)).await?))
}
