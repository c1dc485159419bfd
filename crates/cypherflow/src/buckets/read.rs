//! Reading one key.

use cypherflow_graph::{EXPIRES_AT, Record, Symbol, Value};

use super::{Bucket, Document, NAMES, Version, keys};
use crate::{Error, engine::off_thread};

/// What a key holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// As it was put, with what Cypher has changed since.
    pub document: Document,
    /// For the [`Condition`](super::Condition) of a later write.
    pub version: Version,
    /// When it expires, in milliseconds since 1970.
    pub expires_at: Option<i64>,
}

impl Entry {
    pub(super) fn of(bucket: Symbol, record: &Record) -> Self {
        Self {
            document: Document::of(bucket, &record.properties),
            version: Version::of(record),
            expires_at: record.properties.get(*EXPIRES_AT).and_then(Value::as_i64),
        }
    }
}

impl Bucket<'_> {
    /// What `key` holds, if anything. It waits for no writer.
    pub async fn get(&self, key: &str) -> Result<Option<Entry>, Error> {
        self.engine.catch_up().await?;
        let Some(label) = self.known_label()? else { return Ok(None) };
        let (facts, key) = (self.engine.shared().facts.snapshot(), Value::from(key));
        let is_indexed = facts.seek_cost(Some(label), NAMES.key, &key).is_some();
        let read =
            move || Ok(keys::find(&*facts, label, &key)?.map(|found| Entry::of(label, found.1)));
        if is_indexed { read() } else { off_thread(read).await }
    }
}
