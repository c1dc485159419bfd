//! One line for each element, in the form in which a query's JSON gives it.

use std::io::Write;

use cypherflow::{Node, Properties, Record, Relationship, Value};

use super::Walk;
use crate::{error::Error, notation::tag_floats, output::write_json_line};

pub(super) fn write(walk: &Walk<'_>, mut out: &mut dyn Write) -> Result<(), Error> {
    walk.nodes(|id, record| {
        let record = Record { labels: record.labels, properties: tagged(&record.properties) };
        write_json_line(&mut out, &Value::Node(Node { id, record }.into()))
    })?;
    walk.relationships(|rel| {
        let rel = Relationship { properties: tagged(&rel.properties), ..rel };
        match (walk.contributions(rel.id), Value::Relationship(rel.into())) {
            (Some(contributions), rel) => {
                write_json_line(&mut out, &Weighted { rel, contributions })
            }
            (None, rel) => write_json_line(&mut out, &rel),
        }
    })
}

#[derive(serde::Serialize)]
struct Weighted {
    #[serde(flatten)]
    rel: Value,
    contributions: Value,
}

fn tagged(properties: &Properties) -> Properties {
    properties.iter().map(|property| (property.key, tag_floats(&property.value))).collect()
}
