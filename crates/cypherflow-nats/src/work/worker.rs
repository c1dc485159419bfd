//! Starting and stopping a worker.

use std::{
    borrow::Borrow,
    collections::HashMap,
    fmt,
    sync::{Arc, atomic::AtomicU64},
    time::Duration,
};

use async_nats::Subscriber;
use cypherflow::{
    ArcStr, EngineBuilder,
    cluster::{Offer, Offers},
};
use futures_util::{StreamExt, future::try_join_all};
use parking_lot::Mutex;
use tokio::{
    runtime::{self, Runtime},
    sync::{RwLock, Semaphore, oneshot, watch},
    task::AbortHandle,
};

use super::{BEATS, files::keep_evicting, parcel::Parcels, pull::Desk, tickets::Tickets, wire};
use crate::{Cluster, Error, depot::NatsDepot, link::Link, members::Members};

/// How long a dropped worker takes, at most, to hand its calls back.
const FAREWELL: Duration = Duration::from_millis(500);

/// Computes tasks for the engines of a cluster, on threads of its own. Dropping it hands the calls
/// that it has back to their engines.
#[must_use = "a worker stops when it is dropped"]
pub struct Worker {
    cluster: Cluster,
    /// Whatever a stop waits for holds a receiver.
    phase: watch::Sender<Phase>,
    listener: AbortHandle,
    runtime: Option<Runtime>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Phase {
    Working,
    Finishing,
    Dropped,
}

/// Waits until the worker has got at least so far.
pub(super) async fn reached(phase: &mut watch::Receiver<Phase>, least: Phase) {
    _ = phase.wait_for(|phase| *phase >= least).await;
}

/// What all the tasks of a worker share.
pub(super) struct Shop {
    pub link: Link,
    pub members: Arc<Members>,
    pub name: ArcStr,
    pub tickets: Tickets,
    pub parcels: Arc<Parcels>,
    pub max_payload: usize,
    /// Where compute functions run.
    pub runtime: runtime::Handle,
    /// For all tasks together.
    pub slots: Arc<Semaphore>,
    /// Each job reads, but one that is to run alone writes.
    pub floor: Arc<RwLock<()>>,
    pub next_job: AtomicU64,
    /// By number. Removing a job's sender tells it that it is not wanted.
    pub jobs: Mutex<HashMap<u64, oneshot::Sender<()>>>,
}

impl Cluster {
    /// Starts to compute the tasks of `builder`, which must all have pinned versions. Its
    /// preconditions hold too, and nothing else in it is used. It blocks until engines can send work.
    ///
    /// ```no_run
    /// use cypherflow::{Engine, Spec};
    /// use cypherflow_nats::{Cluster, Options};
    ///
    /// let double = Spec::new("Double", "(d:Number)", "d.value IS NOT NULL")
    ///     .input("half", "(n:Number)-[r:DOUBLED]->(d)")
    ///     .version("1")
    ///     .compute(|inputs| Ok([("value", 2 * inputs.get::<i64>("n", "value")?)]));
    /// let cluster = Cluster::connect(Options::new("nats://127.0.0.1:4222"))?;
    /// let worker = cluster.worker(Engine::builder().task(double))?;
    /// # Ok::<(), cypherflow_nats::Error>(())
    /// ```
    pub fn worker(&self, builder: impl Borrow<EngineBuilder>) -> Result<Worker, Error> {
        let offers = builder.borrow().offers()?;
        if !offers.unpinned.is_empty() {
            let names = offers.unpinned.join(", ");
            let why =
                format!("a worker's tasks need pinned versions, and these have none: {names}");
            return Err(Error::Options(why));
        }
        if offers.pinned.is_empty() {
            return Err(Error::Options("a worker needs at least one task".into()));
        }
        self.link.block_on(Worker::start(self, offers))
    }

