//! Calls and replies as they travel: in a message, or in the object store if they are too large.

use std::sync::Arc;

use bytes::Bytes;
use tokio::{runtime, sync::Semaphore};

use super::LIFETIME;
use crate::{Error, link::Link, objects::Objects};

/// How many large values one member stores or fetches at once.
const TRANSFERS: usize = 4;

pub(super) struct Parcels {
    objects: Objects,
    runtime: runtime::Handle,
    max_payload: usize,
    turns: Semaphore,
}

/// A packed value whose object, if it has one, is removed when this is dropped.
pub(super) struct Parcel {
    pub packed: Bytes,
    owner: Option<Arc<Parcels>>,
}

impl Parcels {
    pub async fn open(link: &Link) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self {
            objects: Objects::expiring(link, "calls", LIFETIME).await?,
            runtime: link.runtime.clone(),
            max_payload: link.max_payload(),
            turns: Semaphore::new(TRANSFERS),
        }))
    }

    pub async fn pack(&self, bytes: Vec<u8>) -> Result<Bytes, Error> {
        let name = || uuid::Uuid::new_v4().to_string();
        if bytes.len() < self.max_payload {
            return Ok(Objects::inline(bytes));
        }
        let _turn = self.turns.acquire().await;
        Box::pin(self.objects.pack(bytes, name)).await
    }

    pub async fn unpack(&self, packed: &Bytes) -> Result<Bytes, Error> {
        let Some(name) = Objects::named_by(packed) else {
            return Ok(packed.slice(..packed.len().saturating_sub(1)));
        };
        let _turn = self.turns.acquire().await;
        Box::pin(self.objects.get(name)).await.map(Into::into)
    }

    pub fn own(self: &Arc<Self>, packed: Bytes) -> Parcel {
        Parcel { owner: Objects::named_by(&packed).map(|_| Arc::clone(self)), packed }
    }
}

impl Drop for Parcel {
    fn drop(&mut self) {
        let Some(owner) = self.owner.take() else { return };
        let name = Objects::named_by(&self.packed).unwrap_or_default().to_owned();
        owner.runtime.clone().spawn(async move { owner.objects.delete(&name).await });
    }
}
