//! The headers of conditions, versions and stored documents.

use axum::{
    body::Bytes,
    http::{HeaderMap, HeaderName, HeaderValue, header},
    response::Response,
};
use cypherflow::buckets::{Condition, Entry, Version, Versions};

pub(super) fn condition(headers: &HeaderMap) -> Condition {
    Condition {
        if_match: versions(headers, header::IF_MATCH, ""),
        // Only this one compares weakly (RFC 9110, 13.1).
        if_none_match: versions(headers, header::IF_NONE_MATCH, "W/"),
    }
}

/// A tag that is not one of ours matches nothing.
fn versions(headers: &HeaderMap, name: HeaderName, ignored: &str) -> Option<Versions> {
    headers.get(&name)?;
    let lines = headers.get_all(name).into_iter().filter_map(|line| line.to_str().ok());
    let tags: Vec<_> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
    let version =
        |tag: &&str| tag.strip_prefix(ignored).unwrap_or(tag).trim_matches('"').parse().ok();
    Some(match tags.contains(&"*") {
        true => Versions::Any,
        false => Versions::Among(tags.iter().filter_map(version).collect()),
    })
}

pub(super) fn tag(response: &mut Response, version: Version) {
    if let Ok(tag) = HeaderValue::try_from(format!("\"{version}\"")) {
        response.headers_mut().insert(header::ETAG, tag);
    }
}

/// The entry's document, which a browser shows as text or saves, but never runs.
pub(super) fn document(entry: Entry) -> Response {
    let Entry { document, version, expires_at } = entry;
    let is_inert = ["application/json", "text/plain", "text/plain; charset=utf-8"]
        .contains(&document.content_type.as_str());
    let content_type = HeaderValue::from_str(&document.content_type);
    let mut response = Response::new(Bytes::from_owner(document.body).into());
    tag(&mut response, version);
    let headers = response.headers_mut();
    let unknown = || HeaderValue::from_static("application/octet-stream");
    headers.insert(header::CONTENT_TYPE, content_type.unwrap_or_else(|_| unknown()));
    if !is_inert {
        let policy = HeaderValue::from_static("sandbox; default-src 'none'");
        headers.insert(header::CONTENT_SECURITY_POLICY, policy);
        headers.insert(header::CONTENT_DISPOSITION, HeaderValue::from_static("attachment"));
    }
    if let Some(expires_at) = expires_at {
        headers.insert(HeaderName::from_static("expires-at"), expires_at.into());
    }
    response
}
