//! The service's tasks, and those of one submission.

use axum::{extract::State, response::Response};
use cypherflow::{Properties, Spec, TaskReport, TaskState, Value};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{
    ApiError, Id, Options, Shared, off_thread,
    wire::{self, Style, Styled},
};

#[derive(Serialize, ToSchema)]
pub(super) struct Registry<'a> {
    /// The service's name.
    service: &'a str,
    /// The first is the default.
    parsers: Vec<&'a str>,
    tasks: Vec<TaskSpec<'a>>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct TaskSpec<'a> {
    name: &'a str,
    version: Option<&'a str>,
    output: &'a str,
    computed_when: &'a str,
    inputs: Vec<InputSpec<'a>>,
    #[schema(value_type = serde_json::Value)]
    config: Styled<&'a Value>,
    priority: i64,
    volatile: bool,
    /// Those that are set of `timeout`, `retries`, `backoff`, `concurrency`, `slots`, `rate`, `batch` and `ttl`.
    /// Times are in seconds.
    #[schema(value_type = serde_json::Value)]
    policy: Value,
}

#[derive(Serialize, ToSchema)]
struct InputSpec<'a> {
    name: &'a str,
    path: &'a str,
    /// `one`, `optional` or `many`.
    cardinality: String,
    fireable_when: Option<&'a str>,
}

impl<'a> TaskSpec<'a> {
    fn new(spec: &'a Spec, style: Style) -> Self {
        let inputs = spec.inputs.iter().map(|(name, input)| InputSpec {
            name,
            path: &input.path,
            cardinality: input.cardinality.to_string(),
            fireable_when: input.fireable_when.as_deref(),
        });
        Self {
            name: &spec.name,
            version: spec.version.as_deref(),
            output: &spec.output,
            computed_when: &spec.computed_when,
            inputs: inputs.collect(),
            config: style.value(&spec.config),
            priority: spec.priority,
            volatile: spec.volatile,
            policy: spec.policy(),
        }
    }
}

/// List the service's tasks and parsers.
#[utoipa::path(get, path = "/v1/tasks", tag = "service", params(Style),
    responses((status = 200, body = Registry, description = "The tasks")))]
pub(super) async fn registered(
    State(app): Shared,
    Options(style): Options<Style>,
) -> Result<Response, ApiError> {
    app.engine.catch_up().await?;
    let specs = Vec::from_iter(app.engine.tasks());
    Ok(wire::json(&Registry {
        service: &app.name,
        parsers: app.engine.parsers().collect(),
        tasks: specs.iter().map(|spec| TaskSpec::new(spec, style)).collect(),
    }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct TaskFilter {
    /// Only tasks in these states, separated by commas.
    state: Option<String>,
    /// Only tasks with this name.
    name: Option<String>,
    /// Only the tasks of the node with this number.
    node: Option<u32>,
    /// How many of those to skip.
    #[serde(default)]
    offset: usize,
    /// How many to list: 1,000 by default, and at most 100,000.
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct TaskPage<'a> {
    /// How many tasks pass the filters.
    total: usize,
    /// In the order of their ids.
    tasks: Vec<Task<'a>>,
}

#[derive(Serialize, ToSchema)]
pub(crate) struct Task<'a> {
    id: u64,
    name: &'a str,
    version: &'a str,
    /// The number of its node in the submission's graph.
    node: u32,
    state: String,
    /// Every state that it has been in.
    transitions: Vec<String>,
    /// Why it did not produce its node.
    reason: Option<&'a str>,
    /// The key of the derivation that it made or found.
    derivation: Option<String>,
    output: TaskOutput<'a>,
    /// What it logged.
    log: Option<&'a str>,
    /// The worker that ran it, unless it did not run or ran in the engine.
    #[serde(skip_serializing_if = "Option::is_none")]
    worker: Option<&'a str>,
}

/// A task's node, as it stands.
#[derive(Serialize, ToSchema)]
struct TaskOutput<'a> {
    labels: Vec<&'a str>,
    #[schema(value_type = Object)]
    properties: Styled<&'a Properties>,
}

impl<'a> Task<'a> {
    pub fn new(task: &'a TaskReport, style: Style) -> Self {
        Self {
            id: task.id,
            name: &task.name,
            version: &task.version,
            node: task.node,
            state: task.state.to_string(),
            transitions: task.transitions.iter().map(|state| state.to_string()).collect(),
            reason: task.reason.as_deref(),
            derivation: task.derivation.map(|key| key.to_string()),
            log: task.log.as_deref(),
            worker: task.worker.as_deref(),
            output: TaskOutput {
                labels: task.output.labels.iter().map(|label| label.as_str()).collect(),
                properties: style.properties(&task.output.properties),
            },
        }
    }
}

/// List a submission's tasks, with their states and reasons.
#[utoipa::path(get, path = "/v1/submissions/{id}/tasks", tag = "submissions",
    params(("id" = String, Path), TaskFilter, Style),
    responses(
        (status = 200, body = TaskPage, description = "A page of tasks"),
        (status = 400, body = ApiError, description = "A filter is wrong"),
        (status = 404, body = ApiError, description = "It is not in the history"),
        (status = 421, body = ApiError, description = "Another engine of the cluster has it"),
    ))]
pub(super) async fn of_submission(
    State(app): Shared,
    Id(id): Id,
    Options(filter): Options<TaskFilter>,
    Options(style): Options<Style>,
) -> Result<Response, ApiError> {
    let states = filter.state.as_deref().map(read_states).transpose()?;
    let engine = app.engine.clone();
    let answer = off_thread(move || {
        let Some(graph) = engine.submission_graph(id) else { return Ok(None) };
        let passing = graph.tasks.iter().filter(|task| {
            states.as_ref().is_none_or(|states| states.contains(&task.state))
                && filter.name.as_ref().is_none_or(|name| task.name == *name)
                && filter.node.is_none_or(|node| task.node == node)
        });
        let page =
            passing.clone().skip(filter.offset).take(filter.limit.unwrap_or(1000).min(100_000));
        let tasks = page.map(|task| Task::new(task, style)).collect();
        Ok::<_, ApiError>(Some(wire::json(&TaskPage { total: passing.count(), tasks })))
    });
    match answer.await?? {
        Some(answer) => Ok(answer),
        None => Err(ApiError::not_here(&app.engine, id).await),
    }
}

fn read_states(names: &str) -> Result<Vec<TaskState>, ApiError> {
    let read = |name: &str| {
        let state =
            TaskState::ALL.into_iter().find(|it| it.name().eq_ignore_ascii_case(name.trim()));
        state.ok_or_else(|| ApiError::bad_request(format!("`{name}` is not a state of a task")))
    };
    names.split(',').map(read).collect()
}
