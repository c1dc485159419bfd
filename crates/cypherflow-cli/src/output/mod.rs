//! What commands print. Users' text stays text: it drives neither a terminal nor a spreadsheet.

mod cells;
mod outcome;
mod rows;
mod table;

use std::{
    fmt::Display,
    io::{self, BufWriter, StdoutLock, Write},
};

pub(crate) use cells::{CsvWriter, unguard};
pub(crate) use outcome::{print_outcome, write_event};
pub(crate) use rows::{RowPrinter, print_changes, print_row, print_rows};
pub(crate) use table::{Table, printable, shortened};

/// The value of `--format`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

pub(crate) type Stdout = BufWriter<StdoutLock<'static>>;

/// Buffered standard output, which the caller must flush to learn of errors.
pub(crate) fn stdout() -> Stdout {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Writes a message on standard error. If that fails, there is nowhere left to say so.
pub(crate) fn tell(message: impl Display) {
    let lines = message.to_string().lines().map(|line| printable(line) + "\n").collect::<String>();
    io::stderr().write_all(lines.as_bytes()).ok();
}

pub(crate) fn write_json_line(
    out: &mut impl Write,
    value: &impl serde::Serialize,
) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}
