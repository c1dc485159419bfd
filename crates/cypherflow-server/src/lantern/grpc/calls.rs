//! The five calls, from the bytes of a request to those of its answer.

use bytes::Bytes;
use cypherflow::Engine;
use prost::Message;

use super::messages::{
    GetVertexRequest, GetVertexResponse, Graph, IlluminateRequest, IlluminateResponse, OK,
    PutEdgeRequest, PutRequest, PutResponse, PutVertexRequest,
};
use crate::{
    ApiError,
    http::wire,
    lantern::{each, get_vertex},
};

/// About the fewest bytes that a vertex or edge takes.
const ELEMENT_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub(super) enum Call {
    Illuminate,
    GetVertex,
    Put,
    PutVertex,
    PutEdge,
}

impl Call {
    /// The call at this path, and its name.
    pub fn at(path: &str) -> Option<(&'static str, Self)> {
        let name = path.strip_prefix("/graph.v1.LanternService/")?;
        let all = [
            ("Illuminate", Self::Illuminate),
            ("GetVertex", Self::GetVertex),
            ("Put", Self::Put),
            ("PutVertex", Self::PutVertex),
            ("PutEdge", Self::PutEdge),
        ];
        all.into_iter().find(|call| call.0 == name)
    }

    pub async fn answer(self, engine: &Engine, request: Bytes) -> Result<Vec<u8>, ApiError> {
        match self {
            Self::Illuminate => {
                let IlluminateRequest { seed, step, top_k } = decode(request)?;
                let found = engine.lantern().illuminate(seed, step, top_k).await?;
                let size = found.vertices.len() + found.edges.len();
                let answer = |graph| IlluminateResponse { graph, status: OK }.encode_to_vec();
                wire::with_rows(size, move || answer(Some(found.into()))).await
            }
            Self::GetVertex => {
                let GetVertexRequest { key } = decode(request)?;
                let vertex = Some(get_vertex(engine, key).await?.into());
                Ok(GetVertexResponse { vertex }.encode_to_vec())
            }
            Self::Put => put(engine, request, |it: PutRequest| it.graph.unwrap_or_default()).await,
            Self::PutVertex => {
                let graph =
                    |it: PutVertexRequest| Graph { vertices: it.vertices, ..Graph::default() };
                put(engine, request, graph).await
            }
            Self::PutEdge => {
                let graph = |it: PutEdgeRequest| Graph { edges: it.edges, ..Graph::default() };
                put(engine, request, graph).await
            }
        }
    }
}

async fn put<M: Message + Default + 'static>(
    engine: &Engine,
    request: Bytes,
    graph: fn(M) -> Graph,
) -> Result<Vec<u8>, ApiError> {
    let size = request.len() / ELEMENT_BYTES;
    let read = move || {
        let Graph { vertices, edges, .. } = graph(decode(request)?);
        Ok::<_, ApiError>((each("vertices", vertices)?, each("edges", edges)?))
    };
    let (vertices, edges) = wire::with_rows(size, read).await??;
    engine.lantern().put(vertices, edges).await?;
    Ok(PutResponse { status: OK }.encode_to_vec())
}

fn decode<M: Message + Default>(request: Bytes) -> Result<M, ApiError> {
    M::decode(request).map_err(ApiError::bad_request)
}
