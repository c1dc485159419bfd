//! What to draw of a submission: all of a small one, and a summary or a part of a large one.

mod part;
mod summary;

use std::collections::BTreeMap;

use axum::{extract::State, response::Response};
use cypherflow::{SubmissionGraph, TaskReport, TaskState};
use foldhash::HashMap;
use part::{DrawnNode, Part};
use serde::{Deserialize, Serialize};
use summary::Summary;
use utoipa::{IntoParams, ToSchema};

use crate::http::{ApiError, Id, Options, Shared, off_thread, wire};

/// A submission within all of these is drawn whole.
const MAX_NODES: usize = 120;
const MAX_RELATIONSHIPS: usize = 240;
const MAX_TASKS: usize = 5000;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Focus {
    /// In a large submission, the number of the node whose neighbourhood is wanted.
    around: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Picture<'a> {
    form: Form,
    node_count: usize,
    relationship_count: usize,
    /// How many tasks are in each state.
    states: BTreeMap<String, usize>,
    /// The only node that no relationship leaves, if there is just one.
    sink: Option<DrawnNode<'a>>,
    #[serde(flatten)]
    part: Part<'a>,
    #[serde(flatten)]
    summary: Summary,
}

/// A summary has `groups` and `links`; the others have `nodes` and `relationships`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Form {
    Whole,
    Neighbourhood,
    Summary,
}

/// A submission's graph as it stands: whole up to 120 nodes, and otherwise in groups or around one node.
#[utoipa::path(get, path = "/v1/submissions/{id}/graph", tag = "web page",
    params(("id" = String, Path), Focus),
    responses(
        (status = 200, body = Picture, description = "What to draw"),
        (status = 404, body = ApiError, description = "There is no such submission, or node"),
        (status = 421, body = ApiError, description = "Another engine of the cluster has it"),
    ))]
pub(super) async fn picture(
    State(app): Shared,
    Id(id): Id,
    Options(Focus { around }): Options<Focus>,
) -> Result<Response, ApiError> {
    let engine = app.engine.clone();
    let answer = off_thread(move || {
        let Some(graph) = engine.submission_graph(id) else { return Ok(None) };
        if let Some(node) = around.filter(|&node| node as usize >= graph.nodes.len()) {
            return Err(ApiError::not_found(format!("submission {id} has no node {node}")));
        }
        Ok::<_, ApiError>(Some(wire::json(&Picture::of(&graph, around))))
    });
    match answer.await?? {
        Some(answer) => Ok(answer),
        None => Err(ApiError::not_here(&app.engine, id).await),
    }
}

impl<'a> Picture<'a> {
    fn of(graph: &'a SubmissionGraph, around: Option<u32>) -> Self {
        let (node_count, relationship_count) = (graph.nodes.len(), graph.relationships.len());
        let is_small = node_count <= MAX_NODES
            && relationship_count <= MAX_RELATIONSHIPS
            && graph.tasks.len() <= MAX_TASKS;
        let reach = Reach::of(graph);
        let (form, part, summary) = match around {
            _ if is_small => {
                (Form::Whole, Part::of(graph, &reach, 0..node_count as u32), Summary::default())
            }
            Some(node) => {
                (Form::Neighbourhood, Part::around(graph, &reach, node), Summary::default())
            }
            None => (Form::Summary, Part::default(), Summary::of(graph, &reach)),
        };
        let mut states = BTreeMap::new();
        graph.tasks.iter().for_each(|task| *states.entry(task.state).or_default() += 1);
        let states = states.into_iter().map(|(state, count)| (state.to_string(), count)).collect();
        let sink = only_sink(graph).and_then(|node| Part::of(graph, &reach, [node]).nodes.pop());
        Self { form, node_count, relationship_count, states, sink, part, summary }
    }
}

/// For how many nodes each task was eligible. Of several that fit a node, the rarest says most about it.
struct Reach<'a>(HashMap<&'a str, usize>);

impl<'a> Reach<'a> {
    fn of(graph: &'a SubmissionGraph) -> Self {
        let mut counts = HashMap::default();
        for task in graph.tasks.iter().filter(|task| was_eligible(task)) {
            *counts.entry(task.name.as_str()).or_default() += 1;
        }
        Self(counts)
    }

    /// Less for a task that says more about its node.
    fn vagueness(&self, task: &TaskReport) -> usize {
        if was_eligible(task) { self.0[task.name.as_str()] } else { usize::MAX }
    }
}

fn was_eligible(task: &TaskReport) -> bool {
    task.transitions.then(TaskState::Eligible) == task.transitions
}

fn only_sink(graph: &SubmissionGraph) -> Option<u32> {
    let mut is_left = vec![false; graph.nodes.len()];
    graph.relationships.iter().for_each(|rel| is_left[rel.from as usize] = true);
    let mut sinks = (0..).zip(is_left).filter(|(_, is_left)| !is_left).map(|(node, _)| node);
    sinks.next().filter(|_| sinks.next().is_none())
}
