use std::sync::Arc;

use cypherflow_graph::{Json, Value};
use cypherflow_query::Stats;
use serde::{Deserialize, Serialize, Serializer, ser::SerializeMap};

use crate::Error;

/// The table that a submission or a query returns. It serializes as `{"columns", "rows"}`.
///
/// ```
/// #[derive(Debug, PartialEq, serde::Deserialize)]
/// struct Square {
///     n: i64,
///     square: i64,
/// }
///
/// let engine = cypherflow::Engine::builder().build()?;
/// let rows = engine.query_blocking("UNWIND [2, 3] AS n RETURN n, n * n AS square")?;
/// assert_eq!(rows.get::<i64>(1, "square")?, 9);
/// assert_eq!(rows.to::<Square>()?[0], Square { n: 2, square: 4 });
/// # Ok::<(), cypherflow::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Rows(cypherflow_query::Rows);

impl Rows {
    pub(crate) fn new(columns: Arc<[String]>, rows: Vec<Vec<Value>>) -> Self {
        Self(cypherflow_query::Rows { columns, rows, ..Default::default() })
    }

    /// The names of the columns.
    pub fn columns(&self) -> &[String] {
        &self.0.columns
    }

    /// The rows, each with a value for every column.
    pub fn values(&self) -> &[Vec<Value>] {
        &self.0.rows
    }

    /// What a query changed.
    pub fn stats(&self) -> &Stats {
        &self.0.stats
    }

    /// The plan, for a query with `EXPLAIN` or `PROFILE`.
    pub fn plan(&self) -> Option<String> {
        self.0.plan.as_ref().map(ToString::to_string)
    }

    /// One cell, as any type that serde can deserialize. Rows count from 0.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, row: usize, column: &str) -> Result<T, Error> {
        let columns = self.columns();
        let at = columns.iter().position(|name| name == column);
        let at =
            at.ok_or_else(|| Error::Read(format!("no column `{column}` among {columns:?}")))?;
        let count = self.values().len();
        let cells = self
            .values()
            .get(row)
            .ok_or_else(|| Error::Read(format!("no row {row} among {count}")))?;
        cells[at].to().map_err(|cause| Error::Read(format!("row {row}: `{column}`: {cause}")))
    }

    /// The only cell of a table with one row and one column.
    pub fn value<'a, T: Deserialize<'a>>(&'a self) -> Result<T, Error> {
        match (self.columns(), self.values().len()) {
            ([column], 1) => self.get(0, column),
            (columns, rows) => Err(Error::Read(format!(
                "expected one value, found {rows} rows of {} columns",
                columns.len()
            ))),
        }
    }

    /// Every row, as a struct or map whose fields are named after the columns.
    pub fn to<'a, T: Deserialize<'a>>(&'a self) -> Result<Vec<T>, Error> {
        let read = |(row, cells): (usize, &'a Vec<Value>)| {
            let fields = self.columns().iter().map(String::as_str).zip(cells);
            Value::read_fields(fields).map_err(|cause| Error::Read(format!("row {row}: {cause}")))
        };
        self.values().iter().enumerate().map(read).collect()
    }

    pub(crate) fn serialize_entries<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        struct Cells<'a>(&'a [Value]);
        impl Serialize for Cells<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.0.iter().map(Json))
            }
        }
        map.serialize_entry("columns", self.columns())?;
        map.serialize_entry(
            "rows",
            &self.values().iter().map(|row| Cells(row)).collect::<Vec<_>>(),
        )?;
        self.plan().map(|plan| map.serialize_entry("plan", &plan)).transpose().map(drop)
    }
}

impl From<cypherflow_query::Rows> for Rows {
    fn from(rows: cypherflow_query::Rows) -> Self {
        Self(rows)
    }
}

impl Serialize for Rows {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.serialize_entries(&mut map)?;
        map.end()
    }
}
