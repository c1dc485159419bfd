//! Plain Cypher on either graph.

use axum::{extract::State, response::Response};
use cypherflow::{GraphName, Query, Stats, Value};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    ApiError, Body, Options, Shared,
    request::RawParams,
    wire::{self, Style, Styled},
};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `query`")]
pub(super) struct QueryRequest {
    /// One Cypher statement.
    query: String,
    graph: Option<Graph>,
    /// The values of its `$parameters`.
    #[serde(default)]
    #[schema(value_type = Option<Object>)]
    params: RawParams,
}

impl QueryRequest {
    pub(super) fn read(self, style: Style) -> Result<Query<'static>, ApiError> {
        let graph = match self.graph {
            None | Some(Graph::Experience) => GraphName::Experience,
            Some(Graph::Submissions) => GraphName::Submissions,
        };
        Ok(Query::new(self.query).on(graph).params(self.params.read(style)?))
    }
}

/// The default is Experience.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Graph {
    #[serde(alias = "Experience")]
    Experience,
    #[serde(alias = "Submissions")]
    Submissions,
}

#[derive(Serialize, ToSchema)]
pub(super) struct QueryAnswer<'a> {
    columns: &'a [String],
    #[schema(value_type = Vec<Vec<serde_json::Value>>)]
    rows: Styled<&'a [Vec<Value>]>,
    /// After EXPLAIN or PROFILE.
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<String>,
    /// What it changed, if anything, such as `nodesCreated`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, u64>>)]
    stats: Option<&'a Stats>,
}

/// Read either graph, or write facts. It never computes.
///
/// A write is atomic, and on disk when it is answered. If the client goes away, the statement is
/// cancelled.
#[utoipa::path(post, path = "/v1/query", tag = "graphs", params(Style), request_body = QueryRequest,
    responses(
        (status = 200, body = QueryAnswer, description = "Its rows"),
        (status = 400, body = ApiError, description = "The request or its statement is wrong"),
        (status = 413, body = ApiError, description = "Its body is too large"),
        (status = 422, body = ApiError, description = "It failed on the data, or ran out of time or memory"),
        (status = 429, body = ApiError, description = "Too much is running"),
    ))]
pub(super) async fn query(
    State(app): Shared,
    Options(style): Options<Style>,
    Body(request, _room): Body<QueryRequest>,
) -> Result<Response, ApiError> {
    let query = request.read(style)?;
    let rows = app.engine.query(query).await?;
    wire::with_rows(rows.values().len(), move || {
        wire::json(&QueryAnswer {
            columns: rows.columns(),
            rows: style.rows(&rows),
            plan: rows.plan(),
            stats: Some(rows.stats()).filter(|stats| !stats.is_empty()),
        })
    })
    .await
}