    /// As [`worker`](Self::worker), for a builder that then makes an [engine](Self::engine). Tasks
    /// without pinned versions are left to that engine.
    pub fn worker_beside(&self, builder: &EngineBuilder) -> Result<Worker, Error> {
        self.link.block_on(Worker::start(self, builder.offers()?))
    }
}

impl Worker {
    async fn start(cluster: &Cluster, offers: Offers) -> Result<Self, Error> {
        let Cluster { link, members, .. } = cluster;
        let own = members.list().into_iter().find(|it| it.id == link.member).unwrap_or_default();
        if own.capacity > 0 {
            return Err(Error::Options("this member has a worker already".into()));
        }
        let slots = link.options.slots.map(|slots| slots.min(Semaphore::MAX_PERMITS));
        if slots == Some(0) {
            return Err(Error::Options("a worker needs at least one slot".into()));
        }
        let (tickets, parcels, depot) =
            tokio::try_join!(Tickets::open(link), Parcels::open(link), NatsDepot::open(cluster))?;
        let unwanted = link.client.subscribe(wire::worker_subject(link, link.member)).await;
        let unwanted = unwanted.map_err(Error::cannot("subscribe"))?;

        let mut builder = runtime::Builder::new_multi_thread();
        builder.thread_name("cypherflow-worker").max_blocking_threads(1 << 14).enable_all();
        let runtime = builder.build().map_err(Error::cannot("start a thread"))?;
        offers.files.use_depot(Box::new(depot));
        runtime.spawn(keep_evicting(offers.files.clone()));
        let shop = Arc::new(Shop {
            link: link.clone(),
            members: Arc::clone(members),
            name: own.name.into(),
            tickets,
            parcels,
            max_payload: link.max_payload(),
            runtime: runtime.handle().clone(),
            slots: Semaphore::new(slots.unwrap_or(Semaphore::MAX_PERMITS)).into(),
            floor: Arc::default(),
            next_job: u64::from(fastrand::u32(..)).into(),
            jobs: Mutex::default(),
        });
        let worker = Self {
            cluster: cluster.clone(),
            phase: watch::Sender::new(Phase::Working),
            listener: link.runtime.spawn(Arc::clone(&shop).listen(unwanted)).abort_handle(),
            runtime: Some(runtime),
        };
        let open = |offer: Offer| Desk::open(&shop, offer, slots);
        let (desks, pulls): (Vec<_>, Vec<_>) =
            try_join_all(offers.pinned.into_iter().map(open)).await?.into_iter().unzip();
        for (desk, pulled) in desks.iter().zip(pulls) {
            link.runtime.spawn(Arc::clone(desk).pull(pulled, worker.phase.subscribe()));
        }
        let capacity = desks.iter().fold(0, |all: usize, desk| all.saturating_add(desk.capacity));
        let capacity = capacity.min(slots.unwrap_or(usize::MAX));
        let objection = shop.advertise(&desks, capacity);
        let phase = worker.phase.subscribe();
        link.runtime.spawn(shop.keep_advertising(desks.clone(), capacity, objection, phase));
        cluster.announce(&Vec::from_iter(desks.iter().map(|desk| &desk.offer.spec))).await?;
        Ok(worker)
    }

    /// Takes no more work, and waits until what it has is done and delivered. To wait no longer,
    /// drop the worker.
    pub async fn stop(&self) {
        self.phase.send_modify(|phase| *phase = Phase::Finishing.max(*phase));
        self.phase.closed().await;
    }
}

impl Shop {
    async fn listen(self: Arc<Self>, mut unwanted: Subscriber) {
        while let Some(message) = unwanted.next().await {
            if let Ok(number) = (*message.payload).try_into() {
                self.jobs.lock().remove(&u64::from_le_bytes(number));
            }
        }
    }

    /// Offers the tasks, or says why not.
    fn advertise(&self, desks: &[Arc<Desk>], capacity: usize) -> Option<String> {
        let objection = desks.first().and_then(|desk| desk.offer.objection());
        let offers = desks.iter().filter(|_| objection.is_none()).map(|desk| {
            let task = desk.offer.profile.clone();
            crate::Offer { task: task.name, version: task.version, digest: task.digest }
        });
        let offers = offers.collect();
        self.members.update(|own| (own.offers, own.capacity) = (offers, capacity));
        objection
    }

    async fn keep_advertising(
        self: Arc<Self>,
        desks: Vec<Arc<Desk>>,
        capacity: usize,
        mut objection: Option<String>,
        mut phase: watch::Receiver<Phase>,
    ) {
        let (beat, mut logged) = (self.link.options.lease / BEATS, None);
        loop {
            if let Some(why) = objection.as_ref().filter(|_| objection != logged) {
                tracing::warn!("this worker takes no work: {why}");
            }
            if tokio::time::timeout(beat, reached(&mut phase, Phase::Finishing)).await.is_ok() {
                self.advertise(&[], 0);
                return;
            }
            logged = std::mem::replace(&mut objection, self.advertise(&desks, capacity));
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.phase.send_replace(Phase::Dropped);
        let link = &self.cluster.link;
        let farewell = async {
            self.phase.closed().await;
            link.client.flush().await
        };
        _ = link.block_on(async { tokio::time::timeout(FAREWELL, farewell).await });
        self.listener.abort();
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker").finish_non_exhaustive()
    }
}
