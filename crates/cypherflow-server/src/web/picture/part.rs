//! Some of a submission's nodes, with their tasks and the relationships among them.

use std::collections::{BTreeMap, BTreeSet};

use cypherflow::{SubmissionGraph, TaskState};
use serde::Serialize;
use utoipa::ToSchema;

use super::{MAX_RELATIONSHIPS, Reach};
use crate::web::Content;

/// A neighbourhood has up to this many nodes, within this many steps.
const NEIGHBOURS: usize = 16;
const STEPS: usize = 2;

#[derive(Default, Serialize, ToSchema)]
pub(super) struct Part<'a> {
    /// In the order of their numbers.
    pub nodes: Vec<DrawnNode<'a>>,
    relationships: Vec<DrawnRelationship>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct DrawnNode<'a> {
    number: u32,
    #[serde(flatten)]
    content: Content,
    /// Those that say most about it come first.
    tasks: Vec<NodeTask<'a>>,
    /// How many of its relationships are left out.
    hidden: usize,
}

#[derive(Serialize, ToSchema)]
struct NodeTask<'a> {
    name: &'a str,
    state: String,
    transitions: Vec<String>,
    reason: Option<&'a str>,
    /// The worker that ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    worker: Option<&'a str>,
}

#[derive(Serialize, ToSchema)]
struct DrawnRelationship {
    from: u32,
    to: u32,
    r#type: &'static str,
}

impl<'a> Part<'a> {
    pub fn of(
        graph: &'a SubmissionGraph,
        reach: &Reach,
        numbers: impl IntoIterator<Item = u32>,
    ) -> Self {
        let node = |number: u32| {
            let content = Content::from(&graph.nodes[number as usize].record);
            (number, DrawnNode { number, content, tasks: Vec::new(), hidden: 0 })
        };
        let mut nodes = BTreeMap::from_iter(numbers.into_iter().map(node));
        let mut tasks =
            Vec::from_iter(graph.tasks.iter().filter(|task| nodes.contains_key(&task.node)));
        tasks.sort_by_key(|task| (task.state == TaskState::NotEligible, reach.vagueness(task)));
        for task in tasks {
            if let Some(node) = nodes.get_mut(&task.node) {
                node.tasks.push(NodeTask {
                    name: &task.name,
                    state: task.state.to_string(),
                    transitions: task.transitions.iter().map(|state| state.to_string()).collect(),
                    reason: task.reason.as_deref(),
                    worker: task.worker.as_deref(),
                });
            }
        }
        let mut relationships = Vec::new();
        for rel in &graph.relationships {
            let (from, to) = (rel.from, rel.to);
            let is_inside = nodes.contains_key(&from) && nodes.contains_key(&to);
            if is_inside && relationships.len() < MAX_RELATIONSHIPS {
                relationships.push(DrawnRelationship { from, to, r#type: rel.rel_type.as_str() });
            } else {
                for end in [from, to] {
                    nodes.entry(end).and_modify(|node| node.hidden += 1);
                }
            }
        }
        Self { nodes: nodes.into_values().collect(), relationships }
    }

    /// The nodes nearest to `centre`. Readers go first, so that a hub's many inputs do not hide them.
    pub fn around(graph: &'a SubmissionGraph, reach: &Reach, centre: u32) -> Self {
        let mut near = BTreeSet::from([centre]);
        for _ in 0..STEPS {
            let known = near.clone();
            let forward = graph.relationships.iter().map(|rel| (rel.from, rel.to));
            for (here, there) in forward.clone().chain(forward.map(|(from, to)| (to, from))) {
                if near.len() < NEIGHBOURS && known.contains(&here) {
                    near.insert(there);
                }
            }
        }
        Self::of(graph, reach, near)
    }
}
