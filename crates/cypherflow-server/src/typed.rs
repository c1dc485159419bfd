//! JSON that loses nothing, even in a JavaScript client.
//!
//! Plain JSON cannot tell a node from a map, nor in JavaScript `1.0` from `1`, and there it rounds
//! large integers. Typed JSON writes such a value as a map with one key that starts with `$`.
//!
//! ```
//! use cypherflow::Value;
//! use cypherflow_server::typed;
//!
//! let value = Value::from(vec![1.5, 2.0]);
//! assert_eq!(serde_json::to_string(&typed::tag(&value))?, r#"[1.5,{"$float":"2.0"}]"#);
//! assert_eq!(typed::untag(&typed::tag(&value))?, value);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use cypherflow::{
    Labels, Map, Node, NodeId, Path, Properties, Record, RelId, Relationship, Value, graph::Ends,
};

/// JavaScript holds every integer up to this one exactly.
const MAX_EXACT: u64 = (1 << 53) - 1;

/// A map with a key that starts with `$` is not one of the tags.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a well-formed tag; write a map with such a key as {{\"$map\": {{…}}}}")]
pub struct BadTag(String);

/// `value` as plain data that survives JSON.
pub fn tag(value: &Value) -> Value {
    match value {
        Value::Integer(integer) if integer.unsigned_abs() > MAX_EXACT => {
            map([("$int", integer.to_string().into())])
        }
        Value::Float(float) if !float.is_finite() || float.fract() == 0.0 => {
            map([("$float", value.to_string().into())])
        }
        Value::List(items) => items.iter().map(tag).collect(),
        Value::Map(entries) if has_dollar(entries) => map([("$map", tag_entries(entries))]),
        Value::Map(entries) => tag_entries(entries),
        Value::Node(node) => tag_node(node),
        Value::Relationship(rel) => tag_relationship(rel),
        Value::Path(path) => {
            let nodes = path.nodes.iter().map(tag_node).collect();
            let relationships = path.relationships.iter().map(tag_relationship).collect();
            map([("$path", map([("nodes", nodes), ("relationships", relationships)]))])
        }
        plain => plain.clone(),
    }
}

/// An element's properties, each [tagged](tag). Their names are never taken for tags.
pub fn tag_properties(properties: &Properties) -> Value {
    let entries = properties.iter().map(|it| (it.key.as_str().into(), tag(&it.value)));
    Map::from_iter(entries).into()
}

/// Undoes [`tag`].
pub fn untag(value: &Value) -> Result<Value, BadTag> {
    match value {
        Value::List(items) => items.iter().map(untag).collect(),
        Value::Map(entries) => match entries.iter().find(|entry| entry.0.starts_with('$')) {
            None => Ok(untag_entries(entries)?.into()),
            Some((name, content)) => {
                let read = (entries.len() == 1).then(|| read_tag(name, content));
                read.flatten().ok_or_else(|| BadTag(name.to_string()))
            }
        },
        plain => Ok(plain.clone()),
    }
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Value {
    Map::from(entries.map(|(key, value)| (key.into(), value))).into()
}

fn has_dollar(entries: &Map) -> bool {
    entries.keys().any(|key| key.starts_with('$'))
}

fn tag_entries(entries: &Map) -> Value {
    Map::from_iter(entries.iter().map(|(key, value)| (key.clone(), tag(value)))).into()
}

fn tag_node(Node { id, record }: &Node) -> Value {
    let content = map([
        ("id", id.0.to_string().into()),
        ("labels", record.labels.iter().copied().collect()),
        ("properties", tag_properties(&record.properties)),
    ]);
    map([("$node", content)])
}

fn tag_relationship(Relationship { id, ends, properties }: &Relationship) -> Value {
    let content = map([
        ("id", id.0.to_string().into()),
        ("type", ends.rel_type.into()),
        ("start", ends.from.0.to_string().into()),
        ("end", ends.to.0.to_string().into()),
        ("properties", tag_properties(properties)),
    ]);
    map([("$relationship", content)])
}

fn untag_entries(entries: &Map) -> Result<Map, BadTag> {
    entries.iter().map(|(key, value)| Ok((key.clone(), untag(value)?))).collect()
}

fn read_tag(name: &str, content: &Value) -> Option<Value> {
    Some(match name {
        "$int" => Value::Integer(content.as_str()?.parse().ok()?),
        "$float" => Value::Float(content.as_str()?.parse().ok()?),
        "$map" => untag_entries(entries_of(content)?).ok()?.into(),
        "$node" => Value::Node(read_node(content)?.into()),
        "$relationship" => Value::Relationship(read_relationship(content)?.into()),
        "$path" => {
            let each = |list, tag| {
                Some(field(content, list)?.as_list()?.iter().map(move |it| field(it, tag)))
            };
            let nodes = each("nodes", "$node")?.map(|node| read_node(node?));
            let rels = each("relationships", "$relationship")?.map(|rel| read_relationship(rel?));
            let (nodes, relationships): (Vec<_>, Vec<_>) =
                (Option::from_iter(nodes)?, Option::from_iter(rels)?);
            (nodes.len() == relationships.len() + 1)
                .then(|| Value::Path(Path { nodes, relationships }.into()))?
        }
        _ => return None,
    })
}

fn entries_of(value: &Value) -> Option<&Map> {
    if let Value::Map(entries) = value { Some(entries) } else { None }
}

fn field<'a>(of: &'a Value, name: &str) -> Option<&'a Value> {
    entries_of(of)?.get(name)
}

fn read_id(of: &Value, name: &str) -> Option<u64> {
    field(of, name)?.as_str()?.parse().ok()
}

fn read_properties(of: &Value) -> Option<Properties> {
    Some(Properties::from(&untag_entries(entries_of(field(of, "properties")?)?).ok()?))
}

fn read_node(of: &Value) -> Option<Node> {
    let labels: Labels =
        Option::from_iter(field(of, "labels")?.as_list()?.iter().map(Value::as_str))?;
    Some(Node { id: NodeId(read_id(of, "id")?), record: Record::new(labels, read_properties(of)?) })
}

fn read_relationship(of: &Value) -> Option<Relationship> {
    let (from, to) = (NodeId(read_id(of, "start")?), NodeId(read_id(of, "end")?));
    let ends = Ends { from, rel_type: field(of, "type")?.as_str()?.into(), to };
    Some(Relationship { id: RelId(read_id(of, "id")?), ends, properties: read_properties(of)? })
}
