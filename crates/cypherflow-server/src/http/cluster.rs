//! The cluster that the engine is one of.

use axum::{extract::State, response::Response};
use serde::Serialize;
use utoipa::ToSchema;

use super::{ApiError, Shared, wire};

pub(crate) struct Cluster {
    pub name: String,
    pub members: Box<dyn Fn() -> Vec<Member> + Send + Sync>,
}

/// An engine, a worker, or a process that is both.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    /// Differs for each start.
    pub id: String,
    /// What people call it, and what tasks name as their `worker`.
    pub name: String,
    /// Whether it takes submissions.
    pub is_engine: bool,
    /// The tasks that it computes.
    pub offers: Vec<Offer>,
    /// How many calls it is computing.
    pub busy: usize,
    /// How many it has room for.
    pub capacity: usize,
}

/// One version of a task.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Offer {
    /// The task's name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// The hash of its name, version, config and patterns. A worker must have the same as the engine.
    pub digest: String,
}

#[derive(Serialize, ToSchema)]
struct Overview<'a> {
    /// The cluster's name.
    name: &'a str,
    /// Those that have been heard from within their leases, by name.
    members: Vec<Member>,
    /// The tasks that this engine sends to workers.
    tasks: Vec<Demand>,
}

#[derive(Serialize, ToSchema)]
struct Demand {
    #[serde(flatten)]
    task: Offer,
    /// The names of the members that compute it.
    workers: Vec<String>,
}

/// List the cluster's engines and workers, and who computes each task.
#[utoipa::path(get, path = "/v1/cluster", tag = "service",
    responses(
        (status = 200, body = Overview, description = "The cluster"),
        (status = 404, body = ApiError, description = "The server is in no cluster"),
    ))]
pub(super) async fn overview(State(app): Shared) -> Result<Response, ApiError> {
    let alone =
        || ApiError::not_found("this server is in no cluster; `serve --nats URL` joins one");
    let cluster = app.cluster.as_ref().ok_or_else(alone)?;
    let mut members = (cluster.members)();
    members.sort_by(|a, b| (&a.name, &a.id).cmp(&(&b.name, &b.id)));
    let demand = |task: cypherflow::cluster::Profile| {
        let able = members.iter().filter(|it| it.offers.iter().any(|it| it.digest == task.digest));
        Demand {
            workers: able.map(|member| member.name.clone()).collect(),
            task: Offer { name: task.name, version: task.version, digest: task.digest },
        }
    };
    let tasks = app.engine.remote_tasks().into_iter().map(demand).collect();
    Ok(wire::json(&Overview { name: &cluster.name, members, tasks }))
}
