//! What commands print. Users' text stays text: it drives neither a terminal nor a spreadsheet.

mod cells;
mod console;
mod explained;
mod outcome;
mod rows;
mod table;
mod terminal;
mod updates;

use std::{
    fmt::Display,
    io::{self, Write},
};

pub(crate) use cells::{CsvWriter, unguard};
pub(crate) use console::{Console, Cue, Stream, Writer};
pub(crate) use explained::{print_explanations, print_forecast, print_lineage};
pub(crate) use outcome::{print_outcome, tell_remarks, write_event};
pub(crate) use rows::{RowPrinter, print_changes, print_row, print_rows, print_table};
pub(crate) use table::{Table, printable, shortened};
pub(crate) use terminal::Terminal;
pub(crate) use updates::UpdatePrinter;

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Format {
    #[default]
    Table,
    Json,
    Csv,
}

impl Format {
    pub const NAMES: &[(&str, Self)] =
        &[("table", Self::Table), ("json", Self::Json), ("csv", Self::Csv)];
}

/// Writes a message on this process's standard error.
pub(crate) fn tell(message: impl Display) {
    <dyn Console>::tell(&Terminal::default(), message);
}

pub(crate) fn write_json_line(
    out: &mut impl Write,
    value: &impl serde::Serialize,
) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
