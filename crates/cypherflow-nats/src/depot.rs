//! The cluster's files, in the object store.
//!
//! Each upload is an object with a name of its own, and the bucket `files` says which one has a digest's
//! content. The age of that row is the file's. It is renewed and removed by revision, so a collection
//! never takes a file from someone who has just been told that it is there.

use std::{collections::HashSet, fmt, io, path::Path, time::Duration};

use async_nats::{Request, jetstream::object_store::GetErrorKind};
use cypherflow::cluster::{Depot, WeakEngine};
use futures_util::{StreamExt, TryStreamExt, stream::iter};
use serde::{Deserialize, Serialize};
use tokio::{
    fs::File,
    io::{AsyncReadExt, AsyncWriteExt},
    time::timeout,
};

use crate::{
    Cluster, Error,
    link::{Link, retry},
    listing::unix_seconds,
    objects::STALL,
    table::{ABSENT, AT_ONCE, Row, Table},
};

const OBJECTS: &str = "file/";
/// How many files are uploaded at once.
const UPLOADS: usize = 8;
/// How many digests an engine is asked about in one message, and how long it has to answer.
const ASKED: (usize, Duration) = (10_000, Duration::from_secs(30));

pub(crate) struct NatsDepot {
    cluster: Cluster,
    table: Table,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    object: String,
    size: u64,
}

impl NatsDepot {
    pub async fn open(cluster: &Cluster) -> Result<Self, Error> {
        Ok(Self {
            cluster: cluster.clone(),
            table: Table::open(&cluster.link, "files", None).await?,
        })
    }

    fn each<'a, I, T, F: Future<Output = Result<T, Error>>>(
        &self,
        (items, at_once): (&'a [I], usize),
        work: impl FnMut(&'a I) -> F,
    ) -> Result<Vec<T>, cypherflow::Error> {
        Ok(self.cluster.link.block_on(iter(items).map(work).buffered(at_once).try_collect())?)
    }

    async fn look_up(&self, digest: &str) -> Result<Option<(Stored, Row)>, Error> {
        let Some(row) = self.table.get(digest).await? else { return Ok(None) };
        let stored =
            serde_json::from_slice(&row.value).map_err(Error::cannot("read a file's row"))?;
        Ok(Some((stored, row)))
    }

    async fn renew(&self, digest: &str) -> Result<Option<u64>, Error> {
        let grace = self.cluster.link.options.grace.as_secs() as i64;
        while let Some((Stored { size, .. }, row)) = self.look_up(digest).await? {
            let is_recent = unix_seconds() - row.time < grace / 4;
            if is_recent || self.table.swap(digest, row.revision, row.value).await?.is_some() {
                return Ok(Some(size));
            }
        }
        Ok(None)
    }

    async fn upload(&self, digest: &str, path: &Path) -> Result<(), Error> {
        let objects = &self.cluster.objects;
        let object = format!("{OBJECTS}{digest}/{}", uuid::Uuid::new_v4().simple());
        let size = objects.upload("store a file", &object, || File::open(path)).await?;
        let stored = Stored { size: size as u64, object };
        let row = serde_json::to_vec(&stored).map_err(Error::cannot("write a file's row"))?;
        match self.table.swap(digest, ABSENT, row.into()).await? {
            Some(_) => Ok(()),
            None => objects.delete(&stored.object).await,
        }
    }

    async fn download(&self, digest: &str, path: &Path) -> Result<bool, Error> {
        let Some((Stored { object, .. }, _)) = self.look_up(digest).await? else {
            return Ok(false);
        };
        let copy = || async {
            let (mut to, mut buffer) = (File::create(path).await?, vec![0; 256 << 10]);
            // An object that is missing or altered leaves a file with another digest, for the caller to find.
            let mut from = match self.cluster.objects.store.get(&object).await {
                Err(error) if error.kind() == GetErrorKind::NotFound => return Ok(()),
                from => from?,
            };
            loop {
                match timeout(STALL, from.read(&mut buffer)).await? {
                    Ok(0) => break,
                    Err(error) if error.kind() == io::ErrorKind::InvalidData => break,
                    count => to.write_all(&buffer[..count?]).await?,
                }
            }
            Ok::<_, async_nats::Error>(to.flush().await?)
        };
        retry("fetch a file", copy).await.map(|()| true)
    }

    async fn remove_if(&self, digest: &str, goes: impl Fn(&Row) -> bool) -> Result<(), Error> {
        let found = self.look_up(digest).await?.filter(|(_, row)| goes(row));
        let Some((stored, row)) = found else { return Ok(()) };
        self.table.remove(row.revision).await?;
        match self.table.get(digest).await? {
            Some(renewed) if renewed.value == row.value => Ok(()),
            _ => self.cluster.objects.delete(&stored.object).await,
        }
    }

    async fn is_old(&self, digest: &str) -> Result<bool, Error> {
        let row = self.table.get(digest).await?;
        Ok(row.is_some_and(|row| self.cluster.link.options.is_past_grace(row.time)))
    }

    /// Those of these files that no engine needs. One that does not answer may need any.
    async fn unneeded(&self, mut digests: Vec<String>) -> Result<Vec<String>, Error> {
        let link = &self.cluster.link;
        for engine in self.cluster.members().into_iter().filter(|it| it.is_engine) {
            let mut needed = HashSet::<String>::new();
            for some in digests.chunks(ASKED.0.min(link.max_payload() / 65).max(1)) {
                let request = Request::new().timeout(Some(ASKED.1)).payload(some.join(" ").into());
                let subject = link.subject(format_args!("files.needed.{:x}", engine.id));
                let Ok(answer) = link.client.send_request(subject, request).await else {
                    tracing::warn!(engine.name, "no answer, so the cluster's files stay for now");
                    return Ok(Vec::new());
                };
                needed.extend(words(&answer.payload));
            }
            digests.retain(|digest| !needed.contains(digest));
        }
        Ok(digests)
    }

    /// Removes what has been left by uploads that were cut short.
    async fn clear_leftovers(&self) -> Result<(), Error> {
        let Cluster { objects, link, .. } = &self.cluster;
        let named = HashSet::<String>::from_iter(self.table.keys().await?);
        for object in objects.list_under(OBJECTS).await? {
            let digest = object.name[OBJECTS.len()..].split('/').next().unwrap_or_default();
            if !named.contains(digest)
                && link.options.is_past_grace(object.time)
                && self.table.get(digest).await?.is_none()
            {
                objects.delete(&object.name).await?;
            }
        }
        objects.clear_unfinished().await
    }
}

impl Depot for NatsDepot {
    fn keep(&self, digests: &[String]) -> Result<Vec<Option<u64>>, cypherflow::Error> {
        self.each((digests, AT_ONCE), |digest| self.renew(digest))
    }

