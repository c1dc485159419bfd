//! How values, rows and counts are written.

use axum::{
    body::Bytes,
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
};
use cypherflow::{Counts, Json, Map, Properties, Rows, Value};
use serde::{Deserialize, Serialize, Serializer};
use utoipa::{IntoParams, ToSchema};

use super::{ApiError, off_thread};
use crate::typed;

/// Up to this many rows are quick enough to write on an async thread.
const FEW_ROWS: usize = 256;

/// How values are written, in the request and in its answer.
#[derive(Clone, Copy, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(crate) struct Style {
    /// Tag the values that plain JSON would lose or blur, such as nodes and large integers.
    #[serde(default)]
    pub typed: bool,
}

impl Style {
    pub fn value(self, value: &Value) -> Styled<&Value> {
        Styled(value, self)
    }

    pub fn properties(self, properties: &Properties) -> Styled<&Properties> {
        Styled(properties, self)
    }

    pub fn row(self, row: &[Value]) -> Styled<&[Value]> {
        Styled(row, self)
    }

    pub fn rows(self, rows: &Rows) -> Styled<&[Vec<Value>]> {
        Styled(rows.values(), self)
    }
}

/// Something to be written in a style.
pub(crate) struct Styled<T>(T, Style);

impl Serialize for Styled<&Value> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.1.typed { typed::tag(self.0).serialize(to) } else { Json(self.0).serialize(to) }
    }
}

impl Serialize for Styled<&Properties> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let entries =
            Map::from_iter(self.0.pairs().map(|(key, value)| (key.as_str().into(), value)));
        to.collect_map(entries.iter().map(|(key, value)| (key.as_str(), self.1.value(value))))
    }
}

impl Serialize for Styled<&[Value]> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.iter().map(|value| self.1.value(value)))
    }
}

impl Serialize for Styled<&[Vec<Value>]> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.iter().map(|row| Styled(row.as_slice(), self.1)))
    }
}

/// How many of a submission's tasks have ended in each state.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "PascalCase")]
#[schema(as = Counts)]
pub(crate) struct ByState {
    computed: u64,
    cached: u64,
    aborted: u64,
    not_eligible: u64,
}

impl From<Counts> for ByState {
    fn from(Counts { computed, cached, aborted, not_eligible }: Counts) -> Self {
        Self { computed, cached, aborted, not_eligible }
    }
}

/// For `serialize_with`.
pub(crate) fn as_text<S: Serializer>(
    it: &impl std::fmt::Display,
    to: S,
) -> Result<S::Ok, S::Error> {
    to.collect_str(it)
}

pub(crate) fn json(document: &impl Serialize) -> Response {
    let mut bytes = Vec::with_capacity(256);
    match serde_json::to_writer(&mut bytes, document) {
        Ok(()) => json_bytes(bytes.into()),
        Err(error) => {
            ApiError::from(cypherflow::Error::Internal(error.to_string())).into_response()
        }
    }
}

pub(crate) fn json_bytes(bytes: Bytes) -> Response {
    let mut response = Response::new(bytes.into());
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Has `write` make an answer with this many rows, off the async threads if they are many.
pub(crate) async fn with_rows<T: Send + 'static>(
    rows: usize,
    write: impl FnOnce() -> T + Send + 'static,
) -> Result<T, ApiError> {
    if rows <= FEW_ROWS { Ok(write()) } else { off_thread(write).await }
}
