//! The work stream, and its consumer for each version of a task.

use async_nats::{
    Subject,
    jetstream::{
        consumer::{AckPolicy, pull},
        stream::{self, RawMessageErrorKind, RetentionPolicy, Stream},
    },
};
use cypherflow::{
    cluster::Profile,
    graph::encoding::{Decoder, Encoder},
};

use super::LIFETIME;
use crate::{
    Error,
    link::{Link, retry},
};

/// How many workers may wait for the tickets of one task.
const MAX_WORKERS: i64 = 16_384;

#[derive(Clone)]
pub(super) struct Tickets {
    link: Link,
    stream: Stream,
}

/// Says that an engine has calls. It is only a hint, so one may be lost or come twice.
pub(super) struct Ticket {
    pub engine: u64,
    pub number: u64,
}

impl Ticket {
    pub fn decode(bytes: &[u8]) -> Option<Self> {
        let mut from = Decoder::new(bytes);
        Some(Self { engine: from.count().ok()?, number: from.count().ok()? })
    }
}

impl Tickets {
    pub async fn open(link: &Link) -> Result<Self, Error> {
        let stream = link.stream(stream::Config {
            name: link.name("work"),
            subjects: vec![link.subject("work.*").to_string()],
            retention: RetentionPolicy::WorkQueue,
            max_age: LIFETIME,
            ..Default::default()
        });
        Ok(Self { stream: stream.await?, link: link.clone() })
    }

    fn subject(&self, task: &Profile) -> Subject {
        self.link.subject(format_args!("work.{}", task.digest))
    }

    /// Gives its place in the stream, unless it may not have been stored.
    pub async fn issue(&self, task: &Profile, number: u64) -> Option<u64> {
        let mut bytes = Vec::new();
        bytes.put_count(self.link.member);
        bytes.put_count(number);
        let stored = self.link.jetstream.publish(self.subject(task), bytes.into()).await.ok()?;
        Some(stored.await.ok()?.sequence)
    }

    pub async fn is_missing(&self, place: u64) -> bool {
        let found = self.stream.get_raw_message(place).await;
        found.is_err_and(|error| error.kind() == RawMessageErrorKind::NoMessageFound)
    }

    /// Creates the task's consumer, or gives it this worker's limits.
    pub async fn offer(&self, task: &Profile) -> Result<(), Error> {
        let config = pull::Config {
            durable_name: Some(consumer(task).into()),
            filter_subject: self.subject(task).to_string(),
            ack_policy: AckPolicy::Explicit,
            ack_wait: self.link.options.lease,
            max_ack_pending: task.concurrency.map_or(-1, |it| it.min(i32::MAX as usize) as i64),
            max_waiting: MAX_WORKERS,
            inactive_threshold: LIFETIME,
            ..Default::default()
        };
        let create = || async {
            let found = self.stream.get_or_create_consumer(consumer(task), config.clone()).await?;
            let known = &found.cached_info().config;
            if (known.ack_wait, known.max_ack_pending) != (config.ack_wait, config.max_ack_pending)
            {
                self.stream.create_consumer(config.clone()).await?;
            }
            Ok::<_, async_nats::Error>(())
        };
        retry(&format!("create the queue of task {}", task.name), create).await
    }

    /// Where to ask for the task's tickets.
    pub fn pull_subject(&self, task: &Profile) -> Subject {
        format!("$JS.API.CONSUMER.MSG.NEXT.{}.{}", self.link.name("work"), consumer(task)).into()
    }
}

/// A consumer's name becomes that of a folder on the server, so it is kept short.
fn consumer(task: &Profile) -> &str {
    &task.digest[..32]
}
