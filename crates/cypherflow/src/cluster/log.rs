use crate::Error;

/// A sequence of messages that every engine of a cluster reads in the same order.
///
/// Its methods block. An engine appends on one thread of its own, and reads on another.
pub trait Log: Send + Sync + 'static {
    /// Differs for each log, even one that is made anew under the same name.
    fn id(&self) -> &str;

    /// Returns once `message` is stored. After an error the engine calls again with the same `id`,
    /// and the message is then stored once.
    fn append(&self, id: &str, message: &[u8]) -> Result<(), Error>;

    /// Some of the messages that follow position `after`. If there is none, it waits for a moment.
    fn read(&self, after: u64) -> Result<Read, Error>;
}

/// What a [`Log`] has after some position.
#[derive(Debug)]
pub enum Read {
    /// The next messages, in order and with none left out.
    Messages(Vec<Message>),
    /// The next message has been removed.
    Trimmed,
}

/// One message of a [`Log`].
#[derive(Debug)]
pub struct Message {
    /// Its place, counted from 1.
    pub position: u64,
    /// What was appended.
    pub bytes: Vec<u8>,
}
