//! Chunks into messages, within the limits on their size.

use std::sync::Arc;

use bytes::{Buf, BytesMut};
use cypherflow::Error;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::{SMALL, Stop, failure::Failure};

#[derive(Default)]
pub(super) struct Message {
    pub bytes: Vec<u8>,
    /// Why its bytes were thrown away, if they were.
    pub refusal: Option<Failure>,
    /// Its share of the memory that the server has for large requests.
    pub room: Option<OwnedSemaphorePermit>,
}

/// What a client may send once it has logged in. Until then, messages must be small.
pub(super) struct Allowance {
    pub limit: usize,
    /// A permit for each KiB.
    pub room: Arc<Semaphore>,
}

#[derive(Default)]
pub(super) struct Inbox {
    pub input: BytesMut,
    pub allowance: Option<Allowance>,
    pub partial: Message,
}

impl Inbox {
    /// Takes a whole message from the input, if there is one.
    pub fn next(&mut self) -> Result<Option<Message>, Stop> {
        while let Some((size, rest)) = self.input.split_first_chunk() {
            let Some(chunk) = rest.get(..u16::from_be_bytes(*size).into()) else { break };
            let (message, size) = (&mut self.partial, chunk.len());
            match &self.allowance {
                None if message.bytes.len() + size > SMALL => {
                    return Err(Stop::Fatal(too_large(SMALL)));
                }
                None => message.bytes.extend_from_slice(chunk),
                // The rest of a refused message is skipped, as a driver reads only once it has sent all.
                Some(_) if message.refusal.is_some() => {}
                Some(allowance) => {
                    if let Err(refusal) = message.append(chunk, allowance) {
                        *message = Message { refusal: Some(refusal), ..Message::default() };
                    }
                }
            }
            self.input.advance(2 + size);
            // An empty chunk between messages only keeps the connection alive.
            if size == 0 && (message.refusal.is_some() || !message.bytes.is_empty()) {
                return Ok(Some(std::mem::take(message)));
            }
        }
        Ok(None)
    }
}

impl Message {
    pub fn is_reset(&self) -> bool {
        self.bytes == [0xB0, 0x0F]
    }

    pub fn footprint(&self) -> usize {
        self.bytes.len() + size_of::<Self>()
    }

    fn append(&mut self, chunk: &[u8], allowance: &Allowance) -> Result<(), Failure> {
        let size = self.bytes.len() + chunk.len();
        if size > allowance.limit {
            return Err(too_large(allowance.limit));
        }
        if size > SMALL {
            let held = self.room.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
            let more = Arc::clone(&allowance.room)
                .try_acquire_many_owned((size.div_ceil(1024) - held) as u32)
                .map_err(|_| Error::Busy("too many large requests are under way".into()))?;
            match &mut self.room {
                Some(room) => room.merge(more),
                None => self.room = Some(more),
            }
        }
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

fn too_large(limit: usize) -> Failure {
    Failure::invalid(format!("the message is larger than the limit of {limit} bytes"))
}
