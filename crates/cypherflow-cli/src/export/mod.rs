//! Writes a snapshot of a graph, element by element: all nodes, then all relationships.

mod csv;
mod destination;
mod dot;
mod graphml;
mod json_lines;
mod schema;
mod walk;

use std::{
    io::{self, IsTerminal, Write},
    path::Path,
};

use cypherflow::Engine;
pub(crate) use walk::Part;
use walk::Walk;

use crate::{error::Error, interrupt::Interrupt, output};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// Writes to `path`, or without one to standard output.
pub(crate) fn write(
    engine: &Engine,
    part: Part,
    file_type: FileType,
    path: Option<&Path>,
    interrupt: &Interrupt<'_>,
) -> Result<(), Error> {
    // A file that declares its properties at the top needs a pass to find them.
    let passes = if matches!(file_type, FileType::Csv | FileType::GraphMl) { 2 } else { 1 };
    let walk = Walk::new(engine, part, passes, interrupt);
    let write = |out: &mut dyn Write| {
        match file_type {
            FileType::JsonLines => json_lines::write(&walk, out)?,
            FileType::Csv => csv::write(&walk, out)?,
            FileType::GraphMl => graphml::write(&walk, out)?,
            FileType::Dot => dot::write(&walk, out)?,
        }
        Ok(out.flush()?)
    };
    match path {
        Some(path) => destination::replace(path, write)?,
        None => {
            if io::stdout().is_terminal() {
                walk.bar.finish();
            }
            write(&mut output::stdout())?;
        }
    }
    walk.bar.finish();
    if part == Part::Facts && walk.is_empty() {
        output::tell("note: there are no facts; --graph results exports what tasks computed");
    }
    Ok(())
}
