//! Limits on how a task's compute function is called. None is part of a cache key.

use std::time::Duration;

use cypherflow_graph::{Map, Value};

use super::{Spec, TaskError};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// Doubling stops here.
const LONG_BACKOFF: Duration = Duration::from_secs(60);

/// Marks an error as worth [retrying](Spec::retries), also when it is the cause of another.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Transient(TaskError);

impl Transient {
    /// Wraps an error, or text.
    pub fn new(error: impl Into<TaskError>) -> Self {
        Self(error.into())
    }

    pub(crate) fn marks(error: &(dyn std::error::Error + 'static)) -> bool {
        std::iter::successors(Some(error), |error| error.source()).any(|error| error.is::<Self>())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Policy {
    pub timeout: Option<Duration>,
    pub retries: u32,
    pub backoff: Option<Duration>,
    pub concurrency: Option<usize>,
    pub slots: Option<usize>,
    pub rate: Option<(u32, Duration)>,
    pub batch: Option<usize>,
}

impl Spec {
    /// Aborts a call that has not returned after this long, not counting the wait for its turn. A
    /// future is dropped. A closure cannot be stopped, so it loses its slot and its result is ignored.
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

    /// Sets the wait before the first retry, 100 ms by default. It doubles for each later one, up to
    /// a minute, and up to half as much again is added at random.
    #[must_use]
    pub fn backoff(mut self, backoff: Duration) -> Self {
        self.policy.backoff = Some(backoff);
        self
    }

    /// Allows so many calls at once in each process. Unlike [`concurrency`](Self::concurrency), it
    /// lets more workers do more.
    #[must_use]
    pub fn slots(mut self, calls: usize) -> Self {
        self.policy.slots = Some(calls);
        self
    }

    /// Allows so many calls at once, across all submissions and workers.
    #[must_use]
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.policy.concurrency = Some(calls);
        self
    }

    /// Lets no more than `calls` start in any time `per`, across all submissions and workers.
    #[must_use]
    pub fn rate(mut self, calls: u32, per: Duration) -> Self {
        self.policy.rate = Some((calls, per));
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

    /// The limits that are set, by name, with times in seconds.
    ///
    /// ```
    /// let spec = cypherflow::Spec::new("Ask", "(a:Answer)", "a.text IS NOT NULL").retries(3).batch(8);
    /// assert_eq!(spec.policy().to_string(), "{batch: 8, retries: 3}");
    /// ```
    pub fn policy(&self) -> Value {
        let Policy { timeout, retries, backoff, concurrency, slots, rate, batch } = self.policy;
        let seconds = |time: Duration| Value::from(time.as_secs_f64());
        let count = |count: usize| Value::Integer(count.try_into().unwrap_or(i64::MAX));
        let rate = rate.map(|(calls, per)| {
            Map::from([("calls".into(), count(calls as usize)), ("per".into(), seconds(per))])
                .into()
        });
        let settings = [
            ("timeout", timeout.map(seconds)),
            ("retries", (retries > 0).then(|| count(retries as usize))),
            ("backoff", backoff.map(seconds)),
            ("concurrency", concurrency.map(count)),
            ("slots", slots.map(count)),
            ("rate", rate),
            ("batch", batch.map(count)),
            ("ttl", self.ttl.map(seconds)),
        ];
        let set = settings.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        Map::from_iter(set).into()
    }
}

impl Policy {
    /// Why no call could be made under it.
    pub(super) fn check(self) -> Result<(), String> {
        let zeros = [
            ("timeout", self.timeout == Some(Duration::ZERO)),
            ("concurrency", self.concurrency == Some(0)),
            ("slots", self.slots == Some(0)),
            ("rate", self.rate.is_some_and(|(calls, per)| calls == 0 || per.is_zero())),
            ("batch", self.batch == Some(0)),
        ];
        let zero = zeros.into_iter().find(|&(_, is_zero)| is_zero);
        zero.map_or(Ok(()), |(name, _)| Err(format!("`{name}` must be more than zero")))
    }

    /// The most calls at once in one process.
    pub(crate) fn at_once(self) -> Option<usize> {
        self.concurrency.into_iter().chain(self.slots).min()
    }

    /// The wait before each retry, without jitter.
    pub(super) fn backoffs(self) -> impl Iterator<Item = Duration> {
        let first = self.backoff.unwrap_or(FIRST_BACKOFF);
        let doubled =
            move |wait: &Duration| Some(wait.saturating_mul(2).min(LONG_BACKOFF.max(first)));
        std::iter::successors(Some(first), doubled).take(self.retries as usize)
    }
}
