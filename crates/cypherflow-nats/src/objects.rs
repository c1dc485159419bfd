//! The object store, for whatever is larger than a message.

use std::time::Duration;

use async_nats::jetstream::{
    object_store::{DeleteErrorKind, ObjectStore},
    stream::{self, DiscardPolicy},
};
use base64::{Engine, engine::general_purpose::URL_SAFE};
use bytes::Bytes;
use tokio::{io::AsyncReadExt, time::timeout};

use crate::{
    Error,
    link::{Link, retry},
};

/// The last byte of a [packed](Objects::pack) message says what the others are.
const INLINE: u8 = 0;
const NAMED: u8 = 1;
/// How long a download may get nothing, before it starts again.
pub(crate) const STALL: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(crate) struct Objects {
    pub store: ObjectStore,
    pub bucket: String,
    pub stream: stream::Stream,
    pub link: Link,
}

impl Objects {
    pub async fn open(link: &Link) -> Result<Self, Error> {
        Self::expiring(link, "objects", Duration::ZERO).await
    }

    /// A store whose objects last for `max_age`, unless that is zero. The client would let a lagging
    /// replica answer reads, so the stream is made here.
    pub async fn expiring(link: &Link, part: &str, max_age: Duration) -> Result<Self, Error> {
        let bucket = link.name(part);
        let stream = link
            .stream(stream::Config {
                name: format!("OBJ_{bucket}"),
                subjects: vec![format!("$O.{bucket}.C.>"), format!("$O.{bucket}.M.>")],
                discard: DiscardPolicy::New,
                allow_rollup: true,
                max_age,
                ..Default::default()
            })
            .await?;
        let store = retry("open the object store", || link.jetstream.get_object_store(&bucket));
        Ok(Self { store: store.await?, bucket, stream, link: link.clone() })
    }

    pub async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Error> {
        self.upload("store an object", name, || async { Ok(bytes) }).await.map(drop)
    }

    pub async fn get(&self, name: &str) -> Result<Vec<u8>, Error> {
        let read = || async {
            let (mut object, mut bytes) = (self.store.get(name).await?, Vec::new());
            while timeout(STALL, object.read_buf(&mut bytes)).await?? > 0 {}
            Ok::<_, async_nats::Error>(bytes)
        };
        retry("read an object", read).await
    }

    pub async fn delete(&self, name: &str) -> Result<(), Error> {
        let delete = || async {
            self.store.delete(name).await.or_else(|error| match error.kind() {
                DeleteErrorKind::NotFound => Ok(()),
                _ => Err(error),
            })
        };
        retry("remove an object", delete).await?;
        // The client leaves a marker, which would stay for good.
        self.purge(&self.record_of(name)).await
    }

    /// The subject of the message that describes an object.
    pub fn record_of(&self, name: &str) -> String {
        format!("$O.{}.M.{}", self.bucket, URL_SAFE.encode(name))
    }

    pub async fn purge(&self, subject: &str) -> Result<(), Error> {
        retry("remove an object", || self.stream.purge().filter(subject).into_future())
            .await
            .map(drop)
    }

    /// A message that holds `bytes` or, if they are too many, names an object that does.
    pub async fn pack(
        &self,
        bytes: Vec<u8>,
        name: impl FnOnce() -> String,
    ) -> Result<Bytes, Error> {
        self.pack_within(usize::MAX, bytes, name).await
    }

    /// Likewise, where the message should stay below `limit`.
    pub async fn pack_within(
        &self,
        limit: usize,
        mut bytes: Vec<u8>,
        name: impl FnOnce() -> String,
    ) -> Result<Bytes, Error> {
        let mut form = INLINE;
        if bytes.len() >= limit.min(self.link.max_payload()) {
            let name = name();
            self.put(&name, &bytes).await?;
            (bytes, form) = (name.into(), NAMED);
        }
        bytes.push(form);
        Ok(bytes.into())
    }

    /// A packed message that holds `bytes`.
    pub fn inline(mut bytes: Vec<u8>) -> Bytes {
        bytes.push(INLINE);
        bytes.into()
    }

    /// The object that a packed message names.
    pub fn named_by(message: &[u8]) -> Option<&str> {
        message.strip_suffix(&[NAMED]).and_then(|name| str::from_utf8(name).ok())
    }

    pub async fn unpack(&self, message: &[u8]) -> Result<Vec<u8>, Error> {
        match Self::named_by(message) {
            Some(name) => self.get(name).await,
            None => Ok(message[..message.len().saturating_sub(1)].into()),
        }
    }
}
