//! An engine's threads on the log: one appends what is queued, one applies what everyone has, and one
//! keeps the time for those who wait, whatever holds up the other two.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    thread,
    time::{Duration, Instant},
};

use super::{
    Kind, Lease, Log, Message, Mirror, Read, Receipt,
    apply::{apply, unreadable},
    checkpoint::Checkpoints,
    message::{Opened, open},
    outbox::Outbox,
    results::{self, Exchange},
};
use crate::{Error, clock::Clock, engine::Shared};

/// Between tries, and between looks at the clock.
pub(super) const PAUSE: Duration = Duration::from_millis(100);

#[derive(Clone)]
pub(crate) struct Replica(Arc<Core>);

pub(crate) struct Core {
    pub member: u64,
    pub mirror: Arc<Mirror>,
    pub(super) log: Box<dyn Log>,
    pub(super) outbox: Arc<Outbox>,
    pub(super) checkpoints: Checkpoints,
    pub(super) results: Exchange,
    /// Whether a message is being sent, and that has not failed yet.
    is_sending: AtomicBool,
    /// The position of the last that was.
    sent: AtomicU64,
}

impl std::ops::Deref for Replica {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.0
    }
}

impl Replica {
    pub fn new(member: u64, log: Box<dyn Log>) -> Self {
        let outbox = Arc::new(Outbox::new(member, log.limits().patience));
        let mirror = Mirror::new(log.id().into(), Lease::new(Arc::clone(&outbox))).into();
        let (checkpoints, results, is_sending, sent) = Default::default();
        Self(Core { member, mirror, log, outbox, checkpoints, results, is_sending, sent }.into())
    }

    /// Follows the log from the mirror's position, and returns once it has caught up.
    pub(super) fn start(&self, shared: &Arc<Shared>) -> Result<(), Error> {
        results::start(shared, self)?;
        let (clock, shared) = (shared.clock.clone(), Arc::downgrade(shared));
        self.spawn("cypherflow-append", move |this| this.send(&clock))?;
        self.spawn("cypherflow-apply", move |this| this.follow(&shared))?;
        self.spawn("cypherflow-patience", Self::keep_time)?;
        self.barrier().wait_blocking().map(drop)
    }

    pub(super) fn spawn(
        &self,
        name: &str,
        work: impl FnOnce(&Self) + Send + 'static,
    ) -> Result<(), Error> {
        let this = self.clone();
        let started = thread::Builder::new().name(name.into()).spawn(move || work(&this));
        started.map(drop).map_err(|it| Error::Internal(format!("cannot start a thread: {it}")))
    }

    pub fn append(&self, kind: Kind, bytes: Vec<u8>) -> Receipt {
        self.outbox.append(kind, bytes)
    }

    /// Appends, and does not ask how that went.
    pub fn post(&self, kind: Kind, bytes: Vec<u8>) {
        self.outbox.post(kind, bytes);
    }

    /// Is ready once all that any engine has acknowledged so far has been applied here.
    pub fn barrier(&self) -> Receipt {
        self.append(Kind::Barrier, Vec::new())
    }

    /// Says that this engine leaves, and gives that a moment to reach the log. If it does, a checkpoint
    /// is finished too, or engines that each run one command would never trim the log.
    pub fn close(&self) {
        self.checkpoints.stop_offering();
        if self.mirror.has_joined() && !self.outbox.is_stopped() {
            let left = self.append(Kind::Left, self.member.to_le_bytes().into());
            let start = Instant::now();
            while match left.is_ready() {
                true => self.checkpoints.is_busy(),
                false => start.elapsed() < Duration::from_secs(1),
            } {
                thread::sleep(Duration::from_millis(1));
            }
        }
        self.stop(Error::closed());
    }

    fn stop(&self, why: Error) {
        self.outbox.stop(why);
        self.log.leave();
    }

    fn keep_time(&self) {
        while !self.outbox.is_stopped() {
            thread::sleep(PAUSE);
            // An engine that starts may have much to send or to read.
            let is_starting = !self.mirror.has_joined();
            if !(is_starting && self.is_sending.load(SeqCst)) {
                let is_behind = self.mirror.position() < self.sent.load(SeqCst);
                self.outbox.give_up_on_late(is_starting && is_behind);
            }
        }
    }

    fn pause_for(&self, trouble: Error) {
        self.outbox.note_trouble(trouble);
        thread::sleep(PAUSE);
    }

    fn give_up(&self, why: Error) {
        if self.mirror.has_joined() {
            tracing::error!(%why, "this engine has stopped following its cluster");
        }
        self.stop(why);
    }

    fn send(&self, clock: &Clock) {
        while let Some((first, message)) = self.outbox.next_message(clock) {
            let (id, applied) = (format!("{:x}-{first:x}", self.member), self.mirror.position());
            self.is_sending.store(true, SeqCst);
            while !self.outbox.is_stopped() {
                let stored = self.log.append(&id, &message).inspect(|&position| {
                    self.sent.store(position, SeqCst);
                    self.outbox.note_headway();
                });
                self.is_sending.store(false, SeqCst);
                match stored {
                    Ok(position) if position > applied => break,
                    Ok(_) => self.give_up(lost_messages()),
                    Err(error) => self.pause_for(error),
                }
            }
        }
    }

    fn follow(&self, shared: &Weak<Shared>) {
        /// Nobody waits in vain after a panic.
        struct Stop<'a>(&'a Replica);
        impl Drop for Stop<'_> {
            fn drop(&mut self) {
                self.0.stop(Error::Internal("the engine has stopped following its log".into()));
            }
        }
        let _stop = Stop(self);
        while !self.outbox.is_stopped() {
            let read = self.log.read(self.mirror.position());
            let Some(shared) = shared.upgrade() else { return self.stop(Error::closed()) };
            let followed = match read {
                Ok(Read::Messages(all)) => all.iter().try_for_each(|it| self.apply(&shared, it)),
                Ok(Read::Trimmed) => self.load_checkpoint(&shared).or_else(|error| {
                    self.pause_for(error);
                    Ok(())
                }),
                Ok(Read::Replaced) => Err(Error::Cluster(format!(
                    "its log has been deleted and made anew; {RECOVERY}"
                ))),
                Err(error) => {
                    self.pause_for(error);
                    continue;
                }
            };
            followed.unwrap_or_else(|error| self.give_up(error));
        }
    }

    fn apply(&self, shared: &Arc<Shared>, message: &Message) -> Result<(), Error> {
        // First, so that a message from a later release changes nothing.
        let Opened { stamp, first, entries } = open(message).map_err(unreadable)?;
        let _applying = self.mirror.applying.lock();
        let is_new = self.mirror.standing.lock().repeats.is_new(stamp.author, first);
        for (number, (kind, bytes)) in (first..).zip(entries).filter(|_| is_new) {
            let took_effect = apply(shared, stamp, kind, bytes)?;
            if stamp.author == self.member {
                self.outbox.answer(number, took_effect);
            }
        }
        let mut standing = self.mirror.standing.lock();
        (standing.position, standing.mark) = (message.position, (stamp.author, first));
        drop(standing);
        self.outbox.note_headway();
        self.count_towards_checkpoint(shared, message.bytes.len());
        Ok(())
    }
}

const RECOVERY: &str = "to keep what an engine has, stop it, `backup` its data folder, `restore` that \
                        to a new one, and start a cluster of a new name from it";

pub(super) fn lost_messages() -> Error {
    Error::Cluster(format!("its log has lost messages that this engine had read; {RECOVERY}"))
}
