//! Expressions that build lists, maps and paths.

use std::sync::Arc;

use cypherflow_graph::{ArcStr, Hop, Map, PathRef, Value};

use crate::{
    Error,
    error::Result,
    plan::{Expr, Slot},
    run::{CELL, ListBuilder, Machine, node_id},
};

impl Machine<'_> {
    pub(super) fn list(&mut self, items: &[Expr]) -> Result<Value> {
        let mut list = ListBuilder::with_capacity(items.len());
        for item in items {
            let item = self.eval(item)?;
            list.push(self, item)?;
        }
        list.finish(self)
    }

    /// `map` with more entries.
    pub(super) fn map(&mut self, mut map: Map, keys: &[ArcStr], values: &[Expr]) -> Result<Value> {
        let mut weight = 0;
        for (key, value) in keys.iter().zip(values) {
            let value = self.eval(value)?;
            self.nest(&mut weight, &value)?;
            map.insert(key.clone(), value);
        }
        self.allocate((map.len() + 4) * 3 * CELL)?;
        Ok(map.into())
    }

    pub(super) fn map_projection(
        &mut self,
        slot: Slot,
        all: bool,
        keys: &[ArcStr],
        args: &[Expr],
    ) -> Result<Value> {
        let target = self.eval(&args[0])?;
        let base = match &target {
            Value::Null => return Ok(Value::Null),
            Value::Map(map) => all.then(|| Map::clone(map)),
            other => match self.properties_of(other)? {
                Some(properties) => all.then(|| properties.to_map()),
                None => return Err(Error::expected("a map, a node or a relationship", other)),
            },
        };
        self.set(slot, target);
        let map = self.map(base.unwrap_or_default(), keys, &args[1..])?;
        if all {
            self.weight_within(&map, cypherflow_graph::MAX_NESTING + 1)?;
        }
        Ok(map)
    }

    pub(super) fn slice(&mut self, args: &[Expr]) -> Result<Value> {
        let Some(items) = self.eval_list(&args[0])? else { return Ok(Value::Null) };
        let (len, mut bounds) = (items.len() as i64, [0; 2]);
        for (bound, arg) in bounds.iter_mut().zip(&args[1..]) {
            *bound = match self.eval(arg)? {
                Value::Integer(at) => (if at < 0 { at + len } else { at }).clamp(0, len) as usize,
                Value::Null => return Ok(Value::Null),
                other => return Err(Error::expected("an integer to slice a list", &other)),
            };
        }
        let part = items.get(bounds[0]..bounds[1]).unwrap_or_default();
        self.allocate(part.len() * CELL)?;
        Ok(part.iter().collect())
    }

    pub(super) fn comprehension(&mut self, item: Slot, args: &[Expr]) -> Result<Value> {
        let Some(items) = self.eval_list(&args[0])? else { return Ok(Value::Null) };
        let mut list = ListBuilder::default();
        for value in items.iter() {
            self.tick(1)?;
            self.set(item, value.clone());
            if self.holds(&args[1])? {
                let result = self.eval(&args[2])?;
                list.push(self, result)?;
            }
        }
        list.finish(self)
    }

    pub(super) fn reduce(&mut self, accumulator: Slot, item: Slot, args: &[Expr]) -> Result<Value> {
        let mut total = self.eval(&args[0])?;
        let Some(items) = self.eval_list(&args[1])? else { return Ok(Value::Null) };
        for value in items.iter() {
            self.tick(1)?;
            self.set(accumulator, total);
            self.set(item, value.clone());
            total = self.eval(&args[2])?;
        }
        Ok(total)
    }

    pub(super) fn path(&mut self, elements: &[Expr]) -> Result<Value> {
        let Some(start) = node_id(&self.eval(&elements[0])?)? else { return Ok(Value::Null) };
        let mut hops = Vec::with_capacity(elements.len() / 2);
        for pair in elements[1..].chunks_exact(2) {
            let Some(node) = node_id(&self.eval(&pair[1])?)? else { return Ok(Value::Null) };
            match self.eval(&pair[0])? {
                Value::RelRef(rel) => hops.push(Hop { rel, node }),
                Value::Integer(stretch) => match self.trail.read(stretch) {
                    (taken, false) => hops.extend_from_slice(taken),
                    (taken, true) => {
                        let nodes = taken.iter().rev().skip(1).map(|hop| hop.node).chain([node]);
                        hops.extend(
                            taken.iter().rev().zip(nodes).map(|(hop, node)| Hop { node, ..*hop }),
                        );
                    }
                },
                _ => return Ok(Value::Null),
            }
        }
        self.allocate(hops.len() * CELL)?;
        Ok(Value::PathRef(Arc::new(PathRef { start, hops })))
    }

    pub(super) fn relationships(&mut self, stretch: &Expr) -> Result<Value> {
        let Value::Integer(stretch) = self.eval(stretch)? else { return Ok(Value::Null) };
        let (hops, reversed) = self.trail.read(stretch);
        let mut rels: Vec<_> = hops.iter().map(|hop| Value::RelRef(hop.rel)).collect();
        if reversed {
            rels.reverse();
        }
        self.allocate(rels.len() * CELL)?;
        Ok(Value::List(Arc::new(rels)))
    }
}
