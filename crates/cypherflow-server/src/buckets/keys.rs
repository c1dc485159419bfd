//! Reading and writing one key.

use std::time::Duration;

use axum::{
    body::Body,
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use cypherflow::buckets::{Bucket, BucketError, Document, Put, Stored};
use tokio::sync::OwnedSemaphorePermit;
use utoipa::IntoParams;

use super::headers;
use crate::{ApiError, app::App, http::read_body};

/// What `curl -d` sends, whatever the data is.
const UNSTATED: &str = "application/x-www-form-urlencoded";
const UNITS: [(&str, f64); 6] =
    [("", 1.0), ("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0), ("d", 86400.0)];

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes the path")]
struct Place {
    /// The service's name.
    db: String,
    bucket: String,
    /// Any text, percent-encoded.
    key: String,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, rename_all = "kebab-case")]
#[expect(dead_code, reason = "it only describes the headers")]
struct Conditions {
    /// ETags that the key must have one of, or `*` if it must exist.
    if_match: Option<String>,
    /// ETags that it must not have, or `*` if it must not exist.
    if_none_match: Option<String>,
}

/// Read a key's document, as it was put.
#[utoipa::path(get, path = "/{db}/{bucket}/{key}", tag = "buckets", operation_id = "get_key",
    params(Place, Conditions),
    responses(
        (status = 200, body = String, content_type = "*/*", description = "The document, with its ETag"),
        (status = 304, description = "It has an ETag of If-None-Match"),
        (status = 404, body = ApiError, description = "There is no such key"),
        (status = 412, body = ApiError, description = "It has no ETag of If-Match"),
    ))]
pub(super) async fn get(
    bucket: Bucket<'_>,
    key: &str,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    let entry = bucket.get(key).await?.ok_or_else(|| missing(key))?;
    let (condition, version) = (headers::condition(request), entry.version);
    if condition.if_match.is_some_and(|wanted| !wanted.include(Some(version))) {
        return Err(BucketError::Unmet(key.into()).into());
    }
    if condition.if_none_match.is_some_and(|known| known.include(Some(version))) {
        let mut response = StatusCode::NOT_MODIFIED.into_response();
        headers::tag(&mut response, version);
        return Ok(response);
    }
    Ok(headers::document(entry))
}

/// Create a key, or replace its document and expiry. It is on disk when it is answered.
#[utoipa::path(put, path = "/{db}/{bucket}/{key}", tag = "buckets", operation_id = "put_key",
    params(Place, Conditions, ("ttl" = Option<String>, Query, description = "Such as `90`, in seconds, or `2h`")),
    request_body(content = String, content_type = "*/*", description = "JSON or other text"),
    responses(
        (status = 200, description = "It was replaced"),
        (status = 201, description = "It was created"),
        (status = 400, body = ApiError, description = "The request or its JSON is wrong"),
        (status = 412, body = ApiError, description = "A condition does not hold"),
    ))]
pub(super) async fn put(bucket: Bucket<'_>, key: &str, put: Put) -> Result<Response, ApiError> {
    Ok(acknowledge(bucket.put(key, put).await?))
}

/// Create a key that does not exist.
#[utoipa::path(post, path = "/{db}/{bucket}/{key}", tag = "buckets", operation_id = "create_key",
    params(Place, ("ttl" = Option<String>, Query, description = "As for PUT")),
    request_body(content = String, content_type = "*/*", description = "As for PUT"),
    responses(
        (status = 201, description = "It was created"),
        (status = 409, body = ApiError, description = "It exists, and is kept"),
    ))]
pub(super) async fn create(bucket: Bucket<'_>, key: &str, put: Put) -> Result<Response, ApiError> {
    Ok(acknowledge(bucket.create(key, put).await?))
}

/// Delete a key, with its relationships.
#[utoipa::path(delete, path = "/{db}/{bucket}/{key}", tag = "buckets", operation_id = "delete_key",
    params(Place, Conditions),
    responses(
        (status = 200, body = String, content_type = "*/*", description = "The document that it held"),
        (status = 404, body = ApiError, description = "There is no such key"),
        (status = 412, body = ApiError, description = "A condition does not hold"),
    ))]
pub(super) async fn delete(
    bucket: Bucket<'_>,
    key: &str,
    request: &HeaderMap,
) -> Result<Response, ApiError> {
    let deleted = bucket.delete_if(key, headers::condition(request)).await?;
    deleted.map(headers::document).ok_or_else(|| missing(key))
}

/// What a PUT or POST asks for, and the room that its body takes.
pub(super) async fn read_put(
    app: &App,
    request: &HeaderMap,
    ttl: Option<String>,
    body: Body,
) -> Result<(Put, Option<OwnedSemaphorePermit>), ApiError> {
    let ttl = ttl.as_deref().map(duration).transpose()?;
    let (bytes, room) = read_body(body, app).await?;
    let binary = |error| ApiError::bad_request(format!("a value must be text in UTF-8: {error}"));
    let text = str::from_utf8(&bytes).map_err(binary)?;
    let document = match request.get(header::CONTENT_TYPE).map(|it| it.to_str()) {
        None | Some(Ok("" | UNSTATED)) => Document::guess(text),
        Some(Ok(content_type)) => Document { content_type: content_type.into(), body: text.into() },
        Some(Err(_)) => return Err(ApiError::bad_request("the Content-Type is not ASCII")),
    };
    Ok((Put::new(document).ttl(ttl).only_if(headers::condition(request)), room))
}

fn duration(text: &str) -> Result<Duration, ApiError> {
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = UNITS.iter().find(|(name, _)| *name == unit);
    let seconds = number.parse::<f64>().ok().zip(unit).map(|(number, (_, unit))| number * unit);
    let ttl = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    ttl.filter(|ttl| !ttl.is_zero()).ok_or_else(|| {
        ApiError::bad_request(format!(
            "the ttl `{text}` is not a time above zero, such as 90 (seconds), 500ms, 5m, 2h or 7d"
        ))
    })
}

fn acknowledge(Stored { version, is_new }: Stored) -> Response {
    let mut response = if is_new { StatusCode::CREATED } else { StatusCode::OK }.into_response();
    headers::tag(&mut response, version);
    response
}

fn missing(key: &str) -> ApiError {
    ApiError::not_found(format!("the bucket has no key `{key:.200}`"))
}
