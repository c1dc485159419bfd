//! The protocol's HTTP routes.

use std::sync::Arc;

use axum::{
    body::HttpBody,
    extract::{FromRequest, Path, Request, State, rejection::PathRejection},
    http::{Method, StatusCode},
    response::Response,
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Failure, each, json, neighbourhood};
use crate::{
    ApiError,
    app::App,
    http::{Body, Options, Shared, wire},
};

const OK: &str = "STATUS_OK";

pub(crate) fn routes() -> OpenApiRouter<Arc<App>> {
    let unimplemented = async |method: Method| {
        let message = format!("this route does not take {method}");
        Failure::from(ApiError::new(StatusCode::NOT_IMPLEMENTED, message))
    };
    let protocol =
        [routes!(illuminate), routes!(get_vertex), routes!(put_vertices), routes!(put_edges)];
    let router = OpenApiRouter::new().routes(routes!(neighbourhood::neighbourhood));
    protocol.into_iter().fold(router, |router, (schemas, paths, methods)| {
        router.routes((schemas, paths, methods.fallback(unimplemented)))
    })
}

/// Whether errors under this path take the protocol's form.
pub(crate) fn owns(path: &str) -> bool {
    let first = path.strip_prefix("/v1/").and_then(|rest| rest.split('/').next());
    matches!(first, Some("illuminate" | "vertices" | "edges"))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Reach {
    /// How many steps to go. 0, the default, gives the seed alone.
    pub step: Option<u32>,
    /// How many of the heaviest ways to follow from each node. 0, the default, means all.
    #[serde(alias = "topK")]
    pub top_k: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct IlluminateResponse {
    graph: json::Graph,
    status: &'static str,
}

#[derive(Serialize, ToSchema)]
struct GetVertexResponse {
    vertex: json::Vertex,
}

#[derive(Default, Deserialize, ToSchema)]
struct PutVertexRequest {
    vertices: Option<Vec<json::Vertex>>,
}

#[derive(Default, Deserialize, ToSchema)]
struct PutEdgeRequest {
    edges: Option<Vec<json::Edge>>,
}

#[derive(Serialize, ToSchema)]
struct PutResponse {
    status: &'static str,
}

/// Get the vertices that outgoing edges lead to from a seed, with those edges and with degrees.
#[utoipa::path(get, path = "/v1/illuminate/{seed}", tag = "lantern",
    params(("seed" = String, Path), Reach),
    responses(
        (status = 200, body = IlluminateResponse, description = "The graph; empty if there is no such seed"),
        (status = 400, body = Failure, description = "An option is wrong, or the graph too large"),
    ))]
async fn illuminate(
    State(app): Shared,
    seed: Result<Path<String>, PathRejection>,
    reach: Result<Options<Reach>, ApiError>,
) -> Result<Response, Failure> {
    let Options(Reach { step, top_k }) = reach?;
    let lantern = app.engine.lantern();
    let found = lantern.illuminate(key(seed)?, step.unwrap_or(0), top_k.unwrap_or(0)).await?;
    let size = found.vertices.len() + found.edges.len();
    let write = || wire::json(&IlluminateResponse { graph: found.into(), status: OK });
    Ok(wire::with_rows(size, write).await?)
}

/// Get one vertex.
#[utoipa::path(get, path = "/v1/vertices/{key}", tag = "lantern", params(("key" = String, Path)),
    responses(
        (status = 200, body = GetVertexResponse, description = "The vertex"),
        (status = 404, body = Failure, description = "It is missing or has expired"),
    ))]
async fn get_vertex(
    State(app): Shared,
    path: Result<Path<String>, PathRejection>,
) -> Result<Response, Failure> {
    let vertex = super::get_vertex(&app.engine, key(path)?).await?.into();
    Ok(wire::json(&GetVertexResponse { vertex }))
}

/// Replace the value and expiration of each vertex, all or none.
#[utoipa::path(put, path = "/v1/vertices", tag = "lantern", request_body = PutVertexRequest,
    responses(
        (status = 200, body = PutResponse, description = "They are on disk"),
        (status = 400, body = Failure, description = "The request is wrong"),
    ))]
async fn put_vertices(State(app): Shared, request: Request) -> Result<Response, Failure> {
    let Body(PutVertexRequest { vertices }, _room) = body(request, &app).await?;
    app.engine.lantern().put(list("vertices", vertices).await?, Vec::new()).await?;
    Ok(wire::json(&PutResponse { status: OK }))
}

/// Add a contribution to the weight of each edge, all or none.
#[utoipa::path(put, path = "/v1/edges", tag = "lantern", request_body = PutEdgeRequest,
    responses(
        (status = 200, body = PutResponse, description = "They are on disk"),
        (status = 400, body = Failure, description = "The request is wrong"),
    ))]
async fn put_edges(State(app): Shared, request: Request) -> Result<Response, Failure> {
    let Body(PutEdgeRequest { edges }, _room) = body(request, &app).await?;
    app.engine.lantern().put(Vec::new(), list("edges", edges).await?).await?;
    Ok(wire::json(&PutResponse { status: OK }))
}

fn key(path: Result<Path<String>, PathRejection>) -> Result<String, ApiError> {
    path.map(|Path(key)| key).map_err(|rejection| ApiError::bad_request(rejection.body_text()))
}

/// No body is the empty message.
async fn body<T: Default + DeserializeOwned + Send + 'static>(
    request: Request,
    app: &Arc<App>,
) -> Result<Body<T>, ApiError> {
    if request.body().is_end_stream() {
        return Ok(Body(T::default(), None));
    }
    Body::from_request(request, app).await
}

async fn list<T: Send + 'static, U: TryFrom<T, Error = cypherflow::Error> + Send + 'static>(
    name: &'static str,
    items: Option<Vec<T>>,
) -> Result<Vec<U>, ApiError> {
    let items = items.unwrap_or_default();
    wire::with_rows(items.len(), move || each(name, items)).await?
}
