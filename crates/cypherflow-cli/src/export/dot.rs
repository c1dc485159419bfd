//! Graphviz's DOT, for drawing: each element is captioned with its names and properties.

use std::io::Write;

use cypherflow::Properties;

use super::Walk;
use crate::{
    error::Error,
    output::{printable, shortened},
};

pub(super) fn write(walk: &Walk<'_>, out: &mut dyn Write) -> Result<(), Error> {
    writeln!(out, "digraph {{\n  node [shape=box];")?;
    walk.nodes(|id, record| {
        let caption = caption(record.labels.to_string(), &record.properties);
        writeln!(out, "  n{} [label=\"{caption}\"];", id.0)
    })?;
    walk.relationships(|rel| {
        let caption = caption(rel.ends.rel_type.to_string(), &rel.properties);
        writeln!(out, "  n{} -> n{} [label=\"{caption}\"];", rel.ends.from.0, rel.ends.to.0)
    })?;
    Ok(writeln!(out, "}}")?)
}

fn caption(names: String, properties: &Properties) -> String {
    let properties = properties.iter().map(|it| format!("{}: {}", it.key, it.value));
    let lines = [names].into_iter().filter(|names| !names.is_empty()).chain(properties);
    // Graphviz expands both backslash escapes and HTML entities in a label.
    let escape = |line| {
        printable(&shortened(line)).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    Vec::from_iter(lines.map(escape)).join("\\n")
}
