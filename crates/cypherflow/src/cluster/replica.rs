//! An engine's two threads on the log: one appends what is queued, and one applies what everyone has.
//!
//! One message is on its way at a time, so an engine's entries keep their order, and whatever is queued
//! meanwhile shares the next.

use std::{
    collections::VecDeque,
    sync::{Arc, Weak},
    thread,
    time::{Duration, Instant},
};

use cypherflow_graph::encoding::{Decoder, Encoder, Malformed};
use parking_lot::{Condvar, Mutex};
use tokio::sync::oneshot;

use super::{
    Kind, Log, Message, Read,
    apply::{Stamp, apply, unreadable},
};
use crate::{Error, clock::Clock, engine::Shared};

/// The first byte of every message.
const FORMAT: u8 = 1;
/// A message takes no more entries once it is this long.
const MESSAGE_BYTES: usize = 256 << 10;
/// How long an entry may take to come back. That is well beyond the election of a new leader.
const PATIENCE: Duration = Duration::from_secs(30);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

type Verdict = Result<bool, Error>;

pub(crate) struct Replica {
    pub member: u64,
    pub(super) results: super::results::Exchange,
    core: Arc<Core>,
}

struct Core {
    member: u64,
    log: Box<dyn Log>,
    state: Mutex<State>,
    queued: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<(Kind, Vec<u8>)>,
    /// How many entries have been queued, which numbers them.
    count: u64,
    /// Those who wait, by the numbers of their entries.
    waiting: VecDeque<(u64, Instant, oneshot::Sender<Verdict>)>,
    /// Why the log last failed.
    trouble: Option<Error>,
    /// Why it has stopped for good.
    stopped: Option<Error>,
}

/// Says whether an entry took effect, once it has been applied here. After an error it still may.
#[must_use]
pub(crate) struct Receipt(oneshot::Receiver<Verdict>);

impl Receipt {
    #[allow(dead_code)]
    pub async fn wait(self) -> Verdict {
        self.0.await.unwrap_or_else(|_| Err(Error::closed()))
    }

    pub fn wait_blocking(self) -> Verdict {
        pollster::block_on(self.0).unwrap_or_else(|_| Err(Error::closed()))
    }
}

impl Replica {
    pub fn new(member: u64, log: Box<dyn Log>) -> Self {
        let core = Core { member, log, state: Mutex::default(), queued: Condvar::new() };
        Self { member, results: Default::default(), core: Arc::new(core) }
    }

    /// Follows the log from after `position`, and returns once it has caught up.
    pub fn start(&self, shared: &Arc<Shared>, position: u64) -> Result<(), Error> {
        super::results::start(shared, self)?;
        let failed = |error| Error::Internal(format!("cannot start a thread: {error}"));
        let named = |name: &str| thread::Builder::new().name(name.into());
        let (core, clock) = (Arc::clone(&self.core), shared.clock.clone());
        named("cypherflow-append").spawn(move || core.send(&clock)).map_err(failed)?;
        let (core, shared) = (Arc::clone(&self.core), Arc::downgrade(shared));
        named("cypherflow-apply").spawn(move || core.follow(&shared, position)).map_err(failed)?;
        tracing::debug!(member = self.member, log = self.core.log.id(), position, "catching up");
        self.barrier().wait_blocking().map(drop)
    }

    pub fn append(&self, kind: Kind, bytes: Vec<u8>) -> Receipt {
        let (reply, receipt) = oneshot::channel();
        self.core.enqueue(kind, bytes, Some(reply));
        Receipt(receipt)
    }

    /// Appends, and does not ask how that went.
    pub fn post(&self, kind: Kind, bytes: Vec<u8>) {
        self.core.enqueue(kind, bytes, None);
    }

    /// Lets `write` add to the last entry if that is unsent, of this kind and shorter than `limit`, and
    /// otherwise to a new one.
    pub(super) fn extend(&self, kind: Kind, limit: usize, write: impl FnOnce(&mut Vec<u8>)) {
        let state = &mut *self.core.state.lock();
        match state.queue.back_mut() {
            _ if state.stopped.is_some() => {}
            Some((last, bytes)) if *last == kind && bytes.len() < limit => write(bytes),
            _ => {
                let mut bytes = Vec::new();
                write(&mut bytes);
                state.queue.push_back((kind, bytes));
                state.count += 1;
                self.core.queued.notify_one();
            }
        }
    }

    /// Is ready once all that any engine has acknowledged so far has been applied here.
    pub fn barrier(&self) -> Receipt {
        self.append(Kind::Barrier, Vec::new())
    }

