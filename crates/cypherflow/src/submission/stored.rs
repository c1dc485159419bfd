//! A submission as plain data, which is how an expansion is cached.
//!
//! Text is `{expression, parser, params}`, with no parser for the default one. A subgraph is `{nodes,
//! relationships, columns}`, each a list of short lists.

use cypherflow_graph::{ArcStr, Labels, Map, Properties, Record, Value};

use super::{CYPHER, Source, Subgraph, Submission, subgraph::Column};
use crate::{Error, Params};

impl Submission {
    pub(crate) fn into_properties(self) -> Result<Properties, Error> {
        let (expression, parser) = match self.source {
            Source::Text { parser, text } => (text, parser),
            Source::Prepared(prepared) => (prepared.text().clone(), Some(CYPHER)),
            Source::Graph(graph) => return checked(graph.into_properties()?),
            Source::Ast(_) => {
                let why =
                    "an expansion cannot be a syntax tree; give it as Cypher or as a subgraph";
                return Err(Error::Refused(why.into()));
            }
        };
        let params = self.params.iter().map(|(name, value)| (name.into(), value.clone()));
        checked(Properties::from([
            ("expression", Value::from(expression)),
            ("parser", parser.into()),
            ("params", Map::from_iter(params).into()),
        ]))
    }

    /// Undoes [`into_properties`](Self::into_properties).
    pub(crate) fn from_properties(stored: &Properties) -> Result<Self, Error> {
        let text = |name| match stored.named(name) {
            Some(Value::String(text)) => Some(text.clone()),
            _ => None,
        };
        let read = match (text("expression"), stored.named("params")) {
            (Some(expression), Some(Value::Map(params))) => {
                let source = Source::Text { parser: text("parser"), text: expression };
                Some(Self::from(source).params(params_of(params)))
            }
            _ => Subgraph::from_properties(stored).map(Self::from),
        };
        read.ok_or_else(|| Error::Internal("a cached expansion is unreadable".into()))
    }
}

pub(crate) fn params_of(map: &Map) -> Params {
    map.iter().map(|(name, value)| (name.to_string(), value.clone())).collect()
}

fn checked(stored: Properties) -> Result<Properties, Error> {
    stored.check_storable()?;
    Ok(stored)
}

fn as_map(properties: &Properties) -> Value {
    Map::from_iter(properties.pairs().map(|(key, value)| (ArcStr::from(key.as_str()), value)))
        .into()
}

fn as_properties(value: &Value) -> Option<Properties> {
    if let Value::Map(map) = value { Some(Properties::from(&**map)) } else { None }
}

impl Subgraph {
    fn into_properties(self) -> Result<Properties, Error> {
        self.check_keys()?;
        let draft = &self.draft;
        let nodes = (0..draft.node_count()).map(|node| draft.node(node)).map(|node| {
            Value::from([node.labels.iter().copied().collect(), as_map(&node.properties)])
        });
        let rels = (0..draft.rel_count()).map(|rel| {
            let (from, rel_type, to) = draft.rel(rel);
            Value::from([from.into(), rel_type.into(), to.into(), as_map(draft.properties_of(rel))])
        });
        let columns = self.columns.iter().map(|Column { name, node, property }| {
            Value::from([Value::from(name), (*node).into(), (*property).into()])
        });
        Ok(Properties::from([
            ("nodes", nodes.collect::<Value>()),
            ("relationships", rels.collect()),
            ("columns", columns.collect()),
        ]))
    }

    fn from_properties(stored: &Properties) -> Option<Self> {
        let each = |name| Some(stored.named(name)?.as_list()?.iter().map(Value::as_list));
        let mut graph = Self::new();
        for node in each("nodes")? {
            let [labels, properties] = node? else { return None };
            let labels: Labels = Option::from_iter(labels.as_list()?.iter().map(Value::as_str))?;
            graph.draft.add_node(Record::new(labels, as_properties(properties)?));
        }
        let count = graph.draft.node_count();
        let number = |node: &Value| u32::try_from(node.as_i64()?).ok().filter(|&node| node < count);
        for rel in each("relationships")? {
            let [from, rel_type, to, properties] = rel? else { return None };
            let (rel_type, properties) = (rel_type.as_str()?.into(), as_properties(properties)?);
            graph.draft.add_rel(number(from)?, rel_type, number(to)?, properties);
        }
        for column in each("columns")? {
            let [name, node, property] = column? else { return None };
            let (name, property) = (name.as_str()?.into(), property.as_str()?.into());
            graph.columns.push(Column { name, node: number(node)?, property });
        }
        Some(graph)
    }
}
