//! A task's compute function in an engine: it queues a call with the dispatcher, and waits.

use std::sync::Arc;

use async_trait::async_trait;
use cypherflow::{
    Files,
    cluster::{Call, Executor, Profile, Remote, Reply},
};
use tokio::sync::{mpsc, oneshot};

use super::{
    dispatcher::{Dispatcher, Event},
    files::transfer,
    parcel::Parcels,
    queue::{Answer, Waiting},
};
use crate::{Cluster, Error, Member, members::Members};

/// Sends an engine's calls to workers. Its dispatcher ends with the last clone and the last task.
#[derive(Clone)]
pub(crate) struct NatsExecutor {
    events: mpsc::UnboundedSender<Event>,
    parcels: Arc<Parcels>,
    members: Arc<Members>,
}

impl NatsExecutor {
    pub async fn start(cluster: &Cluster) -> Result<Arc<Self>, Error> {
        let (parcels, members) =
            (Parcels::open(&cluster.link).await?, Arc::clone(&cluster.members));
        let events = Dispatcher::start(&cluster.link, &members, &parcels).await?;
        Ok(Arc::new(Self { events, parcels, members }))
    }
}

impl Executor for NatsExecutor {
    fn remote(&self, task: Profile) -> Arc<dyn Remote> {
        Arc::new(Workers { executor: self.clone(), task: task.into() })
    }
}

struct Workers {
    executor: NatsExecutor,
    task: Arc<Profile>,
}

#[async_trait]
impl Remote for Workers {
    async fn call(&self, call: Call) -> Result<Reply, String> {
        transfer(Files::share, call.store(), call.files()).await?;
        let parcels = &self.executor.parcels;
        let sent = parcels.own(parcels.pack(call.encode()).await.map_err(|it| it.to_string())?);
        let (reply, worker) = self.exchange(&sent.packed).await?;
        let bytes = parcels.unpack(&reply.packed).await.map_err(|it| it.to_string())?;
        Reply::decode(&bytes, worker).map_err(|why| format!("its reply is unreadable: {why}"))
    }

    fn obstacle(&self) -> Option<String> {
        lack_of_workers(&self.task, &self.executor.members.list())
    }
}

impl Workers {
    async fn exchange(&self, call: &bytes::Bytes) -> Answer {
        let (events, (sender, answer)) = (&self.executor.events, oneshot::channel());
        _ = events.send(Event::Call(Arc::clone(&self.task), Waiting::new(call.clone(), sender)));
        let mut awaited = Awaited { answer, events };
        (&mut awaited.answer).await.unwrap_or_else(|_| Err("it has left its cluster".into()))
    }
}

/// Tells the dispatcher if it is dropped without its answer.
struct Awaited<'a> {
    answer: oneshot::Receiver<Answer>,
    events: &'a mpsc::UnboundedSender<Event>,
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        if !self.answer.is_terminated() {
            self.answer.close();
            _ = self.events.send(Event::Cancelled);
        }
    }
}

/// Says that none of `members` offers the task, if so, and which other versions they do offer.
pub(super) fn lack_of_workers(task: &Profile, members: &[Member]) -> Option<String> {
    let offers = members.iter().flat_map(|it| &it.offers).filter(|offer| offer.task == task.name);
    let mut others = std::collections::BTreeSet::new();
    for offer in offers {
        if offer.digest == task.digest {
            return None;
        }
        let differs =
            if offer.version == task.version { " with another spec or config" } else { "" };
        others.insert(format!("version {}{differs}", offer.version));
    }
    let lack = format!("no worker for task {} version {}", task.name, task.version);
    Some(match others.is_empty() {
        true => lack,
        false => format!("{lack} (on offer: {})", Vec::from_iter(others).join(", ")),
    })
}
