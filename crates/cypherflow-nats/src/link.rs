//! One member's connection to NATS, and the names of what its cluster keeps there.

use std::{fmt::Display, time::Duration};

use async_nats::{
    Client, Subject,
    jetstream::{
        self, kv,
        stream::{self, DiscardPolicy, Stream},
    },
};
use tokio::{runtime, time::Instant};

use crate::{Error, Options};

/// How long one request to JetStream may take. One that went to a dead leader is never answered.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a request is tried for. That is well beyond the election of a new leader.
const PATIENCE: Duration = Duration::from_secs(30);
/// What a message's headers may take.
const HEADROOM: usize = 4096;

/// Clones share the connection.
#[derive(Clone)]
pub(crate) struct Link {
    pub client: Client,
    pub jetstream: jetstream::Context,
    /// Runs all that talks to NATS, so that no task can delay a heartbeat.
    pub runtime: runtime::Handle,
    pub options: Options,
    /// Differs for each start of a member.
    pub member: u64,
}

impl Link {
    pub async fn open(options: Options) -> Result<Self, Error> {
        let client = options.connect().await?;
        if !client.server_info().jetstream {
            return Err(Error::Nats("the NATS server has no JetStream; start it with -js".into()));
        }
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let (runtime, member) = (runtime::Handle::current(), uuid::Uuid::new_v4().as_u64_pair().1);
        Ok(Self { client, jetstream, runtime, options, member })
    }

    pub fn subject(&self, rest: impl Display) -> Subject {
        format!("cypherflow.{}.{rest}", self.options.cluster).into()
    }

    /// The name of one of the cluster's streams or buckets.
    pub fn name(&self, part: &str) -> String {
        format!("{}_{part}", self.options.cluster)
    }

    /// The most bytes in a message.
    pub fn max_payload(&self) -> usize {
        self.client.server_info().max_payload.saturating_sub(HEADROOM)
    }

    /// Finds or creates a stream, with three replicas if NATS is a cluster.
    pub async fn stream(&self, config: stream::Config) -> Result<Stream, Error> {
        let num_replicas = if self.client.server_info().cluster.is_some() { 3 } else { 1 };
        let config = stream::Config { num_replicas, ..config };
        let what = format!("create the stream {}", config.name);
        retry(&what, || self.jetstream.get_or_create_stream(config.clone())).await
    }

    /// Finds or creates a bucket whose reads go to its leader, with the bounds of `limits`. It is made
    /// as a stream, since the client cannot create a bucket on server 2.9.
    pub async fn bucket(&self, part: &str, limits: stream::Config) -> Result<kv::Store, Error> {
        let bucket = self.name(part);
        self.stream(stream::Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            discard: DiscardPolicy::New,
            allow_rollup: true,
            deny_delete: true,
            ..limits
        })
        .await?;
        retry("open a bucket", || self.jetstream.get_key_value(&bucket)).await
    }

    /// Runs `future` on this thread, which is none of the link's own, with the link's timers.
    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        let _entered = self.runtime.enter();
        pollster::block_on(tokio::task::unconstrained(future))
    }
}

/// Makes a request that is safe to repeat, until it succeeds or has failed for too long.
pub(crate) async fn retry<T, E: Display, F: Future<Output = Result<T, E>>>(
    what: &str,
    mut request: impl FnMut() -> F,
) -> Result<T, Error> {
    let start = Instant::now();
    loop {
        match request().await {
            Ok(answer) => return Ok(answer),
            Err(cause) if start.elapsed() > PATIENCE => return Err(Error::cannot(what)(cause)),
            Err(cause) => tracing::debug!(%cause, "cannot {what} yet"),
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
