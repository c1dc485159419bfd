//! Gathers a task's cache misses, from all submissions, into calls of its batch function.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    ComputeBatch, Computed, Inputs, Output, TaskError, Transient,
    gate::{Attempt, Gate, Slot, unless},
};
use crate::run::describe;

/// A batch that is not full leaves once nothing has joined it for this long, or after `MAX_LULLS`.
const LULL: Duration = Duration::from_millis(1);
const MAX_LULLS: usize = 50;

type Reply = oneshot::Sender<Attempt<Output>>;

pub(super) struct Batcher {
    gate: Gate,
    size: usize,
    compute: ComputeBatch,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    members: VecDeque<(Inputs, Reply)>,
    has_dispatcher: bool,
}

impl Batcher {
    pub fn new(gate: Gate, size: usize, compute: ComputeBatch) -> Arc<Self> {
        Arc::new(Self { gate, size, compute, queue: Mutex::default() })
    }

    pub async fn call(self: Arc<Self>, inputs: Inputs) -> Attempt<Output> {
        let (reply, answer) = oneshot::channel();
        let has_dispatcher = {
            let mut queue = self.queue.lock();
            queue.members.push_back((inputs, reply));
            std::mem::replace(&mut queue.has_dispatcher, true)
        };
        if !has_dispatcher {
            tokio::spawn(Dispatcher { batcher: self, is_done: false }.work());
        }
        answer.await.unwrap_or_else(|_| Attempt::cancelled())
    }

    async fn gather(&self) {
        let mut seen = 0;
        for _ in 0..MAX_LULLS {
            let waiting = self.queue.lock().members.len();
            if waiting >= self.size || waiting == std::mem::replace(&mut seen, waiting) {
                return;
            }
            tokio::time::sleep(LULL).await;
        }
    }

    /// The next batch, without those who have left, and whether it is the dispatcher's last.
    fn take(&self) -> (Vec<(Inputs, Reply)>, bool) {
        let mut queue = self.queue.lock();
        let members = std::iter::from_fn(|| queue.members.pop_front());
        let batch = members.filter(|(_, reply)| !reply.is_closed()).take(self.size).collect();
        let is_last = queue.members.is_empty();
        if is_last {
            *queue = Queue::default();
        }
        (batch, is_last)
    }

    /// The call is dropped once nobody waits for any of it.
    async fn run(self: Arc<Self>, slot: Slot, batch: Vec<(Inputs, Reply)>) {
        let (inputs, mut replies): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
        let (count, this) = (replies.len(), Arc::clone(&self));
        let deserted = async {
            for reply in &mut replies {
                reply.closed().await;
            }
        };
        let call = self.gate.call(slot, move || (this.compute)(inputs));
        let Some(Attempt { result, cost, jitter, .. }) = unless(deserted, call).await else {
            return;
        };
        let cost = cost.div_f64(count as f64);
        for (reply, result) in replies.into_iter().zip(one_each(result, count)) {
            _ = reply.send(Attempt { result, cost, jitter, worker: None });
        }
    }
}

fn one_each(result: Result<Vec<Computed>, TaskError>, count: usize) -> Vec<Computed> {
    let (text, is_transient) = match result {
        Ok(results) if results.len() == count => return results,
        Ok(results) => (format!("it gave {} results for {count} inputs", results.len()), false),
        Err(error) => (describe(&*error), Transient::marks(&*error)),
    };
    let copy = |_| -> Computed {
        Err(if is_transient { Transient::new(&*text).into() } else { text.as_str().into() })
    };
    (0..count).map(copy).collect()
}

/// Sends batches off for as long as any member waits.
struct Dispatcher {
    batcher: Arc<Batcher>,
    is_done: bool,
}

impl Dispatcher {
    async fn work(mut self) {
        while !self.is_done {
            // A batch is closed as late as can be, since it fills while it waits for its turn.
            let slot = self.batcher.gate.slot().await;
            self.batcher.gather().await;
            self.batcher.gate.pace().await;
            let batch;
            (batch, self.is_done) = self.batcher.take();
            if !batch.is_empty() {
                tokio::spawn(Arc::clone(&self.batcher).run(slot, batch));
            }
        }
    }
}

impl Drop for Dispatcher {
    /// If its runtime shuts down, the members are aborted, and a later one starts another dispatcher.
    fn drop(&mut self) {
        if !self.is_done {
            let orphans = std::mem::take(&mut *self.batcher.queue.lock());
            drop(orphans);
        }
    }
}
