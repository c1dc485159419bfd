//! Expressions that build lists and maps.

use cypherflow_graph::{ArcStr, MAX_NESTING, Map, Value};

use crate::{
    Error,
    error::Result,
    plan::{Expr, Slot},
    run::{CELL, ListBuilder, Machine},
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
            self.weight_within(&map, MAX_NESTING + 1)?;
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
}
