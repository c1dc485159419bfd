//! The properties that a graph has, for files that declare them at the top.

use std::collections::BTreeMap;

use cypherflow::{Properties, Symbol, Value};
use foldhash::HashMap;

use super::Walk;
use crate::{error::Error, notation::ColumnType};

/// Each key, with the one type that holds all its values.
pub(super) struct Schema(pub BTreeMap<Symbol, ColumnType>);

impl Schema {
    /// The schemas of the nodes and of the relationships.
    pub fn of(walk: &Walk<'_>) -> Result<[Self; 2], Error> {
        let [mut nodes, mut rels] = [HashMap::default(), HashMap::default()];
        let add = |types: &mut HashMap<_, _>, properties: &Properties| {
            for property in properties.iter() {
                widen(types, property.key, type_of(&property.value));
            }
            Ok(())
        };
        walk.nodes(|_, record| add(&mut nodes, &record.properties))?;
        walk.relationships(|rel| add(&mut rels, &rel.properties))?;
        Ok([nodes, rels].map(|types| Self(types.into_iter().collect())))
    }

    /// One schema that holds the values of both.
    pub fn merge(schemas: [Self; 2]) -> Self {
        let mut types = HashMap::default();
        for (key, column_type) in schemas.into_iter().flat_map(|schema| schema.0) {
            widen(&mut types, key, column_type);
        }
        Self(types.into_iter().collect())
    }
}

fn widen(types: &mut HashMap<Symbol, ColumnType>, key: Symbol, found: ColumnType) {
    let known = types.entry(key).or_insert(found);
    if *known != found {
        *known = ColumnType::Json;
    }
}

fn type_of(value: &Value) -> ColumnType {
    match value {
        // An empty cell means that there is no value.
        Value::String(text) if !text.is_empty() => ColumnType::Text,
        Value::Integer(_) => ColumnType::Integer,
        Value::Float(_) => ColumnType::Float,
        Value::Boolean(_) => ColumnType::Boolean,
        _ => ColumnType::Json,
    }
}
