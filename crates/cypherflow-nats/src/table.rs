//! A key-value bucket whose rows are swapped and removed by revision.
//!
//! The client's own buckets leave a marker for each removed key, and would grow with every key there
//! has ever been. So this speaks to the bucket's stream.

use async_nats::jetstream::{
    ErrorCode,
    context::PublishErrorKind,
    message::PublishMessage,
    stream::{self, DiscardPolicy, LastRawMessageErrorKind, Stream},
};
use bytes::Bytes;
use futures_util::TryStreamExt;

use crate::{
    Error,
    link::{Link, retry},
};

/// The revision of a key that has no row.
pub(crate) const ABSENT: u64 = 0;
/// How many rows are worked on at once.
pub(crate) const AT_ONCE: usize = 32;

#[derive(Clone)]
pub(crate) struct Table {
    link: Link,
    stream: Stream,
    prefix: String,
}

pub(crate) struct Row {
    pub revision: u64,
    /// When it was written, by the server's clock, in seconds since 1970.
    pub time: i64,
    pub value: Bytes,
}

impl Table {
    /// With a `limit` on its rows, the oldest make way.
    pub async fn open(link: &Link, part: &str, limit: Option<usize>) -> Result<Self, Error> {
        let prefix = format!("$KV.{}.", link.name(part));
        let stream = link.stream(stream::Config {
            name: format!("KV_{}", link.name(part)),
            subjects: vec![format!("{prefix}>")],
            max_messages_per_subject: 1,
            max_messages: limit.map_or(-1, |limit| limit as i64),
            discard: DiscardPolicy::Old,
            ..Default::default()
        });
        Ok(Self { link: link.clone(), stream: stream.await?, prefix })
    }

    pub async fn get(&self, key: &str) -> Result<Option<Row>, Error> {
        let subject = format!("{}{key}", self.prefix);
        let read = || async {
            match self.stream.get_last_raw_message_by_subject(&subject).await {
                Ok(it) => {
                    let time = it.time.unix_timestamp();
                    Ok(Some(Row { revision: it.sequence, time, value: it.payload }))
                }
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                Err(error) => Err(error),
            }
        };
        retry("read a bucket", read).await
    }

    /// Writes a row if it still has this revision, and gives the new one. Whoever wrote an equal value
    /// is taken to be this call, whose first answer was lost.
    pub async fn swap(&self, key: &str, revision: u64, value: Bytes) -> Result<Option<u64>, Error> {
        let write = || async {
            let message = PublishMessage::build().payload(value.clone());
            let message = message.expected_last_subject_sequence(revision);
            let subject = format!("{}{key}", self.prefix);
            match async { self.link.jetstream.send_publish(subject, message).await?.await }.await {
                Ok(stored) => Ok(Some(stored.sequence)),
                Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
                Err(error) => Err(error),
            }
        };
        Ok(match retry("write to a bucket", write).await? {
            None => self.get(key).await?.filter(|row| row.value == value).map(|row| row.revision),
            stored => stored,
        })
    }

    /// Removes the row that has this revision, if there is still one.
    pub async fn remove(&self, revision: u64) -> Result<(), Error> {
        let remove = || async {
            use stream::DeleteMessageErrorKind::JetStream;
            let gone = [ErrorCode::SEQUENCE_NOT_FOUND, ErrorCode::STREAM_MESSAGE_DELETE_FAILED];
            self.stream.delete_message(revision).await.map(drop).or_else(|error| {
                match error.kind() {
                    JetStream(cause) if gone.contains(&cause.error_code()) => Ok(()),
                    _ => Err(error),
                }
            })
        };
        retry("remove from a bucket", remove).await
    }

    pub async fn keys(&self) -> Result<Vec<String>, Error> {
        subjects_under(&self.stream, &self.prefix).await
    }
}

/// What follows `prefix` in each subject that has a message.
pub(crate) async fn subjects_under(stream: &Stream, prefix: &str) -> Result<Vec<String>, Error> {
    let list = || async {
        let subjects = stream.info_with_subjects(format!("{prefix}>")).await?;
        subjects.map_ok(|(subject, _)| subject[prefix.len()..].to_owned()).try_collect().await
    };
    retry("list a bucket", list).await
}
