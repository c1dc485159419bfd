use axum::{
    http::{HeaderValue, Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use cypherflow::{Engine, Error, SubmissionId};
use serde::Serialize;
use utoipa::ToSchema;

use super::wire;

/// A request that was not carried out. It is answered with its status and `{"error": "…"}`.
#[derive(Clone, Debug, Serialize, ToSchema, thiserror::Error)]
#[error("{error}")]
#[schema(as = Error)]
pub struct ApiError {
    #[serde(skip)]
    status: StatusCode,
    /// The cause, and where it lies.
    error: String,
}

impl ApiError {
    /// An error with this status and message.
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Self { status, error: message.to_string() }
    }

    /// The request is malformed: 400.
    pub fn bad_request(message: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    /// What it names does not exist: 404.
    pub fn not_found(message: impl ToString) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.status
    }

    pub(crate) fn no_submission(id: SubmissionId) -> Self {
        Self::not_found(format!("there is no submission {id}; it may have left the history"))
    }

    /// For what only the engine that has a submission can tell: that it has none, or that another has it.
    pub(crate) async fn not_here(engine: &Engine, id: SubmissionId) -> Self {
        let elsewhere = format!(
            "submission {id} is not in this engine's history; only the engine of the cluster that \
             ran it has its tasks, but any gives its outcome at /v1/submissions/{id}"
        );
        match engine.outcome_anywhere(id).await {
            Ok(Some(_)) => Self::new(StatusCode::MISDIRECTED_REQUEST, elsewhere),
            Ok(None) => Self::no_submission(id),
            Err(error) => error.into(),
        }
    }

    pub(crate) fn not_allowed(method: &Method, uri: &Uri) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
    }

    pub(crate) fn busy(why: impl std::fmt::Display) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, format!("{why}; try again shortly"))
    }
}

impl From<Error> for ApiError {
    fn from(error: Error) -> Self {
        let status = match &error {
            Error::TooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Busy(_) => StatusCode::TOO_MANY_REQUESTS,
            Error::Suspended(_)
            | Error::Moved(_)
            | Error::Contended(_)
            | Error::Cluster(_)
            | Error::Closed => StatusCode::SERVICE_UNAVAILABLE,
            error if error.is_bad_input() => StatusCode::BAD_REQUEST,
            Error::Cypher(_) | Error::Graph(_) | Error::HistoryTooLarge { .. } => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = (self.status, wire::json(&self)).into_response();
        let advice = match self.status {
            // Basic makes a browser ask for the token, as a password.
            StatusCode::UNAUTHORIZED => {
                Some((header::WWW_AUTHENTICATE, r#"Basic realm="The token is the password""#))
            }
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        if let Some((name, value)) = advice {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
