//! Writes a snapshot of a graph, element by element: all nodes, then all relationships.

mod csv;
mod destination;
mod dot;
mod graphml;
mod json_lines;
mod schema;
mod walk;

use std::io::Write;

pub(crate) use destination::replace;
pub(crate) use walk::Part;
use walk::Walk;

use crate::{commands::Site, error::Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum FileType {
    JsonLines,
    Csv,
    GraphMl,
    Dot,
}

impl FileType {
    pub const NAMES: &[(&str, Self)] = &[
        ("jsonl", Self::JsonLines),
        ("csv", Self::Csv),
        ("graphml", Self::GraphMl),
        ("dot", Self::Dot),
    ];
}

/// Writes to the site's standard output.
pub(crate) fn write(site: &Site<'_>, part: Part, file_type: FileType) -> Result<(), Error> {
    // A file that declares its properties at the top needs a pass to find them.
    let passes = if matches!(file_type, FileType::Csv | FileType::GraphMl) { 2 } else { 1 };
    let (walk, out) = (Walk::new(site, part, passes), &mut site.console.out());
    match file_type {
        FileType::JsonLines => json_lines::write(&walk, out)?,
        FileType::Csv => csv::write(&walk, out)?,
        FileType::GraphMl => graphml::write(&walk, out)?,
        FileType::Dot => dot::write(&walk, out)?,
    }
    out.flush()?;
    if part == Part::Facts && walk.is_empty() {
        site.console.tell("note: there are no facts; --graph results exports what tasks computed");
    }
    Ok(())
}
