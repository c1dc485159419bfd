//! Checkpoints, which let the log be trimmed.
//!
//! Each engine that sees the log outgrow its limit volunteers, and the first in the log takes it. If that
//! fails, there is another when the log has grown by as much again. The log is trimmed only as far as the
//! checkpoint before, so an engine that is a little behind has none to load.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::SeqCst},
};

use parking_lot::Mutex;

use super::{
    Kind, Replica,
    apply::{Stamp, unreadable},
    image,
    mirror::{Cut, State},
    results::{Restorer, Snapshot},
};
use crate::{Error, engine::Shared};

/// About what a message takes in the log, beside its own bytes.
const MESSAGE_OVERHEAD: u64 = 256;
/// What the entries for one checkpoint add to the log must not bring about the next.
const FLOOR: u64 = 16 << 10;

#[derive(Default)]
pub(super) struct Checkpoints {
    /// Whether this engine's offer is on its way.
    has_offered: AtomicBool,
    /// Whether it is taking one.
    is_busy: AtomicBool,
    is_closing: AtomicBool,
    /// If the message that is being applied has chosen this engine, how far it is to trim.
    chosen: Mutex<Option<u64>>,
}

impl Checkpoints {
    pub fn stop_offering(&self) {
        self.is_closing.store(true, SeqCst);
    }

    /// Returns whether this engine is to make an offer now.
    fn begin_offer(&self) -> bool {
        !self.is_busy() && !self.is_closing.load(SeqCst) && !self.has_offered.swap(true, SeqCst)
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy.load(SeqCst)
    }
}

impl Replica {
    /// Follows each message.
    pub(super) fn count_towards_checkpoint(&self, shared: &Shared, bytes: usize) {
        let mut standing = self.mirror.standing.lock();
        standing.log_bytes += bytes as u64 + MESSAGE_OVERHEAD;
        let limit = self.log.limits().checkpoint_bytes.max(standing.checkpoint_bytes);
        let (is_due, last) = (standing.log_bytes > limit.max(FLOOR), standing.checkpoint_position);
        drop(standing);
        if let Some(trim_to) = self.checkpoints.chosen.lock().take() {
            let (cut, results) =
                (self.mirror.cut(&shared.ledger, &shared.facts), Snapshot::take(shared));
            let take =
                move |this: &Self| this.conclude(this.take_checkpoint(cut, results, trim_to));
            if let Err(error) = self.spawn("cypherflow-checkpoint", take) {
                self.conclude(Err(error));
            }
        } else if is_due && self.mirror.has_joined() && self.checkpoints.begin_offer() {
            self.post(Kind::BeginCheckpoint, last.to_le_bytes().into());
        }
    }

    /// Applies an offer to take the checkpoint that follows the one at `last`.
    pub(super) fn begin_checkpoint(&self, stamp: Stamp, last: u64) -> bool {
        let standing = &mut *self.mirror.standing.lock();
        let is_first = standing.checkpoint_position == last;
        if is_first {
            (standing.checkpoint_position, standing.log_bytes) = (stamp.position, 0);
        }
        if stamp.author == self.member {
            self.checkpoints.has_offered.store(false, SeqCst);
            if is_first {
                *self.checkpoints.chosen.lock() = Some(last);
                self.checkpoints.is_busy.store(true, SeqCst);
            }
        }
        is_first
    }

    fn take_checkpoint(&self, cut: Cut, results: Snapshot, trim_to: u64) -> Result<(), Error> {
        let mut size = 0;
        self.log.save_checkpoint(
            cut.position,
            Box::new(|out| {
                size = image::write((results, &cut.facts), &cut.membership.state, out)?;
                Ok(())
            }),
        )?;
        tracing::debug!(cut.position, size, "took a checkpoint");
        drop(cut);
        self.post(Kind::EndCheckpoint, size.to_le_bytes().into());
        self.log.trim(trim_to)
    }

    fn conclude(&self, taken: Result<(), Error>) {
        if let Err(error) = taken {
            tracing::warn!(%error, "cannot take a checkpoint, so the log grows until the next");
        }
        self.checkpoints.is_busy.store(false, SeqCst);
    }

    /// After an error the ledger may have some of its results. The position stays, so that whoever goes
    /// on from there finds the log trimmed too.
    pub(super) fn load_checkpoint(&self, shared: &Arc<Shared>) -> Result<(), Error> {
        let mut results = Restorer::new(shared);
        let (facts, state) = image::read(&mut results, &mut self.log.load_checkpoint()?, || {
            self.outbox.note_headway()
        })
        .map_err(|error| Error::Cluster(format!("cannot read a checkpoint: {error}")))?;
        let state = State::read(&state).map_err(unreadable)?;
        let position = state.standing.position;
        if position <= self.mirror.position() {
            return Err(Error::Cluster("its log has been trimmed beyond its checkpoints".into()));
        }
        tracing::info!(position, "loaded a checkpoint");
        let _applying = self.mirror.applying.lock();
        results.finish();
        self.mirror.restore(shared, state, facts.into());
        self.mirror.note_replacement();
        shared.tasks.on_announcement.get().into_iter().for_each(|look| look());
        // It may stand for entries of this engine's own. Whoever waits for those is told by this one.
        self.checkpoints.has_offered.store(false, SeqCst);
        self.post(Kind::Barrier, Vec::new());
        Ok(())
    }
}
