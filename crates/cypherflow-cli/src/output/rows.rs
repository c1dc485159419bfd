//! Rows in each format. JSON and CSV are written as the rows arrive.

use std::io::{self, Write};

use cypherflow::{Json, Rows, Stats, Value};

use super::{Console, CsvWriter, Cue, Format, Stream, Writer, printable};

pub(crate) fn print_rows(console: &dyn Console, format: Format, rows: &Rows) -> io::Result<()> {
    RowPrinter::new(console, format).finish(rows)
}

pub(crate) fn print_row(
    console: &dyn Console,
    format: Format,
    columns: &[String],
    row: &[Value],
) -> io::Result<()> {
    let mut printer = RowPrinter::new(console, format);
    printer.row(columns, row)?;
    printer.end(columns, None)
}

pub(crate) fn print_table(
    console: &dyn Console,
    format: Format,
    columns: &[&str],
    rows: impl IntoIterator<Item = Vec<Value>>,
) -> io::Result<()> {
    let columns = Vec::from_iter(columns.iter().map(ToString::to_string));
    let mut printer = RowPrinter::new(console, format);
    rows.into_iter().try_for_each(|row| printer.row(&columns, &row))?;
    printer.end(&columns, None)
}

/// Prints nothing before the first row, so a statement that fails early leaves no output.
pub(crate) struct RowPrinter<'a> {
    console: &'a dyn Console,
    format: Format,
    sink: Option<Sink<'a>>,
}

enum Sink<'a> {
    Table,
    Json { out: Writer<'a>, separator: &'static str },
    Csv(Box<CsvWriter<Writer<'a>>>),
}

impl<'a> RowPrinter<'a> {
    pub fn new(console: &'a dyn Console, format: Format) -> Self {
        Self { console, format, sink: None }
    }

    pub fn row(&mut self, columns: &[String], row: &[Value]) -> io::Result<()> {
        match self.sink(columns)? {
            Sink::Table => {
                let cell =
                    |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
                self.console.cue(Cue::TableRow(row.iter().map(cell).collect()))
            }
            Sink::Json { out, separator } => {
                out.write_all(std::mem::replace(separator, ",").as_bytes())?;
                Ok(serde_json::to_writer(out, &Vec::from_iter(row.iter().map(Json)))?)
            }
            Sink::Csv(csv) => {
                row.iter().try_for_each(|value| csv.value(value))?;
                csv.end_row()
            }
        }
    }

    /// Prints whatever rows `rest` has, then its plan.
    pub fn finish(mut self, rest: &Rows) -> io::Result<()> {
        let columns = rest.columns();
        if !columns.is_empty() {
            rest.values().iter().try_for_each(|row| self.row(columns, row))?;
        }
        self.end(columns, rest.plan())
    }

    pub fn end(mut self, columns: &[String], plan: Option<String>) -> io::Result<()> {
        let (console, is_only_plan) = (self.console, self.sink.is_none() && plan.is_some());
        match self.sink(columns)? {
            Sink::Table => {
                let mut out = console.out();
                if !columns.is_empty() && !is_only_plan {
                    console.cue(Cue::TableEnd)?;
                }
                let mut lines = plan.iter().flat_map(|plan| plan.lines());
                lines.try_for_each(|line| writeln!(out, "{}", printable(line)))?;
                out.flush()?;
            }
            Sink::Json { out, .. } => {
                out.write_all(b"]")?;
                if let Some(plan) = plan {
                    write!(out, ",\"plan\":{}", serde_json::to_string(&plan)?)?;
                }
                out.write_all(b"}\n")?;
                out.flush()?;
            }
            Sink::Csv(csv) => {
                csv.flush()?;
                plan.into_iter().for_each(|plan| console.tell(plan));
            }
        }
        Ok(())
    }

    fn sink(&mut self, columns: &[String]) -> io::Result<&mut Sink<'a>> {
        match &mut self.sink {
            Some(sink) => Ok(sink),
            empty => Ok(empty.insert(Sink::start(self.console, self.format, columns)?)),
        }
    }
}

impl<'a> Sink<'a> {
    fn start(console: &'a dyn Console, format: Format, columns: &[String]) -> io::Result<Self> {
        match format {
            Format::Table => console.cue(Cue::TableHeader(columns.into())).map(|()| Self::Table),
            Format::Json => {
                let mut out = console.out();
                write!(out, "{{\"columns\":{},\"rows\":[", serde_json::to_string(columns)?)?;
                Ok(Self::Json { out, separator: "" })
            }
            Format::Csv => {
                let mut csv = CsvWriter::new(console.out());
                if !columns.is_empty() {
                    columns.iter().try_for_each(|column| csv.text(column))?;
                    csv.end_row()?;
                }
                Ok(Self::Csv(csv.into()))
            }
        }
    }
}

/// Says what was written, if anything: under a table, but out of the way of JSON and CSV.
pub(crate) fn print_changes(
    console: &dyn Console,
    format: Format,
    stats: &Stats,
) -> io::Result<()> {
    let changes = [
        (stats.nodes_created, "node", "nodes", "created"),
        (stats.nodes_deleted, "node", "nodes", "deleted"),
        (stats.relationships_created, "relationship", "relationships", "created"),
        (stats.relationships_deleted, "relationship", "relationships", "deleted"),
        (stats.properties_set, "property", "properties", "set"),
        (stats.labels_added, "label", "labels", "added"),
        (stats.labels_removed, "label", "labels", "removed"),
        (stats.indexes_added.into(), "index", "indexes", "added"),
        (stats.indexes_removed.into(), "index", "indexes", "removed"),
        (stats.constraints_added.into(), "constraint", "constraints", "added"),
        (stats.constraints_removed.into(), "constraint", "constraints", "removed"),
    ];
    let describe = |(count, one, several, verb)| match count {
        0 => None,
        1 => Some(format!("1 {one} {verb}")),
        _ => Some(format!("{count} {several} {verb}")),
    };
    let line = Vec::from_iter(changes.into_iter().filter_map(describe)).join(", ");
    if format == Format::Table && !line.is_empty() {
        return console.write(Stream::Output, (line + "\n").as_bytes());
    }
    console.tell(line);
    Ok(())
}
