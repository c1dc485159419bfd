use std::{path::PathBuf, sync::Arc, time::SystemTime};

use cypherflow_query::Limits;
use cypherflow_store::{Contents, Store, StoreError};

use super::{
    Engine, Owner, Shared,
    journal::Journal,
    procedures,
    shared::Counters,
    writer::{Sources, Writer},
};
use crate::{
    AnyTask, Error, ExpressionParser, Files, Retention, WriteLimits,
    clock::Clock,
    cluster::{Depot, Executor, Log, Offers, Replica},
    experience::{Facts, Kinds, Ledger, Lifetimes, Sweeper},
    history::History,
    submission::CYPHER,
    task::{Roster, TaskSet},
};

pub(crate) type Precondition = Arc<dyn Fn() -> Result<(), String> + Send + Sync>;

/// Describes an [`Engine`]. Without a [data folder](Self::data_folder) it keeps everything in memory.
#[derive(Default)]
#[must_use]
pub struct EngineBuilder {
    tasks: Vec<AnyTask>,
    parsers: Vec<Box<dyn ExpressionParser>>,
    preconditions: Vec<Precondition>,
    folder: Option<PathBuf>,
    retention: Retention,
    limits: Limits,
    write_limits: WriteLimits,
    clock: Clock,
    budget: Option<u64>,
    replica: Option<Replica>,
    depot: Option<Box<dyn Depot>>,
    is_for_backup: bool,
    executor: Option<Arc<dyn Executor>>,
}

impl EngineBuilder {
    /// Registers a task.
    pub fn task(mut self, task: impl Into<AnyTask>) -> Self {
        self.tasks.push(task.into());
        self
    }

    /// Registers several tasks.
    pub fn tasks(self, tasks: impl IntoIterator<Item: Into<AnyTask>>) -> Self {
        tasks.into_iter().fold(self, Self::task)
    }

    /// Registers a parser. The first becomes the default, in place of `cypher`.
    pub fn parser(mut self, parser: impl ExpressionParser) -> Self {
        self.parsers.push(Box::new(parser));
        self
    }

    /// Refuses submissions, with the reason given, for as long as `check` fails: because the tasks'
    /// code has changed on disk, say. It is called as each submission starts, and must be quick.
    pub fn precondition(
        mut self,
        check: impl Fn() -> Result<(), String> + Send + Sync + 'static,
    ) -> Self {
        self.preconditions.push(Arc::new(check));
        self
    }

