//! Listing the keys of a bucket, and the buckets.

use std::collections::{BTreeMap, BTreeSet};

use cypherflow_graph::{GraphRead, NodeId, Symbol};
use cypherflow_store::FACTS_SPACE;

use super::{Bucket, NAMES, keys, references};
use crate::{Engine, Error, engine::off_thread};

/// Some keys of a bucket.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeyPage {
    /// In the order of their bytes.
    pub keys: Vec<String>,
    /// The last of them, if there are more: the next page is the one after it.
    pub next: Option<String>,
}

/// A bucket that has keys or declares references.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BucketSummary {
    /// Its name.
    pub name: String,
    /// How many keys it has.
    pub count: u64,
    /// Each field that holds keys, with the bucket that they are of.
    pub references: BTreeMap<String, String>,
}

/// Counts that take no search.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BucketTotals {
    /// The labels whose keys are declared unique, and which some fact has.
    pub buckets: usize,
    /// The facts in those.
    pub facts: usize,
}

impl Bucket<'_> {
    /// Up to `limit` of the keys that start with `prefix` and come after `after`. The first listing
    /// sorts the bucket's keys, and later ones take time by their own length.
    pub async fn list(
        &self,
        prefix: &str,
        after: Option<&str>,
        limit: usize,
    ) -> Result<KeyPage, Error> {
        if limit == 0 {
            return Err(Error::Refused("the limit of a listing must be at least 1".into()));
        }
        self.engine.catch_up().await?;
        let Some(label) = self.known_label()? else { return Ok(KeyPage::default()) };
        let facts = self.engine.shared().facts.snapshot();
        // Nothing lies between a text and that text with a zero byte.
        let start = after.map(|after| format!("{after}\0")).unwrap_or_default().max(prefix.into());
        let prefix = prefix.to_owned();
        off_thread(move || {
            let is_key = |node| facts.record(NodeId::new(FACTS_SPACE, node)).and_then(keys::key_of);
            Ok(facts.texts_from(label, &NAMES.key.into(), &start, |all| {
                let mut found = all
                    .take_while(|(key, _)| key.starts_with(&prefix))
                    .filter_map(|(_, node)| is_key(node).map(str::to_owned));
                let keys: Vec<_> = found.by_ref().take(limit).collect();
                KeyPage { next: found.next().and(keys.last().cloned()), keys }
            }))
        })
        .await
    }
}

impl Engine {
    /// The buckets, by name. It reads every fact.
    pub async fn buckets(&self) -> Result<Vec<BucketSummary>, Error> {
        self.catch_up().await?;
        let facts = self.shared().facts.snapshot();
        off_thread(move || {
            let declared = references::declared(&*facts);
            let mut labels: BTreeSet<Symbol> = declared.iter().map(|it| it.bucket).collect();
            facts.labels(&mut labels);
            let summary = |label: Symbol| {
                let mut count = 0;
                keys::for_each(&*facts, label, |node| {
                    count += u64::from(facts.record(node).and_then(keys::key_of).is_some());
                });
                let own = declared.iter().filter(|it| it.bucket == label);
                let references = own.map(|it| (it.field.to_string(), it.target.to_string()));
                BucketSummary { name: label.to_string(), count, references: references.collect() }
            };
            let all = labels.into_iter().map(summary);
            Ok(all.filter(|bucket| bucket.count > 0 || !bucket.references.is_empty()).collect())
        })
        .await
    }

    /// How much the buckets hold.
    pub fn bucket_totals(&self) -> BucketTotals {
        let facts = self.shared().facts.snapshot();
        let buckets = facts.indexes().into_iter().filter(keys::is_key_constraint);
        let sizes = buckets.map(|index| facts.count_nodes(Some(index.label)));
        sizes.filter(|&size| size > 0).fold(BucketTotals::default(), |totals, size| BucketTotals {
            buckets: totals.buckets + 1,
            facts: totals.facts + size,
        })
    }
}
