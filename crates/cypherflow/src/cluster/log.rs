use std::{io, time::Duration};

use crate::Error;

/// A sequence of messages that every engine of a cluster reads in the same order, and the checkpoints
/// that take the place of its start.
///
/// Its methods block. An engine appends, reads and saves checkpoints on three threads of its own.
pub trait Log: Send + Sync + 'static {
    /// Differs for each log, even one that is made anew under the same name.
    fn id(&self) -> &str;

    /// How the engine is to use it.
    fn limits(&self) -> LogLimits;

    /// Stores `message`, and returns its position. After an error the engine calls again with the same
    /// `id`, and the message should then be stored once. Engines pass over a repeat.
    fn append(&self, id: &str, message: &[u8]) -> Result<u64, Error>;

    /// Some of the messages that follow position `after`. If there is none, it waits for a moment.
    fn read(&self, after: u64) -> Result<Read, Error>;

    /// Stores what `write` writes as the checkpoint at `position`, which exists once this has succeeded.
    fn save_checkpoint(&self, position: u64, write: WriteCheckpoint<'_>) -> Result<(), Error>;

    /// The checkpoint with the highest position.
    fn load_checkpoint(&self) -> Result<Box<dyn io::Read + '_>, Error>;

    /// Removes the messages up to `position`, and the checkpoints before it.
    fn trim(&self, position: u64) -> Result<(), Error>;

    /// Says that the engine follows the log no more, so that others are to take it for gone. It does
    /// not block.
    fn leave(&self);
}

/// Streams a checkpoint to the writer that it is given.
pub type WriteCheckpoint<'a> = Box<dyn FnOnce(&mut dyn io::Write) -> io::Result<()> + 'a>;

/// How an engine uses its [`Log`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogLimits {
    /// How long a read, a write or a submission waits for the log, before it fails with
    /// [`Error::Cluster`]. The default of 30 seconds is well beyond the election of a new leader.
    pub patience: Duration,
    /// A checkpoint is taken once the log has grown by this much, and by the size of the last one.
    /// The default is 16 MiB.
    pub checkpoint_bytes: u64,
}

impl Default for LogLimits {
    fn default() -> Self {
        Self { patience: Duration::from_secs(30), checkpoint_bytes: 16 << 20 }
    }
}

/// What a [`Log`] has after some position.
#[derive(Debug)]
pub enum Read {
    /// The next messages, in order and with none left out.
    Messages(Vec<Message>),
    /// The next message has been removed.
    Trimmed,
    /// Another log has taken this one's place.
    Replaced,
}

/// One message of a [`Log`].
#[derive(Debug)]
pub struct Message {
    /// Its place, counted from 1.
    pub position: u64,
    /// What was appended.
    pub bytes: Vec<u8>,
}
