//! Limits on how a task's compute function is called. None is part of a cache key.

use std::{collections::VecDeque, future::poll_fn, sync::Arc, task::Poll, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, sleep, sleep_until, timeout},
};

use super::{AnyTask, Compute, Computed, Inputs, Spec, TaskError};

/// How long a batch that is not full waits for more calls.
const GATHERING: Duration = Duration::from_millis(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// Marks an error as worth [retrying](Spec::retries).
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Transient(TaskError);

impl Transient {
    /// Wraps an error, or text.
    pub fn new(error: impl Into<TaskError>) -> Self {
        Self(error.into())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Policy {
    timeout: Option<Duration>,
    retries: u32,
    backoff: Option<Duration>,
    concurrency: Option<usize>,
    /// The least time between the starts of two calls.
    interval: Option<Duration>,
    batch: Option<usize>,
}

impl Spec {
    /// Aborts a call that is still waiting after this long, not counting the wait for its turn.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.policy.timeout = Some(timeout);
        self
    }

    /// Calls again, up to so many times, after a [`Transient`] error.
    #[must_use]
    pub fn retries(mut self, retries: u32) -> Self {
        self.policy.retries = retries;
        self
    }

    /// Sets the wait before the first retry, which doubles for each later one. The default is 100 ms.
    #[must_use]
    pub fn backoff(mut self, backoff: Duration) -> Self {
        self.policy.backoff = Some(backoff);
        self
    }

    /// Allows so many calls at once, and one at least.
    #[must_use]
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.policy.concurrency = Some(calls);
        self
    }

    /// Spreads calls evenly, so that no more than `calls` start in any time `per`.
    #[must_use]
    pub fn rate(mut self, calls: u32, per: Duration) -> Self {
        self.policy.interval = Some(per / calls.max(1));
        self
    }

    /// Sets the most inputs in one call of [`compute_batch`](Self::compute_batch).
    #[must_use]
    pub fn batch(mut self, size: usize) -> Self {
        self.policy.batch = Some(size);
        self
    }

    /// Says how long the task's results may be reused.
    #[must_use]
    pub fn ttl(mut self, ttl: Duration) -> Self {
        self.ttl = Some(ttl);
        self
    }

    /// Makes a task of this spec and a closure that takes several cache misses at a time, and gives
    /// a result for each. A batch is one call for the timeout and the limits.
    pub fn compute_batch<F>(
        self,
        compute: impl Fn(Vec<Inputs>) -> F + Send + Sync + 'static,
    ) -> AnyTask
    where
        F: Future<Output = Result<Vec<Computed>, TaskError>> + Send + 'static,
    {
        let batcher =
            Arc::new(Batcher { gate: Gate::new(self.policy), queue: Mutex::default(), compute });
        let policy = self.policy;
        let call = move |inputs| {
            let batcher = Arc::clone(&batcher);
            async move { policy.retrying(inputs, |inputs| batcher.call(inputs)).await }
        };
        AnyTask { is_governed: true, ..self.compute_async(call) }
    }
}

impl Policy {
    pub(super) fn govern(self, compute: Compute) -> Compute {
        if self == Self::default() {
            return compute;
        }
        let shared = Arc::new((Gate::new(self), compute));
        Compute::Async(Box::new(move |inputs| {
            let shared = Arc::clone(&shared);
            Box::pin(async move {
                let (gate, compute) = &*shared;
                let call = |inputs| async move {
                    let _slot = gate.enter().await;
                    self.timed(compute.start(inputs)).await
                };
                self.retrying(inputs, call).await
            })
        }))
    }

    async fn retrying<F: Future<Output = Computed>>(
        self,
        inputs: Inputs,
        call: impl Fn(Inputs) -> F,
    ) -> Computed {
        let mut wait = self.backoff.unwrap_or(FIRST_BACKOFF);
        for _ in 0..self.retries {
            match call(inputs.clone()).await {
                Err(error) if error.is::<Transient>() => {}
                computed => return computed,
            }
            sleep(wait).await;
            wait = wait.saturating_mul(2);
        }
        call(inputs).await
    }

    async fn timed<T>(
        self,
        call: impl Future<Output = Result<T, TaskError>>,
    ) -> Result<T, TaskError> {
        let Some(limit) = self.timeout else { return call.await };
        timeout(limit, call)
            .await
            .unwrap_or_else(|_| Err(format!("it timed out after {limit:?}").into()))
    }
}

/// Where a call waits for its turn.
struct Gate {
    policy: Policy,
    slots: Arc<Semaphore>,
    next_start: tokio::sync::Mutex<Instant>,
}

impl Gate {
    fn new(policy: Policy) -> Self {
        let slots = policy.concurrency.unwrap_or(usize::MAX).clamp(1, Semaphore::MAX_PERMITS);
        Self { policy, slots: Semaphore::new(slots).into(), next_start: Instant::now().into() }
    }

    async fn enter(&self) -> Option<OwnedSemaphorePermit> {
        let slot = Arc::clone(&self.slots).acquire_owned().await.ok();
        if let Some(interval) = self.policy.interval {
            let mut next_start = self.next_start.lock().await;
            sleep_until(*next_start).await;
            *next_start = sleep(interval).deadline();
        }
        slot
    }
}

struct Batcher<C> {
    gate: Gate,
    queue: Mutex<Queue>,
    compute: C,
}

#[derive(Default)]
struct Queue {
    calls: VecDeque<(Inputs, oneshot::Sender<Computed>)>,
    is_served: bool,
}

impl<C, F> Batcher<C>
where
    C: Fn(Vec<Inputs>) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Vec<Computed>, TaskError>> + Send + 'static,
{
    async fn call(self: &Arc<Self>, inputs: Inputs) -> Computed {
        let (sender, receiver) = oneshot::channel();
        {
            let mut queue = self.queue.lock();
            queue.calls.push_back((inputs, sender));
            if !std::mem::replace(&mut queue.is_served, true) {
                tokio::spawn(Arc::clone(self).serve());
            }
        }
        receiver.await.unwrap_or_else(|_| Err("its batch panicked".into()))
    }

    async fn serve(self: Arc<Self>) {
        let size = self.gate.policy.batch.unwrap_or(1).max(1);
        loop {
            let slot = self.gate.enter().await;
            if self.queue.lock().calls.len() < size {
                sleep(GATHERING).await;
            }
            let mut queue = self.queue.lock();
            let wanted =
                std::iter::from_fn(|| queue.calls.pop_front()).filter(|call| !call.1.is_closed());
            let (inputs, senders): (Vec<_>, Vec<_>) = wanted.take(size).unzip();
            if !inputs.is_empty() {
                let batcher = Arc::clone(&self);
                tokio::spawn(async move { (batcher.run(inputs, senders).await, slot) });
            }
            if queue.calls.is_empty() {
                queue.is_served = false;
                return;
            }
        }
    }

    /// The work is dropped once nobody waits for any of it.
    async fn run(&self, inputs: Vec<Inputs>, mut senders: Vec<oneshot::Sender<Computed>>) {
        let mut work = std::pin::pin!(self.gate.policy.timed((self.compute)(inputs)));
        let outcome = poll_fn(|context| {
            match senders.iter_mut().all(|sender| sender.poll_closed(context).is_ready()) {
                true => Poll::Ready(Err("it was cancelled".into())),
                false => work.as_mut().poll(context),
            }
        });
        let error = match outcome.await {
            Ok(results) if results.len() == senders.len() => {
                return senders
                    .into_iter()
                    .zip(results)
                    .for_each(|(to, result)| _ = to.send(result));
            }
            Ok(results) => {
                format!("it gave {} results for {} inputs", results.len(), senders.len()).into()
            }
            Err(error) => error,
        };
        for sender in senders {
            let copy = error.to_string();
            _ = sender.send(Err(if error.is::<Transient>() {
                Transient::new(copy).into()
            } else {
                copy.into()
            }));
        }
    }
}
