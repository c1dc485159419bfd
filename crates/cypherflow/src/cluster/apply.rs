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
}

impl Kind {
    const ALL: &[Self] = &[Self::Barrier, Self::Left, Self::Results, Self::Announcement];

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
    match kind {
        Kind::Barrier => {}
        Kind::Announcement => {
            shared.tasks.on_announcement.get().into_iter().for_each(|look| look())
        }
        Kind::Left => {
            let member = u64::from_le_bytes(Decoder::new(bytes).array().map_err(unreadable)?);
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
