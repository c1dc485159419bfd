//! One table for nodes and relationships, with a typed header that `import` reads.

use std::io::{self, Write};

use cypherflow::{Properties, Symbol, Value, graph::Ends};

use super::{Walk, schema::Schema};
use crate::{
    error::Error,
    notation::{ColumnType, is_plain, join_names, tag_floats},
    output::CsvWriter,
};

pub(super) fn write(walk: &Walk<'_>, out: &mut dyn Write) -> Result<(), Error> {
    let (schema, mut csv) = (Schema::merge(Schema::of(walk)?), CsvWriter::new(out));
    [":ID", ":LABEL", ":START_ID", ":END_ID", ":TYPE"].iter().try_for_each(|it| csv.text(it))?;
    schema.0.iter().try_for_each(|(&key, &column_type)| csv.text(&title(key, column_type)?))?;
    let has_contributions = walk.has_contributions();
    if has_contributions {
        csv.text(":CONTRIBUTIONS")?;
    }
    csv.end_row()?;

    let mut row = |first: [&str; 5], properties: &Properties, contributions: Option<Value>| {
        first.iter().try_for_each(|cell| csv.text(cell))?;
        for (&key, &column_type) in &schema.0 {
            match properties.get(key) {
                None => csv.text("")?,
                Some(value) if column_type == ColumnType::Json => csv.json(&tag_floats(value))?,
                Some(value) => csv.value(value)?,
            }
        }
        match contributions {
            Some(all) => csv.json(&all)?,
            None if has_contributions => csv.text("")?,
            None => {}
        }
        csv.end_row()
    };
    walk.nodes(|id, record| {
        row([&id.0.to_string(), &join_names(&record.labels), "", "", ""], &record.properties, None)
    })?;
    walk.relationships(|rel| {
        let Ends { from, rel_type, to } = rel.ends;
        row(
            ["", "", &from.0.to_string(), &to.0.to_string(), &join_names(&[rel_type])],
            &rel.properties,
            walk.contributions(rel.id),
        )
    })?;
    Ok(csv.flush()?)
}

fn title(key: Symbol, column_type: ColumnType) -> io::Result<String> {
    let name =
        if is_plain(key.as_str()) { key.to_string() } else { serde_json::to_string(key.as_str())? };
    Ok(format!("{name}:{column_type}"))
}
