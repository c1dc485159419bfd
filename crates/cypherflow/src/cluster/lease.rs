//! The right to write facts, which engines pass to each other through the log.
//!
//! Engines queue for it in the log's order. The first keeps it until another asks, and then gives it up
//! after the turn that is under way.

use std::{
    collections::VecDeque,
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
};

use cypherflow_graph::encoding::{Decoder, Encoder, Malformed};
use parking_lot::Mutex;

use super::{Kind, outbox::Outbox};

pub(crate) struct Lease {
    outbox: Arc<Outbox>,
    state: Mutex<State>,
}

/// The same on every replica.
#[derive(Clone, Default)]
pub(super) struct Queue {
    /// The first has the lease.
    members: VecDeque<u64>,
    /// How often it has been given up, so that no release can end a later holding.
    handovers: u64,
}

#[derive(Default)]
struct State {
    queue: Queue,
    /// Whether a writer here uses the lease or waits for it. There is one at a time.
    is_engaged: bool,
    waker: Option<Waker>,
    /// Whether this engine's request is on its way.
    has_asked: bool,
    /// The number of the last handover that this engine has sent.
    released: Option<u64>,
}

/// One writer's use of the lease.
pub(crate) struct Tenure(Arc<Lease>);

impl Lease {
    pub(super) fn new(outbox: Arc<Outbox>) -> Self {
        Self { outbox, state: Mutex::default() }
    }

    /// Only the holder of the engine's own lock on the facts may call this, or `try_take`.
    pub async fn take(self: &Arc<Self>) -> Tenure {
        self.state.lock().is_engaged = true;
        let tenure = Tenure(Arc::clone(self));
        poll_fn(|context| {
            let state = &mut *self.state.lock();
            if self.is_usable(state) {
                return Poll::Ready(());
            }
            state.waker = Some(context.waker().clone());
            self.ask(state);
            Poll::Pending
        })
        .await;
        tenure
    }

    /// The lease, if this engine has it. If none has, it asks for it, for the sake of a later try.
    pub fn try_take(self: &Arc<Self>) -> Option<Tenure> {
        let state = &mut *self.state.lock();
        if state.queue.members.is_empty() {
            self.ask(state);
        }
        state.is_engaged = self.is_usable(state);
        state.is_engaged.then(|| Tenure(Arc::clone(self)))
    }

    /// Whether an engine is waiting for it.
    pub fn is_wanted(&self) -> bool {
        self.state.lock().queue.members.len() > 1
    }

    pub(super) fn holder(&self) -> Option<u64> {
        self.state.lock().queue.holder()
    }

    pub(super) fn queue(&self) -> Queue {
        self.state.lock().queue.clone()
    }

    /// Takes the queue from a checkpoint or a folder, which may have this engine's request in it.
    pub(super) fn restore(&self, queue: Queue) {
        self.change(|state| (state.queue, state.has_asked) = (queue, false));
    }

    pub(super) fn wanted_by(&self, member: u64) {
        self.change(|state| {
            state.has_asked &= member != self.outbox.member;
            if !state.queue.members.contains(&member) {
                state.queue.members.push_back(member);
            }
        });
    }

    pub(super) fn released_by(&self, member: u64, handover: u64) {
        self.change(|State { queue, .. }| {
            if queue.handovers == handover && queue.holder() == Some(member) {
                queue.remove(member);
            }
        });
    }

    pub(super) fn left_by(&self, member: u64) {
        self.change(|state| state.queue.remove(member));
    }

    fn is_usable(&self, state: &State) -> bool {
        state.queue.holder() == Some(self.outbox.member) && !state.is_releasing()
    }

    fn ask(&self, state: &mut State) {
        let is_queued = state.queue.members.contains(&self.outbox.member) && !state.is_releasing();
        if !is_queued && !std::mem::replace(&mut state.has_asked, true) {
            self.outbox.post(Kind::WantLease, Vec::new());
        }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        if self.is_usable(&state) && !state.is_engaged && state.queue.members.len() > 1 {
            state.released = Some(state.queue.handovers);
            self.outbox.post(Kind::ReleaseLease, state.queue.handovers.to_le_bytes().into());
        }
        let waker = state.waker.take();
        drop(state);
        waker.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Tenure {
    fn drop(&mut self) {
        self.0.change(|state| (state.is_engaged, state.waker) = (false, None));
    }
}

impl State {
    fn is_releasing(&self) -> bool {
        self.released == Some(self.queue.handovers)
    }
}

impl Queue {
    pub fn holder(&self) -> Option<u64> {
        self.members.front().copied()
    }

    fn remove(&mut self, member: u64) {
        self.handovers += u64::from(self.holder() == Some(member));
        self.members.retain(|&queued| queued != member);
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.put_count(self.handovers);
        out.put_count(self.members.len() as u64);
        self.members.iter().for_each(|&member| out.put_count(member));
    }

    pub fn read(from: &mut Decoder<'_>) -> Result<Self, Malformed> {
        Ok(Self { handovers: from.count()?, members: from.list(Decoder::count::<u64>)? })
    }
}
