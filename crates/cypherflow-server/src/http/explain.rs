//! Why tasks ran, and which would.

use axum::{extract::State, response::Response};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    ApiError, Body, Id, Options, Shared, off_thread,
    submissions::SubmitRequest,
    wire::{self, Style},
};
use crate::explained::{Explanations, Forecast};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Question {
    /// Only the task with this id, whether it ran or not.
    task: Option<u64>,
    /// How many explanations to skip.
    #[serde(default)]
    offset: usize,
    /// How many to list: 1,000 by default, and at most 100,000.
    limit: Option<usize>,
}

/// Say why a submission's tasks ran, root causes first, or why one task ran or did not.
#[utoipa::path(get, path = "/v1/submissions/{id}/explain", tag = "submissions",
    params(("id" = String, Path), Question, Style),
    responses(
        (status = 200, body = Explanations, description = "A page of explanations"),
        (status = 400, body = ApiError, description = "An option is wrong"),
        (status = 404, body = ApiError, description = "There is no such submission, or task"),
        (status = 421, body = ApiError, description = "Another engine of the cluster has it"),
    ))]
pub(super) async fn explain(
    State(app): Shared,
    Id(id): Id,
    Options(Question { task, offset, limit }): Options<Question>,
    Options(style): Options<Style>,
) -> Result<Response, ApiError> {
    let engine = app.engine.clone();
    let answer = off_thread(move || {
        let Some(mut inquiry) = engine.explain(id) else { return Ok(None) };
        let no_task = |task| ApiError::not_found(format!("submission {id} has no task {task}"));
        let all = match task {
            Some(task) => vec![inquiry.task(task).ok_or_else(|| no_task(task))?],
            None => inquiry.all_that_ran(),
        };
        let rest = all.get(offset..).unwrap_or_default();
        let page = &rest[..rest.len().min(limit.unwrap_or(1000)).min(100_000)];
        Ok::<_, ApiError>(Some(wire::json(&Explanations::new(id, all.len(), page, style.typed))))
    });
    match answer.await?? {
        Some(answer) => Ok(answer),
        None => Err(ApiError::not_here(&app.engine, id).await),
    }
}

/// Say what is cached, what would run and why, and what depends on that.
///
/// It computes nothing, and leaves no history.
#[utoipa::path(post, path = "/v1/dry-run", tag = "submissions", params(Style),
    request_body = SubmitRequest,
    responses(
        (status = 200, body = Forecast, description = "What the submission would do"),
        (status = 400, body = ApiError, description = "The request or its expression is wrong"),
        (status = 429, body = ApiError, description = "Too much is running"),
    ))]
pub(super) async fn dry_run(
    State(app): Shared,
    Options(style): Options<Style>,
    Body(request, _room): Body<SubmitRequest>,
) -> Result<Response, ApiError> {
    if request.verify || request.wait == Some(false) {
        return Err(ApiError::bad_request("a dry run takes neither `verify` nor `wait`"));
    }
    let forecast = app.engine.dry_run(request.submission(style)?).await?;
    off_thread(move || wire::json(&Forecast::new(&forecast, style.typed))).await
}
