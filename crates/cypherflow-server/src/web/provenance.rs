//! Walks back from a result through the derivations that produced it and its inputs.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::ControlFlow,
};

use axum::{extract::State, response::Response};
use cypherflow::{
    Engine, GraphName, Labels, NodeId, Properties, Record, RelId, Symbol, Value,
    graph::{Direction, Ends, GraphRead},
};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Content;
use crate::{
    http::{ApiError, Body, Shared, off_thread, wire},
    typed,
};

/// How many derivations of the start are walked at a time, and how many of each other result.
const PAGE: usize = 5;
const UPSTREAM: usize = 3;
/// How many of the relationships that one derivation read are listed.
const READS: usize = 8;
/// The walk goes no further once it has this many results, or is this many derivations deep.
const ENOUGH: usize = 10;
const DEPTH: usize = 3;

/// A node of Experience, by its id or by its content.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `node` or a `record`")]
pub(super) struct Start {
    /// Its `elementId`.
    node: Option<String>,
    record: Option<Likeness>,
    /// How many of its derivations to skip. Five are walked at a time, oldest first.
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, ToSchema)]
struct Likeness {
    labels: Vec<String>,
    /// All of them, in typed JSON.
    #[schema(value_type = Object)]
    properties: BTreeMap<String, Box<RawValue>>,
}

#[derive(Default, Serialize, ToSchema)]
pub(super) struct Walk {
    /// Each appears once, and the start is the first.
    results: Vec<Reached>,
    derivations: Vec<Derivation>,
}

#[derive(Serialize, ToSchema)]
struct Reached {
    id: String,
    #[serde(flatten)]
    content: Content,
    /// How many derivations produced it.
    derivations: usize,
    /// How many of those are left out.
    omitted: usize,
}

#[derive(Serialize, ToSchema)]
struct Derivation {
    #[serde(flatten)]
    about: About,
    output: String,
    /// The relationships that it read.
    read: Vec<Read>,
    /// How many more it read.
    omitted: usize,
}

#[derive(Deserialize, Serialize, ToSchema)]
struct About {
    key: String,
    task: String,
    version: String,
    /// In milliseconds since 1970.
    time: u64,
    /// In seconds.
    cost: f64,
}

#[derive(Serialize, ToSchema)]
struct Read {
    r#type: &'static str,
    start: String,
    end: String,
    /// In typed JSON, without the engine's.
    #[schema(value_type = Object)]
    properties: Value,
}

/// How a result was made: its derivations, each with what it read, and a few steps further back.
#[utoipa::path(post, path = "/v1/provenance", tag = "web page", request_body = Start,
    responses(
        (status = 200, body = Walk, description = "The derivations, and the results that they join"),
        (status = 400, body = ApiError, description = "The request is wrong"),
        (status = 404, body = ApiError, description = "Experience has no such node"),
    ))]
pub(super) async fn provenance(
    State(app): Shared,
    Body(start, _room): Body<Start>,
) -> Result<Response, ApiError> {
    off_thread(move || {
        // In this order, the snapshot has all that the derivations mention.
        let producers = producers(&app.engine)?;
        let graph = app.engine.snapshot(GraphName::Experience);
        let node = start.find(&*graph)?;
        let node = node.ok_or_else(|| ApiError::not_found("Experience has no such node"))?;
        Ok(wire::json(&Walk::back_from(node, start.offset, &*graph, &producers)?))
    })
    .await?
}

/// The fields of [`About`] for each derivation of each result, oldest first.
type Producers = HashMap<NodeId, Vec<[Value; 5]>>;

fn producers(engine: &Engine) -> Result<Producers, ApiError> {
    let all = "CALL cypherflow.derivations() YIELD output, derivation, task, version, time, cost
               RETURN id(output), derivation, task, version, time, cost";
    let mut producers = Producers::default();
    engine.stream_blocking(all, |_, row| {
        if let Some(([Value::Integer(output)], about)) = row.split_last_chunk() {
            producers.entry(NodeId(*output as u64)).or_default().push(about.clone());
        }
        ControlFlow::Continue(())
    })?;
    Ok(producers)
}

impl Start {
    fn find(&self, graph: &dyn GraphRead) -> Result<Option<NodeId>, ApiError> {
        match (&self.node, &self.record) {
            (Some(id), None) => {
                Ok(id.parse().ok().map(NodeId).filter(|&id| graph.record(id).is_some()))
            }
            (None, Some(likeness)) => Ok(likeness.record()?.and_then(|it| find_equal(graph, &it))),
            _ => Err(ApiError::bad_request("give either `node` or `record`")),
        }
    }
}

