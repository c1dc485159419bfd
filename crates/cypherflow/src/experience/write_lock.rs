//! The lock that writers of facts queue for, in order, from threads and futures alike.

use std::{
    cell::Cell,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
    thread::{self, Thread},
    time::{Duration, Instant},
};

use tokio::sync::{Mutex, OwnedMutexGuard};

use crate::{
    Error,
    cluster::{Lease, Tenure},
};

/// How often a waiter looks at the clock and at its cancel flag.
const CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// How long writers of facts may keep each other waiting. Past either limit, the error is
/// [`Error::Contended`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WriteLimits {
    /// How long a statement waits for its turn. The default is 30 seconds.
    pub wait: Duration,
    /// How long a [`Transaction`](crate::Transaction) that has written may be idle, before it is rolled
    /// back for a writer that waits. The default is 10 seconds.
    pub idle: Duration,
}

impl Default for WriteLimits {
    fn default() -> Self {
        Self { wait: Duration::from_secs(30), idle: Duration::from_secs(10) }
    }
}

thread_local! {
    /// The address of the lock under which this thread is running a write, or 0.
    static WRITING: Cell<usize> = const { Cell::new(0) };
}

/// While it lives, this thread is refused the lock, for which it would wait in vain.
pub(super) struct Writing(usize);

impl Drop for Writing {
    fn drop(&mut self) {
        WRITING.set(self.0);
    }
}

/// The lock, and in a cluster the lease.
pub(super) type Locked<T> = (OwnedMutexGuard<T>, Option<Tenure>);

pub(super) struct WriteLock<T> {
    mutex: Arc<Mutex<T>>,
    waiters: AtomicUsize,
    longest_wait: Duration,
}

impl<T: Default> WriteLock<T> {
    pub fn new(longest_wait: Duration) -> Self {
        Self { mutex: Arc::default(), waiters: 0.into(), longest_wait }
    }

    pub fn try_lock(&self) -> Option<OwnedMutexGuard<T>> {
        Arc::clone(&self.mutex).try_lock_owned().ok()
    }

    /// Called by its holder, before it runs code that might ask for it again.
    pub fn writing(&self) -> Writing {
        Writing(WRITING.replace(Arc::as_ptr(&self.mutex).addr()))
    }

    pub fn check_not_writing(&self) -> Result<(), Error> {
        let why = "a write of facts cannot start inside another, whose end it would wait for; make \
                   the change on the graph that the outer one is given";
        match WRITING.get() == Arc::as_ptr(&self.mutex).addr() {
            true => Err(Error::Refused(why.into())),
            false => Ok(()),
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.waiters.load(Relaxed) > 0
    }

    async fn acquire(&self, lease: Option<&Arc<Lease>>) -> Locked<T> {
        let guard = Arc::clone(&self.mutex).lock_owned().await;
        match lease {
            Some(lease) => (guard, Some(lease.take().await)),
            None => (guard, None),
        }
    }

    pub async fn lock(
        &self,
        lease: Option<&Arc<Lease>>,
        cancel: Option<&AtomicBool>,
    ) -> Result<Locked<T>, Error> {
        if lease.is_none()
            && let Some(guard) = self.try_lock()
        {
            return Ok((guard, None));
        }
        self.check_not_writing()?;
        let waiter = self.join_queue(cancel);
        let mut lock = pin!(self.acquire(lease));
        loop {
            match tokio::time::timeout(CHECK_INTERVAL, &mut lock).await {
                Ok(guard) => return Ok(guard),
                Err(_) => waiter.check()?,
            }
        }
    }

    pub fn lock_blocking(
        &self,
        lease: Option<&Arc<Lease>>,
        cancel: Option<&AtomicBool>,
    ) -> Result<Locked<T>, Error> {
        if lease.is_none()
            && let Some(guard) = self.try_lock()
        {
            return Ok((guard, None));
        }
        self.check_not_writing()?;
        let waiter = self.join_queue(cancel);
        // On a thread of a runtime, a task that has used up its budget would never get the lock.
        let mut lock = pin!(tokio::task::coop::unconstrained(self.acquire(lease)));
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        loop {
            if let Poll::Ready(guard) = lock.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(guard);
            }
            waiter.check()?;
            thread::park_timeout(CHECK_INTERVAL);
        }
    }

    fn join_queue<'a>(&'a self, cancel: Option<&'a AtomicBool>) -> Waiter<'a> {
        self.waiters.fetch_add(1, Relaxed);
        Waiter { count: &self.waiters, since: Instant::now(), limit: self.longest_wait, cancel }
    }
}

struct Waiter<'a> {
    count: &'a AtomicUsize,
    since: Instant,
    limit: Duration,
    cancel: Option<&'a AtomicBool>,
}

impl Waiter<'_> {
    fn check(&self) -> Result<(), Error> {
        if self.cancel.is_some_and(|flag| flag.load(Relaxed)) {
            return Err(cypherflow_query::Error::cancelled().into());
        }
        if self.since.elapsed() > self.limit {
            let limit = self.limit;
            return Err(Error::Contended(format!(
                "other writers have held the facts for the {limit:?} that a write may wait; try again"
            )));
        }
        Ok(())
    }
}

impl Drop for Waiter<'_> {
    fn drop(&mut self) {
        self.count.fetch_sub(1, Relaxed);
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}
