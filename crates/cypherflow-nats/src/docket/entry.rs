//! What a row says of a submission.

use bytes::{Buf, BufMut, Bytes};

use crate::{Error, table::Row};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// This member runs it.
    Owned(u64),
    /// Its owner has stopped, and left it for another.
    Free,
    Ended,
}

#[derive(Clone)]
pub(super) struct Entry {
    pub standing: Standing,
    pub is_accepted: bool,
    /// How many engines have died while running it.
    pub crashes: u32,
    /// Its filing, [packed](crate::objects::Objects::pack).
    pub body: Bytes,
}

impl Entry {
    pub fn to_bytes(&self) -> Bytes {
        let (kind, owner) = match self.standing {
            Standing::Owned(owner) => (0, owner),
            Standing::Free => (1, 0),
            Standing::Ended => (2, 0),
        };
        let mut bytes = vec![kind, self.is_accepted.into()];
        bytes.put_u64(owner);
        bytes.put_u32(self.crashes);
        bytes.put_slice(&self.body);
        bytes.into()
    }

    pub fn of(row: &Row) -> Result<Self, Error> {
        let read = |mut body: Bytes| {
            let (kind, is_accepted) = (body.try_get_u8().ok()?, body.try_get_u8().ok()? != 0);
            let standings =
                [Standing::Owned(body.try_get_u64().ok()?), Standing::Free, Standing::Ended];
            let (standing, crashes) =
                (*standings.get(usize::from(kind))?, body.try_get_u32().ok()?);
            Some(Self { standing, is_accepted, crashes, body })
        };
        read(row.value.clone()).ok_or_else(|| Error::Nats("a submission cannot be read".into()))
    }
}