    fn put(&self, files: &[(String, &Path)]) -> Result<(), cypherflow::Error> {
        self.each((files, UPLOADS), |(digest, path)| self.upload(digest, path)).map(drop)
    }

    fn get(&self, digest: &str, path: &Path) -> Result<bool, cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.download(digest, path))?)
    }

    fn discard(&self, digest: &str) -> Result<(), cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.remove_if(digest, |_| true))?)
    }

    fn list(&self) -> Result<Vec<String>, cypherflow::Error> {
        Ok(self.cluster.link.block_on(self.table.keys())?)
    }

    fn idle(&self, digests: Vec<String>) -> Result<Vec<String>, cypherflow::Error> {
        let are_old = self.each((&digests, AT_ONCE), |digest| self.is_old(digest))?;
        let old = digests.into_iter().zip(are_old).filter_map(|(it, is_old)| is_old.then_some(it));
        Ok(self.cluster.link.block_on(self.unneeded(old.collect()))?)
    }

    fn remove(&self, digests: &[String]) -> Result<(), cypherflow::Error> {
        let is_old = |row: &Row| self.cluster.link.options.is_past_grace(row.time);
        self.each((digests, AT_ONCE), |digest| self.remove_if(digest, is_old))?;
        Ok(self.cluster.link.block_on(self.clear_leftovers())?)
    }
}

impl fmt::Debug for NatsDepot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("NatsDepot").field(&self.cluster).finish()
    }
}

/// From now on, tells collections which files this engine needs.
pub(crate) async fn speak_for(link: &Link, engine: WeakEngine) -> Result<(), Error> {
    let subject = link.subject(format_args!("files.needed.{:x}", link.member));
    let mut questions = link.client.subscribe(subject).await.map_err(Error::cannot("subscribe"))?;
    let client = link.client.clone();
    link.runtime.spawn(async move {
        while let Some(question) = questions.next().await {
            let (engine, digests) = (engine.clone(), words(&question.payload));
            let needed = tokio::task::spawn_blocking(move || engine.needed_files(digests)).await;
            if let Some((reply, needed)) = question.reply.zip(needed.ok()) {
                client.publish(reply, needed.join(" ").into()).await.ok();
            }
        }
    });
    Ok(())
}

fn words(message: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(message).split_whitespace().map(Into::into).collect()
}
