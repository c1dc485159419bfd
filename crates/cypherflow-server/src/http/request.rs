//! Reading requests, within the limits, with errors in the same form as all others.

use std::{sync::Arc, time::Duration};

use axum::{
    body::HttpBody,
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, Uri, request::Parts},
};
use cypherflow::{Params, SubmissionId, Value};
use futures_util::StreamExt;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::sync::OwnedSemaphorePermit;

use super::{ApiError, off_thread, room::SMALL, wire::Style};
use crate::{app::App, typed};

/// The longest pause within a body.
const PAUSE: Duration = Duration::from_secs(30);
const BOM: &[u8] = "\u{feff}".as_bytes();

/// A JSON body. Its room is held for as long as this lives.
pub(crate) struct Body<T>(pub T, pub Option<OwnedSemaphorePermit>);

impl<T: DeserializeOwned + Send + 'static> FromRequest<Arc<App>> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, ApiError> {
        Self::read(request.into_body(), app).await
    }
}

impl<T: DeserializeOwned + Send + 'static> Body<T> {
    pub async fn read(body: axum::body::Body, app: &App) -> Result<Self, ApiError> {
        let (bytes, room) = read_body(body, app).await?;
        let is_small = bytes.len() <= SMALL;
        let parse = move || serde_json::from_slice(bytes.strip_prefix(BOM).unwrap_or(&bytes));
        let parsed = if is_small { parse() } else { off_thread(parse).await? };
        let malformed =
            |error| ApiError::bad_request(format!("cannot read the JSON body: {error}"));
        Ok(Self(parsed.map_err(malformed)?, room))
    }
}

pub(crate) async fn read_body(
    body: axum::body::Body,
    app: &App,
) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), ApiError> {
    let limit = app.limits.body;
    let check = |size: usize| match size > limit {
        true => {
            let message = format!("the body has more than {limit} bytes, the limit");
            Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message))
        }
        false => Ok(()),
    };
    let declared = body.size_hint().exact().map(|size| size.try_into().unwrap_or(usize::MAX));
    check(declared.unwrap_or(0))?;

    let (mut chunks, mut bytes, mut room) = (body.into_data_stream(), Vec::new(), None);
    while declared != Some(bytes.len()) {
        let stalled = |_| ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive");
        let Some(chunk) = tokio::time::timeout(PAUSE, chunks.next()).await.map_err(stalled)? else {
            break;
        };
        let chunk =
            chunk.map_err(|error| ApiError::bad_request(format!("the body broke off: {error}")))?;
        check(bytes.len() + chunk.len())?;
        if bytes.len() + chunk.len() > SMALL && room.is_none() {
            room = app.body_room.take(declared.unwrap_or(limit))?;
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, room))
}

/// The query string.
pub(crate) struct Options<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Options<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::of(&parts.uri).map(Self)
    }
}

impl<T: DeserializeOwned> Options<T> {
    pub fn of(uri: &Uri) -> Result<T, ApiError> {
        let read = Query::try_from_uri(uri).map(|Query(options)| options);
        read.map_err(|rejection| ApiError::bad_request(rejection.body_text()))
    }
}

/// The submission that the path names.
pub(crate) struct Id(pub SubmissionId);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let text = Path::<String>::from_request_parts(parts, state).await;
        let Path(text) = text.map_err(|rejection| ApiError::bad_request(rejection.body_text()))?;
        let unknown = |_| ApiError::not_found(format!("`{text}` is not the id of a submission"));
        text.parse().map(Self).map_err(unknown)
    }
}

/// The `params` of a request, with no integer rounded.
#[derive(Default)]
pub(crate) struct RawParams(Option<Arc<cypherflow::Map>>);

impl<'de> Deserialize<'de> for RawParams {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let refuse =
            |why: &dyn std::fmt::Display| serde::de::Error::custom(format!("`params`: {why}"));
        match cypherflow::parse_json(<&RawValue>::deserialize(from)?.get()) {
            Ok(Value::Map(entries)) => Ok(Self(Some(entries))),
            Ok(Value::Null) => Ok(Self(None)),
            Ok(other) => Err(refuse(&format!("expected an object, found {}", other.type_name()))),
            Err(error) => Err(refuse(&error)),
        }
    }
}

impl RawParams {
    pub fn read(self, style: Style) -> Result<Params, ApiError> {
        let read = |(name, value): (&cypherflow::ArcStr, &Value)| {
            let value = if style.typed { typed::untag(value) } else { Ok(value.clone()) };
            let malformed = |error| ApiError::bad_request(format!("parameter `{name}`: {error}"));
            Ok((name.to_string(), value.map_err(malformed)?))
        };
        self.0.iter().flat_map(|entries| entries.iter()).map(read).collect()
    }
}
