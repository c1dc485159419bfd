//! The log's checkpoints, in a stream of their own.
//!
//! Each is a run of parts under the subject `{position}.part`, and then their number under
//! `{position}.end`. Unlike an object, one that is removed or was never finished leaves nothing behind.

use std::io;

use async_nats::jetstream::{
    message::PublishMessage,
    stream::{self, DiscardPolicy, Stream},
};
use bytes::{Buf, Bytes};
use futures_util::TryStreamExt;

use crate::{
    Error,
    link::{Link, retry},
};

const PART_BYTES: usize = 512 << 10;

pub(crate) struct Checkpoints {
    link: Link,
    stream: Stream,
    /// What the subjects of this log's checkpoints start with.
    prefix: String,
}

impl Checkpoints {
    pub async fn open(link: &Link, log: &str) -> Result<Self, Error> {
        let stream = link.stream(stream::Config {
            name: link.name("checkpoints"),
            subjects: vec![link.subject("checkpoint.>").to_string()],
            discard: DiscardPolicy::New,
            ..Default::default()
        });
        let prefix = link.subject(format_args!("checkpoint.{log}.")).to_string();
        Ok(Self { link: link.clone(), stream: stream.await?, prefix })
    }

    /// It blocks, as reading what [`newest`](Self::newest) returns does.
    pub fn save(
        &self,
        position: u64,
        write: impl FnOnce(&mut dyn io::Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        let size = PART_BYTES.min(self.link.max_payload()).max(1);
        let mut parts =
            io::BufWriter::with_capacity(size, Upload { to: self, position, size, count: 0 });
        let written = write(&mut parts).and_then(|()| io::Write::flush(&mut parts));
        let count = parts.into_parts().0.count;
        written.map_err(|error| Error::Nats(error.to_string()))?;
        self.publish(position, "end", count, count.to_string().into())
    }

    pub async fn newest(&self) -> Result<Download<'_>, Error> {
        let finished = self.list().await?.into_iter().filter(|(_, is_finished)| *is_finished);
        let (position, _) =
            finished.max().ok_or_else(|| Error::Nats("its log has no checkpoint".into()))?;
        let end = self.stream.get_last_raw_message_by_subject(&self.subject(position, "end")).await;
        let end = end.map_err(Error::cannot("read a checkpoint"))?;
        let count = String::from_utf8_lossy(&end.payload).parse();
        let (count, subject) =
            (count.map_err(Error::cannot("read a checkpoint"))?, self.subject(position, "part"));
        Ok(Download { from: self, subject, count, next: 1, part: Bytes::new(), index: 0 })
    }

    pub async fn remove_before(&self, first_kept: u64) -> Result<(), Error> {
        for (position, is_end) in self.list().await?.into_iter().filter(|it| it.0 < first_kept) {
            let subject = self.subject(position, if is_end { "end" } else { "part" });
            let purge = || self.stream.purge().filter(&subject).into_future();
            retry("remove a checkpoint", purge).await?;
        }
        Ok(())
    }

    /// Each subject, as its position and whether it is that of an end.
    async fn list(&self) -> Result<Vec<(u64, bool)>, Error> {
        let list = || async {
            let all = self.stream.info_with_subjects(format!("{}>", self.prefix)).await?;
            all.try_collect::<Vec<_>>().await
        };
        let parse = |(subject, _): (String, usize)| {
            let (position, kind) = subject.strip_prefix(&self.prefix)?.split_once('.')?;
            Some((position.parse().ok()?, kind == "end"))
        };
        Ok(retry("list the checkpoints", list).await?.into_iter().filter_map(parse).collect())
    }

    fn subject(&self, position: u64, kind: &str) -> String {
        format!("{}{position}.{kind}", self.prefix)
    }

    fn id(subject: &str, index: u64) -> String {
        format!("{subject}.{index}")
    }

    fn publish(&self, position: u64, kind: &str, index: u64, payload: Bytes) -> Result<(), Error> {
        let subject = self.subject(position, kind);
        let publish = || async {
            let id = Self::id(&subject, index);
            let message = PublishMessage::build().message_id(id).payload(payload.clone());
            self.link.jetstream.send_publish(subject.clone(), message).await?.await
        };
        self.link.block_on(retry("store a checkpoint", publish)).map(drop)
    }
}

struct Upload<'a> {
    to: &'a Checkpoints,
    position: u64,
    /// Of a part, at most.
    size: usize,
    count: u64,
}

impl io::Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let part = &bytes[..bytes.len().min(self.size)];
        let payload = Bytes::copy_from_slice(part);
        self.to.publish(self.position, "part", self.count, payload).map_err(io::Error::other)?;
        self.count += 1;
        Ok(part.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) struct Download<'a> {
    from: &'a Checkpoints,
    subject: String,
    /// How many parts there are, and the number of the next.
    count: u64,
    index: u64,
    /// Where in the stream to look for it.
    next: u64,
    part: Bytes,
}

impl io::Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.part.is_empty() && self.index < self.count {
            let Checkpoints { link, stream, .. } = self.from;
            let found = stream.get_first_raw_message_by_subject(&self.subject, self.next);
            let message = link.block_on(found).map_err(io::Error::other)?;
            self.next = message.sequence + 1;
            // A writer that was paused for long may have stored a part twice.
            let id = message.headers.get(async_nats::header::NATS_MESSAGE_ID);
            if id.is_some_and(|id| id.as_str() == Checkpoints::id(&self.subject, self.index)) {
                (self.part, self.index) = (message.payload, self.index + 1);
            }
        }
        let count = buffer.len().min(self.part.len());
        self.part.copy_to_slice(&mut buffer[..count]);
        Ok(count)
    }
}
