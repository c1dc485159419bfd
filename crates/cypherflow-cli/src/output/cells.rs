//! Values as the cells of a CSV file.

use std::io::{self, Write};

use cypherflow::{Json, Value};

pub(crate) struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        Self(csv::Writer::from_writer(out))
    }

    /// Text that a spreadsheet would run as a formula gets an apostrophe in front.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        if needs_guard(text) { self.raw(format!("'{text}")) } else { self.raw(text) }
    }

    /// Null is an empty cell. Lists, maps and the elements of a graph are JSON.
    pub fn value(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::Null => self.raw(""),
            Value::String(text) => self.text(text),
            Value::Boolean(_) | Value::Integer(_) | Value::Float(_) => self.raw(value.to_string()),
            _ => self.json(value),
        }
    }

    pub fn json(&mut self, value: &Value) -> io::Result<()> {
        self.raw(serde_json::to_vec(&Json(value))?)
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.0.write_record(None::<&str>).map_err(unwrap_io)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }

    fn raw(&mut self, cell: impl AsRef<[u8]>) -> io::Result<()> {
        self.0.write_field(cell).map_err(unwrap_io)
    }
}

/// The csv crate's own conversion hides the kind, by which a closed pipe is known.
fn unwrap_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

/// Text that looks guarded already is guarded again, so that [`unguard`] gives every text back.
fn needs_guard(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// Undoes what [`CsvWriter::text`] does to a formula.
pub(crate) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| needs_guard(text)).unwrap_or(cell)
}
