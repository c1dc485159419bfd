//! Where compute functions run.
//!
//! A task that has proved quick is called on the driver's thread, since a hand-over would cost more
//! than the call. Any other goes to its *lane*: a queue with up to one blocking thread for each core.
//! Either way, a future that is not ready at its first poll goes on as a tokio task.

use std::{
    any::Any,
    collections::VecDeque,
    future::poll_fn,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use cypherflow_graph::ArcStr;
use parking_lot::Mutex;
use tokio::runtime;
use tracing::{Instrument, Span};

use super::{HeldThread, flights::Ticket};
use crate::{
    Inputs, Output,
    task::{CompiledTask, Computation, Compute, Computed, Usage},
};

/// A call shorter than this, in microseconds, is not worth handing to another thread.
const QUICK: u32 = 20;
/// Each call adds the microseconds by which it overran `QUICK` to its task's debt, or pays off those
/// that it saved. So one hiccup does not make a task slow, nor one lucky call make it quick.
const SLOW_DEBT: u32 = 1000;
const MAX_DEBT: u32 = 10_000;
const BLOCKING_THREADS: usize = 256;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(2, |cores| cores.get().max(2)));

pub(crate) struct Lane {
    is_blocking: bool,
    debt: AtomicU32,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    jobs: VecDeque<Job>,
    workers: usize,
}

impl Lane {
    /// A task counts as slow until it has been seen to be quick.
    pub fn new(is_blocking: bool) -> Self {
        Self { is_blocking, debt: AtomicU32::new(SLOW_DEBT), queue: Mutex::default() }
    }

    /// How many of a task's calls may hold a thread at once.
    pub fn threads(is_blocking: bool) -> usize {
        if is_blocking { BLOCKING_THREADS } else { *CORES }
    }

    #[inline]
    pub(super) fn is_quick(&self) -> bool {
        !self.is_blocking && self.debt.load(Relaxed) < SLOW_DEBT
    }

    /// Updates race with each other, which an estimate can bear.
    #[inline]
    pub(super) fn observe(&self, busy: Duration) {
        let (debt, micros) = (
            self.debt.load(Relaxed),
            if busy.as_secs() > 0 { MAX_DEBT } else { busy.subsec_micros() },
        );
        let new_debt = (debt + micros).saturating_sub(QUICK).min(MAX_DEBT);
        if new_debt != debt {
            self.debt.store(new_debt, Relaxed);
        }
    }
}

pub(super) struct Job {
    pub inputs: Inputs,
    pub ticket: Ticket,
    pub span: Span,
}

pub(super) struct Finished {
    pub output: Result<Output, String>,
    pub at: Instant,
    pub cost: Duration,
    /// The name of the worker that ran it, if one did.
    pub worker: Option<ArcStr>,
}

impl Finished {
    /// The reason of a computation that was dropped unfinished.
    pub const ABANDONED: &str = "its runtime was shut down";

    #[inline]
    fn new(result: std::thread::Result<Described>, began: Instant) -> Self {
        let at = Instant::now();
        let (output, usage) = result.unwrap_or_else(|panic| (Err(panicked(&*panic)), None));
        let Usage { cost, worker } = usage.unwrap_or(Usage { cost: at - began, worker: None });
        Self { output, at, cost, worker }
    }

    pub fn failed(reason: &str) -> Self {
        Self::at_once(Err(reason.into()))
    }

    pub fn at_once(output: Result<Output, String>) -> Self {
        Self { output, at: Instant::now(), cost: Duration::ZERO, worker: None }
    }
}

type Described = (Result<Output, String>, Option<Usage>);

/// Formatting an error runs its author's code, so this is called where panics are caught.
#[inline]
fn described((computed, usage): (Computed, Option<Usage>)) -> Described {
    (computed.map_err(|error| describe(&*error)), usage)
}

/// An error and its causes, leaving out those that it quotes itself.
pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    let text = causes.map(ToString::to_string).fold(error.to_string(), |text, cause| {
        if text.contains(&cause) { text } else { format!("{text}: {cause}") }
    });
    if text.is_empty() { "it failed without saying why".into() } else { text }
}

pub(crate) fn panicked(panic: &(dyn Any + Send)) -> String {
    format!("it panicked: {}", panic_message(panic))
}

/// The future's output, or its panic.
pub(crate) async fn caught<T>(future: impl Future<Output = T>) -> std::thread::Result<T> {
    let mut future = std::pin::pin!(future);
    poll_fn(|context| match catch_unwind(AssertUnwindSafe(|| future.as_mut().poll(context))) {
        Ok(polled) => polled.map(Ok),
        Err(panic) => Poll::Ready(Err(panic)),
    })
    .await
}

