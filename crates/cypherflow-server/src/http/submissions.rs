//! Submitting, and coming back for a submission.

use axum::{
    extract::State,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use cypherflow::{Outcome, Params, Status, Submission, SubmissionId, Value};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, Body, Id, Options, Shared, off_thread,
    request::RawParams,
    wire::{self, ByState, Style, Styled, as_text},
};

/// A listing shows this many characters of each expression.
const LISTED_EXPRESSION: usize = 1000;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with an `expression`")]
pub(super) struct SubmitRequest {
    /// What to compute.
    expression: String,
    /// The parser that reads it. The default is the service's own; `cypher` is always there.
    parser: Option<String>,
    /// The values of its `$parameters`.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    params: RawParams,
    /// With false, the answer is 202 and the submission goes on in the background.
    pub wait: Option<bool>,
    /// Compute what is cached too, and fail if a result differs.
    #[serde(default)]
    pub verify: bool,
}

impl SubmitRequest {
    pub fn submission(self, style: Style) -> Result<Submission, ApiError> {
        let submission = submission_of(self.parser, self.expression, self.params.read(style)?);
        Ok(if self.verify { submission.verifying() } else { submission })
    }
}

pub(super) fn submission_of(
    parser: Option<String>,
    expression: String,
    params: Params,
) -> Submission {
    match parser {
        Some(parser) => Submission::parsed_by(parser, expression).params(params),
        None => Submission::from(expression).params(params),
    }
}

/// How a submission ended, or how it stands.
#[derive(Serialize, ToSchema)]
#[schema(as = Submission)]
pub(super) struct Report<'a> {
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    id: SubmissionId,
    /// Running, Succeeded, Failed or Cancelled.
    #[serde(serialize_with = "as_text")]
    #[schema(value_type = String)]
    status: Status,
    /// Left out while it runs, in listings, and if its rows were not kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    columns: Option<&'a [String]>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Vec<serde_json::Value>>>)]
    rows: Option<Styled<&'a [Vec<Value>]>>,
    counts: ByState,
    /// Why it failed.
    errors: &'a [String],
    /// Why a read was answered from Experience, and not computed.
    #[serde(skip_serializing_if = "Option::is_none")]
    notice: Option<&'a str>,
    /// Left out for the client that has just waited for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<&'a str>,
    /// Likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    parser: Option<&'a str>,
    /// Likewise; in milliseconds since 1970.
    #[serde(rename = "startedAt", skip_serializing_if = "Option::is_none")]
    started_at: Option<u64>,
    /// Likewise, and left out while it runs.
    #[serde(rename = "finishedAt", skip_serializing_if = "Option::is_none")]
    finished_at: Option<u64>,
    /// Likewise; how many tasks it has, which is 0 until its graph is built.
    #[serde(skip_serializing_if = "Option::is_none")]
    tasks: Option<u64>,
}

impl<'a> Report<'a> {
    fn bare(outcome: &'a Outcome) -> Self {
        Self {
            id: outcome.id(),
            status: outcome.status(),
            columns: None,
            rows: None,
            counts: outcome.counts().into(),
            errors: outcome.errors(),
            notice: None,
            expression: None,
            parser: None,
            started_at: None,
            finished_at: None,
            tasks: None,
        }
    }

    fn dated(outcome: &'a Outcome) -> Self {
        Self {
            expression: Some(outcome.expression()),
            parser: Some(outcome.parser()),
            started_at: Some(outcome.started_at()),
            finished_at: outcome.finished_at(),
            tasks: Some(outcome.task_count()),
            ..Self::bare(outcome)
        }
    }

    /// Without what may be large.
    pub fn brief(outcome: &'a Outcome) -> Self {
        let whole = outcome.expression();
        let end = whole.char_indices().nth(LISTED_EXPRESSION).map_or(whole.len(), |(end, _)| end);
        Self { expression: Some(&whole[..end]), ..Self::dated(outcome) }
    }

    fn with_rows(self, outcome: &'a Outcome, style: Style) -> Self {
        let rows = outcome.has_rows().then(|| outcome.rows());
        Self {
            columns: rows.map(|rows| rows.columns()),
            rows: rows.map(|rows| style.rows(rows)),
            notice: outcome.notice(),
            ..self
        }
    }
}

/// Submit an expression.
///
/// A submission that fails is still a 200, with its status and errors. If a waiting client goes
/// away, its submission is cancelled.
#[utoipa::path(post, path = "/v1/submissions", tag = "submissions", params(Style),
    request_body = SubmitRequest,
    responses(
        (status = 200, body = Report, description = "It has ended"),
        (status = 202, body = Report, description = "It has been accepted; `Location` has its status"),
        (status = 400, body = ApiError, description = "The request or its expression is wrong"),
        (status = 413, body = ApiError, description = "Its body or its graph is too large"),
        (status = 429, body = ApiError, description = "Too much is running"),
        (status = 503, body = ApiError, description = "The server stopped; it resumes at the next start, or in another engine"),
    ))]
