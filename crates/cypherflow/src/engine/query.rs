//! Plain Cypher on either graph. It never computes.

use std::{
    borrow::Cow,
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use cypherflow_graph::{GraphRead, GraphWrite, Value};
use cypherflow_query::{Context, Params};

use super::{Engine, Shared};
use crate::{Error, Rows, experience::Versions};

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
    text: Cow<'a, str>,
    graph: GraphName,
    params: Params,
    cancel: Option<Arc<AtomicBool>>,
}

impl<'a> Query<'a> {
    /// A statement on Experience.
    pub fn new(text: impl Into<Cow<'a, str>>) -> Self {
        Self {
            text: text.into(),
            graph: GraphName::default(),
            params: Params::default(),
            cancel: None,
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

/// Sets a flag when it is dropped, unless it has been emptied.
struct CancelOnDrop(Option<Arc<AtomicBool>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(|flag| flag.store(true, Relaxed));
    }
}

impl Engine {
    /// Runs plain Cypher off the async threads. Dropping the future cancels it.
    ///
    /// A read sees one snapshot and holds nothing up. A write changes facts: it is atomic, and on disk
    /// when this returns.
    pub async fn query<'a>(&self, query: impl Into<Query<'a>>) -> Result<Rows, Error> {
        let Query { text, graph, params, cancel } = query.into();
        let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        let mut guard = CancelOnDrop(Some(cancel.unwrap_or_default()));
        let query =
            Query { text: text.into_owned().into(), graph, params, cancel: guard.0.clone() };
        let engine = self.clone();
        let joined = runtime.spawn_blocking(move || engine.query_blocking(query)).await;
        guard.0 = None;
        joined.unwrap_or_else(|error| Err(Error::Internal(error.to_string())))
    }

    /// [`query`](Self::query) on the calling thread, which needs no runtime and saves two hand-overs.
    pub fn query_blocking<'a>(&self, query: impl Into<Query<'a>>) -> Result<Rows, Error> {
        self.execute(query.into(), None)
    }

    /// [`query_blocking`](Self::query_blocking), but gives each row to `each`, with the names of the
    /// columns, until that breaks. A read does so as it finds them, and a write once it is on disk.
    /// What is returned has no rows.
    pub fn stream_blocking<'a>(
        &self,
        query: impl Into<Query<'a>>,
        mut each: impl FnMut(&[String], Vec<Value>) -> ControlFlow<()>,
    ) -> Result<Rows, Error> {
        self.execute(query.into(), Some(&mut each))
    }

    /// A snapshot of one of the graphs, to read without Cypher.
    pub fn snapshot(&self, graph: GraphName) -> Box<dyn GraphRead + Send + Sync> {
        match graph {
            GraphName::Experience => Box::new(self.0.shared.experience(Versions::All)),
            GraphName::Submissions => Box::new(self.0.shared.submissions_view(usize::MAX)),
        }
    }

    /// Changes facts without Cypher, under the same rules: `edit` is one transaction, undone if it
    /// fails, and on disk when this returns. It blocks the thread, and other writes of facts. Read
    /// through the graph that `edit` is given: a query from inside it would wait for it to end.
    pub fn edit_facts<T, E: From<Error>>(
        &self,
        edit: impl FnOnce(&mut dyn GraphWrite) -> Result<T, E>,
    ) -> Result<T, E> {
        let Shared { facts, ledger, writer, .. } = &*self.0.shared;
        let save =
            |facts: &_, changes| writer.as_ref().map(|writer| writer.save_facts(facts, changes));
        let (value, saved) = facts.write(ledger.view(Versions::All), edit, save)?;
        if let Some(saved) = saved {
            let stopped = |_| Error::Refused("the engine has been closed".into());
            saved.recv().map_err(stopped)?.map_err(Error::from)?;
        }
        Ok(value)
    }

    fn execute(&self, query: Query<'_>, each: Option<EachRow<'_>>) -> Result<Rows, Error> {
        let (Query { text, graph, params, cancel }, shared) = (query, &*self.0.shared);
        let _span = tracing::debug_span!("query", ?graph).entered();
        let compile = || cypherflow_query::Query::new(&text, &shared.procedures);
        let query = shared.queries.get_or_try_insert(&text, compile)?;
        let context = Context { params: &params, limits: shared.limits, cancel: cancel.as_deref() };
        if query.writes() {
            if graph == GraphName::Submissions {
                return Err(Error::Refused("the Submissions graph is read-only".into()));
            }
            let mut rows =
                self.edit_facts(|facts| query.write(facts, &context).map_err(Error::from))?;
            if let Some(each) = each {
                let _ = rows.rows.drain(..).try_for_each(|row| each(query.columns(), row));
            }
            return Ok(rows.into());
        }
        let read = |graph: &dyn GraphRead, is_complete: &dyn Fn() -> bool| match each {
            Some(each) => query.stream(graph, &context, |row| match is_complete() {
                true => each(query.columns(), row),
                false => ControlFlow::Break(()),
            }),
            None => query.read(graph, &context),
        };
        let rows = match graph {
            GraphName::Experience => read(&shared.experience(Versions::All), &|| true),
            GraphName::Submissions => {
                let view = shared.submissions_view(shared.limits.memory);
                let rows = read(&view, &|| view.check_complete().is_ok());
                view.check_complete()?;
                rows
            }
        };
        Ok(rows?.into())
    }
}

type EachRow<'a> = &'a mut dyn FnMut(&[String], Vec<Value>) -> ControlFlow<()>;
