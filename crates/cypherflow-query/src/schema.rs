//! The commands that declare and list indexes and constraints.

use cypherflow_cypher::{
    Types,
    ast::{Name, SchemaCommand},
};
use cypherflow_graph::{GraphRead, IndexDefinition, Value};

use crate::{
    Error, ErrorKind, Stats,
    compile::{label_set, symbol},
    error::Result,
    run::Access,
};

/// The columns of a listing.
pub(crate) const COLUMNS: [(&str, Types); 4] = [
    ("name", Types::STRING),
    ("type", Types::STRING),
    ("labelsOrTypes", Types::LIST),
    ("properties", Types::LIST),
];

pub(crate) fn is_listing(command: &SchemaCommand) -> bool {
    matches!(command, SchemaCommand::ShowIndexes | SchemaCommand::ShowConstraints)
}

/// The constraints, or else every index, those behind constraints included.
pub(crate) fn list(graph: &dyn GraphRead, constraints: bool) -> Vec<Vec<Value>> {
    let mut indexes = graph.indexes();
    indexes.retain(|index| index.unique || !constraints);
    indexes.sort_by(|a, b| a.name.cmp(&b.name));
    let row = |IndexDefinition { name, label, keys, unique }| {
        let kind = if unique { "UNIQUENESS" } else { "LOOKUP" };
        vec![name.into(), kind.into(), [label].into(), keys.iter().copied().collect()]
    };
    indexes.into_iter().map(row).collect()
}

pub(crate) fn run(command: &SchemaCommand, mut access: Access) -> Result<(Vec<Vec<Value>>, Stats)> {
    let (mut all, mut stats) = (access.graph().indexes(), Stats::default());
    match command {
        SchemaCommand::ShowIndexes => return Ok((list(access.graph(), false), stats)),
        SchemaCommand::ShowConstraints => return Ok((list(access.graph(), true), stats)),
        SchemaCommand::CreateIndex { name, if_not_exists, label, properties } => {
            let index = define(name, label, properties, false)?;
            stats.indexes_added = add(&mut all, index, *if_not_exists)?.into();
        }
        SchemaCommand::CreateConstraint { name, if_not_exists, label, property } => {
            let index = define(name, label, std::slice::from_ref(property), true)?;
            stats.constraints_added = add(&mut all, index, *if_not_exists)?.into();
        }
        SchemaCommand::DropIndex { name, if_exists } => {
            stats.indexes_removed = remove(&mut all, name, false, *if_exists)?.into();
        }
        SchemaCommand::DropConstraint { name, if_exists } => {
            stats.constraints_removed = remove(&mut all, name, true, *if_exists)?.into();
        }
    }
    if !stats.is_empty() {
        access.writer()?.set_indexes(all)?;
    }
    Ok((Vec::new(), stats))
}

fn noun(unique: bool) -> &'static str {
    if unique { "constraint" } else { "index" }
}

fn define(
    name: &Option<Name>,
    label: &Name,
    keys: &[Name],
    unique: bool,
) -> Result<IndexDefinition> {
    let keys = label_set(keys)?;
    let generated = || {
        let keys: Vec<_> = keys.iter().map(|key| key.as_str()).collect();
        format!("{}_{label}_{}", noun(unique), keys.join("_"))
    };
    let name = name.as_ref().map_or_else(generated, Name::to_string);
    Ok(IndexDefinition { name, label: symbol(label)?, keys, unique })
}

fn add(all: &mut Vec<IndexDefinition>, new: IndexDefinition, may_exist: bool) -> Result<bool> {
    let subject = |index: &IndexDefinition| (index.label, index.keys, index.unique);
    match all.iter().find(|old| old.name == new.name || subject(old) == subject(&new)) {
        None => {
            all.push(new);
            Ok(true)
        }
        Some(_) if may_exist => Ok(false),
        Some(IndexDefinition { name, unique, .. }) => {
            let message = format!("{} `{name}` has that name or covers the same", noun(*unique));
            Err(Error::new(ErrorKind::Schema, message + "; add IF NOT EXISTS to allow it"))
        }
    }
}

fn remove(
    all: &mut Vec<IndexDefinition>,
    name: &Name,
    unique: bool,
    may_lack: bool,
) -> Result<bool> {
    let before = all.len();
    all.retain(|index| index.name != name.as_str() || index.unique != unique);
    if all.len() == before && !may_lack {
        let message = format!("there is no {} named `{name}`", noun(unique));
        return Err(Error::new(ErrorKind::Schema, message).at(name.span));
    }
    Ok(all.len() < before)
}
