//! Finding the first element of a pattern.

use cypherflow_graph::{Direction, NodeId, RelId, Value};

use super::{
    Machine,
    choice::{Cursor, Window},
};
use crate::{
    Error,
    error::Result,
    plan::{Key, Lookup, Slot, Source},
};

impl Machine<'_> {
    pub(super) fn source(&mut self, source: &Source) -> Result<Cursor> {
        let (slot, start, label) = (source.slot, self.ids.len(), source.label(self.graph()));
        let Some(lookup) = &source.lookup else {
            return Ok(Cursor::Scan {
                slot,
                window: Window::new(start, start),
                label,
                more: Some(NodeId(0)),
            });
        };
        let value = self.eval(&lookup.value)?;
        for wanted in wanted(lookup, &value)?.iter().filter(|wanted| !wanted.is_null()) {
            let graph = self.access.graph();
            match lookup.key {
                Key::Property(key) => graph.seek(label, key, wanted, &mut self.ids),
                Key::Id { text, rel } => {
                    let exists = |&id: &u64| match rel {
                        true => graph.ends(RelId(id)).is_some(),
                        false => graph.record(NodeId(id)).is_some(),
                    };
                    self.ids.extend(id_of(wanted, text).filter(exists).map(NodeId));
                }
            }
            self.tick(8 + (self.ids.len() - start) / 64)?;
            self.tick_for(wanted)?;
        }
        if lookup.many {
            let mut found = self.ids.split_off(start);
            found.sort_unstable();
            found.dedup();
            self.ids.append(&mut found);
        }
        let rels = matches!(lookup.key, Key::Id { rel: true, .. });
        Ok(Cursor::Ids { slot, window: Window::new(start, self.ids.len()), rels })
    }

    /// The position of the smallest source. `operator` decides anew at its 1st, 2nd, 4th, 8th ... row.
    pub(super) fn choose(&mut self, sources: &[Source], operator: usize) -> usize {
        let (mut runs, mut best) =
            self.rare().decisions.get(&operator).copied().unwrap_or_default();
        runs += 1;
        if runs.is_power_of_two() {
            let mut least = usize::MAX;
            for (at, source) in sources.iter().enumerate() {
                let size = self.estimate(source).unwrap_or(usize::MAX);
                if size < least {
                    (best, least) = (at, size);
                }
                // Nothing else is worth building an index for.
                if least <= 1 {
                    break;
                }
            }
        }
        self.rare().decisions.insert(operator, (runs, best));
        best
    }

    /// 0 to follow the relationships of a bound node, unless it is a hub and one of `sources` finds
    /// only a few nodes. Then one more than that source's position.
    pub(super) fn choose_around(
        &mut self,
        (slot, direction): (Slot, Direction),
        sources: &[Source],
    ) -> usize {
        const FEW: usize = 32;
        let is_hub = matches!(self.get(slot), &Value::NodeRef(node) if self.graph().degree(node, direction) > FEW);
        let is_few = |source| self.estimate(source).is_ok_and(|size| size <= FEW);
        if is_hub { sources.iter().position(is_few).map_or(0, |at| at + 1) } else { 0 }
    }

    fn estimate(&mut self, source: &Source) -> Result<usize> {
        let label = source.label(self.graph());
        let Some(lookup) = &source.lookup else { return Ok(self.graph().estimate_nodes(label)) };
        let value = self.eval(&lookup.value)?;
        let wanted = wanted(lookup, &value)?;
        Ok(match (lookup.key, wanted.first()) {
            (Key::Property(key), Some(first)) => self
                .graph()
                .estimate_seek(label, key, first)
                .max(usize::from(lookup.many))
                .saturating_mul(wanted.len()),
            _ => wanted.len(),
        })
    }
}

fn wanted<'v>(lookup: &Lookup, value: &'v Value) -> Result<&'v [Value]> {
    match value {
        Value::List(items) if lookup.many => Ok(items),
        Value::Null => Ok(&[]),
        _ if lookup.many => Err(Error::expected("a list after IN", value).at(lookup.value.span)),
        _ => Ok(std::slice::from_ref(value)),
    }
}

/// The id for which `id()`, or else `elementId()`, equals `value`.
fn id_of(value: &Value, text: bool) -> Option<u64> {
    match (value, text) {
        (Value::Integer(id), false) => Some(*id as u64),
        (Value::Float(id), false) => {
            (value.equals(&Value::Integer(*id as i64))?).then_some(*id as i64 as u64)
        }
        (Value::String(text), true) => {
            text.parse().ok().filter(|id: &u64| id.to_string() == **text)
        }
        _ => None,
    }
}
