//! Plain Cypher on either graph. It never computes.

use std::{
    borrow::Cow,
    ops::ControlFlow,
    sync::{Arc, atomic::AtomicBool},
};

use cypherflow_graph::{GraphRead, GraphWrite, Value};
use cypherflow_query::Params;

use super::{Engine, RowStream, Transaction, execute::Statement};
use crate::{Error, Rows, WorkingFolder, experience::Versions};

/// One of the engine's two graphs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum GraphName {
    /// Results and facts.
    #[default]
    Experience,
    /// Each submission's graph and tasks. Read-only.
    Submissions,
}

/// A Cypher statement for [`Engine::query`]. Text converts into one on Experience.
///
/// ```
/// use cypherflow::{Engine, GraphName, Query};
///
/// let engine = Engine::builder().build()?;
/// engine.query_blocking(Query::new("CREATE (:City {name: $name})").param("name", "Lyon"))?;
/// assert_eq!(engine.query_blocking("MATCH (c:City) RETURN c.name")?.value::<&str>()?, "Lyon");
///
/// let history = Query::new("MATCH (s:Submission) RETURN count(s)").on(GraphName::Submissions);
/// assert_eq!(engine.query_blocking(history)?.value::<u32>()?, 0);
/// # Ok::<(), cypherflow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Query<'a> {
    pub(super) text: Cow<'a, str>,
    pub(crate) graph: GraphName,
    pub(super) params: Params,
    pub(super) cancel: Option<Arc<AtomicBool>>,
    pub(super) is_read_only: bool,
    pub(super) folder: WorkingFolder,
}

impl<'a> Query<'a> {
    /// A statement on Experience.
    pub fn new(text: impl Into<Cow<'a, str>>) -> Self {
        Self {
            text: text.into(),
            graph: GraphName::default(),
            params: Params::default(),
            cancel: None,
            is_read_only: false,
            folder: WorkingFolder::Default,
        }
    }

    /// Chooses the graph.
    pub fn on(self, graph: GraphName) -> Self {
        Self { graph, ..self }
    }

    /// Sets the parameter `$name`.
    pub fn param(mut self, name: impl Into<Cow<'static, str>>, value: impl Into<Value>) -> Self {
        self.params.insert(name, value);
        self
    }

    /// Replaces all parameters.
    pub fn params(self, params: impl Into<Params>) -> Self {
        Self { params: params.into(), ..self }
    }

    /// Says where the relative paths of `file()` and `files()` start.
    pub fn working_folder(self, folder: WorkingFolder) -> Self {
        Self { folder, ..self }
    }

    /// Refuses the statement if it writes.
    pub fn read_only(self) -> Self {
        Self { is_read_only: true, ..self }
    }

    /// Stops the statement, and undoes its writes, soon after `flag` is set.
    pub fn cancel_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: Some(flag), ..self }
    }
}

impl<'a, T: Into<Cow<'a, str>>> From<T> for Query<'a> {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

impl Engine {
    /// Runs plain Cypher. A small read is answered in place, and anything else off the async threads.
    /// Dropping the future cancels it.
    ///
    /// A read sees one snapshot, waits for no writer and holds nothing up. A write changes facts: it is
    /// atomic, and on disk when this returns.
    pub async fn query<'a>(&self, query: impl Into<Query<'a>>) -> Result<Rows, Error> {
        Statement::plan(self, query.into()).await?.run().await.map(Rows::from)
    }

    /// [`query`](Self::query), but a read finds its rows only as fast as they are taken.
    pub async fn stream<'a>(&self, query: impl Into<Query<'a>>) -> Result<RowStream, Error> {
        let statement = Statement::plan(self, query.into()).await?;
        match statement.writes() {
            true => statement.run().await.map(RowStream::from_rows),
            false => RowStream::read(statement).await,
        }
    }

    /// Starts a transaction of several statements. It holds nothing until it writes.
    pub fn begin(&self) -> Transaction {
        Transaction::new(self.clone())
    }

    /// [`query`](Self::query) on the calling thread, which needs no runtime.
    pub fn query_blocking<'a>(&self, query: impl Into<Query<'a>>) -> Result<Rows, Error> {
        Statement::plan_blocking(self, query.into())?.run_blocking(None).map(Rows::from)
    }

    /// [`query_blocking`](Self::query_blocking), but gives each row to `each`, with the names of the
    /// columns, until that breaks. A read does so as it finds them, and a write once it is on disk.
    /// What is returned has no rows.
    pub fn stream_blocking<'a>(
        &self,
        query: impl Into<Query<'a>>,
        mut each: impl FnMut(&[String], Vec<Value>) -> ControlFlow<()>,
    ) -> Result<Rows, Error> {
        let statement = Statement::plan_blocking(self, query.into())?;
        statement.run_blocking(Some(&mut |row| each(statement.columns(), row))).map(Rows::from)
    }

    /// A snapshot of one of the graphs, to read without Cypher. It waits for nothing, so in a cluster
    /// [catch up](Self::catch_up) first.
    pub fn snapshot(&self, graph: GraphName) -> Box<dyn GraphRead + Send + Sync> {
        match graph {
            GraphName::Experience => Box::new(self.0.shared.experience(Versions::All)),
            GraphName::Submissions => Box::new(self.0.shared.submissions_view(usize::MAX)),
        }
    }

    /// Changes facts without Cypher, under the same rules: `edit` is one transaction, undone if it
    /// fails, and on disk when this returns. It blocks the thread, and other writes of facts. Only the
    /// graph that `edit` is given has its changes: a query from inside it sees the facts as they were,
    /// and another write is refused.
    pub fn edit_facts<T, E: From<Error>>(
        &self,
        edit: impl FnOnce(&mut dyn GraphWrite) -> Result<T, E>,
    ) -> Result<T, E> {
        let shared = &self.0.shared;
        self.catch_up_blocking()?;
        let mut turn = shared.facts.turn_blocking(None)?;
        let value = turn.write(shared.ledger.view(Versions::All), &shared.files, edit)?;
        shared.commit(turn)?;
        Ok(value)
    }
}