impl Likeness {
    /// `None` if it has a name that no node has ever had.
    fn record(&self) -> Result<Option<Record>, ApiError> {
        let mut properties = Properties::default();
        for (name, json) in &self.properties {
            let malformed =
                |why: String| ApiError::bad_request(format!("property `{name}`: {why}"));
            let value =
                cypherflow::parse_json(json.get()).map_err(|it| malformed(it.to_string()))?;
            let value = typed::untag(&value).map_err(|it| malformed(it.to_string()))?;
            let Some(key) = Symbol::existing(name) else { return Ok(None) };
            properties.set(key, value);
        }
        let labels: Option<Labels> =
            self.labels.iter().map(|name| Symbol::existing(name)).collect();
        Ok(labels.map(|labels| Record::new(labels, properties)))
    }
}

fn find_equal(graph: &dyn GraphRead, record: &Record) -> Option<NodeId> {
    let (label, mut candidates) = (record.labels.first().copied(), Vec::new());
    let equal =
        |nodes: &mut Vec<NodeId>| nodes.drain(..).find(|&it| graph.record(it) == Some(record));
    if let Some(first) = record.properties.iter().next() {
        graph.seek(label, first.key, &first.value, &mut candidates);
    }
    // Seeking goes by Cypher's `=`, under which NaN and a list that holds null equal nothing.
    let (mut found, mut position) = (equal(&mut candidates), Some(NodeId(0)));
    while let (None, Some(from)) = (found, position) {
        position = graph.scan(label, from, &mut candidates);
        found = equal(&mut candidates);
    }
    found
}

impl Walk {
    fn back_from(
        start: NodeId,
        offset: usize,
        graph: &dyn GraphRead,
        producers: &Producers,
    ) -> Result<Self, ApiError> {
        let (mut walk, mut reached) = (Self::default(), vec![(start, 0)]);
        while let Some(&(node, depth)) = reached.get(walk.results.len()) {
            let all = producers.get(&node).map_or(&[][..], Vec::as_slice);
            let (skipped, wanted) = match depth {
                0 => (offset, PAGE),
                _ if depth < DEPTH && reached.len() < ENOUGH => (0, UPSTREAM),
                _ => (0, 0),
            };
            let before = walk.derivations.len();
            for fields in all.iter().skip(skipped).take(wanted) {
                let about = About::read(fields)?;
                let rels = reads(graph, node, &fields[0]);
                let listed = &rels[..rels.len().min(READS)];
                for end in listed.iter().flat_map(|(_, ends)| [ends.from, ends.to]) {
                    if reached.iter().all(|&(known, _)| known != end) {
                        reached.push((end, depth + 1));
                    }
                }
                let read = listed.iter().map(|&(rel, ends)| Read::new(graph, rel, ends)).collect();
                let (output, omitted) = (node.0.to_string(), rels.len() - listed.len());
                walk.derivations.push(Derivation { about, output, read, omitted });
            }
            walk.results.push(Reached {
                id: node.0.to_string(),
                content: graph.record(node).unwrap_or(&Record::default()).into(),
                derivations: all.len(),
                omitted: all.len() - (walk.derivations.len() - before),
            });
        }
        Ok(walk)
    }
}

impl About {
    fn read(fields: &[Value; 5]) -> Result<Self, cypherflow::Error> {
        let named = ["key", "task", "version", "time", "cost"].into_iter().zip(fields);
        Value::read_fields(named).map_err(|cause| cypherflow::Error::Internal(cause.to_string()))
    }
}

/// The relationships that a derivation read, nearest first. Each input is a path through the output.
fn reads(graph: &dyn GraphRead, output: NodeId, key: &Value) -> Vec<(RelId, Ends)> {
    let derivation = Symbol::new("derivation");
    let (mut found, mut hops) = (Vec::new(), Vec::new());
    let (mut waiting, mut is_done) = (VecDeque::from([output]), HashSet::default());
    while let Some(node) = waiting.pop_front() {
        if is_done.contains(&node) {
            continue;
        }
        graph.expand(node, Direction::Both, &[], &mut hops);
        hops.retain(|hop| {
            !is_done.contains(&hop.node) && graph.rel_property(hop.rel, derivation) == *key
        });
        hops.sort();
        waiting.extend(hops.iter().map(|hop| hop.node));
        found.extend(hops.drain(..).filter_map(|hop| Some((hop.rel, graph.ends(hop.rel)?))));
        is_done.insert(node);
    }
    found
}

impl Read {
    fn new(graph: &dyn GraphRead, rel: RelId, ends: Ends) -> Self {
        let all = graph.rel_properties(rel);
        let own = all
            .pairs()
            .filter(|(key, _)| !matches!(key.as_str(), "derivation" | "task" | "version"));
        Self {
            r#type: ends.rel_type.as_str(),
            start: ends.from.0.to_string(),
            end: ends.to.0.to_string(),
            properties: typed::tag_properties(&own.collect()),
        }
    }
}
