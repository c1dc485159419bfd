//! The writes that have to do with time: adding contributions, and reclaiming what has expired.

use super::{
    Rel, Transaction,
    expiry::{EXPIRES_AT, WEIGHT, deadline_of},
    transaction::Undo,
    weights::{NEVER, Share, WeightChange, Weights},
};
use crate::{Ends, GraphError, GraphRead, GraphWrite, Properties, Value};

impl Transaction<'_> {
    /// Frees about `most` of the nodes, relationships and contributions that have expired. Nothing reads
    /// differently afterwards. It needs a transaction of its own.
    pub fn reclaim(&mut self, most: usize) {
        let (now, mut left) = (self.graph.moment(), most);
        while left > 0 {
            let Some(node) = self.graph.node_deadlines.due(now).next() else { break };
            // A hub goes over many steps. It hides its relationships for as long as it is there.
            let link = self.graph.stored_links(node).next();
            match link {
                Some(link) => self.remove_rel(link.rel),
                None => self.put_node(node, None),
            }
            left -= 1;
        }
        while left > 0 {
            let Some(rel) = self.graph.rel_deadlines.due(now).next() else { break };
            if self.graph.rel(rel).is_none() {
                self.remove_rel(rel);
                left -= 1;
                continue;
            }
            let expired = self.graph.stored_shares(rel).take_while(|it| it.expires_at <= now);
            let Some((at, last)) = expired.take(left).enumerate().last() else { break };
            self.drop_weights(rel, last.expires_at);
            left -= at + 1;
        }
    }

    pub(super) fn contribute(
        &mut self,
        ends: Ends,
        weight: f32,
        expires_at: Option<i64>,
    ) -> Result<(), GraphError> {
        let share = finite_share(weight, expires_at)?;
        let graph = &*self.graph;
        graph.record(ends.from).and(graph.record(ends.to)).ok_or(GraphError::Deleted)?;
        if share.expires_at <= graph.moment() {
            return Ok(());
        }
        let rel = match self.find(ends) {
            Some(rel) if self.graph.weights_of(rel).is_some() => rel,
            Some(rel) => self.convert(rel).map(|()| rel)?,
            None => self.create_rel(ends, Properties::new())?.index(),
        };
        self.add_share(rel, share);
        Ok(())
    }

    /// The live relationship with these ends that has contributions, or else any.
    fn find(&self, Ends { from, rel_type, to }: Ends) -> Option<u32> {
        let graph = &*self.graph;
        let kind = *graph.kind_of.get(&rel_type)?;
        let (from, to) = (from.index(), to.index());
        let (out, into) = (graph.outgoing.get(from as usize)?, graph.incoming.get(to as usize)?);
        let (links, far) = if out.len() <= into.len() { (out, to) } else { (into, from) };
        let live = links.reaching(kind, far).filter(|&rel| graph.rel(rel).is_some());
        live.min_by_key(|&rel| graph.weights_of(rel).is_none())
    }

    /// Turns the `weight` and `expiresAt` of a plain relationship into its first contribution.
    fn convert(&mut self, index: u32) -> Result<(), GraphError> {
        let rel = self.graph.stored_rel(index).ok_or(GraphError::Deleted)?;
        let mut properties = rel.properties().clone();
        let weight = match properties.get(*WEIGHT) {
            None => 0.0,
            Some(&Value::Integer(integer)) => integer as f32,
            Some(&Value::Float(float)) => float as f32,
            Some(_) => f32::NAN,
        };
        let share = finite_share(weight, Some(deadline_of(&properties)))?;
        properties.extend([(*WEIGHT, Value::Null), (*EXPIRES_AT, Value::Null)]);
        self.put_rel(index, Some(Rel::new(rel.from, rel.rel_type, rel.to, properties)));
        self.add_share(index, share);
        Ok(())
    }

    fn add_share(&mut self, rel: u32, share: Share) {
        let (old, new) = self.graph.reweigh(rel, |slot| Weights::add(slot, share));
        self.undo.push(Undo::Share { rel, old: old.map(|it| it.units), new });
        self.weights.push((rel, WeightChange::Add(share)));
    }

    pub(super) fn drop_weights(&mut self, rel: u32, through: i64) {
        let Some(old) = self.graph.weights_of(rel).cloned() else { return };
        let change = WeightChange::DropThrough(through);
        self.graph.put_weight(rel, change);
        self.undo.push(Undo::Weights(rel, old));
        self.weights.push((rel, change));
    }

    pub(super) fn remove_rel(&mut self, rel: u32) {
        self.drop_weights(rel, NEVER);
        self.put_rel(rel, None);
        // The statement may still hold the id, so the slot is not reused before the commit.
        self.graph.vacant_rels.remove(rel);
    }
}

fn finite_share(weight: f32, expires_at: Option<i64>) -> Result<Share, GraphError> {
    let why = "a weight that is added up must be a finite 32-bit number";
    let share = weight.is_finite().then(|| Share::new(weight, expires_at));
    share.ok_or_else(|| GraphError::Unstorable { key: *WEIGHT, why })
}
