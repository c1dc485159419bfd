//! The cluster's log, as a JetStream stream.
//!
//! The stream republishes each message as it stores it, and a reader fetches by number whatever it has
//! missed. So there is no consumer to keep alive, and no leader to wait for but the stream's.
//!
//! Its subjects have the log's id in them, so an engine never takes a log that was made anew for its own.

use std::{
    io,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use async_nats::{
    Subscriber,
    header::NATS_SEQUENCE,
    jetstream::{
        message::PublishMessage,
        stream::{self, DiscardPolicy, RawMessageErrorKind, Republish, Stream},
    },
};
use bytes::Bytes;
use cypherflow::cluster::{Log, LogLimits, Message, Read, WriteCheckpoint};
use futures_util::{FutureExt, StreamExt, stream::iter};
use tokio::sync::Mutex;

use crate::{Cluster, Error, checkpoints::Checkpoints, link::retry, objects::Objects};

/// How long a reader waits to be told of a message, before it asks.
const QUIET: Duration = Duration::from_millis(250);
/// How many missed messages are fetched at once.
const FETCHED: u64 = 64;

pub(crate) struct NatsLog {
    cluster: Cluster,
    stream: Stream,
    checkpoints: Checkpoints,
    id: String,
    news: Mutex<Subscriber>,
    /// Messages up to here are known to exist, and will not be announced again.
    missed: AtomicU64,
    /// The message that has been stored as an object and may not have been appended, with its id. To
    /// store it again would take the object from those who are reading it.
    uploaded: parking_lot::Mutex<Option<(String, Bytes)>>,
}

impl NatsLog {
    pub async fn open(cluster: &Cluster) -> Result<Self, Error> {
        let link = &cluster.link;
        let all = |part: &str, id: &str| link.subject(format_args!("{part}.{id}.>")).to_string();
        let id = format!("{:016x}", link.member);
        let (source, destination) = (all("log", &id), all("logged", &id));
        let stream = link.stream(stream::Config {
            name: link.name("log"),
            description: Some(id),
            subjects: vec![source.clone()],
            discard: DiscardPolicy::New,
            republish: Some(Republish { source, destination, headers_only: false }),
            ..Default::default()
        });
        let stream = stream.await?;
        let info = stream.cached_info();
        let (id, last) = (info.config.description.clone(), info.state.last_sequence);
        let (id, cluster) = (id.unwrap_or_default(), cluster.clone());
        let news = link.client.subscribe(all("logged", &id)).await;
        let news = news.map_err(Error::cannot("subscribe"))?;
        let checkpoints = Checkpoints::open(link, &id).await?;
        let (news, missed, uploaded) = (news.into(), last.into(), None.into());
        Ok(Self { cluster, stream, checkpoints, id, news, missed, uploaded })
    }

    /// Messages that name an object have a subject of their own, by which trimming finds them.
    fn subject(&self, names_object: bool) -> String {
        let form = if names_object { "named" } else { "inline" };
        self.cluster.link.subject(format_args!("log.{}.{form}", self.id)).to_string()
    }

    pub async fn publish(&self, id: &str, message: &[u8]) -> Result<u64, Error> {
        let Cluster { link, objects, .. } = &self.cluster;
        let uploaded = self.uploaded.lock().take().filter(|it| it.0 == id);
        let payload = match uploaded {
            Some((_, payload)) => payload,
            None => objects.pack(message.into(), || format!("log/{id}")).await?,
        };
        let names_object = Objects::named_by(&payload).is_some();
        *self.uploaded.lock() = names_object.then(|| (id.into(), payload.clone()));
        let subject = self.subject(names_object);
        let message = PublishMessage::build().message_id(id).payload(payload);
        let stored = async { link.jetstream.send_publish(subject, message).await?.await };
        stored.await.map(|stored| stored.sequence).map_err(Error::cannot("append to the log"))
    }

    async fn next(&self, after: u64) -> Result<Read, Error> {
        let mut packed = Vec::new();
        if self.missed.load(SeqCst) <= after {
            packed = self.announced(after).await;
        }
        if packed.is_empty() {
            let info = self.stream.get_info().await.map_err(Error::cannot("read the log"))?;
            if info.config.description.as_ref() != Some(&self.id) {
                return Ok(Read::Replaced);
            }
            if info.state.first_sequence > after + 1 {
                return Ok(Read::Trimmed);
            }
            self.missed.store(info.state.last_sequence, SeqCst);
            packed = self.fetch(after, info.state.last_sequence.min(after + FETCHED)).await?;
        }
        let mut messages = Vec::new();
        for (position, packed) in (after + 1..).zip(packed) {
            let bytes = tokio::select! {
                bytes = self.cluster.objects.unpack(&packed) => bytes?,
                // Then its object is gone too.
                () = self.is_trimmed(position), if Objects::named_by(&packed).is_some() => break,
            };
            messages.push(Message { position, bytes });
        }
        Ok(Read::Messages(messages))
    }

    /// Returns once the message at `position` has been removed.
    async fn is_trimmed(&self, position: u64) {
        loop {
            tokio::time::sleep(QUIET).await;
            if self.stream.get_info().await.is_ok_and(|it| it.state.first_sequence > position) {
                return;
            }
        }
    }

    async fn remove_through(&self, last: u64) -> Result<(), Error> {
        let (subject, mut objects, mut next) = (self.subject(true), Vec::new(), 1);
        let named_from = async |position| match self
            .stream
            .get_first_raw_message_by_subject(&subject, position)
            .await
        {
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
            found => found.map(|message| Some(message).filter(|it| it.sequence <= last)),
        };
        while let Some(message) = retry("trim the log", || named_from(next)).await? {
            objects.extend(Objects::named_by(&message.payload).map(str::to_owned));
            next = message.sequence + 1;
        }
        // First, so that no message is ever left without its object.
        retry("trim the log", || self.stream.purge().sequence(last + 1).into_future()).await?;
        for name in objects {
            self.cluster.objects.delete(&name).await?;
        }
        self.checkpoints.remove_before(last).await
    }

    /// Those that have been announced, as far as they follow `after` without a gap.
    async fn announced(&self, after: u64) -> Vec<Bytes> {
        let (mut news, mut packed) = (self.news.lock().await, Vec::new());
        while packed.len() < FETCHED as usize {
            let next = match packed.is_empty() {
                true => tokio::time::timeout(QUIET, news.next()).await.ok(),
                false => news.next().now_or_never(),
            };
            let Some(message) = next.flatten() else { break };
            let header = message.headers.as_ref().and_then(|headers| headers.get(NATS_SEQUENCE));
            let position = header.and_then(|it| it.as_str().parse().ok()).unwrap_or(0);
            let expected = after + 1 + packed.len() as u64;
            if position == expected {
                packed.push(message.payload);
            } else if position > expected {
                self.missed.store(position, SeqCst);
                break;
            }
        }
        packed
    }

    async fn fetch(&self, after: u64, last: u64) -> Result<Vec<Bytes>, Error> {
        let requests = iter(after + 1..=last).map(|position| self.stream.get_raw_message(position));
        let answers: Vec<_> = requests.buffered(FETCHED as usize).collect().await;
        let payloads = answers.into_iter().map(|answer| answer.map(|message| message.payload));
        payloads.collect::<Result<_, _>>().map_err(Error::cannot("read the log"))
    }
}

impl Log for NatsLog {
    fn id(&self) -> &str {
        &self.id
    }

    fn limits(&self) -> LogLimits {
        self.cluster.link.options.log
    }

    fn append(&self, id: &str, message: &[u8]) -> Result<u64, cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.publish(id, message))?)
    }

    fn read(&self, after: u64) -> Result<Read, cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.next(after))?)
    }

    fn save_checkpoint(
        &self,
        position: u64,
        write: WriteCheckpoint<'_>,
    ) -> Result<(), cypherflow::Error> {
        Ok(self.checkpoints.save(position, write)?)
    }

    fn load_checkpoint(&self) -> Result<Box<dyn io::Read + '_>, cypherflow::Error> {
        Ok(Box::new(self.cluster.link.block_on(self.checkpoints.newest())?))
    }

    fn leave(&self) {
        self.cluster.members.update(|own| own.is_engine = false);
    }

    fn trim(&self, position: u64) -> Result<(), cypherflow::Error> {
        if position > 0 {
            self.cluster.link.block_on(self.remove_through(position))?;
        }
        Ok(())
    }
}
