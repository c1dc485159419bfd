use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::SeqCst},
    },
    time::Instant,
};

use cypherflow_query::{Limits, PlanCache, Procedures};
use cypherflow_store::SubmissionId;
use dashmap::DashMap;
use foldhash::fast::RandomState;

use super::{execute::Planned, load::Load, writer::Writer};
use crate::{
    ExpressionParser, FileSweep, Files,
    clock::Clock,
    cluster::{Docket, Replica},
    experience::{Experience, Facts, Kinds, Ledger, Versions},
    history::{History, SubmissionsView},
    run::{Flights, Run, Watchdog},
    task::Roster,
    upkeep::Upkeep,
};

/// The submissions that have not ended, by sequence number.
pub(crate) type Running = DashMap<u64, Arc<Run>, RandomState>;

/// What an engine's submissions and queries have in common.
pub(crate) struct Shared {
    pub tasks: Arc<Roster>,
    /// The first is the default.
    pub parsers: Vec<Box<dyn ExpressionParser>>,
    pub preconditions: Vec<super::builder::Precondition>,
    pub ledger: Arc<Ledger>,
    pub facts: Arc<Facts>,
    pub files: Files,
    pub kinds: Arc<Kinds>,
    pub history: Arc<History>,
    pub counters: Arc<Counters>,
    /// `None` without a data folder.
    pub writer: Option<Writer>,
    /// `None` outside a cluster.
    pub replica: Option<Replica>,
    pub executor: Option<Arc<dyn crate::cluster::Executor>>,
    /// Empty outside a cluster.
    pub docket: OnceLock<Box<dyn Docket>>,
    pub running: Arc<Running>,
    pub load: Arc<Load>,
    pub flights: Flights,
    pub watchdog: Watchdog,
    pub procedures: Procedures,
    pub limits: Limits,
    pub clock: Clock,
    pub upkeep: Upkeep,
    pub(super) queries: PlanCache<Planned>,
    /// How many streams have a thread.
    pub(super) streams: AtomicU64,
    pub(super) small_writes: super::batch::Queue,
}

impl Shared {
    pub fn run(&self, sequence: u64) -> Option<Arc<Run>> {
        self.running.get(&sequence).map(|run| Arc::clone(&run))
    }

    pub fn runs(&self) -> Vec<Arc<Run>> {
        self.running.iter().map(|run| Arc::clone(&run)).collect()
    }

    /// Why no submission may start now.
    #[inline]
    pub fn objection(&self) -> Option<String> {
        self.preconditions.iter().find_map(|check| check().err())
    }

    pub fn sweep_files(&self) -> FileSweep {
        let now = Instant::now();
        let oldest = self.runs().iter().map(|run| run.started()).fold(now, Instant::min);
        FileSweep::new(&self.files, oldest)
    }

    pub(super) fn close(&self) {
        self.upkeep.close();
        // Live submissions that are idle wait for this.
        self.facts.changed.notify_waiters();
        self.facts.sweeper.stop();
        self.docket.get().iter().for_each(|docket| docket.bequeath_to(None));
        self.runs().iter().for_each(Run::cancel);
        self.docket.get().iter().for_each(|docket| docket.close());
        self.replica.iter().for_each(Replica::close);
        self.files.blobs().close();
        self.writer.iter().for_each(Writer::close);
    }

    pub fn experience(&self, versions: Versions) -> Experience {
        Experience::new(self.facts.snapshot(), self.ledger.view(versions))
    }

    /// A submission enters the history before it stops running, and its results the ledger before
    /// either. Reading in the opposite order therefore misses nothing.
    pub fn submissions_view(&self, memory: usize) -> SubmissionsView {
        // Held until the results have been taken: a collection spares what a run's record mentions.
        let runs = self.runs();
        let mut records: Vec<_> = runs.iter().map(|run| Arc::new(run.snapshot())).collect();
        records.extend(self.history.records());
        SubmissionsView::new(records, &self.ledger.snapshot(), memory)
    }
}

/// Hands out the ids of submissions and tasks.
pub(crate) struct Counters {
    engine: u64,
    next_sequence: AtomicU64,
    next_task_id: AtomicU64,
}

impl Counters {
    pub(super) fn new(next_sequence: u64, next_task_id: u64) -> Self {
        Self {
            engine: crate::random(),
            next_sequence: next_sequence.into(),
            next_task_id: next_task_id.into(),
        }
    }

    pub fn next_submission(&self) -> SubmissionId {
        SubmissionId { sequence: self.next_sequence.fetch_add(1, SeqCst), engine: self.engine }
    }

    pub fn next_sequence(&self) -> u64 {
        self.next_sequence.load(SeqCst)
    }

    #[inline]
    pub fn next_task_id(&self) -> u64 {
        self.next_task_id.load(SeqCst)
    }

    /// The first of `count` task ids.
    pub fn next_tasks(&self, count: u64) -> u64 {
        self.next_task_id.fetch_add(count, SeqCst)
    }
}
