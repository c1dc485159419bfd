//! HTTP: the routes, and what every request passes through on its way to them.

pub(crate) mod cluster;
mod error;
mod events;
mod explain;
mod files;
mod guard;
mod query;
mod request;
mod room;
mod service;
mod sse;
mod submissions;
mod tasks;
mod upkeep;
mod watch;
pub(crate) mod wire;

use std::{
    convert::Infallible,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Extension, Router,
    body::Bytes,
    http::{HeaderValue, Method, Request, StatusCode, Uri, header},
    response::{IntoResponse, Response},
    routing::get,
};
pub use error::ApiError;
#[cfg(feature = "grpc")]
pub(crate) use guard::check_token;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
pub(crate) use request::{Body, Id, Options, read_body};
pub use room::BodyRoom;
pub(crate) use sse::MAX_STREAMS;
pub(crate) use tasks::Task;
use tokio::{
    io::{self, AsyncWriteExt},
    time::timeout,
};
use tokio_util::sync::CancellationToken;
use tower_service::Service;
use utoipa::openapi::{
    Info, OpenApi, Paths, SecurityRequirement,
    security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};
pub use watch::UpdateJson;
pub(crate) use watch::Watches;

use crate::{app::App, buckets, lantern, listener::Stream, metrics, web};

/// How long a connection may take over a request's headers, or lie idle before them.
pub(crate) const HEADER_TIME: Duration = Duration::from_secs(120);
/// How long a client may go on sending after the last answer.
const LINGER: Duration = Duration::from_secs(30);
const MAX_HEADER_BYTES: usize = 64 * 1024;

pub(crate) type Shared = axum::extract::State<Arc<App>>;

/// Every route, with the service's `own`. The OpenAPI document comes from the same list.
pub(crate) fn router(app: &Arc<App>, own: Router) -> Router {
    let info = Info::new(app.name.as_str(), env!("CARGO_PKG_VERSION"));
    let (router, mut document) = OpenApiRouter::with_openapi(OpenApi::new(info, Paths::new()))
        .routes(routes!(submissions::submit, submissions::history))
        .routes(routes!(submissions::status))
        .routes(routes!(submissions::cancel))
        .routes(routes!(tasks::of_submission))
        .routes(routes!(explain::explain))
        .routes(routes!(explain::dry_run))
        .routes(routes!(events::follow))
        .routes(routes!(watch::start))
        .routes(routes!(watch::edit))
        .routes(routes!(query::query))
        .merge(lantern::routes())
        .routes(routes!(files::download))
        .routes(routes!(upkeep::forget))
        .routes(routes!(upkeep::gc))
        .routes(routes!(tasks::registered))
        .routes(routes!(cluster::overview))
        .routes(routes!(service::health))
        .routes(routes!(service::metrics))
        .merge(web::routes(app))
        .split_for_parts();
    document.merge(<buckets::Routes as utoipa::OpenApi>::openapi());
    let name = app.name.clone();
    if app.access.needs_token() {
        let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
        document.components.get_or_insert_default().add_security_scheme("token", bearer);
        document.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    }
    let document = Bytes::from(document.to_json().unwrap_or_default());
    router
        .route("/openapi.json", get(async || wire::json_bytes(document)))
        .with_state(Arc::clone(app))
        .merge(own.layer(Extension(app.body_room.clone())))
        .fallback(async move |uri: Uri| {
            let message = format!(
                "there is no {}; the buckets are under /{name}, and /openapi.json lists the routes",
                uri.path()
            );
            refuse(&uri, ApiError::not_found(message))
        })
        .method_not_allowed_fallback(async |method: Method, uri: Uri| {
            ApiError::not_allowed(&method, &uri)
        })
}

/// An error that no route has made, in the form that clients of `uri` expect.
fn refuse(uri: &Uri, error: ApiError) -> Response {
    match lantern::owns(uri.path()) {
        true => lantern::Failure::from(error).into_response(),
        false => error.into_response(),
    }
}

/// Serves one connection. If the client goes, so does the request that it was waiting for.
pub(crate) async fn converse(app: Arc<App>, router: Router, mut stream: Stream) {
    let stopping = app.stopping.child_token();
    answer_all(&app, router, &mut stream, &stopping).await;
    // Closing with input unread resets the connection, and many clients read a refusal only once
    // they have sent their whole body.
    let discard = async {
        stream.shutdown().await.ok();
        io::copy(&mut stream, &mut io::sink()).await
    };
    stopping.run_until_cancelled(timeout(LINGER, discard)).await;
}

async fn answer_all(app: &App, router: Router, stream: &mut Stream, stopping: &CancellationToken) {
    let service = service_fn(|request| answer(app, &router, request));
    let mut connection = pin!(
        http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIME)
            .max_header_size(MAX_HEADER_BYTES)
            .max_buf_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
    );
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

async fn answer(
    app: &App,
    router: &Router,
    request: Request<Incoming>,
) -> Result<Response, Infallible> {
    let began = Instant::now();
    let is_for_buckets = buckets::serves(app, request.uri());
    let operation = match (request.method(), request.uri().path()) {
        (method, _) if is_for_buckets => buckets::operation(method),
        (&Method::POST, "/v1/submissions") => "submit",
        (&Method::POST, "/v1/query") => "query",
        _ => "other",
    };
    let mut response = match guard::check(&app.access, &request) {
        Ok(()) if is_for_buckets => {
            buckets::answer(app, request.map(axum::body::Body::new)).await.into_response()
        }
        Ok(()) => router.clone().call(request).await?,
        Err(refusal) => refuse(request.uri(), refusal),
    };
    let no_sniffing = HeaderValue::from_static("nosniff");
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, no_sniffing);
    let result = match response.status() {
        StatusCode::TOO_MANY_REQUESTS => "busy",
        status if status.is_client_error() => "refused",
        status if status.is_server_error() => "failed",
        _ => "ok",
    };
    app.metrics.observe(metrics::Request { protocol: "HTTP", operation, result }, began.elapsed());
    Ok(response)
}

/// Does work that grows with a graph off the async threads.
pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ApiError> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| cypherflow::Error::Internal(error.to_string()).into())
}
