//! Changes to the graph.

use cypherflow_graph::{
    Direction, Ends, GraphError, Labels, NodeId, Properties, Record, RelId, Symbol, Value,
};

use super::{Flow, Machine, node_id};
use crate::{
    Error,
    error::Result,
    plan::{Expr, NewProperties, Program, Slot, Update},
};

/// About what a graph needs for a changed element and the means to undo it.
const ELEMENT: usize = 96;

impl Machine<'_> {
    #[inline]
    pub(super) fn update(&mut self, update: &Update) -> Result<()> {
        match update {
            Update::CreateNode { slot, labels, properties, .. } => {
                self.create_node(*slot, *labels, properties)
            }
            Update::CreateRel { slot, ends, rel_type, properties, .. } => {
                self.create_rel(*slot, *ends, *rel_type, properties)
            }
            _ => self.change(update),
        }
        .map_err(|error| error.at(update.span()))
    }

    fn change(&mut self, update: &Update) -> Result<()> {
        match update {
            Update::SetProperty { target, key, value } => self.set_property(target, *key, value),
            Update::SetByKey { target, key, value } => match self.eval(key)? {
                Value::String(name) => {
                    self.keep(name.len())?;
                    self.set_property(target, Symbol::try_new(&name)?, value)
                }
                other => Err(Error::expected("a string as the key", &other).at(key.span)),
            },
            Update::SetProperties { target, value, replace } => {
                self.set_properties(target, value, *replace)
            }
            Update::SetLabels { target, labels, present } => {
                self.set_labels(target, *labels, *present)
            }
            Update::Delete { target, detach } => {
                self.eval(target).and_then(|target| self.delete(&target, *detach))
            }
            Update::Foreach { item, list, body } => self.foreach(*item, list, body),
            Update::CreateNode { .. } | Update::CreateRel { .. } => self.update(update),
        }
    }

    #[inline]
    fn create_node(
        &mut self,
        slot: Slot,
        labels: Labels,
        properties: &NewProperties,
    ) -> Result<()> {
        let properties = self.new_properties(properties)?;
        let node = self.access.writer()?.create_node(Record { labels, properties })?;
        self.state.stats.nodes_created += 1;
        self.state.stats.labels_added += labels.len() as u64;
        self.set(slot, Value::NodeRef(node));
        Ok(())
    }

    #[inline]
    fn create_rel(
        &mut self,
        slot: Slot,
        ends: [Slot; 2],
        rel_type: Symbol,
        properties: &NewProperties,
    ) -> Result<()> {
        let (Some(from), Some(to)) = (self.node(ends[0])?, self.node(ends[1])?) else {
            return Err(Error::expected(
                "a node at each end of the new relationship",
                &Value::Null,
            ));
        };
        let properties = self.new_properties(properties)?;
        let rel = self.access.writer()?.create_rel(Ends { from, rel_type, to }, properties)?;
        self.state.stats.relationships_created += 1;
        self.set(slot, Value::RelRef(rel));
        Ok(())
    }

    #[inline]
    fn new_properties(&mut self, new: &NewProperties) -> Result<Properties> {
        let properties = match new {
            NewProperties::Listed(entries) => match &**entries {
                [] => Properties::new(),
                [(key, value)] => Properties::one(*key, self.eval(value)?),
                _ => entries
                    .iter()
                    .map(|(key, value)| Ok((*key, self.eval(value)?)))
                    .collect::<Result<_>>()?,
            },
            NewProperties::FromMap(map) => {
                self.eval(map).and_then(|map| self.entries(&map))?.into_iter().collect()
            }
        };
        self.keep(ELEMENT)?;
        properties.iter().try_for_each(|property| self.charge_for(&property.value))?;
        self.state.stats.properties_set += properties.len() as u64;
        Ok(properties)
    }

    #[inline]
    fn charge_for(&mut self, value: &Value) -> Result<()> {
        let bytes = self.claim(value);
        self.tick_for(value)?;
        self.keep(bytes)
    }

    /// The entries of a map, nulls included, or the properties of an element.
    fn entries(&self, value: &Value) -> Result<Vec<(Symbol, Value)>> {
        match value {
            Value::Map(map) => {
                map.iter().map(|(key, value)| Ok((Symbol::try_new(key)?, value.clone()))).collect()
            }
            other => match self.properties_of(other)? {
                Some(properties) => Ok(properties.pairs().collect()),
                None => Err(Error::expected("a map of properties", other)),
            },
        }
    }

    fn set_property(&mut self, target: &Expr, key: Symbol, value: &Expr) -> Result<()> {
        let (target, value) = (self.eval(target)?, self.eval(value)?);
        self.charge_for(&value)?;
        self.edit(&target, |properties| {
            let changes = !value.is_null() || properties.get(key).is_some();
            properties.set(key, value);
            changes.into()
        })
    }

    fn set_properties(&mut self, target: &Expr, value: &Expr, replace: bool) -> Result<()> {
        let (target, map) = (self.eval(target)?, self.eval(value)?);
        if target.is_null() {
            return Ok(());
        }
        let entries = self.entries(&map).map_err(|error| error.at(value.span))?;
        entries.iter().try_for_each(|entry| self.charge_for(&entry.1))?;
        self.edit(&target, |properties| {
            let old = if replace { std::mem::take(properties) } else { properties.clone() };
            let written = entries.iter().filter(|entry| !entry.1.is_null()).count();
            properties.extend(entries);
            written + old.iter().filter(|old| properties.get(old.key).is_none()).count()
        })
    }

    /// Rewrites an element's properties. `change` returns how many it set.
    fn edit(
        &mut self,
        target: &Value,
        change: impl FnOnce(&mut Properties) -> usize,
    ) -> Result<()> {
        let (set, size) = match (target, rel_id(target)) {
            (Value::Null, _) => return Ok(()),
            (_, Some(rel)) => {
                let mut properties = self.graph().rel_properties(rel);
                let outcome = (change(&mut properties), properties.len());
                self.access.writer()?.update_rel(rel, properties)?;
                outcome
            }
            _ => {
                let not_element = |_| Error::expected("a node or a relationship", target);
                let Some(node) = node_id(target).map_err(not_element)? else { return Ok(()) };
                let mut record = self.record(node)?.clone();
                let outcome = (change(&mut record.properties), record.properties.len());
                self.access.writer()?.update_node(node, record)?;
                outcome
            }
        };
        self.state.stats.properties_set += set as u64;
        self.tick(size)?;
        self.keep(ELEMENT + size * size_of::<(Symbol, Value)>())
    }

    fn set_labels(&mut self, target: &Expr, labels: Labels, present: bool) -> Result<()> {
        let Some(node) = node_id(&self.eval(target)?)? else { return Ok(()) };
        let mut record = self.record(node)?.clone();
        let old = record.labels;
        let others = old.iter().filter(|&&label| !labels.has(label));
        record.labels = Labels::try_new(others.chain(labels.iter().filter(|_| present)).copied())?;
        let stats = &mut self.state.stats;
        stats.labels_added += record.labels.len().saturating_sub(old.len()) as u64;
        stats.labels_removed += old.len().saturating_sub(record.labels.len()) as u64;
        self.access.writer()?.update_node(node, record)?;
        self.tick(old.len())?;
        self.keep(ELEMENT + old.len() * size_of::<Symbol>())
    }

    fn delete(&mut self, target: &Value, detach: bool) -> Result<()> {
        match (target, rel_id(target)) {
            (Value::Null, _) => Ok(()),
            (_, Some(rel)) => self.delete_rel(rel),
            (Value::NodeRef(node), _) => self.delete_node(*node, detach),
            (Value::Node(node), _) => self.delete_node(node.id, detach),
            (Value::List(items), _) => items.iter().try_for_each(|item| self.delete(item, detach)),
            (Value::PathRef(path), _) => {
                path.hops.iter().try_for_each(|hop| self.delete_rel(hop.rel))?;
                let mut nodes = path.hops.iter().map(|hop| hop.node).chain([path.start]);
                nodes.try_for_each(|node| self.delete_node(node, detach))
            }
            (Value::Path(path), _) => {
                path.relationships.iter().try_for_each(|rel| self.delete_rel(rel.id))?;
                path.nodes.iter().try_for_each(|node| self.delete_node(node.id, detach))
            }
            (other, _) => Err(Error::expected("a node, a relationship or a path to delete", other)),
        }
    }

    fn delete_node(&mut self, node: NodeId, detach: bool) -> Result<()> {
        if detach {
            let mut hops = Vec::new();
            self.graph().expand(node, Direction::Both, &[], &mut hops);
            hops.iter().try_for_each(|hop| self.delete_rel(hop.rel))?;
        }
        match self.access.writer()?.delete_node(node) {
            // A later row or clause may delete its relationships.
            Err(GraphError::Connected) => _ = self.rare().doomed.insert(node),
            deleted => {
                self.state.stats.nodes_deleted += u64::from(deleted?);
                self.rare().doomed.remove(&node);
            }
        }
        self.state.has_deleted = true;
        self.keep(ELEMENT)
    }

    fn delete_rel(&mut self, rel: RelId) -> Result<()> {
        let Some(ends) = self.graph().ends(rel) else { return Ok(()) };
        self.state.stats.relationships_deleted += u64::from(self.access.writer()?.delete_rel(rel)?);
        self.state.has_deleted = true;
        self.rare().deleted_rels.insert(rel, ends);
        for node in [ends.from, ends.to] {
            if self.rare().doomed.contains(&node) {
                self.delete_node(node, false)?;
            }
        }
        self.tick(16)?;
        self.keep(ELEMENT)
    }

    /// Checks, after the last write, that every deleted node has gone.
    #[inline]
    pub fn settle(&self) -> Result<()> {
        match &self.state.rare {
            Some(rare) if !rare.doomed.is_empty() => Err(GraphError::Connected.into()),
            _ => Ok(()),
        }
    }

    fn foreach(&mut self, item: Slot, list: &Expr, body: &Program) -> Result<()> {
        for value in self.eval_list(list)?.iter().flat_map(|items| items.iter()) {
            self.set(item, value.clone());
            let _ = self.run(body, &mut |_| Ok(Flow::Continue(())))?;
        }
        Ok(())
    }
}

fn rel_id(value: &Value) -> Option<RelId> {
    match value {
        Value::RelRef(rel) => Some(*rel),
        Value::Relationship(rel) => Some(rel.id),
        _ => None,
    }
}
