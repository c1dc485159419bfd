use cypherflow_graph::{
    Direction, Draft, Ends, GraphRead, Hop, NodeId, Properties, Record, RelId, Symbol, Value,
};

use super::{Detail, Machine, Progress};
use crate::{
    experience::Ledger,
    forward::forward,
    names::{KEYS, Keys},
};

/// A submission's graph as Cypher sees it, with the engine's properties.
#[derive(Clone, Copy)]
pub(crate) struct Settling<'a> {
    machine: &'a Machine,
    keys: &'a Keys,
    /// Where the keys of derivations are. Conditions in specs go without.
    ledger: Option<&'a Ledger>,
}

impl Machine {
    #[inline]
    pub(super) fn view(&self) -> Settling<'_> {
        Settling { machine: self, keys: &KEYS, ledger: None }
    }

    /// The graph for the submission's `RETURN`.
    pub fn settled<'a>(&'a self, ledger: &'a Ledger) -> Settling<'a> {
        Settling { ledger: Some(ledger), ..self.view() }
    }
}

impl Settling<'_> {
    #[inline]
    fn inner(&self) -> &Draft {
        &self.machine.graph
    }

    #[inline]
    fn producer(&self, node: NodeId) -> Option<u32> {
        match self.machine.nodes.get(node.index() as usize)?.progress {
            Progress::Produced(instance) => Some(instance),
            _ => None,
        }
    }

    fn derivation(&self, instance: u32) -> Option<Value> {
        let Detail::Derivation(derivation) = self.machine.instances[instance as usize].detail
        else {
            return None;
        };
        Some(self.ledger?.key_of(derivation).to_string().into())
    }

    #[inline]
    fn engine_property(&self, node: NodeId, key: Symbol) -> Option<Value> {
        if key == self.keys.graph_id {
            return Some(self.machine.id.to_string().into());
        }
        match self.producer(node) {
            Some(instance) if key == self.keys.task_id => {
                Some(Value::Integer(self.machine.task_id(instance) as i64))
            }
            Some(instance) => self.derivation(instance),
            None if key == self.keys.task_id
                && let Some(id) = self.machine.inherited.get(&node.index()) =>
            {
                Some(id.clone())
            }
            None => self.machine.copies.as_ref()?.engine_property(node.index(), key),
        }
    }

    /// A relationship belongs to the computation of the node that it leads into.
    fn provenance(&self, rel: RelId, key: Symbol) -> Option<Value> {
        if key == self.keys.graph_id {
            return Some(self.machine.id.to_string().into());
        }
        let instance = self.producer(self.ends(rel)?.to)?;
        match key {
            _ if key == self.keys.task => Some(self.machine.task(instance).name.clone().into()),
            _ if key == self.keys.version => {
                Some(self.machine.task(instance).version.clone().into())
            }
            _ if key == self.keys.derivation => self.derivation(instance),
            _ => None,
        }
    }
}

impl GraphRead for Settling<'_> {
    forward!(record, ends, rel_properties, expand, degree, scan, seek, estimates);

    fn node_property(&self, node: NodeId, key: Symbol) -> Value {
        match self.keys.owns(key) {
            true => self.engine_property(node, key).unwrap_or_default(),
            false => self.inner().node_property(node, key),
        }
    }

    fn rel_property(&self, rel: RelId, key: Symbol) -> Value {
        match self.inner().rel_property(rel, key) {
            Value::Null if self.keys.owns_on_rels(key) => {
                self.provenance(rel, key).unwrap_or_default()
            }
            written => written,
        }
    }
}
