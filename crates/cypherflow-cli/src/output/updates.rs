//! The updates of a live submission.

use std::{
    io::{self, Write},
    sync::Arc,
};

use cypherflow::{Update, Value};
use cypherflow_server::UpdateJson;

use super::{
    Console, CsvWriter, Format, Stream, outcome::write_summary, print_table, tell_remarks,
    write_json_line,
};

/// Moves the cursor to the top, and erases the screen.
const CLEAR: &[u8] = b"\x1b[H\x1b[J";
/// What comes before a changed row's own columns.
const LEADING: [&str; 2] = ["change", "place"];

pub(crate) struct UpdatePrinter<'a> {
    console: &'a dyn Console,
    format: Format,
    /// The whole answer, if that is drawn each time.
    screen: Option<Vec<Vec<Value>>>,
    /// The last that there were: an update whose `RETURN` failed has none.
    columns: Arc<[String]>,
}

impl<'a> UpdatePrinter<'a> {
    pub fn new(console: &'a dyn Console, format: Format, is_screen: bool) -> Self {
        let screen = (is_screen && format == Format::Table).then(Vec::new);
        Self { console, format, screen, columns: Arc::default() }
    }

    pub fn redraws(&self) -> bool {
        self.screen.is_some()
    }

    pub fn update(&mut self, update: &Update) -> io::Result<()> {
        let has_new_columns = !update.columns.is_empty() && update.columns != self.columns;
        if has_new_columns {
            self.columns = Arc::clone(&update.columns);
        }
        let (console, mut out) = (self.console, self.console.out());
        let columns = self.columns.iter().map(String::as_str);
        let header = Vec::from_iter(LEADING.into_iter().chain(columns));
        match (self.format, &mut self.screen) {
            (Format::Json, _) => write_json_line(&mut out, &UpdateJson::new(update))?,
            (Format::Csv, _) => {
                let mut csv = CsvWriter::new(&mut out);
                let names = has_new_columns.then(|| header.iter().map(|&it| it.into()).collect());
                for row in names.into_iter().chain(changes(update)) {
                    row.iter().try_for_each(|value| csv.value(value))?;
                    csv.end_row()?;
                }
                csv.flush()?;
            }
            (Format::Table, Some(rows)) => {
                update.apply(rows);
                console.write(Stream::Output, CLEAR)?;
                print_table(
                    console,
                    Format::Table,
                    &header[LEADING.len()..],
                    rows.iter().cloned(),
                )?;
            }
            (Format::Table, None) if has_new_columns || changes(update).next().is_some() => {
                print_table(console, Format::Table, &header, changes(update))?;
            }
            (Format::Table, None) => {}
        }
        if self.format == Format::Table {
            write_summary(&mut out, update.status, update.counts)?;
        }
        out.flush()?;
        tell_remarks(console, update.notice.as_deref(), &update.errors);
        Ok(())
    }

    /// Says why the rows are no longer kept current.
    pub fn refusal(&self, error: &cypherflow::Error) -> io::Result<()> {
        let (mut out, error) = (self.console.out(), error.to_string());
        if self.format == Format::Json {
            write_json_line(&mut out, &serde_json::json!({"error": error}))?;
        }
        out.flush()?;
        tell_remarks(self.console, None, &[error]);
        Ok(())
    }
}

fn changes(update: &Update) -> impl Iterator<Item = Vec<Value>> {
    let kinds = [("removed", &update.removed), ("added", &update.added)];
    kinds.into_iter().flat_map(|(change, rows)| {
        rows.iter()
            .map(move |(place, row)| [&[change.into(), (*place as i64).into()], &row[..]].concat())
    })
}
