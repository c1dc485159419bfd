//! What `export` writes and `import` reads, where the two must agree.

use std::{fmt, path::Path};

use cypherflow::{Labels, Map, Symbol, Value, graph::Contribution};

use crate::arguments::named;

/// The kind of file that `path` names by its extension.
pub(crate) fn by_extension<T: Copy>(kinds: &[(&str, T)], path: &Path) -> Option<T> {
    let extension = path.extension()?.to_str()?;
    let synonyms = [("json", "jsonl"), ("ndjson", "jsonl"), ("gv", "dot")];
    named(kinds, named(&synonyms, extension).unwrap_or(extension))
}

/// The type of the values in a CSV column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ColumnType {
    Text,
    Integer,
    Float,
    Boolean,
    Json,
}

impl ColumnType {
    /// The first name of each type is the one that is written.
    pub const NAMES: &[(&str, Self)] = &[
        ("string", Self::Text),
        ("int", Self::Integer),
        ("float", Self::Float),
        ("boolean", Self::Boolean),
        ("json", Self::Json),
        ("text", Self::Text),
        ("integer", Self::Integer),
        ("long", Self::Integer),
        ("double", Self::Float),
        ("bool", Self::Boolean),
    ];
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES.iter().find(|name| name.1 == *self).map_or("", |name| name.0))
    }
}

/// Whether a name survives a CSV cell or header as it is. Any other is written in JSON.
pub(crate) fn is_plain(name: &str) -> bool {
    !name.is_empty()
        && name == name.trim()
        && !name.starts_with(['[', '"'])
        && !name.contains(|c: char| c == ';' || c.is_control())
}

/// Labels, or a relationship's type, as one cell: `A;B`, or a JSON list if that would be unclear.
pub(crate) fn join_names(names: &[Symbol]) -> String {
    let names = Vec::from_iter(names.iter().map(|name| name.as_str()));
    match names.iter().all(|name| is_plain(name)) {
        true => names.join(";"),
        false => serde_json::Value::from(names).to_string(),
    }
}

pub(crate) fn split_names(cell: &str) -> Result<Vec<Symbol>, String> {
    if cell.starts_with('[') {
        let names: Vec<String> =
            serde_json::from_str(cell).map_err(|_| format!("`{cell}` is not a list of names"))?;
        return names.iter().map(|name| symbol(name)).collect();
    }
    cell.split(';').map(str::trim).filter(|name| !name.is_empty()).map(symbol).collect()
}

/// A name that a file gives.
pub(crate) fn symbol(name: &str) -> Result<Symbol, String> {
    Symbol::try_new(name).map_err(|error| error.to_string())
}

pub(crate) fn label_set(names: impl IntoIterator<Item = Symbol>) -> Result<Labels, String> {
    Labels::try_new(names).map_err(|error| error.to_string())
}

/// The contributions to a weight, as a list of `[weight, expiresAt]`.
pub(crate) fn write_contributions(all: &[Contribution]) -> Value {
    let pair = |&(weight, expires_at): &Contribution| {
        Value::from_iter([Value::Float(weight.into()), expires_at.into()])
    };
    all.iter().map(pair).collect()
}

pub(crate) fn read_contributions(list: &Value) -> Result<Vec<Contribution>, String> {
    let all = list.to::<Vec<(f64, Option<i64>)>>();
    let all = all.map_err(|_| "contributions must be a list of [weight, expiresAt or null]")?;
    Ok(all.into_iter().map(|(weight, expires_at)| (weight as f32, expires_at)).collect())
}

const FLOAT_TAG: &str = "$float";

/// JSON has no NaN or infinity, so those become `{"$float": "NaN"}` and the like. A user's key that
/// could be mistaken for that tag gains a `$`.
pub(crate) fn tag_floats(value: &Value) -> Value {
    match value {
        Value::Float(float) if !float.is_finite() => {
            Map::from([(FLOAT_TAG.into(), value.to_string().into())]).into()
        }
        _ => map_items(value, |key| format!("${key}"), tag_floats),
    }
}

/// Undoes [`tag_floats`].
pub(crate) fn untag_floats(value: &Value) -> Value {
    if let Value::Map(map) = value
        && map.len() == 1
        && let Some(float) = map.get(FLOAT_TAG).and_then(|name| name.as_str()?.parse::<f64>().ok())
    {
        return float.into();
    }
    map_items(value, |key| if key == FLOAT_TAG { key } else { &key[1..] }.into(), untag_floats)
}

fn map_items(value: &Value, rename_tag: fn(&str) -> String, change: fn(&Value) -> Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(change).collect(),
        Value::Map(map) => {
            let entries = map.iter().map(|(key, value)| {
                let is_like_tag =
                    key.strip_suffix(FLOAT_TAG).is_some_and(|lead| lead.bytes().all(|c| c == b'$'));
                (if is_like_tag { rename_tag(key).into() } else { key.clone() }, change(value))
            });
            Map::from_iter(entries).into()
        }
        _ => value.clone(),
    }
}
