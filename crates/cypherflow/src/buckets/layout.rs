//! A document's layout: its JSON text with a `0` for each value that can be spelt again.
//!
//! Filling it with the document's values gives back the text. Filling it with other values gives those,
//! in as much of the layout as still fits, so it is never out of date.

use cypherflow_graph::{Json, Map, Value};
use foldhash::HashSet;

use super::syntax::{Item, Syntax, scalar};

const BLANK: &str = "0";

/// The layout of a document.
pub(super) fn outline(document: &Item<'_>, out: &mut String) {
    out.push_str(document.before);
    let mut all = |[open, close]: [&str; 2], items: &[Item<'_>], end: &str| {
        out.push_str(open);
        for (at, item) in items.iter().enumerate() {
            out.push_str(comma(at));
            outline(item, out);
        }
        out.extend([end, close]);
    };
    match &document.syntax {
        Syntax::List(items, end) => all(["[", "]"], items, end),
        Syntax::Object(fields, end) => all(["{", "}"], fields, end),
        Syntax::Scalar(text) => {
            // A null stays, because a null field is no property and only the layout knows of it.
            let is_usual = scalar(text).is_some_and(|it| !it.is_null() && compact(&it) == *text);
            out.push_str(if is_usual { BLANK } else { text });
        }
    }
    out.push_str(document.after);
}

/// `value` as JSON, in `layout`.
pub(super) fn fill(layout: &Item<'_>, value: &Value, out: &mut String) {
    out.push_str(layout.before);
    match (&layout.syntax, value) {
        (Syntax::List(items, end), Value::List(values)) => fill_list(items, end, values, out),
        (Syntax::Object(fields, end), Value::Map(map)) => fill_object(fields, end, map, out),
        (Syntax::Scalar(text), _) if *text != BLANK && scalar(text).as_ref() == Some(value) => {
            out.push_str(text);
        }
        _ => out.push_str(&compact(value)),
    }
    out.push_str(layout.after);
}

fn fill_list(items: &[Item<'_>], end: &str, values: &[Value], out: &mut String) {
    out.push('[');
    for (at, value) in values.iter().enumerate() {
        out.push_str(comma(at));
        match items.get(at) {
            Some(item) => fill(item, value, out),
            None => out.push_str(&compact(value)),
        }
    }
    out.extend([end, "]"]);
}

fn fill_object(fields: &[Item<'_>], end: &str, map: &Map, out: &mut String) {
    out.push('{');
    let mut written = 0;
    for (field, value) in fields.iter().filter_map(|field| Some((field, map.get(&*field.name)?))) {
        out.push_str(comma(written));
        fill(field, value, out);
        written += 1;
    }
    if written < map.len() {
        let known: HashSet<&str> = fields.iter().map(|field| &*field.name).collect();
        for (name, value) in map.iter().filter(|(name, _)| !known.contains(name.as_str())) {
            let name = compact(&Value::String(name.clone()));
            out.extend([comma(written), &name, ":", &compact(value)]);
            written += 1;
        }
    }
    out.extend([end, "}"]);
}

fn comma(written: usize) -> &'static str {
    if written == 0 { "" } else { "," }
}

/// `value` as JSON, with no layout.
pub(super) fn compact(value: &Value) -> String {
    // Only references into a graph have no JSON, and no property holds one.
    serde_json::to_string(&Json(value)).unwrap_or_default()
}
