//! Buckets over REST, at `/{db}/{bucket}/{key}`, where db is the service's name.
//!
//! These requests do not pass through the router: no name can be mistaken for one of its patterns, and
//! a read costs little more than its lookup.

mod headers;
mod keys;
mod listing;

use std::borrow::Cow;

use axum::{
    body::Body,
    http::{Method, Request, StatusCode, Uri},
    response::Response,
};
use cypherflow::buckets::BucketError;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use utoipa::OpenApi;

use crate::{ApiError, ServeError, app::App};

/// How the server's other paths start, and the names that no path can start with.
const TAKEN: [&str; 10] =
    ["v1", "assets", "pages", "metrics", "healthz", "openapi.json", "index.html", "", ".", ".."];

#[derive(OpenApi)]
#[openapi(paths(
    listing::buckets,
    listing::list,
    listing::declare,
    keys::get,
    keys::put,
    keys::create,
    keys::delete
))]
pub(crate) struct Routes;

pub(crate) fn check_name(name: &str) -> Result<(), ServeError> {
    if TAKEN.contains(&name) { Err(ServeError::BadName(name.into())) } else { Ok(()) }
}

/// Whether the path is under the service's name.
pub(crate) fn serves(app: &App, uri: &Uri) -> bool {
    uri.path().split('/').nth(1).is_some_and(|db| percent_decode_str(db).eq(app.name.bytes()))
}

/// What `/metrics` counts such a request as.
pub(crate) fn operation(method: &Method) -> &'static str {
    if method.is_safe() { "bucket_read" } else { "bucket_write" }
}

pub(crate) async fn answer(app: &App, request: Request<Body>) -> Result<Response, ApiError> {
    let (request, body) = request.into_parts();
    let mut path = request.uri.path().splitn(4, '/').skip(2);
    let (bucket, key) = (decode(path.next())?, decode(path.next())?);
    let mut options = Options::of(&request.uri)?;
    let key = match (key, options.key.take()) {
        (Some(_), Some(_)) => return Err(ApiError::bad_request("the key is given twice")),
        (key, other) => key.or(other.map(Cow::Owned)),
    };
    let bucket = bucket.as_deref().map(|name| app.engine.bucket(name));
    let (method, headers) = (&request.method, &request.headers);
    if options.ttl.is_some() && !(key.is_some() && matches!(*method, Method::PUT | Method::POST)) {
        return Err(ApiError::bad_request("`ttl` goes only with a PUT or POST of a key"));
    }
    match (method, bucket, key.as_deref()) {
        (&Method::GET | &Method::HEAD, Some(bucket), Some(key)) => {
            keys::get(bucket, key, headers).await
        }
        (&Method::GET | &Method::HEAD, Some(bucket), None) => listing::list(bucket, options).await,
        (&Method::GET | &Method::HEAD, None, None) => listing::buckets(app).await,
        (&Method::PUT | &Method::POST, Some(bucket), Some(key)) => {
            let (put, _room) = keys::read_put(app, headers, options.ttl, body).await?;
            match *method {
                Method::PUT => keys::put(bucket, key, put).await,
                _ => keys::create(bucket, key, put).await,
            }
        }
        (&Method::PUT, Some(bucket), None) => listing::declare(app, bucket, body).await,
        (&Method::DELETE, Some(bucket), Some(key)) => keys::delete(bucket, key, headers).await,
        _ => Err(ApiError::not_allowed(method, &request.uri)),
    }
}

/// `None` for an empty part, so that a path may end in a slash.
fn decode(part: Option<&str>) -> Result<Option<Cow<'_, str>>, ApiError> {
    let decode = |part| {
        let malformed = |_| ApiError::bad_request(format!("`{part}` in the path is not UTF-8"));
        percent_decode_str(part).decode_utf8().map_err(malformed)
    };
    part.filter(|part| !part.is_empty()).map(decode).transpose()
}

/// The query string. A misspelt `ttl` must not keep a value for ever, so others are refused.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    key: Option<String>,
    ttl: Option<String>,
    prefix: Option<String>,
    after: Option<String>,
    limit: Option<usize>,
}

impl Options {
    fn of(uri: &Uri) -> Result<Self, ApiError> {
        match uri.query() {
            None => Ok(Self::default()),
            Some(_) => crate::http::Options::of(uri),
        }
    }
}

impl From<BucketError> for ApiError {
    fn from(error: BucketError) -> Self {
        match error {
            BucketError::Exists(_) => Self::new(StatusCode::CONFLICT, error),
            BucketError::Unmet(_) => Self::new(StatusCode::PRECONDITION_FAILED, error),
            BucketError::Engine(error) => error.into(),
        }
    }
}
