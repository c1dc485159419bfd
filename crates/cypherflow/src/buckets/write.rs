//! Putting and deleting one key.

use std::time::Duration;

use arcstr::ArcStr;
use cypherflow_graph::{Direction, EXPIRES_AT, GraphError, GraphWrite, NodeId, Record, Value};

use super::{Bucket, BucketError, Condition, Document, Entry, NAMES, Version, keys};
use crate::{Error, engine::off_thread};

/// A JSON document of up to this many bytes is quick enough to read on an async thread.
const SMALL: usize = 16 << 10;

/// A document to store. One converts into this, to be kept for ever and on no condition.
#[derive(Clone, Debug)]
#[must_use]
pub struct Put {
    document: Document,
    ttl: Option<Duration>,
    condition: Condition,
}

impl Put {
    /// Stores `document`.
    pub fn new(document: Document) -> Self {
        Self { document, ttl: None, condition: Condition::default() }
    }

    /// Has it expire this long after it is put.
    pub fn ttl(self, ttl: impl Into<Option<Duration>>) -> Self {
        Self { ttl: ttl.into(), ..self }
    }

    /// Stores it only if `condition` holds, such as that the key still has a [`Version`].
    pub fn only_if(self, condition: impl Into<Condition>) -> Self {
        Self { condition: condition.into(), ..self }
    }
}

impl From<Document> for Put {
    fn from(document: Document) -> Self {
        Self::new(document)
    }
}

/// How a document was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stored {
    /// The key's version now.
    pub version: Version,
    /// Whether the key was absent before.
    pub is_new: bool,
}

impl Bucket<'_> {
    /// Creates `key`, or replaces its document and expiry. Its relationships and other labels stay.
    /// Like every write of facts, it is on disk when this returns.
    pub async fn put(&self, key: &str, put: impl Into<Put>) -> Result<Stored, BucketError> {
        self.store(key.into(), put.into(), true).await
    }

    /// [`put`](Self::put), unless the key [exists](BucketError::Exists).
    pub async fn create(&self, key: &str, put: impl Into<Put>) -> Result<Stored, BucketError> {
        self.store(key.into(), put.into(), false).await
    }

    /// Deletes `key` with its relationships, and returns what it held.
    pub async fn delete(&self, key: &str) -> Result<Option<Entry>, BucketError> {
        self.delete_if(key, Condition::default()).await
    }

    /// [`delete`](Self::delete), if `condition` holds.
    pub async fn delete_if(
        &self,
        key: &str,
        condition: impl Into<Condition>,
    ) -> Result<Option<Entry>, BucketError> {
        let (label, key, condition) = (self.label()?, ArcStr::from(key), condition.into());
        let deleted = self.engine.write_facts(move |facts| {
            let found = keys::find(facts, label, &Value::String(key.clone()))?;
            if !condition.holds(found.map(|(_, record)| record)) {
                return Err(BucketError::Unmet(key));
            }
            let Some((node, record)) = found else { return Ok(None) };
            let record = record.clone();
            detach_delete(facts, node).map_err(Error::from)?;
            Ok(Some(record))
        });
        Ok(deleted.await?.map(|record| Entry::of(label, &record)))
    }

    async fn store(&self, key: ArcStr, put: Put, may_exist: bool) -> Result<Stored, BucketError> {
        let (label, Put { document, ttl, condition }) = (self.label()?, put);
        let mut properties = match document.body.len() <= SMALL {
            true => document.to_properties(label)?,
            false => off_thread(move || document.to_properties(label)).await?,
        };
        let expires_at = ttl.map(|ttl| {
            let ttl = i64::try_from(ttl.as_nanos().div_ceil(1_000_000)).unwrap_or(i64::MAX);
            Value::from(self.engine.now().saturating_add(ttl))
        });
        let key_value = Value::String(key.clone());
        properties.extend([
            (NAMES.key, key_value.clone()),
            (*EXPIRES_AT, expires_at.unwrap_or_default()),
        ]);
        let stored = self.engine.write_facts(move |facts| {
            let found = keys::find(facts, label, &key_value)?;
            if !condition.holds(found.map(|(_, old)| old)) {
                return Err(BucketError::Unmet(key));
            }
            let labels = found.map_or_else(|| label.into(), |(_, old)| old.labels);
            let (record, is_new) = (Record::new(labels, properties), found.is_none());
            let written = match found {
                Some(_) if !may_exist => return Err(BucketError::Exists(key)),
                Some((_, old)) if *old == record => Ok(()),
                Some((node, _)) => facts.update_node(node, record.clone()),
                None => facts.create_node(record.clone()).map(drop),
            };
            written.and_then(|()| keys::make_unique(facts, label)).map_err(Error::from)?;
            Ok((record, is_new))
        });
        stored.await.map(|(record, is_new)| Stored { version: Version::of(&record), is_new })
    }
}

pub(super) fn detach_delete(facts: &mut dyn GraphWrite, node: NodeId) -> Result<(), GraphError> {
    let mut hops = Vec::new();
    facts.expand(node, Direction::Both, &[], &mut hops);
    hops.iter().try_for_each(|hop| facts.delete_rel(hop.rel).map(drop))?;
    facts.delete_node(node).map(drop)
}