    /// Says that this engine leaves, and gives that a moment to reach the log.
    pub fn close(&self) {
        let mut left = self.append(Kind::Left, self.member.to_le_bytes().into()).0;
        let start = Instant::now();
        while matches!(left.try_recv(), Err(oneshot::error::TryRecvError::Empty))
            && start.elapsed() < Duration::from_secs(1)
        {
            thread::sleep(Duration::from_millis(1));
        }
        self.core.stop(Error::closed());
    }
}

impl Core {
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
        state.waiting.extend(reply.map(|reply| (state.count - 1, Instant::now(), reply)));
        self.queued.notify_one();
    }

    fn stop(&self, why: Error) {
        let state = &mut *self.state.lock();
        let why = state.stopped.get_or_insert(why);
        state.waiting.drain(..).for_each(|(_, _, reply)| drop(reply.send(Err(why.clone()))));
        self.queued.notify_one();
    }

    fn is_stopped(&self) -> bool {
        self.state.lock().stopped.is_some()
    }

    fn note_trouble(&self, error: Error) {
        tracing::debug!(%error, "the log has failed");
        self.state.lock().trouble = Some(error);
        self.give_up_on_late();
        thread::sleep(RETRY_PAUSE);
    }

    fn give_up_on_late(&self) {
        let State { waiting, trouble, .. } = &mut *self.state.lock();
        while let Some((_, _, reply)) = waiting.pop_front_if(|it| it.1.elapsed() > PATIENCE) {
            let silence = || Error::Cluster(format!("its log has been silent for {PATIENCE:?}"));
            reply.send(Err(trouble.clone().unwrap_or_else(silence))).ok();
        }
    }

    fn send(&self, clock: &Clock) {
        while let Some((first, message)) = self.next_message(clock) {
            let id = format!("{:x}-{first:x}", self.member);
            while let Err(error) = self.log.append(&id, &message)
                && !self.is_stopped()
            {
                self.note_trouble(error);
            }
        }
    }

    /// With the number of its first entry.
    fn next_message(&self, clock: &Clock) -> Option<(u64, Vec<u8>)> {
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

    fn follow(&self, shared: &Weak<Shared>, mut position: u64) {
        while !self.is_stopped() {
            let messages = match self.log.read(position) {
                Ok(Read::Messages(messages)) => messages,
                Ok(Read::Trimmed) => {
                    return self.stop(Error::Cluster("its log has been trimmed".into()));
                }
                Err(error) => {
                    self.note_trouble(error);
                    continue;
                }
            };
            let Some(shared) = shared.upgrade() else { return self.stop(Error::closed()) };
            if messages.is_empty() {
                self.give_up_on_late();
            }
            for message in messages {
                if let Err(error) = self.apply(&shared, &message) {
                    tracing::error!(%error, "this engine has stopped following its cluster");
                    return self.stop(error);
                }
                position = message.position;
            }
        }
    }

    fn apply(&self, shared: &Arc<Shared>, message: &Message) -> Result<(), Error> {
        let mut from = Decoder::new(&message.bytes);
        let (stamp, mut number) = read_head(message.position, &mut from).map_err(unreadable)?;
        while !from.is_finished() {
            let kind = Kind::read(&mut from).map_err(unreadable)?;
            let took_effect = apply(shared, stamp, kind, from.bytes().map_err(unreadable)?)?;
            if stamp.author == self.member {
                let waiting = &mut self.state.lock().waiting;
                while let Some((_, _, reply)) = waiting.pop_front_if(|it| it.0 <= number) {
                    reply.send(Ok(took_effect)).ok();
                }
            }
            number += 1;
        }
        Ok(())
    }
}

/// One empty entry from a process that is no replica, and so has no number and no say in the time.
pub(super) fn anonymous_message(kind: Kind) -> Vec<u8> {
    let mut message = head(0, 0, 0);
    put_entry(&mut message, kind, &[]);
    message
}

fn head(author: u64, first: u64, time: u64) -> Vec<u8> {
    let mut message = vec![FORMAT];
    [author, first, time].into_iter().for_each(|it| message.put_count(it));
    message
}

fn put_entry(message: &mut Vec<u8>, kind: Kind, bytes: &[u8]) {
    message.push(kind as u8);
    message.put_count(bytes.len() as u64);
    message.extend(bytes);
}

/// With the number of the message's first entry.
fn read_head(position: u64, from: &mut Decoder<'_>) -> Result<(Stamp, u64), Malformed> {
    if from.array()? != [FORMAT] {
        return Err(Malformed("a later release has written to it"));
    }
    let (author, first, time) = (from.count()?, from.count()?, from.count()?);
    Ok((Stamp { position, time, author }, first))
}
