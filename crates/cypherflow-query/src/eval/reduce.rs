//! `reduce`. A list or string that the steps only add to grows in place, so that it takes linear time.

use std::{mem::take, slice, sync::Arc};

use cypherflow_cypher::ast::ArithmeticOp::{self, Add, Concatenate};
use cypherflow_graph::{MAX_NESTING, Value};

use super::functions::text_of;
use crate::{
    error::Result,
    plan::{Expr, Operation, Slot},
    run::{CELL, Machine},
};

/// The accumulator.
struct Total {
    slot: Slot,
    /// The weight of the list in the slot, once it is known.
    weight: Option<usize>,
    /// A string that stands for the slot's value while it grows.
    text: Option<String>,
    /// Whether the step reads the slot only to add to it, so that `text` may be used.
    only_grows: bool,
}

impl Machine<'_> {
    pub(super) fn reduce(&mut self, slot: Slot, item: Slot, args: &[Expr]) -> Result<Value> {
        let (initial, step) = (self.eval(&args[0])?, &args[2]);
        let Some(items) = self.eval_list(&args[1])? else { return Ok(Value::Null) };
        let only_grows = matches!(initial, Value::String(_)) && only_grows(step, slot);
        let mut total = Total { slot, weight: None, text: None, only_grows };
        self.set(slot, initial);
        for value in items.iter() {
            self.tick(1)?;
            self.set(item, value.clone());
            if matches!(self.get(slot), Value::List(_) | Value::String(_)) {
                self.advance(&mut total, step).map_err(|error| error.at(step.span))?;
            } else {
                let next = self.eval(step)?;
                self.set(slot, next);
            }
        }
        Ok(self.take_total(&mut total))
    }

    fn take_total(&mut self, total: &mut Total) -> Value {
        let value = take(&mut self.state.slots[total.slot]);
        total.weight = None;
        total.text.take().map_or(value, Value::from)
    }

    fn advance(&mut self, total: &mut Total, step: &Expr) -> Result<()> {
        match &step.op {
            Operation::Slot(slot) if *slot == total.slot => {}
            Operation::Case { subject } => {
                let branch = self.branch(*subject, &step.args)?;
                self.advance(total, branch).map_err(|error| error.at(branch.span))?;
            }
            Operation::Arithmetic(ops) if step.args[0].as_slot() == Some(total.slot) => {
                // The operands may read the accumulator, so it changes only after all are known.
                for (&op, operand) in ops.iter().zip(self.eval_all(&step.args[1..])?) {
                    if !self.append(total, op, &operand)? {
                        let old = self.take_total(total);
                        let new = self.arithmetic(op, &old, &operand)?;
                        self.set(total.slot, new);
                    }
                }
            }
            _ => {
                let new = self.eval(step)?;
                self.take_total(total);
                self.set(total.slot, new);
            }
        }
        Ok(())
    }

    /// Applies `op` in place if it adds to the end of the accumulator, and returns whether it does.
    fn append(&mut self, total: &mut Total, op: ArithmeticOp, operand: &Value) -> Result<bool> {
        match (self.get(total.slot), op, operand) {
            (_, _, Value::Null) => return Ok(false),
            (Value::List(_), Add, _) | (Value::List(_), Concatenate, Value::List(_)) => {
                self.append_items(total, operand.as_list().unwrap_or(slice::from_ref(operand)))?;
            }
            (Value::String(start), Add, _)
            | (Value::String(start), Concatenate, Value::String(_))
                if total.only_grows =>
            {
                let Some(part) = text_of(operand) else { return Ok(false) };
                let copied = if total.text.is_none() { start.len() } else { 0 };
                let text = total.text.get_or_insert_with(|| start.to_string());
                self.check_room(text.len() + part.len())?;
                self.allocate(copied + part.len())?;
                text.push_str(&part);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn append_items(&mut self, total: &mut Total, items: &[Value]) -> Result<()> {
        let mut weight = match total.weight {
            Some(weight) => weight,
            None => self.weight_within(&self.get(total.slot).clone(), MAX_NESTING)?,
        };
        items.iter().try_for_each(|item| self.nest(&mut weight, item))?;
        total.weight = Some(weight);
        let copied = match self.get(total.slot) {
            Value::List(list) if Arc::strong_count(list) > 1 => list.len(),
            _ => 0,
        };
        self.allocate((copied + items.len()) * CELL)?;
        if let Value::List(list) = &mut self.state.slots[total.slot] {
            Arc::make_mut(list).extend_from_slice(items);
        }
        Ok(())
    }
}

/// Whether `step` reads `total` only where [`Machine::advance`] adds to it or keeps it.
fn only_grows(step: &Expr, total: Slot) -> bool {
    let ignores = |expr: &Expr| expr.reads_only(|slot| slot != total);
    match &step.op {
        Operation::Slot(_) => true,
        Operation::Arithmetic(_) if step.args[0].as_slot() == Some(total) => {
            step.args[1..].iter().all(ignores)
        }
        Operation::Case { subject } => {
            let (subject, branches) = step.args.split_at(usize::from(*subject));
            subject.iter().all(ignores)
                && branches
                    .chunks(2)
                    .filter_map(<[_]>::split_last)
                    .all(|(result, when)| when.iter().all(ignores) && only_grows(result, total))
        }
        _ => ignores(step),
    }
}
