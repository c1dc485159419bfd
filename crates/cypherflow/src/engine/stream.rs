//! Rows that are found only as fast as they are taken.

use std::{
    collections::VecDeque,
    fmt,
    ops::ControlFlow,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, atomic::Ordering::Relaxed},
    thread,
};

use cypherflow_graph::Value;
use parking_lot::{Condvar, Mutex};
use tokio::sync::Notify;

use super::{
    Shared,
    execute::{CancelOnDrop, Statement},
};
use crate::{Error, Rows};

/// About how many bytes of rows a query may get ahead of its reader.
const AHEAD: usize = 256 << 10;
/// How many streams may have a thread at once.
const MAX_THREADS: u64 = 1024;

/// The rows of [`Engine::stream`](crate::Engine::stream). Dropping it stops the query.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), cypherflow::Error> {
/// let engine = cypherflow::Engine::builder().build()?;
/// let many = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN a * b";
/// let mut rows = engine.stream(many).await?;
/// assert_eq!(rows.next().await?, Some(vec![1.into()]));
/// # Ok(()) }
/// ```
pub struct RowStream {
    ready: VecDeque<Vec<Value>>,
    running: Option<(Arc<Pipe>, CancelOnDrop)>,
    summary: Rows,
    error: Option<Error>,
}

#[derive(Default)]
struct Pipe {
    buffer: Mutex<Buffer>,
    filled: Notify,
    emptied: Condvar,
}

#[derive(Default)]
struct Buffer {
    rows: VecDeque<Vec<Value>>,
    bytes: usize,
    end: Option<Result<cypherflow_query::Rows, Error>>,
    is_abandoned: bool,
}

impl RowStream {
    pub(super) fn from_rows(mut rows: cypherflow_query::Rows) -> Self {
        let ready = std::mem::take(&mut rows.rows).into();
        Self { ready, running: None, summary: rows.into(), error: None }
    }

    pub(super) async fn read(mut statement: Statement) -> Result<Self, Error> {
        if let Some(rows) = statement.glance().await {
            return Ok(Self::from_rows(rows));
        }
        let place = Place::take(&statement.shared)?;
        let pipe = Arc::<Pipe>::default();
        let stream = Self {
            ready: VecDeque::new(),
            running: Some((Arc::clone(&pipe), statement.cancel_on_drop())),
            summary: Rows::new(Arc::clone(statement.columns()), Vec::new()),
            error: None,
        };
        // Not a thread of the runtime's pool, which slow readers could use up.
        let thread = thread::Builder::new().name("cypherflow-stream".into());
        let fill = move || {
            pipe.fill(&statement);
            drop(place);
        };
        match thread.spawn(fill) {
            Ok(_) => Ok(stream),
            Err(error) => Err(Error::Busy(format!("it cannot start a thread: {error}"))),
        }
    }

    /// The next row, or `None` after the last. No row is lost if the future is dropped.
    pub async fn next(&mut self) -> Result<Option<Vec<Value>>, Error> {
        while self.ready.is_empty()
            && let Some((pipe, _)) = &self.running
        {
            match pipe.take(&mut self.ready) {
                Some(end) => self.end(end),
                None if self.ready.is_empty() => pipe.filled.notified().await,
                None => {}
            }
        }
        match self.ready.pop_front() {
            None => self.error.clone().map_or(Ok(None), Err),
            row => Ok(row),
        }
    }

    /// Whether the query is known to have succeeded, and to have no more rows.
    pub fn is_finished(&self) -> bool {
        self.ready.is_empty() && self.running.is_none() && self.error.is_none()
    }

    /// A table without rows: the columns, and after the last row the plan and what was changed.
    pub fn summary(&self) -> &Rows {
        &self.summary
    }

    fn end(&mut self, end: Result<cypherflow_query::Rows, Error>) {
        self.running.take().into_iter().for_each(|(_, guard)| guard.disarm());
        match end {
            Ok(summary) => self.summary = summary.into(),
            Err(error) => self.error = Some(error),
        }
    }
}

impl Drop for RowStream {
    fn drop(&mut self) {
        if let Some((pipe, _)) = &self.running {
            pipe.buffer.lock().is_abandoned = true;
            pipe.emptied.notify_one();
        }
    }
}

impl fmt::Debug for RowStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("RowStream").field(&self.summary.columns()).finish()
    }
}

/// Counts a stream's thread until it is dropped.
struct Place(Arc<Shared>);

impl Place {
    fn take(shared: &Arc<Shared>) -> Result<Self, Error> {
        let place = Self(Arc::clone(shared));
        match shared.streams.fetch_add(1, Relaxed) {
            ..MAX_THREADS => Ok(place),
            _ => Err(Error::Busy(format!("{MAX_THREADS} results are being streamed"))),
        }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.streams.fetch_sub(1, Relaxed);
    }
}

impl Pipe {
    fn fill(&self, statement: &Statement) {
        let end = catch_unwind(AssertUnwindSafe(|| statement.read(Some(&mut |row| self.put(row)))));
        let panicked = |_| Err(Error::Internal("the query panicked".into()));
        self.buffer.lock().end = Some(end.unwrap_or_else(panicked));
        self.filled.notify_one();
    }

    fn put(&self, row: Vec<Value>) -> ControlFlow<()> {
        let bytes = size_of_val(&row) + row.iter().map(weight).sum::<usize>();
        let mut buffer = self.buffer.lock();
        self.emptied.wait_while(&mut buffer, |it| it.bytes > AHEAD && !it.is_abandoned);
        if buffer.is_abandoned {
            return ControlFlow::Break(());
        }
        buffer.bytes += bytes;
        buffer.rows.push_back(row);
        if buffer.rows.len() == 1 {
            drop(buffer);
            self.filled.notify_one();
        }
        ControlFlow::Continue(())
    }

    /// Moves the rows to `empty`, and returns how the query ended, if it has.
    fn take(
        &self,
        empty: &mut VecDeque<Vec<Value>>,
    ) -> Option<Result<cypherflow_query::Rows, Error>> {
        let mut buffer = self.buffer.lock();
        std::mem::swap(&mut buffer.rows, empty);
        buffer.bytes = 0;
        self.emptied.notify_one();
        buffer.end.take()
    }
}

/// About how much memory `value` keeps. Properties belong to the snapshot, and are not counted.
pub(super) fn weight(value: &Value) -> usize {
    const ELEMENT: usize = 80;
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::List(items) => items.iter().map(weight).sum(),
            Value::Map(map) => map.iter().map(|(key, item)| key.len() + weight(item)).sum(),
            Value::Node(_) | Value::Relationship(_) => ELEMENT,
            Value::Path(path) => 2 * ELEMENT * path.nodes.len(),
            _ => 0,
        }
}
