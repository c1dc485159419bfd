//! The tasks that workers have announced, for engines that have no code for them.
//!
//! They are one value in a bucket, so a worker's tasks appear together. A change is followed by an
//! announcement in the log, at which each engine reads the value. A submission waits for the log, and
//! so sees the tasks of every worker that was ready before it.

use std::{sync::Arc, time::Duration};

use async_nats::jetstream::kv::{self, UpdateErrorKind};
use bytes::Bytes;
use cypherflow::{
    Spec,
    cluster::{Catalog, WeakEngine},
};
use parking_lot::Mutex;

use crate::{
    Cluster, Error,
    link::{Link, retry},
    log::NatsLog,
    objects::Objects,
};

const KEY: &str = "catalog";

struct Registry {
    link: Link,
    objects: Objects,
    bucket: kv::Store,
}

/// Keeps one engine's tasks those of the registry.
struct Follower {
    registry: Registry,
    engine: WeakEngine,
    /// The revision that the engine has. It is held during a look, so that an older one never wins.
    adopted: Mutex<u64>,
}

impl Cluster {
    /// Makes engines stop scheduling tasks that workers have announced, as after a task is renamed.
    /// Their results stay, and a worker that starts with one of them announces it again.
    pub fn withdraw(&self, names: &[impl AsRef<str>]) -> Result<(), Error> {
        let mut is_checked = false;
        self.link.block_on(self.change_tasks(|catalog| {
            let mut names = names.iter().map(AsRef::as_ref);
            // A second try may find the work of the first, whose answer was lost.
            if !std::mem::replace(&mut is_checked, true)
                && let Some(name) = names.clone().find(|&it| catalog.names().all(|own| own != it))
            {
                let known = Vec::from_iter(catalog.names()).join(", ");
                let known = if known.is_empty() { "none" } else { &known };
                let why = format!("no worker has announced a task `{name}`; announced: {known}");
                return Err(Error::Options(why));
            }
            names.by_ref().for_each(|name| _ = catalog.remove(name));
            Ok(())
        }))
    }

    /// Once this has returned, every new submission sees these tasks.
    pub(crate) async fn announce(&self, specs: &[&Spec]) -> Result<(), Error> {
        self.change_tasks(|catalog| {
            specs.iter().for_each(|spec| catalog.insert(spec));
            Ok(())
        })
        .await
    }

    async fn change_tasks(
        &self,
        mut change: impl FnMut(&mut Catalog) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (registry, log) = tokio::try_join!(Registry::open(self), NatsLog::open(self))?;
        loop {
            let (revision, stored) = registry.fetch().await?;
            let before = registry.unpack(&stored).await?;
            let mut catalog = before.clone();
            change(&mut catalog)?;
            if catalog == before || registry.replace(revision, &stored, &catalog).await? {
                break;
            }
        }
        // Even if nothing has changed: whoever made the change may not have got this far.
        let (id, message) = (uuid::Uuid::new_v4().to_string(), Catalog::announcement());
        retry("announce the tasks", || log.publish(&id, &message)).await.map(drop)
    }

    /// Gives `engine` the registry's tasks, now and whenever they change.
    pub(crate) fn follow_tasks(&self, engine: WeakEngine) -> Result<(), Error> {
        let registry = self.link.block_on(Registry::open(self))?;
        let follower = Arc::new(Follower { registry, engine: engine.clone(), adopted: 0.into() });
        let listener = Arc::clone(&follower);
        engine.on_announcement(move || Arc::clone(&listener).look_or_retry());
        follower.look()
    }
}

impl Registry {
    async fn open(cluster: &Cluster) -> Result<Self, Error> {
        let bucket = cluster.link.bucket("tasks", Default::default()).await?;
        Ok(Self { link: cluster.link.clone(), objects: cluster.objects.clone(), bucket })
    }

    /// The revision and its packed value; 0 and nothing before the first.
    async fn fetch(&self) -> Result<(u64, Bytes), Error> {
        let entry = retry("read the cluster's tasks", || self.bucket.entry(KEY)).await?;
        Ok(entry.map(|entry| (entry.revision, entry.value)).unwrap_or_default())
    }

    async fn unpack(&self, stored: &[u8]) -> Result<Catalog, Error> {
        match stored {
            [] => Ok(Catalog::default()),
            _ => Ok(Catalog::decode(&self.objects.unpack(stored).await?)?),
        }
    }

    /// Returns false if the value is no longer `old`.
    async fn replace(&self, revision: u64, old: &[u8], new: &Catalog) -> Result<bool, Error> {
        let name = || format!("tasks/{}", uuid::Uuid::new_v4());
        let new = self.objects.pack(new.encode(), name).await?;
        let update = || async {
            self.bucket.update(KEY, new.clone(), revision).await.map(|_| true).or_else(|error| {
                if error.kind() == UpdateErrorKind::WrongLastRevision {
                    Ok(false)
                } else {
                    Err(error)
                }
            })
        };
        let is_stored =
            retry("store the cluster's tasks", update).await? || self.fetch().await?.1 == new;
        if let Some(unused) = Objects::named_by(if is_stored { old } else { &new }) {
            self.objects.delete(unused).await?;
        }
        Ok(is_stored)
    }
}

impl Follower {
    fn look(&self) -> Result<(), Error> {
        let mut adopted = self.adopted.lock();
        let looked = self.adopt(&mut adopted);
        self.engine.doubt_tasks(looked.as_ref().err().map(ToString::to_string));
        looked
    }

    fn adopt(&self, adopted: &mut u64) -> Result<(), Error> {
        let registry = &self.registry;
        let (revision, stored) = registry.link.block_on(registry.fetch())?;
        if revision != *adopted {
            self.engine.adopt(&registry.link.block_on(registry.unpack(&stored))?);
            *adopted = revision;
        }
        Ok(())
    }

    /// The log must go on, so after a failure it tries again in the background.
    fn look_or_retry(self: Arc<Self>) {
        let Err(error) = self.look() else { return };
        tracing::warn!(%error, "submissions fail until the tasks can be read");
        self.registry.link.runtime.clone().spawn(async move {
            tokio::time::sleep(Duration::from_secs(1)).await;
            tokio::task::spawn_blocking(|| self.look_or_retry());
        });
    }
}
