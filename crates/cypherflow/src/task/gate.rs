//! One call of a task that has a policy: its wait for a turn, its thread and its timeout.

use std::{
    collections::VecDeque, future::poll_fn, pin::pin, sync::Arc, task::Poll, time::Duration,
};

use cypherflow_graph::ArcStr;
use tokio::{
    runtime,
    sync::{Mutex, OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, sleep, timeout},
};

use super::{Spec, TaskError, policy::Policy};
use crate::run::{HeldThread, Lane, caught, panicked};

pub(super) const CANCELLED: &str = "it was cancelled";

/// The right to be one of a task's running calls. Dropping it is the only way to give it back.
pub(super) type Slot = Option<OwnedSemaphorePermit>;

pub(super) struct Gate {
    pub policy: Policy,
    holds_thread: bool,
    slots: Option<Arc<Semaphore>>,
    /// When the calls started that still count against the rate.
    starts: Mutex<VecDeque<Instant>>,
}

/// What came of a call, and how long it ran.
pub(super) struct Attempt<T> {
    pub result: Result<T, TaskError>,
    pub cost: Duration,
    /// From 0 to 1. The members of a batch share it, so that they come back together.
    pub jitter: f64,
    pub worker: Option<ArcStr>,
}

impl<T> Attempt<T> {
    pub fn new(result: Result<T, TaskError>, cost: Duration) -> Self {
        let jitter = crate::random() as f64 / u64::MAX as f64;
        Self { result, cost, jitter, worker: None }
    }

    pub fn cancelled() -> Self {
        Self::new(Err(CANCELLED.into()), Duration::ZERO)
    }
}

impl Gate {
    pub fn new(spec: &Spec, is_closure: bool) -> Self {
        let holds_thread = is_closure || spec.blocking;
        let threads = holds_thread.then(|| Lane::threads(spec.blocking));
        let slots = spec.policy.at_once().into_iter().chain(threads).min();
        let slots = slots.map(|slots| Semaphore::new(slots.min(Semaphore::MAX_PERMITS)).into());
        Self { policy: spec.policy, holds_thread, slots, starts: Mutex::default() }
    }

    pub async fn slot(&self) -> Slot {
        Arc::clone(self.slots.as_ref()?).acquire_owned().await.ok()
    }

    /// Waits until the rate allows a start, and counts one. A caller that leaves first is not counted.
    pub async fn pace(&self) {
        let Some((calls, per)) = self.policy.rate else { return };
        let mut starts = self.starts.lock().await;
        while let Some(age) = starts.front().map(Instant::elapsed) {
            if age >= per {
                starts.pop_front();
            } else if starts.len() < calls as usize {
                break;
            } else {
                sleep(per - age).await;
            }
        }
        starts.push_back(Instant::now());
    }

    /// Calls `start`, and awaits what it gives.
    pub async fn call<T, F>(
        &self,
        slot: Slot,
        start: impl FnOnce() -> F + Send + 'static,
    ) -> Attempt<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, TaskError>> + Send,
    {
        let limit = self.policy.timeout;
        if !self.holds_thread {
            return timed(limit, slot, async move { start().await }).await;
        }
        let (_wanted, unwanted) = oneshot::channel::<()>();
        let (begin, begun) = oneshot::channel();
        let thread = tokio::task::spawn_blocking(move || {
            _ = begin.send(());
            let _held = HeldThread::mark();
            // Outside `block_on`, so that a closure may itself block on the runtime.
            let future = start();
            runtime::Handle::current().block_on(unless(unwanted, future))
        });
        // A closure runs on after a cancellation, so its slot must outlive this future.
        let keeper = tokio::spawn(async move {
            _ = begun.await;
            let joined = async move {
                match thread.await.map_err(|error| error.try_into_panic()) {
                    Ok(Some(result)) => result,
                    Err(Ok(panic)) => Err(panicked(&*panic).into()),
                    Ok(None) | Err(Err(_)) => Err(CANCELLED.into()),
                }
            };
            timed(limit, slot, joined).await
        });
        keeper.await.unwrap_or_else(|_| Attempt::cancelled())
    }
}

async fn timed<T>(
    limit: Option<Duration>,
    _slot: Slot,
    call: impl Future<Output = Result<T, TaskError>>,
) -> Attempt<T> {
    let began = Instant::now();
    let call = async { caught(call).await.unwrap_or_else(|panic| Err(panicked(&*panic).into())) };
    let result = match limit {
        Some(limit) => timeout(limit, call)
            .await
            .unwrap_or_else(|_| Err(format!("it timed out after {limit:?}").into())),
        None => call.await,
    };
    Attempt::new(result, began.elapsed())
}

/// The output of `work`, which is dropped if `stop` comes first.
pub(super) async fn unless<T>(stop: impl Future, work: impl Future<Output = T>) -> Option<T> {
    let (mut stop, mut work) = (pin!(stop), pin!(work));
    poll_fn(|context| match stop.as_mut().poll(context) {
        Poll::Ready(_) => Poll::Ready(None),
        Poll::Pending => work.as_mut().poll(context).map(Some),
    })
    .await
}
