//! Planning and running one statement of plain Cypher, each step on a thread that can afford it.

use std::{
    ops::ControlFlow,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use cypherflow_cypher::ast::{
    self, ClauseKind, ExprKind, PredicateOp, StatementKind,
    visit::{self, Visitor},
};
use cypherflow_graph::{Graph, GraphRead, Value};
use cypherflow_query::{Context, Limits, Params, Procedures, Rows};

use super::{Engine, GraphName, Query, Shared};
use crate::{
    Error,
    experience::{Experience, Glance, Turn, Versions},
    files::Reading,
};

/// What a read may use on an async thread, before it starts again on another.
const IN_PLACE: Limits = Limits { time: Duration::from_micros(100), memory: 256 << 10 };
/// A longer text is not planned on an async thread.
const SHORT_TEXT: usize = 512;

type EachRow<'a> = Option<&'a mut dyn FnMut(Vec<Value>) -> ControlFlow<()>>;

#[derive(Clone)]
pub(super) struct Planned {
    query: cypherflow_query::Query,
    /// Whether it has a step that may be long: calling a procedure, compiling a regular expression or
    /// reading files.
    has_long_step: bool,
}

impl Planned {
    fn new(text: &str, procedures: &Procedures) -> Result<Self, Error> {
        let statement = cypherflow_cypher::parse(text)
            .map_err(|mistake| cypherflow_query::Error::from(mistake).with_text(text))?;
        let mut long_steps = LongSteps(false);
        if let StatementKind::Query(query) = &statement.kind {
            long_steps.query(query);
        }
        let query = cypherflow_query::Query::from_ast(statement, Some(text), procedures)?;
        Ok(Self { query, has_long_step: long_steps.0 })
    }
}

struct LongSteps(bool);

impl<'a> Visitor<'a> for LongSteps {
    fn clause(&mut self, clause: &'a ast::Clause) {
        self.0 |= matches!(clause.kind, ClauseKind::Call(_));
        visit::walk_clause(self, clause);
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        self.0 |= matches!(expr.kind, ExprKind::Predicate { op: PredicateOp::Matches, .. });
        self.0 |= crate::syntax::reads_files(expr);
        visit::walk_expr(self, expr);
    }
}

/// A planned statement, with all that it needs to run on any thread.
#[derive(Clone)]
pub(super) struct Statement {
    pub shared: Arc<Shared>,
    planned: Planned,
    graph: GraphName,
    params: Params,
    cancel: Option<Arc<AtomicBool>>,
    is_read_only: bool,
    reading: Reading,
    /// What a read sees in place of the committed facts.
    pub facts: Option<Arc<Graph>>,
}

impl Statement {
    pub async fn plan(engine: &Engine, query: Query<'_>) -> Result<Self, Error> {
        let shared = &engine.0.shared;
        if query.graph == GraphName::Experience {
            engine.catch_up().await?;
        }
        if query.text.len() <= SHORT_TEXT {
            return Self::new(shared, shared.plan(&query.text)?, query);
        }
        if let Ok(known) = shared.queries.get_or_try_insert(&query.text, || Err(())) {
            return Self::new(shared, known, query);
        }
        let (planner, text) = (Arc::clone(shared), query.text.to_string());
        Self::new(shared, off_thread(move || planner.plan(&text)).await?, query)
    }

    pub fn plan_blocking(engine: &Engine, query: Query<'_>) -> Result<Self, Error> {
        let shared = &engine.0.shared;
        if query.graph == GraphName::Experience {
            engine.catch_up_blocking()?;
        }
        Self::new(shared, shared.plan(&query.text)?, query)
    }

    fn new(shared: &Arc<Shared>, planned: Planned, query: Query<'_>) -> Result<Self, Error> {
        let Query { graph, params, cancel, is_read_only, folder, .. } = query;
        if planned.query.writes() && graph == GraphName::Submissions {
            return Err(Error::Refused("the Submissions graph is read-only".into()));
        }
        let (reading, shared) = (Reading::of_statement(&shared.files, folder), Arc::clone(shared));
        Ok(Self { shared, planned, graph, params, cancel, is_read_only, reading, facts: None })
    }

    pub fn columns(&self) -> &Arc<[String]> {
        self.planned.query.columns()
    }

    /// Whether it needs a turn. One that may not write is run as a read, which refuses it.
    pub fn writes(&self) -> bool {
        self.planned.query.writes() && !self.is_read_only
    }

    pub async fn turn(&self) -> Result<Turn, Error> {
        self.shared.facts.turn(self.cancel.as_deref()).await
    }

    /// Runs it as a transaction of its own.
    pub async fn run(self) -> Result<Rows, Error> {
        if self.writes() {
            let turn = self.turn().await?;
            return self.hand_over(|this| this.write_alone(turn)).await;
        }
        match self.glance().await {
            Some(rows) => Ok(rows),
            None => self.hand_over(|this| this.read(None)).await,
        }
    }

    pub fn run_blocking(&self, each: EachRow<'_>) -> Result<Rows, Error> {
        if !self.writes() {
            return self.read(each);
        }
        let mut rows =
            self.write_alone(self.shared.facts.turn_blocking(self.cancel.as_deref())?)?;
        if let Some(each) = each {
            let _ = rows.rows.drain(..).try_for_each(each);
        }
        Ok(rows)
    }

    /// The rows of a read, if they can be had in a moment. Errors are left to the full run.
    pub async fn glance(&self) -> Option<Rows> {
        // A caller that loops over small reads has no other reason to yield.
        tokio::task::coop::consume_budget().await;
        let Shared { ledger, limits, .. } = &*self.shared;
        let is_cancelled = self.cancel.as_ref().is_some_and(|flag| flag.load(Relaxed));
        if self.graph != GraphName::Experience || self.planned.has_long_step || is_cancelled {
            return None;
        }
        let _span = self.span();
        let facts = self.facts();
        let glance = Glance::new(Experience::new(facts, ledger.quick_view()?));
        let (time, memory) = (limits.time.min(IN_PLACE.time), limits.memory.min(IN_PLACE.memory));
        let cancel = Some(&glance.has_declined);
        let context =
            Context { limits: Limits { time, memory }, cancel, files: None, ..self.context() };
        let rows = self.planned.query.read(&glance, &context).ok();
        rows.filter(|_| !glance.has_declined.load(Relaxed))
    }

    pub fn read(&self, each: EachRow<'_>) -> Result<Rows, Error> {
        let (shared, query, context) = (&self.shared, &self.planned.query, self.context());
        let _span = self.span();
        let read = |graph: &dyn GraphRead, is_complete: &dyn Fn() -> bool| match each {
            Some(each) => query.stream(graph, &context, |row| match is_complete() {
                true => each(row),
                false => ControlFlow::Break(()),
            }),
            None => query.read(graph, &context),
        };
        Ok(match self.graph {
            GraphName::Experience => {
                let facts = self.facts();
                read(&Experience::new(facts, shared.ledger.view(Versions::All)), &|| true)?
            }
            GraphName::Submissions => {
                let view = shared.submissions_view(shared.limits.memory);
                let rows = read(&view, &|| view.check_complete().is_ok());
                view.check_complete()?;
                rows?
            }
        })
    }

    /// Reads once more, from other `facts`, and stops if `leader` is cancelled.
    pub fn again(&self, facts: Option<Arc<Graph>>, leader: &Self) -> Result<Rows, Error> {
        Self { facts, cancel: leader.cancel.clone(), ..self.clone() }.read(None)
    }

    pub fn write(&self, turn: &mut Turn) -> Result<Rows, Error> {
        let _span = self.span();
        let results = self.shared.ledger.view(Versions::All);
        turn.write(results, &self.shared.files, |facts| {
            Ok(self.planned.query.write(facts, &self.context())?)
        })
    }

    fn write_alone(&self, mut turn: Turn) -> Result<Rows, Error> {
        let rows = self.write(&mut turn)?;
        self.shared.commit(turn).map(|()| rows)
    }

    /// Runs `work` on a blocking thread. Dropping the future cancels the statement.
    pub async fn hand_over<T: Send + 'static>(
        mut self,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let guard = self.cancel_on_drop();
        let done = off_thread(move || work(&self)).await;
        guard.disarm();
        done
    }

    pub fn cancel_on_drop(&mut self) -> CancelOnDrop {
        CancelOnDrop(Some(Arc::clone(self.cancel.get_or_insert_default())))
    }

    fn facts(&self) -> Arc<Graph> {
        self.facts.clone().unwrap_or_else(|| self.shared.facts.snapshot())
    }

    fn context(&self) -> Context<'_> {
        let (limits, cancel) = (self.shared.limits, self.cancel.as_deref());
        Context {
            params: &self.params,
            limits,
            cancel,
            files: Some(&self.reading),
            clock: Some(&self.shared.clock),
        }
    }

    fn span(&self) -> tracing::span::EnteredSpan {
        tracing::debug_span!("query", graph = ?self.graph).entered()
    }
}

