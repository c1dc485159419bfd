//! Indexes that hold texts in order, built by the first lookup that needs one and kept current from
//! then on.

use std::sync::Arc;

use arcstr::ArcStr;
use foldhash::HashMap;
use parking_lot::RwLock;

use super::{Graph, sorted::SortedSet};
use crate::{FieldPath, Record, Symbol};

type Subject = (Symbol, FieldPath);
type Entries = SortedSet<(ArcStr, u32)>;

#[derive(Debug, Default)]
pub(super) struct TextIndexes(RwLock<HashMap<Subject, Arc<Entries>>>);

impl Clone for TextIndexes {
    fn clone(&self) -> Self {
        Self(RwLock::new(self.0.read().clone()))
    }
}

/// Sorted and distinct.
fn entries_of((label, path): &Subject, node: u32, record: Option<&Record>) -> Vec<(ArcStr, u32)> {
    let mut entries = Vec::new();
    if let Some(record) = record.filter(|record| record.labels.has(*label)) {
        path.texts(&record.properties, |text, _| entries.push((text, node)));
    }
    entries.sort_unstable();
    entries.dedup();
    entries
}

impl TextIndexes {
    #[inline]
    pub fn update(&mut self, node: u32, old: Option<&Record>, new: Option<&Record>) {
        for (subject, entries) in self.0.get_mut() {
            let (old, new) = (entries_of(subject, node, old), entries_of(subject, node, new));
            if old != new {
                let entries = Arc::make_mut(entries);
                old.into_iter().for_each(|entry| entries.remove(entry));
                new.into_iter().for_each(|entry| entries.insert(entry));
            }
        }
    }
}

impl Graph {
    /// Gives `read` the [texts](FieldPath::texts) at `path` in the nodes with `label`, each with its
    /// node's slot, in the order of their bytes from `start` on. Expired nodes may be among them.
    pub fn texts_from<T>(
        &self,
        label: Symbol,
        path: &FieldPath,
        start: &str,
        read: impl FnOnce(&mut dyn Iterator<Item = (ArcStr, u32)>) -> T,
    ) -> T {
        read(&mut self.text_index((label, path.clone())).iter_from((start.into(), 0)))
    }

    pub(super) fn adopt_text_indexes(&self, snapshot: &Graph) {
        let subjects: Vec<_> = snapshot.text_indexes().0.read().keys().cloned().collect();
        subjects.into_iter().for_each(|subject| drop(self.text_index(subject)));
    }

    fn text_indexes(&self) -> &TextIndexes {
        &self.lender.as_deref().unwrap_or(self).texts
    }

    fn text_index(&self, subject: Subject) -> Arc<Entries> {
        if let Some(built) = self.text_indexes().0.read().get(&subject) {
            return Arc::clone(built);
        }
        // Locked while it is built, so that no clone is made without it meanwhile.
        let mut all = self.text_indexes().0.write();
        Arc::clone(all.entry(subject).or_insert_with_key(|subject| {
            let nodes = self.by_label.get(&subject.0).into_iter().flat_map(|nodes| nodes.iter());
            let entries = nodes.flat_map(|node| entries_of(subject, node, self.stored_node(node)));
            Arc::new(SortedSet::new(entries.collect()))
        }))
    }
}
