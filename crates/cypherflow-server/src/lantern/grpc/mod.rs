//! gRPC: a connection, and what every call passes through.

mod calls;
mod frames;
mod messages;

use std::{
    convert::Infallible,
    net::SocketAddr,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use axum::http::{Method, Request, Response, StatusCode, header, request::Parts};
use bytes::Bytes;
use calls::Call;
use frames::Frames;
use futures_util::future::BoxFuture;
use hyper::{body::Incoming, server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::time::timeout;
use tonic::{
    Code, Status,
    body::Body,
    server::{Grpc, UnaryService},
};

use super::Failure;
use crate::{ApiError, app::App, http, listener::Stream, metrics};

/// How many calls one connection may have under way; further ones wait.
const MAX_CALLS: u32 = 256;
/// How long a client has to close a connection that it was asked to, after its last call.
const FAREWELL: Duration = Duration::from_secs(1);

/// Serves one connection. Clients open another by themselves when an idle one has been closed.
pub(crate) async fn converse(app: Arc<App>, stream: Stream, _: SocketAddr) {
    let stopping = app.stopping.child_token();
    // Each call holds a clone, and the service one.
    let was_used = Arc::new(AtomicBool::new(false));
    let is_idle = || !was_used.swap(false, Relaxed) && Arc::strong_count(&was_used) <= 2;
    let used = Arc::clone(&was_used);
    let service = service_fn(move |request| {
        let (app, used) = (Arc::clone(&app), Arc::clone(&used));
        async move {
            let response = answer(app, request).await;
            used.store(true, Relaxed);
            Ok::<_, Infallible>(response)
        }
    });
    let mut connection = pin!(
        http2::Builder::new(TokioExecutor::new())
            .max_concurrent_streams(MAX_CALLS)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service)
    );
    loop {
        match stopping.run_until_cancelled(timeout(http::HEADER_TIME, connection.as_mut())).await {
            Some(Ok(_)) => return,
            Some(Err(_)) if !is_idle() => {}
            _ => break,
        }
    }
    connection.as_mut().graceful_shutdown();
    while timeout(FAREWELL, connection.as_mut()).await.is_err() && !is_idle() {}
}

async fn answer(app: Arc<App>, request: Request<Incoming>) -> Response<Body> {
    let (began, call) = (Instant::now(), Call::at(request.uri().path()));
    let response = match serve(&app, call.map(|it| it.1), request).await {
        Ok(response) => response,
        Err(refusal) => status(refusal).into_http(),
    };
    // Only a failure has its status among the headers.
    let code = response.headers().get("grpc-status").map(|it| Code::from_bytes(it.as_bytes()));
    let result = match code {
        None => "ok",
        Some(Code::ResourceExhausted) => "busy",
        Some(Code::Internal | Code::Unavailable) => "failed",
        Some(_) => "refused",
    };
    let operation = call.map_or("other", |it| it.0);
    app.metrics.observe(metrics::Request { protocol: "gRPC", operation, result }, began.elapsed());
    app.metrics.count_call(operation, result);
    response
}

async fn serve(
    app: &App,
    call: Option<Call>,
    request: Request<Incoming>,
) -> Result<Response<Body>, ApiError> {
    let (head, body) = request.into_parts();
    check(app, &head)?;
    let unknown = || format!("there is no call {}", head.uri.path());
    let call = call.ok_or_else(|| ApiError::new(StatusCode::NOT_IMPLEMENTED, unknown()))?;
    let (bytes, _room) = http::read_body(axum::body::Body::new(body), app).await?;
    let request = Request::from_parts(head, axum::body::Body::from(bytes));
    let mut grpc = Grpc::new(Frames).max_decoding_message_size(app.limits.body);
    Ok(grpc.unary(Unary(app, call), request).await)
}

fn check(app: &App, head: &Parts) -> Result<(), ApiError> {
    // Over TLS a browser speaks HTTP/2 too. It names the page's origin in every POST.
    let kind = head.headers.get(header::CONTENT_TYPE);
    let is_grpc = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/grpc"));
    if head.method != Method::POST || !is_grpc || head.headers.contains_key(header::ORIGIN) {
        let why = "this port takes gRPC calls only, and none from web pages";
        return Err(ApiError::new(StatusCode::FORBIDDEN, why));
    }
    http::check_token(&app.access, &head.headers)
}

fn status(error: ApiError) -> Status {
    let Failure { code, message, .. } = error.into();
    Status::new(code.into(), message)
}

struct Unary<'a>(&'a App, Call);

impl<'a> UnaryService<Bytes> for Unary<'a> {
    type Response = Vec<u8>;
    type Future = BoxFuture<'a, Result<tonic::Response<Vec<u8>>, Status>>;

    fn call(&mut self, request: tonic::Request<Bytes>) -> Self::Future {
        let answer = self.1.answer(&self.0.engine, request.into_inner());
        Box::pin(async { answer.await.map(tonic::Response::new).map_err(status) })
    }
}
