//! The cluster's tracked submissions.
//!
//! One that runs has a row in the bucket `running`, which names its owner and drops nothing. Every
//! change to that row is a swap by revision, so one engine takes it over and one outcome ends it. The
//! outcome then moves to a bucket that keeps only the latest.

mod asking;
mod entry;
mod holding;
mod inheriting;
mod tidying;

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use async_trait::async_trait;
use bytes::Bytes;
use cypherflow::{
    Retention, SubmissionId,
    cluster::{Charge, Docket, Filing, Glimpse, Heir, Running},
};
use dashmap::DashMap;
use entry::{Entry, Standing};
use parking_lot::Mutex;
use tokio::{
    sync::{Notify, oneshot, watch},
    task::JoinSet,
};

use crate::{
    Cluster, Error,
    link::Link,
    members::Members,
    objects::Objects,
    table::{ABSENT, Table},
};

/// A larger request or outcome is an object.
const INLINE_BYTES: usize = 32 << 10;
/// How the names of those objects begin. The submission's id comes next.
const OBJECTS: &str = "submission/";
/// How long a closing engine waits for NATS. What is not stored by then is taken over.
const FAREWELL: Duration = Duration::from_secs(5);

pub(crate) struct NatsDocket {
    desk: Arc<Desk>,
    _cluster: Cluster,
}

struct Desk {
    link: Link,
    objects: Objects,
    members: Arc<Members>,
    running: Table,
    /// Outcomes. The two kinds are kept apart, as they are in an engine's history.
    accepted: Table,
    awaited: Table,
    /// This engine's own, each with a way to make it check that it still is.
    held: DashMap<SubmissionId, (Running, Arc<Notify>)>,
    heir: Mutex<Option<Heir>>,
    sweep_is_due: Notify,
    tidying_is_due: Notify,
    is_closed: watch::Sender<bool>,
}

impl NatsDocket {
    pub async fn open(cluster: &Cluster) -> Result<Self, Error> {
        let (Cluster { link, objects, members, .. }, kept) =
            (cluster.clone(), Retention::default());
        let (running, accepted, awaited) = tokio::try_join!(
            Table::open(&link, "running", None),
            Table::open(&link, "accepted", Some(kept.accepted)),
            Table::open(&link, "awaited", Some(kept.submissions)),
        )?;
        let (held, heir, sweep_is_due, tidying_is_due, is_closed) = Default::default();
        let desk = Arc::new(Desk {
            link,
            objects,
            members,
            running,
            accepted,
            awaited,
            held,
            heir,
            sweep_is_due,
            tidying_is_due,
            is_closed,
        });
        let questions = desk.subscribe(&format!("ask.{:x}", desk.link.member)).await?;
        let nudges = desk.subscribe("moved").await?;
        desk.until_closed(Arc::clone(&desk).answer(questions));
        desk.until_closed(Arc::clone(&desk).watch_over(nudges));
        desk.until_closed(Arc::clone(&desk).keep_tidy());
        Ok(Self { desk, _cluster: cluster.clone() })
    }

    /// Runs on the link's runtime, for as long as the caller waits and the engine is open.
    async fn on_link<T: Send + 'static, F: Future<Output = Result<T, Error>> + Send + 'static>(
        &self,
        work: impl FnOnce(Arc<Desk>) -> F,
        if_closed: cypherflow::Error,
    ) -> Result<T, cypherflow::Error> {
        let mut task = JoinSet::new();
        task.spawn_on(work(Arc::clone(&self.desk)), &self.desk.link.runtime);
        tokio::select! {
            Some(Ok(done)) = task.join_next() => Ok(done?),
            () = self.desk.closed() => Err(if_closed),
        }
    }
}

#[async_trait]
impl Docket for NatsDocket {
    fn enter(&self, charge: Charge, stored: oneshot::Sender<Result<(), cypherflow::Error>>) {
        self.desk.hold(charge, None, Some(stored));
    }

    async fn find(
        &self,
        id: SubmissionId,
    ) -> Result<Option<(Filing, Option<Glimpse>)>, cypherflow::Error> {
        self.on_link(|desk| async move { desk.find(id).await }, cypherflow::Error::Moved(id)).await
    }

    async fn ended(&self, id: SubmissionId) -> Result<(), cypherflow::Error> {
        let wait = |desk: Arc<Desk>| async move { desk.await_end(id, false).await };
        self.on_link(wait, cypherflow::Error::Moved(id)).await
    }