    /// Keeps results, facts and history in this folder, which is created if need be and locked while
    /// the engine lives.
    pub fn data_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// Sets how much history the Submissions graph keeps.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.retention = retention;
        self
    }

    /// Sets the time and memory that one Cypher statement may take. Tasks are not counted.
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Sets how long writers of facts may keep each other waiting.
    pub fn write_limits(mut self, limits: WriteLimits) -> Self {
        self.write_limits = limits;
        self
    }

    /// Takes the time of day from `clock` instead of the system. It stamps submissions and results, and
    /// says what has expired. Timeouts do not use it. It must be quick, and must not call the engine.
    pub fn clock(mut self, clock: impl Fn() -> SystemTime + Send + Sync + 'static) -> Self {
        self.clock = Clock(Some(Arc::new(clock)));
        self
    }

    /// [Keeps](Engine::keep_within) results, history and stored files within this many bytes.
    pub fn budget(mut self, bytes: u64) -> Self {
        self.budget = Some(bytes);
        self
    }

    /// Makes the engine one of those that share `log`, with a number that no other start of an engine
    /// has. [`build`](Self::build) then catches up with the log.
    pub fn log(mut self, member: u64, log: impl Log) -> Self {
        self.replica = Some(Replica::new(member, Box::new(log)));
        self
    }

    /// Shares its stored files through `depot`.
    pub fn depot(mut self, depot: impl Depot) -> Self {
        self.depot = Some(Box::new(depot));
        self
    }

    /// Has `executor` compute every task whose version is pinned.
    pub fn executor(mut self, executor: Arc<dyn Executor>) -> Self {
        self.executor = Some(executor);
        self
    }

    /// The tasks that have been registered, as a worker computes them.
    pub fn offers(&self) -> Result<Offers, Error> {
        let parser = self.parsers.first().map_or(CYPHER, |parser| parser.name().into());
        Offers::new(&self.tasks, parser, self.preconditions.clone())
    }

    /// Opens a cluster's [data folder](Self::data_folder) without the cluster, which is otherwise refused,
    /// to [back it up](Engine::backup). It may be out of date, and nothing can be written to it.
    pub fn for_backup(mut self) -> Self {
        self.is_for_backup = true;
        self
    }

    /// Checks the specs and reads the data folder.
    pub fn build(mut self) -> Result<Engine, Error> {
        if let Some(executor) = &self.executor {
            self.tasks.iter_mut().for_each(|task| task.send_to(&**executor));
        }
        for (at, name) in self.parsers.iter().map(|parser| parser.name()).enumerate() {
            if name == CYPHER || self.parsers[..at].iter().any(|earlier| earlier.name() == name) {
                return Err(Error::Refused(format!("there is already a parser named `{name}`")));
            }
        }
        let files = Files::new(self.folder.as_deref());
        self.depot.into_iter().for_each(|depot| files.use_depot(depot));
        let tasks = Arc::new(Roster::new(TaskSet::new(self.tasks, &files)?));
        let (store, contents) = self.folder.as_ref().map(Store::open).transpose()?.unzip();
        files.blobs().clear_drafts();
        let mut contents = contents.unwrap_or_default();
        let is_stranded = contents.membership.is_some() && self.replica.is_none();
        if is_stranded && !self.is_for_backup {
            return Err(StoreError::Member { folder: self.folder.unwrap_or_default() }.into());
        }
        let kinds = Arc::new(Kinds::new(&contents, &tasks.own));
        let admit = |replica: &Replica| replica.admit(&mut contents, self.folder.as_deref());
        let arrival = self.replica.as_ref().map(admit).transpose()?;
        let mirror = self.replica.as_ref().map(|replica| Arc::clone(&replica.mirror));
        let Contents {
            results, recency, facts, history: records, next_sequence, next_task_id, ..
        } = contents;
        let counters = Arc::new(Counters::new(next_sequence, next_task_id));
        let lifetimes = Lifetimes::new(&tasks.own, self.clock.clone());
        let sources = Sources {
            ledger: Arc::new(Ledger::new(results, recency, lifetimes, Arc::clone(&counters))),
            facts: Arc::new(Facts::new(
                facts,
                Arc::clone(&kinds),
                store.is_some(),
                mirror.as_ref().map(|mirror| Arc::clone(&mirror.lease)),
                self.write_limits,
                self.clock.clone(),
            )),
            history: Arc::new(History::new(self.retention)),
            counters,
            mirror,
        };
        let running = Arc::default();
        let journal = Journal::new(Arc::clone(&running));
        let writer = store
            .map(|store| Writer::start(store, records, sources.clone(), journal))
            .transpose()?;
        let Sources { ledger, facts, history, counters, .. } = sources;
        let shared = Arc::new(Shared {
            procedures: procedures::of(&tasks, &ledger),
            tasks,
            parsers: self.parsers,
            preconditions: self.preconditions,
            ledger,
            facts,
            files,
            kinds,
            history,
            counters,
            writer,
            replica: self.replica,
            executor: self.executor,
            docket: Default::default(),
            running,
            load: Default::default(),
            flights: Default::default(),
            watchdog: Default::default(),
            limits: self.limits,
            clock: self.clock,
            upkeep: Default::default(),
            queries: Default::default(),
            streams: Default::default(),
            small_writes: Default::default(),
        });
        let engine =
            Engine(Arc::new(Owner { files: shared.files.for_uploads(&shared.clock), shared }));
        if let Some((replica, arrival)) = engine.shared().replica.as_ref().zip(arrival) {
            replica.join(engine.shared(), arrival)?;
        }
        if is_stranded {
            return Ok(engine);
        }
        Sweeper::start(engine.shared())?;
        self.budget.map_or(Ok(()), |bytes| engine.keep_within(bytes)).map(|()| engine)
    }
}
