//! The kinds of entry in the log, and what each does to a replica.

use std::sync::Arc;

use cypherflow_graph::encoding::{Decoder, Malformed};

use crate::{Error, engine::Shared};

/// The numbers are part of the log's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Changes nothing. Once it has been applied, so has all that was appended before it.
    Barrier = 0,
    /// An engine has gone.
    Left = 1,
    /// Claims, derivations and revocations.
    Results = 16,
    /// The tasks that workers have announced may have changed.
    Announcement = 32,
    /// A write of facts.
    Facts = 48,
    /// Its author queues for the right to write facts.
    WantLease = 49,
    /// Its author passes that on.
    ReleaseLease = 50,
    /// Its author offers to take a checkpoint.
    BeginCheckpoint = 51,
    /// A checkpoint of some size has been stored.
    EndCheckpoint = 52,
    /// The results and facts that a cluster starts with.
    Seed = 53,
}

impl Kind {
    const ALL: &[Self] = &[
        Self::Barrier,
        Self::Left,
        Self::Results,
        Self::Announcement,
        Self::Facts,
        Self::WantLease,
        Self::ReleaseLease,
        Self::BeginCheckpoint,
        Self::EndCheckpoint,
        Self::Seed,
    ];

    pub(super) fn read(from: &mut Decoder<'_>) -> Result<Self, Malformed> {
        let [number] = from.array()?;
        let kind = Self::ALL.iter().find(|&&kind| kind as u8 == number);
        kind.copied().ok_or(Malformed("an entry is of an unknown kind"))
    }
}

/// Where an entry came from. It is the same on every replica.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stamp {
    pub position: u64,
    /// By its author's clock, in milliseconds since 1970.
    pub time: u64,
    pub author: u64,
}

/// Returns whether the entry took effect. An error stops the replica, which could only diverge.
pub(super) fn apply(
    shared: &Arc<Shared>,
    stamp: Stamp,
    kind: Kind,
    bytes: &[u8],
) -> Result<bool, Error> {
    let number = || Decoder::new(bytes).array().map(u64::from_le_bytes).map_err(unreadable);
    let Some(replica) = &shared.replica else { return Ok(false) };
    let mirror = &replica.mirror;
    match kind {
        Kind::Facts => return mirror.write_facts(shared, stamp, bytes).map_err(unreadable),
        Kind::WantLease => mirror.lease.wanted_by(stamp.author),
        Kind::ReleaseLease => mirror.lease.released_by(stamp.author, number()?),
        Kind::BeginCheckpoint => return Ok(replica.begin_checkpoint(stamp, number()?)),
        Kind::EndCheckpoint => mirror.standing.lock().checkpoint_bytes = number()?,
        Kind::Seed => return replica.seed(shared, stamp, bytes),
        Kind::Barrier => {}
        Kind::Announcement => {
            shared.tasks.on_announcement.get().into_iter().for_each(|look| look())
        }
        Kind::Left => {
            let member = number()?;
            mirror.lease.left_by(member);
            let Stamp { position, time, author } = stamp;
            tracing::debug!(member, position, time, author, "an engine has left");
            super::results::left(shared, member);
        }
        Kind::Results => super::results::apply(shared, stamp, bytes).map_err(unreadable)?,
    }
    Ok(true)
}

pub(super) fn unreadable(damage: Malformed) -> Error {
    Error::Cluster(format!("its log cannot be read: {damage}"))
}
