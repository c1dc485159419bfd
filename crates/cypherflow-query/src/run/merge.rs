use std::sync::Arc;

use cypherflow_graph::Value;
use smallvec::SmallVec;

use super::{Access, Flow, Machine, choice::Cursor};
use crate::{
    Error, ErrorKind,
    error::Result,
    plan::{Merge, Update},
};

impl Machine<'_> {
    /// Finds or creates the pattern. One outcome is left in the slots, and several are returned.
    pub(super) fn merge(&mut self, merge: &Merge) -> Result<Option<Cursor>> {
        for (slot, key, expr) in &merge.values {
            let value = self.eval(expr)?;
            if value.is_null() || value.as_f64().is_some_and(f64::is_nan) {
                let message =
                    format!("MERGE cannot find or create an element whose `{key}` is {value}");
                return Err(Error::new(ErrorKind::MergeNull, message).at(expr.span));
            }
            self.set(*slot, value);
        }
        let mut found = SmallVec::<[Value; 4]>::new();
        self.set_merging(true);
        let searched = self.run(&merge.find, &mut |machine| {
            for slot in merge.slots.clone() {
                found.push(machine.hold_slot(slot)?);
            }
            Ok(Flow::Continue(()))
        });
        self.set_merging(false);
        let _ = searched?;
        if found.is_empty() {
            self.update_all(&merge.create)?;
            self.complete(merge, &merge.on_create)?;
            return Ok(None);
        }
        for row in found.chunks_mut(merge.slots.len()) {
            self.fill(merge.slots.clone(), row);
            self.complete(merge, &merge.on_match)?;
            if let Some((path, _)) = merge.path {
                row[path - merge.slots.start] = self.get(path).clone();
            }
        }
        if found.len() == merge.slots.len() {
            Ok(None)
        } else {
            self.rows(Arc::new(found.into_vec()))
        }
    }

    fn complete(&mut self, merge: &Merge, updates: &[Update]) -> Result<()> {
        if let Some((slot, path)) = &merge.path {
            self.eval(path).map(|path| self.set(*slot, path))?;
        }
        self.update_all(updates)
    }

    fn update_all(&mut self, updates: &[Update]) -> Result<()> {
        updates.iter().try_for_each(|update| self.update(update))
    }

    fn set_merging(&mut self, on: bool) {
        if let Access::Write { merging, .. } = &mut self.access {
            *merging = on;
        }
    }
}
