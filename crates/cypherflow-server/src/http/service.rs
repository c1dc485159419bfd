//! What operators watch.

use axum::{extract::State, http::header, response::IntoResponse};

use super::Shared;

/// Say that the server is answering. It needs no token.
#[utoipa::path(get, path = "/healthz", tag = "service", security(()),
    responses((status = 200, body = String, description = "`ok`")))]
pub(super) async fn health() -> &'static str {
    "ok\n"
}

/// Report counts and timings for Prometheus.
#[utoipa::path(get, path = "/metrics", tag = "service",
    responses((status = 200, body = String, content_type = "application/openmetrics-text",
        description = "The metrics")))]
pub(super) async fn metrics(State(app): Shared) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, crate::metrics::CONTENT_TYPE)], app.metrics.text())
}