pub(super) fn panic_message(panic: &(dyn Any + Send)) -> &str {
    let owned = || panic.downcast_ref::<String>().map(String::as_str);
    panic.downcast_ref::<&str>().copied().or_else(owned).unwrap_or("no message")
}

pub(super) enum Started {
    Finished(Finished),
    Pending(Pending),
}

/// A computation that is waiting for something.
pub(super) struct Pending {
    future: Computation,
    began: Instant,
}

/// Calls a compute function, and polls its future once if it has one. Inputs that it only borrowed
/// are left in `spare`.
#[inline]
pub(super) fn start(inputs: Inputs, spare: &mut Option<Inputs>) -> Started {
    let began = Instant::now();
    let task = inputs.task();
    if let Compute::Plain(compute) = &task.compute {
        let finished = Finished::new(
            catch_unwind(AssertUnwindSafe(|| described((compute(&inputs), None)))),
            began,
        );
        task.lane.observe(finished.cost);
        *spare = Some(inputs);
        return Started::Finished(finished);
    }
    let task = Arc::clone(task);
    let polled = catch_unwind(AssertUnwindSafe(|| {
        let mut future = task.compute.start(inputs);
        // If it is pending, tokio polls it again with a real waker.
        match future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(computed) => Ok(described(computed)),
            Poll::Pending => Err(future),
        }
    }));
    let finished = match polled {
        Ok(Ok(computed)) => Finished::new(Ok(computed), began),
        Err(panic) => Finished::new(Err(panic), began),
        Ok(Err(future)) => {
            task.lane.observe(began.elapsed());
            return Started::Pending(Pending { future, began });
        }
    };
    task.lane.observe(finished.cost);
    Started::Finished(finished)
}

impl Pending {
    async fn finish(self) -> Finished {
        let Self { future, began } = self;
        Finished::new(caught(async { described(future.await) }).await, began)
    }

    pub fn spawn(self, mut ticket: Ticket, span: Span, runtime: &runtime::Handle) {
        let Some(shared) = ticket.wanted().cloned() else { return };
        let flight = ticket.flight;
        let spawned =
            runtime.spawn(async move { ticket.land(self.finish().await) }.instrument(span));
        shared.flights.attach(flight, spawned.abort_handle());
    }
}

/// Queues a job in its task's lane. The caller holds no run's lock.
pub(super) fn enqueue(job: Job, runtime: &runtime::Handle) {
    let task = Arc::clone(job.inputs.task());
    let mut queue = task.lane.queue.lock();
    queue.jobs.push_back(job);
    if queue.workers < Lane::threads(task.lane.is_blocking) {
        queue.workers += 1;
        drop(queue);
        let mut worker = Worker { task, is_counted: true };
        runtime.spawn_blocking(move || worker.work());
    }
}

struct Worker {
    task: Arc<CompiledTask>,
    is_counted: bool,
}

impl Worker {
    fn work(&mut self) {
        let runtime = runtime::Handle::current();
        while let Some(Job { inputs, mut ticket, span }) = self.next_job() {
            if ticket.wanted().is_none() {
                continue;
            }
            let is_blocking = self.task.lane.is_blocking;
            let is_closure = matches!(self.task.compute, Compute::Plain(_));
            let held = (is_blocking || is_closure).then(HeldThread::mark);
            let started = match span.in_scope(|| start(inputs, &mut None)) {
                Started::Pending(rest) if is_blocking => {
                    Started::Finished(runtime.block_on(rest.finish().instrument(span.clone())))
                }
                started => started,
            };
            drop(held);
            match started {
                Started::Finished(finished) => ticket.land(finished),
                Started::Pending(rest) => rest.spawn(ticket, span, &runtime),
            }
        }
    }

    fn next_job(&mut self) -> Option<Job> {
        let mut queue = self.task.lane.queue.lock();
        let job = queue.jobs.pop_front();
        if job.is_none() {
            queue.jobs.shrink_to(64);
            queue.workers -= 1;
            self.is_counted = false;
        }
        job
    }
}

impl Drop for Worker {
    /// A runtime that is shutting down drops a worker unstarted. If it was the last, nobody will run
    /// the jobs, so they are dropped, which aborts their tasks.
    fn drop(&mut self) {
        if self.is_counted {
            let mut queue = self.task.lane.queue.lock();
            queue.workers -= 1;
            let orphans =
                if queue.workers == 0 { std::mem::take(&mut queue.jobs) } else { VecDeque::new() };
            drop(queue);
            drop(orphans);
        }
    }
}
