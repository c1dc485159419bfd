//! Lays a small graph out in layers, from left to right.

mod layers;
mod place;
#[cfg(test)]
mod tests;

use axum::{http::StatusCode, response::Response};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::http::{ApiError, Body, off_thread, wire};

const MAX_NODES: usize = 200;
const MAX_EDGES: usize = 400;

/// A graph to lay out.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with `nodes` and `edges`")]
pub(super) struct Sketch {
    nodes: Vec<Size>,
    /// Where they form a cycle, the later ones run from right to left.
    edges: Vec<SketchEdge>,
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
struct Size {
    width: u16,
    height: u16,
}

#[derive(Deserialize, ToSchema)]
struct SketchEdge {
    /// A place in `nodes`.
    from: usize,
    to: usize,
    /// The room to keep for its label.
    #[serde(default)]
    label: Size,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Layout {
    width: f64,
    height: f64,
    nodes: Vec<Spot>,
    edges: Vec<Course>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
struct Spot {
    /// Its centre.
    x: f64,
    y: f64,
    /// The width of its layer.
    span: f64,
}

#[derive(Serialize, ToSchema)]
struct Course {
    /// What the edge passes through between its nodes.
    via: Vec<Spot>,
    /// The one of those that holds its label.
    label: Spot,
}

/// Lay a graph of up to 200 nodes and 400 edges out, from left to right.
#[utoipa::path(post, path = "/v1/layout", tag = "web page", request_body = Sketch,
    responses(
        (status = 200, body = Layout, description = "Its nodes and edges, in the same order"),
        (status = 400, body = ApiError, description = "The request is wrong"),
        (status = 413, body = ApiError, description = "The graph is too large"),
    ))]
pub(super) async fn lay_out(Body(sketch, _room): Body<Sketch>) -> Result<Response, ApiError> {
    let (nodes, edges) = (sketch.nodes.len(), sketch.edges.len());
    if nodes > MAX_NODES || edges > MAX_EDGES {
        let message = format!(
            "the graph has {nodes} nodes and {edges} edges; the limits are {MAX_NODES} and {MAX_EDGES}"
        );
        return Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    if let Some(at) = sketch.edges.iter().position(|edge| edge.from.max(edge.to) >= nodes) {
        return Err(ApiError::bad_request(format!(
            "edge {at} names a node beyond the {nodes} given"
        )));
    }
    off_thread(move || wire::json(&sketch.layout())).await
}

impl Sketch {
    fn layout(&self) -> Layout {
        let layers::Layered { sizes, links, chains } = layers::of(self);
        let (spots, width, height) = place::all(&sizes, &links);
        let course = |(edge, chain): (&SketchEdge, layers::Chain)| match chain {
            Some((via, label)) => {
                Course { via: via.iter().map(|&at| spots[at]).collect(), label: spots[label] }
            }
            None => {
                let (from, to) = (spots[edge.from], spots[edge.to]);
                let label = Spot { x: from.x.midpoint(to.x), y: from.y.midpoint(to.y), span: 0.0 };
                Course { via: vec![label], label }
            }
        };
        let edges = self.edges.iter().zip(chains).map(course).collect();
        Layout { width, height, nodes: spots[..self.nodes.len()].to_vec(), edges }
    }
}
