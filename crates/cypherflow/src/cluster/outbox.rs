//! An engine's entries, from when they are queued until they have come back through the log.
//!
//! One message is on its way at a time, so the entries keep their order, and whatever is queued
//! meanwhile shares the next.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::{
    Kind,
    message::{head, put_entry},
};
use crate::{Error, clock::Clock};

/// A message takes no more entries once it is this long.
const MESSAGE_BYTES: usize = 256 << 10;

type Verdict = Result<bool, Error>;

pub(super) struct Outbox {
    pub member: u64,
    /// How long the log may make no headway, before those who wait for it are given an error.
    patience: Duration,
    state: Mutex<State>,
    queued: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Kind, Vec<u8>)>,
    /// How many entries have been queued, which numbers them.
    count: u64,
    waiting: VecDeque<Waiter>,
    /// When something was last read from the log or from a checkpoint.
    headway: Option<Instant>,
    /// Why the log has failed since.
    trouble: Option<Error>,
    /// Why it has stopped for good.
    stopped: Option<Error>,
}

struct Waiter {
    number: u64,
    kind: Kind,
    since: Instant,
    reply: oneshot::Sender<Verdict>,
}

/// Says whether an entry took effect, once it has been applied here. After an error it still may.
#[must_use]
pub(crate) struct Receipt(oneshot::Receiver<Verdict>);

impl Receipt {
    pub async fn wait(self) -> Verdict {
        self.0.await.unwrap_or_else(|_| Err(Error::closed()))
    }

    pub fn wait_blocking(self) -> Verdict {
        // On a thread of a runtime, a task that has used up its budget would never get the answer.
        pollster::block_on(tokio::task::coop::unconstrained(self.wait()))
    }

    pub(super) fn is_ready(&self) -> bool {
        !self.0.is_empty()
    }
}

impl Outbox {
    pub fn new(member: u64, patience: Duration) -> Self {
        Self { member, patience, state: Mutex::default(), queued: Condvar::new() }
    }

    pub fn append(&self, kind: Kind, bytes: Vec<u8>) -> Receipt {
        let (reply, receipt) = oneshot::channel();
        self.enqueue(kind, bytes, Some(reply));
        Receipt(receipt)
    }

    pub fn post(&self, kind: Kind, bytes: Vec<u8>) {
        self.enqueue(kind, bytes, None);
    }

    /// Lets `write` add to the last entry if that is unsent, of this kind and shorter than `limit`, and
    /// otherwise to a new one.
    pub fn extend(&self, kind: Kind, limit: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let state = &mut *self.state.lock();
        match state.queue.back_mut() {
            _ if state.stopped.is_some() => {}
            Some((last, bytes)) if *last == kind && bytes.len() < limit => write(bytes),
            _ => {
                let mut bytes = Vec::new();
                write(&mut bytes);
                state.queue.push_back((kind, bytes));
                state.count += 1;
                self.queued.notify_one();
            }
        }
    }

    fn enqueue(&self, kind: Kind, bytes: Vec<u8>, reply: Option<oneshot::Sender<Verdict>>) {
        let state = &mut *self.state.lock();
        if let Some(why) = &state.stopped {
            return reply.into_iter().for_each(|reply| drop(reply.send(Err(why.clone()))));
        }
        // One that has not been sent yet serves every reader who has come since.
        if kind != Kind::Barrier || state.queue.back().is_none_or(|last| last.0 != kind) {
            state.queue.push_back((kind, bytes));
            state.count += 1;
        }
        let (number, since) = (state.count - 1, Instant::now());
        state.waiting.extend(reply.map(|reply| Waiter { number, kind, since, reply }));
        self.queued.notify_one();
    }

    /// Waits for entries, and makes a message of them. With it comes the number of the first.
    pub fn next_message(&self, clock: &Clock) -> Option<(u64, Vec<u8>)> {
        let mut state = self.state.lock();
        self.queued.wait_while(&mut state, |it| it.queue.is_empty() && it.stopped.is_none());
        let first = state.count - state.queue.len() as u64;
        let mut message = head(self.member, first, clock.now());
        while message.len() < MESSAGE_BYTES
            && let Some((kind, bytes)) = state.queue.pop_front()
        {
            put_entry(&mut message, kind, &bytes);
        }
        state.stopped.is_none().then_some((first, message))
    }

    /// Tells who waits for entry `number`. Earlier ones are still waited for only if a checkpoint has
    /// taken their place.
    pub fn answer(&self, number: u64, took_effect: bool) {
        let waiting = &mut self.state.lock().waiting;
        while let Some(waiter) = waiting.pop_front_if(|it| it.number <= number) {
            let verdict = match waiter.kind {
                Kind::Barrier => Ok(true),
                _ if waiter.number == number => Ok(took_effect),
                _ => Err(Error::Cluster(
                    "this engine fell behind its log, and cannot tell whether a write took effect"
                        .into(),
                )),
            };
            waiter.reply.send(verdict).ok();
        }
    }

    pub fn note_headway(&self) {
        let state = &mut *self.state.lock();
        (state.headway, state.trouble) = (Some(Instant::now()), None);
    }

    pub fn note_trouble(&self, error: Error) {
        tracing::debug!(%error, "the log has failed");
        self.state.lock().trouble = Some(error);
    }

    /// Fails those who have waited for too long. An engine that is still catching up with others
    /// `may_be_long` about it, for as long as it makes headway.
    pub fn give_up_on_late(&self, may_be_long: bool) {
        let (State { waiting, trouble, headway, .. }, patience) =
            (&mut *self.state.lock(), self.patience);
        if may_be_long && headway.is_some_and(|it| it.elapsed() <= patience) {
            return;
        }
        while let Some(waiter) = waiting.pop_front_if(|it| it.since.elapsed() > patience) {
            let cause = match trouble {
                Some(Error::Cluster(cause)) => format!(": {cause}"),
                Some(error) => format!(": {error}"),
                None => String::new(),
            };
            let why = format!("its log has not answered within {patience:?}{cause}");
            waiter.reply.send(Err(Error::Cluster(why))).ok();
        }
    }

    pub fn stop(&self, why: Error) {
        let state = &mut *self.state.lock();
        let why = state.stopped.get_or_insert(why);
        state.waiting.drain(..).for_each(|it| drop(it.reply.send(Err(why.clone()))));
        self.queued.notify_one();
    }

    pub fn is_stopped(&self) -> bool {
        self.state.lock().stopped.is_some()
    }
}
