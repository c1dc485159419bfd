//! Keeps out clients without the token, and web pages from elsewhere.
//!
//! A page anywhere can make a browser send requests to a local server, and by DNS rebinding even read
//! the answers. The first shows in `Origin` or `Sec-Fetch-Site`, and the second in `Host`.

use axum::http::{HeaderMap, Method, Request, StatusCode, header};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::ApiError;
use crate::access::Access;

pub(super) fn check<B>(access: &Access, request: &Request<B>) -> Result<(), ApiError> {
    let headers = request.headers();
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let forbid = |why: String| Err(ApiError::new(StatusCode::FORBIDDEN, why));

    // A rebound name is another origin to the browser, so it is never sent the token.
    let authority = text("host").unwrap_or_default();
    if !access.needs_token() && !access.answers_to(host_of(authority)) {
        return forbid(format!(
            "this server does not answer to the host `{authority}`; use localhost, or start it with \
             --allow-host"
        ));
    }
    let is_own = |origin: &str| {
        let from = origin.strip_prefix("http://").or_else(|| origin.strip_prefix("https://"));
        from.is_some_and(|from| from.eq_ignore_ascii_case(authority) || access.lists(host_of(from)))
    };
    let is_foreign = match (text("origin"), text("sec-fetch-site")) {
        (Some(origin), _) => !is_own(origin),
        (None, Some("cross-site" | "same-site")) => {
            let follows_link = text("sec-fetch-dest") == Some("document");
            !(follows_link && request.method() == Method::GET)
        }
        (None, _) => false,
    };
    if is_foreign {
        return forbid("this server takes no requests from pages of another origin".into());
    }

    if request.uri().path() == "/healthz" { Ok(()) } else { check_token(access, headers) }
}

pub(crate) fn check_token(access: &Access, headers: &HeaderMap) -> Result<(), ApiError> {
    if !access.needs_token() || access.admits(token(headers).as_deref()) {
        return Ok(());
    }
    let advice = "this server needs its token, as in `Authorization: Bearer TOKEN`";
    Err(ApiError::new(StatusCode::UNAUTHORIZED, advice))
}

fn host_of(authority: &str) -> &str {
    let split = authority.rsplit_once(':');
    let split = split.filter(|(_, port)| port.bytes().all(|c| c.is_ascii_digit()));
    split.map_or(authority, |(host, _)| host)
}

/// A bearer token, or the password of any user.
fn token(headers: &HeaderMap) -> Option<Vec<u8>> {
    let (scheme, credentials) =
        headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(credentials.trim().into());
    }
    let pair =
        scheme.eq_ignore_ascii_case("basic").then(|| BASE64_STANDARD.decode(credentials.trim()));
    let mut pair = pair?.ok()?;
    Some(pair.split_off(pair.iter().position(|&c| c == b':')? + 1))
}