pub(super) async fn submit(
    State(app): Shared,
    Options(style): Options<Style>,
    Body(request, room): Body<SubmitRequest>,
) -> Result<Response, ApiError> {
    let (wait, submission) = (request.wait, request.submission(style)?);
    if wait == Some(false) {
        let handle = app.engine.accept(submission).await?;
        let outcome = handle.outcome()?;
        if let Some(room) = room {
            // Its expression and parameters stay in memory for as long as it runs.
            tokio::spawn(async move { drop((handle.wait().await, room)) });
        }
        let location = [(header::LOCATION, format!("/v1/submissions/{}", outcome.id()))];
        let report = wire::json(&Report::brief(&outcome));
        return Ok((StatusCode::ACCEPTED, location, report).into_response());
    }
    let outcome = app.engine.run(submission.tracked()).await?;
    let rows = outcome.rows().values().len();
    wire::with_rows(rows, move || wire::json(&Report::bare(&outcome).with_rows(&outcome, style)))
        .await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Patience {
    /// Answer only once it has ended.
    #[serde(default)]
    wait: bool,
}

/// How a submission stands, with its rows once it has ended.
#[utoipa::path(get, path = "/v1/submissions/{id}", tag = "submissions",
    params(("id" = String, Path), Patience, Style),
    responses(
        (status = 200, body = Report, description = "The submission"),
        (status = 404, body = ApiError, description = "It is not in the history"),
    ))]
pub(super) async fn status(
    State(app): Shared,
    Id(id): Id,
    Options(Patience { wait }): Options<Patience>,
    Options(style): Options<Style>,
) -> Result<Response, ApiError> {
    let outcome = loop {
        if wait {
            app.engine.ended(id).await?;
        }
        let outcome =
            app.engine.outcome_anywhere(id).await?.ok_or_else(|| ApiError::no_submission(id))?;
        if !wait || outcome.status() != cypherflow::Status::Running {
            break outcome;
        }
        // The wait can end early while a submission passes from one engine to another.
        tokio::time::sleep(std::time::Duration::from_millis(20)).await;
    };
    off_thread(move || wire::json(&Report::dated(&outcome).with_rows(&outcome, style))).await
}

/// Cancel a submission, and say how it ended. One that has ended already stays as it is.
#[utoipa::path(post, path = "/v1/submissions/{id}/cancel", tag = "submissions",
    params(("id" = String, Path), Style),
    responses(
        (status = 200, body = Report, description = "The submission"),
        (status = 404, body = ApiError, description = "It is not in the history"),
    ))]
pub(super) async fn cancel(
    app: Shared,
    Id(id): Id,
    style: Options<Style>,
) -> Result<Response, ApiError> {
    app.engine.cancel_anywhere(id).await?;
    status(app, Id(id), Options(Patience { wait: false }), style).await
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct HistoryOptions {
    /// How many to list: 50 by default, and at most 1,000.
    limit: Option<usize>,
    /// List those that are older than this one.
    before: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct History<'a> {
    /// Newest first, without rows, and with the first 1,000 characters of each expression.
    submissions: Vec<Report<'a>>,
    /// The `before` of the next page, if there is one.
    next: Option<String>,
}

/// List the submissions that are running or in the history.
#[utoipa::path(get, path = "/v1/submissions", tag = "submissions", params(HistoryOptions),
    responses(
        (status = 200, body = History, description = "A page of submissions"),
        (status = 400, body = ApiError, description = "An option is wrong"),
    ))]
pub(super) async fn history(
    State(app): Shared,
    Options(HistoryOptions { limit, before }): Options<HistoryOptions>,
) -> Result<Response, ApiError> {
    let before = before.map(|id| id.parse::<SubmissionId>()).transpose();
    let before = before.map_err(|_| ApiError::bad_request("`before` is not a submission's id"))?;
    off_thread(move || {
        let newest = SubmissionId { sequence: u64::MAX, engine: 0 };
        let mut older = app.engine.history_before(before.unwrap_or(newest));
        let page = Vec::from_iter(older.by_ref().take(limit.unwrap_or(50).clamp(1, 1000)));
        let next = older.next().and(page.last()).map(|last| last.id().to_string());
        wire::json(&History { submissions: page.iter().map(Report::brief).collect(), next })
    })
    .await
}
