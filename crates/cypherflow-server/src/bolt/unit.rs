//! A unit of work: an explicit transaction, or one statement, with the results that are still open.

use std::{
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use cypherflow::{ArcStr, Engine, GraphName, Params, Query, Submission, Transaction, Value};
use tokio::time::{Instant, timeout_at};

use super::{
    Stop,
    cursor::Cursor,
    failure::Failure,
    request::{Demand, Options},
    wire::Wire,
};

/// Each open result may keep a thread and a snapshot.
const MAX_OPEN_RESULTS: usize = 32;
/// After this many rows, other connections get the thread and a RESET is noticed.
const ROWS_PER_TURN: u64 = 4096;

pub(super) struct Database {
    pub name: ArcStr,
    /// `None` for the one that submits.
    graph: Option<GraphName>,
}

impl Database {
    pub fn find(name: Option<ArcStr>, service: &ArcStr) -> Result<Self, Failure> {
        let Some(name) = name else { return Ok(Self { name: service.clone(), graph: None }) };
        let known = [
            ("experience", Some(GraphName::Experience)),
            ("submissions", Some(GraphName::Submissions)),
            ("neo4j", None),
            (service.as_str(), None),
        ];
        match known.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(&name)) {
            Some((_, graph)) => Ok(Self { name, graph }),
            None => Err(Failure::no_database(&name, service)),
        }
    }
}

pub(super) struct Unit {
    database: Database,
    is_read_only: bool,
    pub deadline: Option<Instant>,
    /// `None` for one statement that commits by itself.
    pub transaction: Option<Transaction>,
    /// With the numbers of their statements.
    open: Vec<(i64, Cursor)>,
    statements: i64,
}

impl Unit {
    pub fn new(
        Options { database, is_read_only, timeout }: Options,
        service: &ArcStr,
        transaction: Option<Transaction>,
    ) -> Result<Self, Failure> {
        Ok(Self {
            database: Database::find(database, service)?,
            is_read_only,
            deadline: timeout.and_then(|timeout| Instant::now().checked_add(timeout)),
            transaction,
            open: Vec::new(),
            statements: 0,
        })
    }

    /// What its statements are called in the metrics.
    pub fn operation(&self) -> &'static str {
        if self.database.graph.is_some() { "query" } else { "submit" }
    }

    pub fn is_over(&self) -> bool {
        self.transaction.is_none() && self.open.is_empty()
    }

    pub async fn run(
        &mut self,
        wire: &mut Wire,
        engine: &Engine,
        text: ArcStr,
        params: Params,
    ) -> Result<(), Stop> {
        if self.open.len() == MAX_OPEN_RESULTS {
            let why = format!("{MAX_OPEN_RESULTS} results are open; read or discard one first");
            return Err(Failure::invalid(why).into());
        }
        let started = Instant::now();
        let cursor = match self.database.graph {
            None => {
                let running = engine.run(Submission::cypher(text).params(params).tracked());
                let outcome = wire.watch(until(self.deadline, running)).await???;
                outcome.success()?;
                Cursor::Submission { outcome, taken: 0 }
            }
            Some(graph) => {
                let query = Query::new(text.as_str()).on(graph).params(params);
                wire.watch(self.query(engine, query)).await??
            }
        };
        let mut reply = vec![("fields", cursor.fields()), ("t_first", millis_since(started))];
        if self.transaction.is_some() {
            reply.push(("qid", self.statements.into()));
        } else if cursor.has_changed_facts() {
            // It has committed, so it is too late to time out.
            self.deadline = None;
        }
        wire.send(|out| out.success(&reply));
        self.open.push((self.statements, cursor));
        self.statements += 1;
        Ok(())
    }

    async fn query(&mut self, engine: &Engine, mut query: Query<'_>) -> Result<Cursor, Failure> {
        let cancel = self.deadline.map(|_| Arc::<AtomicBool>::default());
        if let Some(flag) = &cancel {
            query = query.cancel_on(Arc::clone(flag));
        }
        if self.is_read_only {
            query = query.read_only();
        }
        let mut running = pin!(async {
            match &mut self.transaction {
                Some(transaction) => transaction.stream(query).await,
                None => engine.stream(query).await,
            }
        });
        let rows = match until(self.deadline, &mut running).await {
            Ok(rows) => rows?,
            Err(late) => {
                // A write may be past cancelling, and the client must then hear that it succeeded.
                cancel.iter().for_each(|flag| flag.store(true, Relaxed));
                running.await.map_err(|_| late)?
            }
        };
        Ok(Cursor::Query(Box::new(rows)))
    }

    /// Answers PULL if the rows are `wanted`, and otherwise DISCARD.
    pub async fn take(
        &mut self,
        wire: &mut Wire,
        Demand { count, statement }: Demand,
        wanted: bool,
    ) -> Result<(), Stop> {
        let (started, statement) = (Instant::now(), statement.unwrap_or(self.statements - 1));
        let at = self.open.iter().position(|(number, _)| *number == statement);
        let at = at.ok_or_else(|| Failure::invalid("that result is not open"))?;
        let cursor = &mut self.open[at].1;
        // Writes are done by now, so nothing is lost if the rest of a query never runs.
        let (mut is_done, mut taken) = (!wanted && count.is_none(), 0);
        while !is_done && count != Some(taken) {
            match wire.watch(until(self.deadline, cursor.next())).await??? {
                Some(row) if wanted => wire.send(|out| out.record(&row)),
                _ => {}
            }
            (is_done, taken) = (cursor.is_finished(), taken + 1);
            if wire.is_full() || taken % ROWS_PER_TURN == 0 {
                until(self.deadline, wire.keep_up()).await??;
            }
        }
        if !is_done {
            wire.send(|out| out.success(&[("has_more", true.into())]));
            return Ok(());
        }
        let mut summary = Vec::with_capacity(8);
        summary.push(("db", self.database.name.clone().into()));
        summary.push(("t_last", millis_since(started)));
        self.open.remove(at).1.summarise(&mut summary);
        wire.send(|out| out.success(&summary));
        Ok(())
    }
}

/// Waits for `work`, but not past `deadline`.
pub(super) async fn until<T>(
    deadline: Option<Instant>,
    work: impl Future<Output = T>,
) -> Result<T, Failure> {
    match deadline {
        Some(deadline) => timeout_at(deadline, work).await.map_err(|_| Failure::timed_out()),
        None => Ok(work.await),
    }
}

fn millis_since(start: Instant) -> Value {
    Value::Integer(start.elapsed().as_millis() as i64)
}