    async fn cancel(&self, id: SubmissionId) -> Result<(), cypherflow::Error> {
        let cancel = |desk: Arc<Desk>| async move { desk.await_end(id, true).await };
        self.on_link(cancel, cypherflow::Error::Moved(id)).await
    }

    fn bequeath_to(&self, heir: Option<Heir>) {
        *self.desk.heir.lock() = heir;
        self.desk.sweep_is_due.notify_one();
    }

    fn close(&self) {
        let (start, was_closed) = (Instant::now(), self.desk.is_closed.send_replace(true));
        while !was_closed && !self.desk.held.is_empty() && start.elapsed() < FAREWELL {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl Drop for NatsDocket {
    fn drop(&mut self) {
        self.desk.is_closed.send_replace(true);
    }
}

impl Desk {
    async fn closed(&self) {
        self.is_closed.subscribe().wait_for(|&is_closed| is_closed).await.ok();
    }

    fn until_closed(self: &Arc<Self>, work: impl Future<Output = ()> + Send + 'static) {
        let desk = Arc::clone(self);
        self.link.runtime.spawn(async move {
            tokio::select! {
                () = work => {}
                () = desk.closed() => {}
            }
        });
    }

    async fn subscribe(&self, topic: &str) -> Result<async_nats::Subscriber, Error> {
        let subject = self.link.subject(format_args!("submissions.{topic}"));
        self.link.client.subscribe(subject).await.map_err(Error::cannot("subscribe"))
    }

    /// Whoever misses it finds out later from the buckets.
    async fn announce(&self, topic: &str) {
        let subject = self.link.subject(format_args!("submissions.{topic}"));
        self.link.client.publish(subject, Bytes::new()).await.ok();
    }

    async fn entry(
        &self,
        id: SubmissionId,
        filing: &Filing,
        standing: Standing,
    ) -> Result<Entry, Error> {
        let name = || format!("{OBJECTS}{id}/{}", uuid::Uuid::new_v4().simple());
        let body = self.objects.pack_within(INLINE_BYTES, filing.to_bytes(), name).await?;
        if Objects::named_by(&body).is_some() {
            self.tidying_is_due.notify_one();
        }
        Ok(Entry { standing, is_accepted: filing.is_accepted(), crashes: 0, body })
    }

    async fn filing(&self, entry: &Entry) -> Result<Filing, Error> {
        Ok(Filing::from_bytes(&self.objects.unpack(&entry.body).await?)?)
    }

    /// Ends a submission that nobody is running, if its row still has this revision.
    async fn end_unrun(
        &self,
        id: SubmissionId,
        (revision, filing): (u64, Filing),
        error: Option<String>,
    ) -> Result<(), Error> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
        let outcome = self.entry(id, &filing.ended(now, error), Standing::Ended).await?;
        if let Some(revision) =
            self.running.swap(&id.to_string(), revision, outcome.to_bytes()).await?
        {
            self.announce("moved").await;
            self.archive(id, &outcome, revision).await?;
        }
        Ok(())
    }

    /// Moves an outcome from this revision of `running`. Readers look there first, and so miss nothing.
    async fn archive(&self, id: SubmissionId, outcome: &Entry, revision: u64) -> Result<(), Error> {
        let table = if outcome.is_accepted { &self.accepted } else { &self.awaited };
        table.swap(&id.to_string(), ABSENT, outcome.to_bytes()).await?;
        if revision != ABSENT {
            self.announce(&format!("ended.{id}")).await;
            self.running.remove(revision).await?;
        }
        Ok(())
    }

    async fn archived(&self, id: SubmissionId) -> Result<Option<Entry>, Error> {
        let key = id.to_string();
        let (accepted, awaited) =
            tokio::try_join!(self.accepted.get(&key), self.awaited.get(&key))?;
        accepted.or(awaited).as_ref().map(Entry::of).transpose()
    }

    /// With its revision.
    async fn current(&self, id: SubmissionId) -> Result<Option<(Entry, u64)>, Error> {
        let row = self.running.get(&id.to_string()).await?;
        row.map(|row| Ok((Entry::of(&row)?, row.revision))).transpose()
    }
}

/// Whatever takes a run's lock may wait, and must not hold up the heartbeats.
async fn off_link<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::cannot("reach a submission"))
}