impl Shared {
    fn plan(&self, text: &str) -> Result<Planned, Error> {
        self.queries.get_or_try_insert(text, || Planned::new(text, &self.procedures))
    }

    /// Ends `turn`, and blocks until its changes are on disk, or in a cluster in its log.
    pub(crate) fn commit(&self, mut turn: Turn) -> Result<(), Error> {
        // It outlives the turn, since a collection sees the facts only once they are saved.
        let pinned = std::mem::take(&mut turn.pinned);
        pinned.sync(&self.files).map_err(|error| Error::Io(error.into()))?;
        if let Some(replica) = &self.replica {
            return turn.propose(replica);
        }
        let save = |facts: &_, changes| Some(self.writer.as_ref()?.queue_facts(facts, changes));
        let (saving, replaced) = turn.commit(save)?;
        if let Some((writer, saved)) = self.writer.as_ref().zip(saving) {
            writer.wait_for_facts(saved)?;
        }
        replaced.into_iter().for_each(|replaced| self.facts.recycle(replaced));
        Ok(())
    }
}

pub(crate) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
    let joined = runtime.spawn_blocking(work).await;
    joined.unwrap_or_else(|error| Err(Error::Internal(error.to_string())))
}

/// Sets a flag when it is dropped.
pub(super) struct CancelOnDrop(Option<Arc<AtomicBool>>);

impl CancelOnDrop {
    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(|flag| flag.store(true, Relaxed));
    }
}
