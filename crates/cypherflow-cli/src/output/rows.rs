//! Rows in each format. JSON and CSV are written as the rows arrive.

use std::io::{self, Write};

use cypherflow::{Json, Rows, Stats, Value};

use super::{CsvWriter, Format, Stdout, Table, printable, stdout, tell};

pub(crate) fn print_rows(format: Format, rows: &Rows) -> io::Result<()> {
    RowPrinter::new(format).finish(rows)
}

pub(crate) fn print_row(format: Format, columns: &[String], row: &[Value]) -> io::Result<()> {
    let mut printer = RowPrinter::new(format);
    printer.row(columns, row)?;
    printer.end(columns, None)
}

/// Prints nothing before the first row, so a statement that fails early leaves no output.
pub(crate) struct RowPrinter {
    format: Format,
    sink: Option<Sink>,
}

enum Sink {
    Table(Box<Table>),
    Json { out: Stdout, separator: &'static str },
    Csv(Box<CsvWriter<Stdout>>),
}

impl RowPrinter {
    pub fn new(format: Format) -> Self {
        Self { format, sink: None }
    }

    pub fn row(&mut self, columns: &[String], row: &[Value]) -> io::Result<()> {
        match self.sink(columns)? {
            Sink::Table(table) => {
                let cell =
                    |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
                table.push(row.iter().map(cell));
                Ok(())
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

    fn end(mut self, columns: &[String], plan: Option<String>) -> io::Result<()> {
        match self.sink(columns)? {
            Sink::Table(table) => {
                let mut out = stdout();
                let is_only_plan = table.is_empty() && plan.is_some();
                if !columns.is_empty() && !is_only_plan {
                    table.write(&mut out)?;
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
                plan.into_iter().for_each(tell);
            }
        }
        Ok(())
    }

    fn sink(&mut self, columns: &[String]) -> io::Result<&mut Sink> {
        match &mut self.sink {
            Some(sink) => Ok(sink),
            empty => Ok(empty.insert(Sink::start(self.format, columns)?)),
        }
    }
}

impl Sink {
    fn start(format: Format, columns: &[String]) -> io::Result<Self> {
        match format {
            Format::Table => Ok(Self::Table(Table::new(columns).into())),
            Format::Json => {
                let mut out = stdout();
                write!(out, "{{\"columns\":{},\"rows\":[", serde_json::to_string(columns)?)?;
                Ok(Self::Json { out, separator: "" })
            }
            Format::Csv => {
                let mut csv = CsvWriter::new(stdout());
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
pub(crate) fn print_changes(format: Format, stats: &Stats) -> io::Result<()> {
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
        return writeln!(io::stdout(), "{line}");
    }
    tell(line);
    Ok(())
}
