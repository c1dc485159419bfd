//! Walks back from a result through the derivations that produced it and its inputs.

use std::collections::BTreeMap;

use axum::{extract::State, response::Response};
use cypherflow::{
    Bounds, Engine, GraphName, Labels, Lineage, NodeId, Properties, Record, Symbol, Value,
    graph::{GraphRead, Rel},
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Content;
use crate::{
    explained,
    http::{ApiError, Body, Shared, off_thread, wire},
    typed,
};

/// As much as the page draws at a time.
const GLIMPSE: Bounds = Bounds {
    derivations: usize::MAX,
    offset: 0,
    of_start: 5,
    of_others: 3,
    reads: 8,
    depth: 3,
    results: 10,
};
const MAX_DERIVATIONS: usize = 100_000;

/// A node of Experience, by its id or by its content; or a derivation.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `node`, a `record` or a `derivation`")]
pub(super) struct Start {
    /// Its `elementId`.
    node: Option<String>,
    record: Option<Likeness>,
    /// A derivation's key.
    derivation: Option<String>,
    /// Walk back to the givens, through up to this many derivations and at most 100,000.
    limit: Option<usize>,
    /// How many of its derivations to skip. Without a `limit`, five are walked at a time, oldest first.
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

#[derive(Serialize, ToSchema)]
pub(super) struct Walk<'a> {
    /// Each appears once, and the start is the first.
    results: Vec<Reached>,
    derivations: Vec<Step<'a>>,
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
struct Step<'a> {
    #[serde(flatten)]
    about: explained::Derivation<'a>,
    output: String,
    /// The relationships that it read.
    read: Vec<Read>,
    /// How many more it read.
    omitted: usize,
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
    app.engine.catch_up().await?;
    off_thread(move || {
        let bounds = match start.limit {
            Some(limit) => Bounds { derivations: limit.min(MAX_DERIVATIONS), ..Bounds::default() },
            None => GLIMPSE,
        };
        start.answer(&app.engine, Bounds { offset: start.offset, ..bounds })
    })
    .await?
}

impl Start {
    fn answer(&self, engine: &Engine, bounds: Bounds) -> Result<Response, ApiError> {
        let graph = engine.snapshot(GraphName::Experience);
        let node = match (&self.node, &self.record, &self.derivation) {
            (Some(id), None, None) => id.parse().ok().map(NodeId),
            (None, Some(likeness), None) => {
                likeness.record()?.and_then(|it| find_equal(&*graph, &it))
            }
            (None, None, Some(key)) => {
                let found =
                    key.parse().ok().and_then(|key| engine.lineage_of_derivation(key, bounds));
                let unknown = || ApiError::not_found("Experience has no such derivation");
                return Ok(wire::json(&Walk::from(&found.ok_or_else(unknown)?)));
            }
            _ => {
                return Err(ApiError::bad_request("give one of `node`, `record` and `derivation`"));
            }
        };
        let found = node.and_then(|node| Some((node, graph.record(node)?)));
        let (node, record) =
            found.ok_or_else(|| ApiError::not_found("Experience has no such node"))?;
        let lineage = engine.lineage(&[node], bounds);
        let mut walk = Walk::from(&lineage);
        if walk.results.is_empty() {
            // It is a fact.
            let (id, content) = (node.0.to_string(), record.into());
            walk.results.push(Reached { id, content, derivations: 0, omitted: 0 });
        }
        Ok(wire::json(&walk))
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

impl<'a> From<&'a Lineage> for Walk<'a> {
    fn from(Lineage { results, steps, .. }: &'a Lineage) -> Self {
        let id = |place: usize| results[place].id.0.to_string();
        let read = |rel: &Rel| Read {
            r#type: rel.rel_type.as_str(),
            start: id(rel.from as usize),
            end: id(rel.to as usize),
            properties: typed::tag_properties(rel.properties()),
        };
        let reached = results.iter().map(|it| Reached {
            id: it.id.0.to_string(),
            content: (&it.record).into(),
            derivations: it.derivations,
            omitted: it.omitted,
        });
        let steps = steps.iter().map(|it| Step {
            about: (&it.derivation).into(),
            output: id(it.output),
            read: it.reads.iter().map(read).collect(),
            omitted: it.omitted,
        });
        Self { results: reached.collect(), derivations: steps.collect() }
    }
}
