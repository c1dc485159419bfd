//! A large submission's nodes in groups, by the tasks that fit them and by depth.
//!
//! Only expansions change either, so a page can draw the groups and then update their counts.

use std::{cmp::Reverse, collections::BTreeMap};

use cypherflow::{Labels, SubmissionGraph, TaskState};
use petgraph::{algo::kosaraju_scc, graph::DiGraph};
use serde::Serialize;
use utoipa::ToSchema;

use super::{MAX_RELATIONSHIPS, Reach, was_eligible};

/// The nodes that have inputs are split into up to this many ranges of depth.
const BANDS: u64 = 3;
/// Smaller groups than the largest this many are merged, within their band.
const MAX_GROUPS: usize = 30;
const EXAMPLES: usize = 5;

#[derive(Default, Serialize, ToSchema)]
pub(super) struct Summary {
    groups: Vec<Group>,
    /// The relationships between different groups.
    links: Vec<GroupLink>,
}

#[derive(Serialize, ToSchema)]
struct Group {
    /// The rarest of the tasks that were eligible for its nodes, or else their labels.
    name: String,
    /// The least and the greatest length of the longest path into one of them.
    depths: [u32; 2],
    size: usize,
    states: Vec<Share>,
}

/// The nodes of a group that are in one state.
#[derive(Serialize, ToSchema)]
struct Share {
    /// That of the task that has got furthest, or `Given`.
    state: String,
    size: usize,
    /// The numbers of a few, from the first to the last.
    examples: Vec<u32>,
}

#[derive(Serialize, ToSchema)]
struct GroupLink {
    /// A place in `groups`.
    from: usize,
    to: usize,
    size: usize,
}

/// What is known of one node.
#[derive(Clone, Default)]
struct Standing<'a> {
    /// The rarest of the tasks that were eligible for it, and how vague they are.
    eligible: Vec<&'a str>,
    vagueness: Option<usize>,
    /// The state of a task that produces it or yet may; failing that, NotEligible.
    state: Option<TaskState>,
}

impl Summary {
    pub fn of(graph: &SubmissionGraph, reach: &Reach) -> Self {
        let (depths, standings) = (depths(graph), standings(graph, reach));
        let members = members(graph, &depths, &standings);
        let mut group_of = vec![0; graph.nodes.len()];
        for (group, nodes) in members.values().enumerate() {
            nodes.iter().for_each(|&node| group_of[node as usize] = group);
        }
        let group = |((_, name), nodes): (_, Vec<u32>)| {
            let depths = nodes.iter().map(|&node| depths[node as usize]);
            let depths = [depths.clone().min(), depths.max()].map(Option::unwrap_or_default);
            Group { name, depths, size: nodes.len(), states: shares(&nodes, &standings) }
        };
        Self { groups: members.into_iter().map(group).collect(), links: links(graph, &group_of) }
    }
}

/// The nodes of each band and name.
fn members(
    graph: &SubmissionGraph,
    depths: &[u32],
    standings: &[Standing],
) -> BTreeMap<(u64, String), Vec<u32>> {
    let deepest = u64::from(depths.iter().copied().max().unwrap_or(0).max(1));
    let mut alike = BTreeMap::<_, Vec<u32>>::new();
    for (node, Standing { eligible, .. }) in standings.iter().enumerate() {
        let band = (u64::from(depths[node]) * BANDS).div_ceil(deepest);
        let labels =
            if eligible.is_empty() { graph.nodes[node].record.labels } else { Labels::default() };
        let labels = Vec::from_iter(labels.iter().map(|label| label.as_str()));
        alike.entry((band, eligible, labels)).or_default().push(node as u32);
    }
    let mut alike = Vec::from_iter(alike);
    alike.sort_by_key(|(_, nodes)| Reverse(nodes.len()));

    let mut members = BTreeMap::<_, Vec<u32>>::new();
    for (place, ((band, tasks, labels), nodes)) in alike.into_iter().enumerate() {
        let name = match () {
            _ if place >= MAX_GROUPS => "Others".into(),
            _ if !tasks.is_empty() => tasks.join(", "),
            _ if !labels.is_empty() => format!(":{}", labels.join(":")),
            _ => "No label".into(),
        };
        members.entry((band, name)).or_default().extend(nodes);
    }
    members
}

fn standings<'a>(graph: &'a SubmissionGraph, reach: &Reach) -> Vec<Standing<'a>> {
    let mut standings = vec![Standing::default(); graph.nodes.len()];
    for task in &graph.tasks {
        let (standing, vagueness) = (&mut standings[task.node as usize], reach.vagueness(task));
        if was_eligible(task) && standing.vagueness.is_none_or(|least| vagueness <= least) {
            if standing.vagueness.replace(vagueness) != Some(vagueness) {
                standing.eligible.clear();
            }
            standing.eligible.push(&task.name);
        }
        let states = standing.state.into_iter().chain([task.state]);
        standing.state = states.max_by_key(|&state| (state != TaskState::NotEligible, state));
    }
    standings
}

/// The longest path into each node. The nodes of a cycle count as one.
fn depths(graph: &SubmissionGraph) -> Vec<u32> {
    let mut flow = DiGraph::<(), ()>::with_capacity(graph.nodes.len(), graph.relationships.len());
    for _ in &graph.nodes {
        flow.add_node(());
    }
    flow.extend_with_edges(graph.relationships.iter().map(|rel| (rel.from, rel.to)));
    let mut depths = vec![0; graph.nodes.len()];
    for cycle in kosaraju_scc(&flow).iter().rev() {
        let depth = cycle.iter().map(|node| depths[node.index()]).max().unwrap_or(0);
        for next in cycle.iter().flat_map(|&node| flow.neighbors(node)) {
            depths[next.index()] = depths[next.index()].max(depth + 1);
        }
        cycle.iter().for_each(|node| depths[node.index()] = depth);
    }
    depths
}

fn shares(nodes: &[u32], standings: &[Standing]) -> Vec<Share> {
    let mut by_state = BTreeMap::<_, Vec<u32>>::new();
    for &node in nodes {
        by_state.entry(standings[node as usize].state).or_default().push(node);
    }
    let share = |(state, nodes): (Option<TaskState>, Vec<u32>)| {
        let spread = (0..EXAMPLES).map(|step| nodes[step * (nodes.len() - 1) / (EXAMPLES - 1)]);
        let mut examples = Vec::from_iter(spread);
        examples.dedup();
        let state = state.map_or("Given".into(), |state| state.to_string());
        Share { state, size: nodes.len(), examples }
    };
    by_state.into_iter().map(share).collect()
}

fn links(graph: &SubmissionGraph, group_of: &[usize]) -> Vec<GroupLink> {
    let mut sizes = BTreeMap::<_, usize>::new();
    let ends =
        graph.relationships.iter().map(|rel| [rel.from, rel.to].map(|end| group_of[end as usize]));
    ends.filter(|[from, to]| from != to).for_each(|ends| *sizes.entry(ends).or_default() += 1);
    let mut links =
        Vec::from_iter(sizes.into_iter().map(|([from, to], size)| GroupLink { from, to, size }));
    links.sort_by_key(|link| Reverse(link.size));
    links.truncate(MAX_RELATIONSHIPS);
    links
}
