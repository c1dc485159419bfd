//! The cluster's log, as a JetStream stream.
//!
//! The stream republishes each message as it stores it, and a reader fetches by number whatever it has
//! missed. So there is no consumer to keep alive, and no leader to wait for but the stream's.

use std::{
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    time::Duration,
};

use async_nats::{
    Subscriber,
    header::NATS_SEQUENCE,
    jetstream::{
        message::PublishMessage,
        stream::{self, DiscardPolicy, Republish, Stream},
    },
};
use bytes::Bytes;
use cypherflow::cluster::{Log, Message, Read};
use futures_util::{FutureExt, StreamExt, stream::iter};
use tokio::sync::Mutex;

use crate::{Cluster, Error};

/// How long a reader waits to be told of a message, before it asks.
const QUIET: Duration = Duration::from_millis(250);
/// How many missed messages are fetched at once.
const FETCHED: u64 = 64;

pub(crate) struct NatsLog {
    cluster: Cluster,
    stream: Stream,
    id: String,
    news: Mutex<Subscriber>,
    /// Messages up to here are known to exist, and will not be announced again.
    missed: AtomicU64,
}

impl NatsLog {
    pub async fn open(cluster: &Cluster) -> Result<Self, Error> {
        let link = &cluster.link;
        let (source, destination) = (link.subject("log").to_string(), link.subject("logged"));
        let stream = link.stream(stream::Config {
            name: link.name("log"),
            description: Some(format!("{:016x}", link.member)),
            subjects: vec![source.clone()],
            discard: DiscardPolicy::New,
            republish: Some(Republish {
                source,
                destination: destination.to_string(),
                headers_only: false,
            }),
            ..Default::default()
        });
        let stream = stream.await?;
        let news = link.client.subscribe(destination).await.map_err(Error::cannot("subscribe"))?;
        let info = stream.cached_info();
        let (id, last) = (info.config.description.clone(), info.state.last_sequence);
        let (id, cluster) = (id.unwrap_or_default(), cluster.clone());
        Ok(Self { cluster, stream, id, news: news.into(), missed: last.into() })
    }

    pub async fn publish(&self, id: &str, message: &[u8]) -> Result<(), Error> {
        let Cluster { link, objects, .. } = &self.cluster;
        let payload = objects.pack(message.into(), || format!("log/{id}")).await?;
        let message = PublishMessage::build().message_id(id).payload(payload);
        let stored =
            async { link.jetstream.send_publish(link.subject("log"), message).await?.await };
        stored.await.map(drop).map_err(Error::cannot("append to the log"))
    }

    async fn next(&self, after: u64) -> Result<Read, Error> {
        let mut packed = Vec::new();
        if self.missed.load(SeqCst) <= after {
            packed = self.announced(after).await;
        }
        if packed.is_empty() {
            let info = self.stream.get_info().await.map_err(Error::cannot("read the log"))?;
            if info.state.first_sequence > after + 1 {
                return Ok(Read::Trimmed);
            }
            self.missed.store(info.state.last_sequence, SeqCst);
            packed = self.fetch(after, info.state.last_sequence.min(after + FETCHED)).await?;
        }
        let mut messages = Vec::new();
        for (position, packed) in (after + 1..).zip(packed) {
            messages.push(Message { position, bytes: self.cluster.objects.unpack(&packed).await? });
        }
        Ok(Read::Messages(messages))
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

    fn append(&self, id: &str, message: &[u8]) -> Result<(), cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.publish(id, message))?)
    }

    fn read(&self, after: u64) -> Result<Read, cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.next(after))?)
    }
}
