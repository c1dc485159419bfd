//! Reads JSON Lines: plain objects, or nodes and relationships as `export` writes them.

use std::sync::Arc;

use cypherflow::{Map, Properties, Record, Value};

use super::{Context, End, Id, KeyColumn, Options, Row, Source, Store};
use crate::{
    error::Error,
    json,
    notation::{label_set, read_contributions, symbol, untag_floats},
    text::Lines,
};

const NODE_FIELDS: &[&str] = &["id", "labels", "properties"];
const RELATIONSHIP_FIELDS: &[&str] = &["id", "type", "start", "end", "properties", "contributions"];
const ONE_A_LINE: &str = "expected one whole JSON object on each line";

pub(super) fn read(source: &Source, context: &Context<'_>, store: Store<'_>) -> Result<(), Error> {
    let mut lines = Lines::new(&source.name, context.bar.counting(source.open()?));
    while let Some(line) = lines.next()? {
        if !line.trim().is_empty() {
            let row = object(line.trim_end()).and_then(|object| row(object, context.options));
            let number = lines.number();
            store(number, row.map_err(|problem| lines.blame(number, problem))?)?;
        }
    }
    Ok(())
}

fn object(line: &str) -> Result<Map, String> {
    match json::parse(line) {
        Ok(Value::Map(object)) => Ok(Arc::unwrap_or_clone(object)),
        _ if line.trim_start().starts_with('[') => {
            Err(format!("{ONE_A_LINE}, found an array; `jq -c '.[]'` converts one"))
        }
        Ok(other) => Err(format!("{ONE_A_LINE}, found {}", other.type_name())),
        Err(problem) if json::is_json(line) => Err(problem),
        Err(problem) => Err(format!("{ONE_A_LINE}: {problem}")),
    }
}

fn row(mut object: Map, options: &Options) -> Result<Row, String> {
    if let Some((from, to)) = &options.ends {
        let ends = [key_end(&object, from)?, key_end(&object, to)?];
        object.retain(|field, _| **field != from.column && **field != to.column);
        options.relationship(ends, None, plain(&object)?, Vec::new())
    } else if !options.labels.is_empty() {
        Ok(Row::Node { id: None, record: Record::new(options.labels, plain(&object)?) })
    } else if object.contains_key("start") || object.contains_key("end") {
        relationship(&object, options)
    } else {
        node(&object)
    }
}

fn plain(object: &Map) -> Result<Properties, String> {
    Properties::try_from_map(object).map_err(|error| error.to_string())
}

fn key_end(object: &Map, column: &KeyColumn) -> Result<End, String> {
    let value = field(object, &column.column).ok_or_else(|| missing(&column.column))?;
    Ok(column.end(value.clone()))
}

fn node(object: &Map) -> Result<Row, String> {
    check_fields(object, NODE_FIELDS)?;
    let labels = field(object, "labels").map(Value::to::<Vec<&str>>).transpose();
    let labels = labels.map_err(|_| "`labels` must be a list of strings")?;
    let labels: Result<Vec<_>, _> = labels.into_iter().flatten().map(symbol).collect();
    let record = Record::new(label_set(labels?)?, properties(object)?);
    Ok(Row::Node { id: id(object, "id")?, record })
}

fn relationship(object: &Map, options: &Options) -> Result<Row, String> {
    check_fields(object, RELATIONSHIP_FIELDS)?;
    let end = |name| id(object, name)?.map(End::Id).ok_or_else(|| missing(name));
    let own_type = field(object, "type").map(|name| name.as_str().ok_or("`type` must be a string"));
    let own_type = own_type.transpose()?.map(symbol).transpose()?;
    let contributions =
        field(object, "contributions").map_or(Ok(Vec::new()), read_contributions)?;
    options.relationship([end("start")?, end("end")?], own_type, properties(object)?, contributions)
}

fn check_fields(object: &Map, known: &[&str]) -> Result<(), String> {
    let Some(unknown) = object.keys().find(|field| !known.contains(&field.as_str())) else {
        return Ok(());
    };
    Err(format!(
        "`{unknown}` is not one of the fields {}; for plain objects add --label, or --type, --from \
         and --to",
        known.join(", ")
    ))
}

fn id(object: &Map, name: &str) -> Result<Option<Id>, String> {
    let name = match field(object, name) {
        None => return Ok(None),
        Some(Value::String(text)) => text.as_str().into(),
        Some(Value::Integer(number)) => number.to_string().into(),
        Some(_) => return Err(format!("`{name}` must be a string or an integer")),
    };
    Ok(Some(Id { group: None, name }))
}

fn properties(object: &Map) -> Result<Properties, String> {
    match field(object, "properties") {
        None => Ok(Properties::default()),
        Some(Value::Map(map)) => {
            map.iter().map(|(key, value)| Ok((symbol(key)?, untag_floats(value)))).collect()
        }
        Some(_) => Err("`properties` must be an object".into()),
    }
}

fn field<'a>(object: &'a Map, name: &str) -> Option<&'a Value> {
    object.get(name).filter(|value| !value.is_null())
}

fn missing(name: &str) -> String {
    format!("the relationship has no `{name}`")
}
