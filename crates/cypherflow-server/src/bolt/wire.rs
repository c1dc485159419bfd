//! Bytes on the connection: the handshake, and messages in chunks.

use std::{collections::VecDeque, io, time::Duration};

use bytes::{BufMut, BytesMut};
use futures_util::FutureExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    time::{Instant, sleep_until, timeout},
};

use super::{
    SMALL, Stop, Version,
    encode::Encoder,
    inbox::{Inbox, Message},
};
use crate::listener::Stream;

const MAGIC: [u8; 4] = [0x60, 0x60, 0xB0, 0x17];
/// The longest pause within a large message, whose room others may need.
const PAUSE: Duration = Duration::from_secs(30);
/// How long replies are held back for a request that is still running.
const LINGER: Duration = Duration::from_millis(20);

pub(super) struct Wire {
    socket: Stream,
    pub version: Version,
    pub inbox: Inbox,
    /// Messages that came while a request was running, their size, and how many are RESET.
    queue: VecDeque<Message>,
    queued_bytes: usize,
    queued_resets: usize,
    output: BytesMut,
    flush_at: Option<Instant>,
}

/// The version that the client likes best among ours. An offer covers a range of minor versions.
fn choose(offers: &[[u8; 4]]) -> Option<Version> {
    offers.iter().find_map(|&[_, range, minor, major]| {
        let best = minor.min(4);
        let fits = matches!(major, 4 | 5) && best >= minor.saturating_sub(range).max(1);
        fits.then_some((major, best))
    })
}

impl Wire {
    pub async fn handshake(mut socket: Stream) -> io::Result<Self> {
        let mut greeting = [[0; 4]; 5];
        socket.read_exact(greeting.as_flattened_mut()).await?;
        if greeting[0] != MAGIC {
            return Err(io::Error::other("the client does not speak Bolt"));
        }
        let version = choose(&greeting[1..]);
        let (major, minor) = version.unwrap_or_default();
        socket.write_all(&[0, 0, minor, major]).await?;
        socket.flush().await?;
        Ok(Self {
            socket,
            version: version.ok_or_else(|| io::Error::other("no version of Bolt in common"))?,
            inbox: Inbox::default(),
            queue: VecDeque::new(),
            queued_bytes: 0,
            queued_resets: 0,
            output: BytesMut::new(),
            flush_at: None,
        })
    }

    /// The next message. Replies are written only when there is none, so that pipelined requests are
    /// answered in one write. Nothing is lost if the future is dropped.
    pub async fn receive(&mut self) -> Result<Message, Stop> {
        if self.is_full() {
            self.flush().await?;
        }
        if let Some(message) = self.queue.pop_front() {
            self.queued_bytes -= message.footprint();
            self.queued_resets -= usize::from(message.is_reset());
            return Ok(message);
        }
        loop {
            if let Some(message) = self.inbox.next()? {
                return Ok(message);
            }
            self.flush().await?;
            self.read().await?;
        }
    }

    /// Whether a RESET is on its way, which voids the requests before it.
    pub fn is_interrupted(&self) -> bool {
        self.queued_resets > 0
    }

    /// Waits for `work`, unless the client resets or leaves first.
    pub async fn watch<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Stop> {
        tokio::select! {
            biased;
            done = work => Ok(done),
            stop = self.linger() => Err(stop),
        }
    }

    /// For a long run of records: writes them if there are enough, and looks for a RESET.
    pub async fn keep_up(&mut self) -> Result<(), Stop> {
        if self.is_full() {
            self.flush().await?;
        }
        tokio::task::yield_now().await;
        self.interruption().now_or_never().map_or(Ok(()), Err)
    }

    pub fn is_full(&self) -> bool {
        self.output.len() >= SMALL
    }

    /// Adds a message to those that are to be written.
    pub fn send(&mut self, encode: impl FnOnce(&mut Encoder<'_>)) {
        let start = self.output.len();
        self.output.put_u16(0);
        encode(&mut Encoder { out: &mut self.output, has_element_ids: self.version.0 >= 5 });
        if let Ok(size) = u16::try_from(self.output.len() - start - 2) {
            self.output[start..start + 2].copy_from_slice(&size.to_be_bytes());
        } else {
            for chunk in self.output.split_off(start)[2..].chunks(u16::MAX.into()) {
                self.output.put_u16(chunk.len() as u16);
                self.output.put_slice(chunk);
            }
        }
        self.output.put_u16(0);
    }

    pub async fn flush(&mut self) -> io::Result<()> {
        let is_large = self.output.len() > 4 * SMALL;
        self.socket.write_all_buf(&mut self.output).await?;
        if is_large {
            self.output = BytesMut::new();
        }
        self.flush_at = None;
        self.socket.flush().await
    }

    /// Writes what is left, and ends the connection.
    pub async fn close(mut self) -> io::Result<()> {
        self.flush().await?;
        self.socket.shutdown().await?;
        // Closing with input unread resets the connection, and the client may lose the last reply.
        tokio::io::copy(&mut self.socket, &mut tokio::io::sink()).await.map(drop)
    }

    async fn linger(&mut self) -> Stop {
        if !self.output.is_empty() {
            let flush_at = *self.flush_at.get_or_insert_with(|| Instant::now() + LINGER);
            tokio::select! {
                biased;
                () = sleep_until(flush_at) => {}
                stop = self.interruption() => return stop,
            }
            if let Err(error) = self.flush().await {
                return error.into();
            }
        }
        self.interruption().await
    }

    /// Reads ahead until the client resets or leaves.
    async fn interruption(&mut self) -> Stop {
        while !self.is_interrupted() {
            if self.queued_bytes > SMALL {
                return std::future::pending().await;
            }
            match self.inbox.next() {
                Ok(Some(message)) => {
                    self.queued_bytes += message.footprint();
                    self.queued_resets += usize::from(message.is_reset());
                    self.queue.push_back(message);
                }
                Ok(None) => {
                    if let Err(error) = self.read().await {
                        return error.into();
                    }
                }
                Err(stop) => return stop,
            }
        }
        Stop::Interrupted
    }

    async fn read(&mut self) -> io::Result<()> {
        let Inbox { input, partial, .. } = &mut self.inbox;
        input.reserve(partial.bytes.len().clamp(4096, SMALL));
        let reading = self.socket.read_buf(input);
        match if partial.room.is_some() { timeout(PAUSE, reading).await? } else { reading.await }? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(()),
        }
    }
}
