//! The LanternDB protocol, over gRPC and as JSON over HTTP, and the neighbourhood of any node.

mod failure;
#[cfg(feature = "grpc")]
pub(crate) mod grpc;
mod json;
mod neighbourhood;
mod routes;

use cypherflow::{Engine, Error, lantern::Vertex};
pub(crate) use failure::Failure;
pub(crate) use routes::{owns, routes};

use crate::ApiError;

async fn get_vertex(engine: &Engine, key: String) -> Result<Vertex, ApiError> {
    engine.lantern().vertex(key).await?.ok_or_else(|| ApiError::not_found("not found"))
}

/// Converts the items of a request's list, and names the one that is wrong.
fn each<T, U: TryFrom<T, Error = Error>>(list: &str, items: Vec<T>) -> Result<Vec<U>, ApiError> {
    let convert = |(at, item)| {
        U::try_from(item).map_err(|why| ApiError::bad_request(format!("{list}[{at}]: {why}")))
    };
    items.into_iter().enumerate().map(convert).collect()
}
