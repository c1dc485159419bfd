//! Finding what the object store holds, in order to remove what is left over.

use std::{
    collections::HashSet,
    time::{Duration, SystemTime},
};

use async_nats::jetstream::object_store::ObjectInfo;
use futures_util::StreamExt;

use crate::{Error, link::retry, objects::Objects, table::subjects_under};

/// How long a listing may get nothing. It never ends if its last object is removed meanwhile.
const STALL: Duration = Duration::from_secs(5);

pub(crate) struct Listed {
    pub name: String,
    pub size: usize,
    /// When it was stored, in seconds since 1970.
    pub time: i64,
}

pub(crate) fn unix_seconds() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64
}

impl Objects {
    /// Those whose names start with `prefix`.
    pub async fn list_under(&self, prefix: &str) -> Result<Vec<Listed>, Error> {
        let listed = |ObjectInfo { name, size, modified, .. }| Listed {
            name,
            size,
            time: modified.map_or(0, |time| time.unix_timestamp()),
        };
        let all = self.all().await?.into_iter();
        Ok(all.filter(|it| it.name.starts_with(prefix)).map(listed).collect())
    }

    /// Removes the chunks of objects that were never finished.
    pub async fn clear_unfinished(&self) -> Result<(), Error> {
        let Self { link, stream, .. } = self;
        let prefix = format!("$O.{}.C.", self.bucket);
        let begun = subjects_under(stream, &prefix).await?;
        let finished = HashSet::<_>::from_iter(self.all().await?.into_iter().map(|it| it.nuid));
        for nuid in begun.into_iter().filter(|nuid| !finished.contains(nuid)) {
            let subject = format!("{prefix}{nuid}");
            let last = stream.get_last_raw_message_by_subject(&subject).await;
            if last.is_ok_and(|last| link.options.is_past_grace(last.time.unix_timestamp())) {
                self.purge(&subject).await?;
            }
        }
        Ok(())
    }

    async fn all(&self) -> Result<Vec<ObjectInfo>, Error> {
        let list = || async {
            let (mut list, mut all) = (self.store.list().await?, Vec::new());
            while let Some(object) = tokio::time::timeout(STALL, list.next()).await? {
                all.push(object?);
            }
            Ok::<_, async_nats::Error>(all)
        };
        retry("list the objects", list).await
    }
}
