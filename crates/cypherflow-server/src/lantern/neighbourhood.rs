//! What lies around any node.

use std::collections::BTreeMap;

use axum::{extract::State, response::Response};
use cypherflow::{NodeId, Value, lantern::Neighbourhood};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::routes::Reach;
use crate::{
    ApiError,
    http::{
        Options, Shared,
        wire::{self, Style, Styled},
    },
};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Seed {
    /// The id of a fact or result.
    node: Option<u64>,
    /// Or the key of a vertex.
    vertex: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Neighbourhood)]
struct Answer<'a> {
    /// The seed, and then the others from near to far.
    #[schema(value_type = Vec<Object>)]
    nodes: Vec<Styled<&'a Value>>,
    #[schema(value_type = Vec<Object>)]
    relationships: Vec<Styled<&'a Value>>,
    /// By each node's id, its distinct neighbours in all of Experience.
    #[schema(inline)]
    degrees: BTreeMap<u64, Degree>,
}

#[derive(Serialize, ToSchema)]
struct Degree {
    r#in: u32,
    out: u32,
}

/// Get what lies around a fact or result, along relationships of any type and direction.
#[utoipa::path(get, path = "/v1/neighbourhood", tag = "graphs", params(Seed, Reach, Style),
    responses(
        (status = 200, body = Answer, description = "The neighbourhood"),
        (status = 400, body = ApiError, description = "An option is wrong, or it is too large"),
        (status = 404, body = ApiError, description = "There is no such node"),
    ))]
pub(super) async fn neighbourhood(
    State(app): Shared,
    Options(seed): Options<Seed>,
    Options(Reach { step, top_k }): Options<Reach>,
    Options(style): Options<Style>,
) -> Result<Response, ApiError> {
    let missing = |what| ApiError::not_found(format!("there is no {what}"));
    let node = match (seed.node, seed.vertex) {
        (Some(id), None) => NodeId(id),
        (None, Some(key)) => {
            let node = app.engine.lantern().node(&*key).await?;
            node.ok_or_else(|| missing(format!("vertex `{key}`")))?
        }
        _ => return Err(ApiError::bad_request("give either `node` or `vertex`")),
    };
    let found = app.engine.illuminate(node, step.unwrap_or(0), top_k.unwrap_or(0)).await?;
    if found.nodes.is_empty() {
        return Err(missing(format!("node {}", node.0)));
    }
    wire::with_rows(found.nodes.len() + found.relationships.len(), move || write(found, style))
        .await
}

fn write(Neighbourhood { nodes, relationships }: Neighbourhood, style: Style) -> Response {
    let degrees =
        nodes.iter().map(|(node, it)| (node.id.0, Degree { r#in: it.incoming, out: it.outgoing }));
    let degrees = degrees.collect();
    let nodes = Vec::from_iter(nodes.into_iter().map(|(node, _)| Value::Node(node.into())));
    let rels = Vec::from_iter(relationships.into_iter().map(|it| Value::Relationship(it.into())));
    let [nodes, relationships] =
        [&nodes, &rels].map(|all| all.iter().map(|it| style.value(it)).collect());
    wire::json(&Answer { nodes, relationships, degrees })
}
