use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{ApiError, http::wire};

/// A call that was not carried out, as gRPC tells it.
#[derive(Serialize, ToSchema)]
#[schema(as = lantern::Error)]
pub(crate) struct Failure {
    /// The gRPC status code.
    pub code: i32,
    pub message: String,
    /// Always empty.
    details: Vec<String>,
    #[serde(skip)]
    cause: ApiError,
}

impl<E: Into<ApiError>> From<E> for Failure {
    fn from(cause: E) -> Self {
        let cause = cause.into();
        let code = match cause.status() {
            StatusCode::BAD_REQUEST => 3,
            StatusCode::REQUEST_TIMEOUT => 4,
            StatusCode::NOT_FOUND => 5,
            StatusCode::FORBIDDEN => 7,
            StatusCode::PAYLOAD_TOO_LARGE | StatusCode::TOO_MANY_REQUESTS => 8,
            StatusCode::CONFLICT | StatusCode::UNPROCESSABLE_ENTITY => 9,
            StatusCode::NOT_IMPLEMENTED => 12,
            StatusCode::SERVICE_UNAVAILABLE => 14,
            StatusCode::UNAUTHORIZED => 16,
            _ => 13,
        };
        Self { code, message: cause.to_string(), details: Vec::new(), cause }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let body = wire::json(&self).into_body();
        self.cause.into_response().map(|_| body)
    }
}
