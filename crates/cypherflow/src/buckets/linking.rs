//! Keeping the relationships of references equal to what the documents say.
//!
//! After each statement, the facts that it may have affected are compared with their relationships,
//! and only the differences are written.

use cypherflow_graph::{
    Direction, Ends, Graph, GraphError, GraphRead, GraphWrite, Hop, NodeId, Properties, Record,
    RelId, Symbol, Transaction, Value,
};
use cypherflow_store::FACTS_SPACE;
use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::{
    NAMES, keys,
    references::{Reference, declared},
};

/// Brings the references up to date with what `facts` has changed.
pub(crate) fn relink(facts: &mut Transaction<'_>) -> Result<(), GraphError> {
    let declares = |record: &Record| record.labels.has(NAMES.declaration);
    let graph = facts.graph();
    let mut redeclared = Vec::new();
    for (node, old) in facts.replaced_nodes() {
        redeclared.extend(old.filter(|it| declares(it)).and_then(|it| Reference::read(it).ok()));
        if let Some(new) = graph.node(node).filter(|it| declares(it)) {
            redeclared.push(Reference::read(new).map_err(GraphError::Refused)?);
        }
    }
    let current = declared(graph);
    if current.is_empty() && redeclared.is_empty() {
        return Ok(());
    }
    let known = [&current[..], &redeclared].concat();
    let mut sources = affected(facts, &known);
    for reference in &redeclared {
        keys::for_each(graph, reference.bucket, |node| _ = sources.insert(node.index()));
    }
    sources
        .iter()
        .try_for_each(|node| link(facts, NodeId::new(FACTS_SPACE, node), &current, &known))
}

/// Deletes the references from and to `node`, so that they do not keep it from being deleted.
pub(crate) fn unlink(facts: &mut Transaction<'_>, node: NodeId) -> Result<(), GraphError> {
    if facts.degree(node, Direction::Both) == 0 {
        return Ok(());
    }
    let hops = references_of(facts, node, Direction::Both, &declared(facts.graph()));
    hops.iter().try_for_each(|hop| facts.delete_rel(hop.rel).map(drop))
}

/// The facts whose references may no longer be right.
fn affected(facts: &Transaction<'_>, references: &[Reference]) -> RoaringBitmap {
    let (graph, mut sources) = (facts.graph(), RoaringBitmap::new());
    for (node, old) in facts.replaced_nodes() {
        let new = graph.node(node);
        for reference in references {
            let field = |record| property_in(record, reference.bucket, reference.path.property);
            if field(old) != field(new) {
                sources.insert(node);
            }
            let key = |record| property_in(record, reference.target, NAMES.key)?.as_str();
            if key(old) != key(new) {
                for key in [key(old), key(new)].into_iter().flatten() {
                    add_holders(graph, reference, key, &mut sources);
                }
            }
        }
    }
    for (rel, old) in facts.replaced_rels() {
        for rel in old.into_iter().chain(graph.rel(rel)) {
            let field = || rel.properties().get(NAMES.field).into();
            let from = graph.node(rel.from);
            let is_source = |it: &Reference| from.is_some_and(|from| from.labels.has(it.bucket));
            if references.iter().any(|it| is_source(it) && stands_for(it, rel.rel_type, field)) {
                sources.insert(rel.from);
            }
        }
    }
    sources
}

fn property_in(record: Option<&Record>, label: Symbol, key: Symbol) -> Option<&Value> {
    record.filter(|record| record.labels.has(label))?.properties.get(key)
}

fn add_holders(graph: &Graph, reference: &Reference, key: &str, out: &mut RoaringBitmap) {
    graph.texts_from(reference.bucket, &reference.path, key, |all| {
        out.extend(all.take_while(|(text, _)| text == key).map(|(_, node)| node));
    });
}

fn stands_for(reference: &Reference, rel_type: Symbol, field: impl Fn() -> Value) -> bool {
    reference.rel_type == rel_type && field().as_str() == Some(&reference.field)
}

/// The relationships of `node` that stand for one of `references`.
fn references_of(
    facts: &impl GraphRead,
    node: NodeId,
    direction: Direction,
    references: &[Reference],
) -> Vec<Hop> {
    let mut types: Vec<_> = references.iter().map(|it| it.rel_type).collect();
    types.sort_unstable();
    types.dedup();
    let mut hops = Vec::new();
    if !types.is_empty() {
        facts.expand(node, direction, &types, &mut hops);
    }
    hops.retain(|hop| {
        let field = || facts.rel_property(hop.rel, NAMES.field);
        let stands = |ends: Ends| references.iter().any(|it| stands_for(it, ends.rel_type, field));
        facts.ends(hop.rel).is_some_and(stands)
    });
    hops
}

/// Gives `source` the relationships that the `current` references call for, and no other `known` one.
fn link(
    facts: &mut Transaction<'_>,
    source: NodeId,
    current: &[Reference],
    known: &[Reference],
) -> Result<(), GraphError> {
    let mut old: HashMap<(Ends, Properties), Vec<RelId>> = HashMap::default();
    for Hop { rel, .. } in references_of(facts, source, Direction::Outgoing, known) {
        if let Some(ends) = facts.ends(rel) {
            old.entry((ends, facts.rel_properties(rel))).or_default().push(rel);
        }
    }
    let mut missing = wanted(facts, source, current)?;
    missing.retain(|link| old.get_mut(link).and_then(Vec::pop).is_none());

    let mut spare: HashMap<Ends, Vec<RelId>> = HashMap::default();
    old.into_iter().for_each(|((ends, _), rels)| spare.entry(ends).or_default().extend(rels));
    spare.values_mut().for_each(|rels| rels.sort_unstable_by(|a, b| b.cmp(a)));
    for (ends, properties) in missing {
        match spare.get_mut(&ends).and_then(Vec::pop) {
            Some(rel) => facts.update_rel(rel, properties)?,
            None => _ = facts.create_rel(ends, properties)?,
        }
    }
    spare.into_values().flatten().try_for_each(|rel| facts.delete_rel(rel).map(drop))
}

fn wanted(
    facts: &impl GraphRead,
    from: NodeId,
    all: &[Reference],
) -> Result<Vec<(Ends, Properties)>, GraphError> {
    let (mut links, mut targets) = (Vec::new(), Vec::new());
    let Some(record) = facts.record(from) else { return Ok(Vec::new()) };
    for reference in all.iter().filter(|it| record.labels.has(it.bucket)) {
        reference.path.texts(&record.properties, |key, item| {
            facts.seek(Some(reference.target), NAMES.key, &Value::String(key), &mut targets);
            let ends = |to| Ends { from, rel_type: reference.rel_type, to };
            links.extend(targets.drain(..).map(|to| Ok((ends(to), reference.properties(item)?))));
        });
    }
    links.into_iter().collect()
}
