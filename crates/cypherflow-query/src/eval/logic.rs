//! Conditions, in three-valued logic: `None` stands for null.

use std::cmp::Ordering;

use cypherflow_cypher::ast::{ComparisonOp, LogicalOp, PredicateOp, Quantifier, UnaryOp};
use cypherflow_graph::{ArcStr, Value};
use regex::Regex;

use crate::{
    Error, ErrorKind,
    error::Result,
    plan::{Expr, Operation, Slot},
    run::{Machine, effort, node_id},
};

/// A statement remembers this many compiled regular expressions.
const REGEXES: usize = 16;

impl Machine<'_> {
    /// Whether `test` is true.
    #[inline]
    pub fn holds(&mut self, test: &Expr) -> Result<bool> {
        Ok(self.test(test)? == Some(true))
    }

    pub(super) fn test(&mut self, expr: &Expr) -> Result<Option<bool>> {
        let args = &*expr.args;
        let outcome = match &expr.op {
            Operation::Compare(op) => {
                let (truth, steps) =
                    self.with_both(args, |_, a, b| (compare(*op, a, b), effort(a)))?;
                self.tick(steps).map(|()| truth)
            }
            Operation::HasLabels(test) => {
                self.with(&args[0], |this, target| this.has_labels(target, test))?
            }
            Operation::Unary(UnaryOp::IsNull) => {
                self.with(&args[0], |_, value| Some(value.is_null()))
            }
            Operation::Unary(UnaryOp::IsNotNull) => {
                self.with(&args[0], |_, value| Some(!value.is_null()))
            }
            Operation::Logical(op) => self.logical(*op, args),
            _ => self.test_other(expr),
        };
        outcome.map_err(|error| error.at(expr.span))
    }

    #[inline(never)]
    fn test_other(&mut self, expr: &Expr) -> Result<Option<bool>> {
        let args = &*expr.args;
        match &expr.op {
            Operation::Unary(UnaryOp::Not) => Ok(self.test(&args[0])?.map(|truth| !truth)),
            Operation::IsNode => self.with(&args[0], |this, value| {
                Ok(node_id(value)?.map(|node| this.graph().labels_of(node).is_some()))
            })?,
            Operation::CompareChain(ops) => self.compare_chain(ops, args),
            Operation::Predicate(op) => self.predicate(*op, expr),
            Operation::Quantified(quantifier, item) => self.quantified(*quantifier, *item, args),
            _ => self.with(expr, |_, value| truth(value))?,
        }
    }

    #[inline]
    fn logical(&mut self, op: LogicalOp, operands: &[Expr]) -> Result<Option<bool>> {
        let neutral = op == LogicalOp::And;
        let mut total = Some(neutral);
        for operand in operands {
            total = combine(op, total, self.test(operand)?);
            if op != LogicalOp::Xor && total == Some(!neutral) {
                break;
            }
        }
        self.tick(operands.len())?;
        Ok(total)
    }

    fn compare_chain(&mut self, ops: &[ComparisonOp], args: &[Expr]) -> Result<Option<bool>> {
        let (mut left, mut total) = (self.eval(&args[0])?, Some(true));
        for (&op, arg) in ops.iter().zip(&args[1..]) {
            let right = self.eval(arg)?;
            self.tick(1 + effort(&right))?;
            total = combine(LogicalOp::And, total, compare(op, &left, &right));
            if total == Some(false) {
                break;
            }
            left = right;
        }
        Ok(total)
    }

    fn predicate(&mut self, op: PredicateOp, expr: &Expr) -> Result<Option<bool>> {
        let (left, right) = (self.eval(&expr.args[0])?, self.eval(&expr.args[1])?);
        self.tick_for(&left)?;
        Ok(match (op, &left, &right) {
            (PredicateOp::In, _, Value::List(items)) => self.contains(expr, items, &left)?,
            (PredicateOp::In, _, Value::Null) => None,
            (PredicateOp::In, _, other) => return Err(Error::expected("a list after IN", other)),
            (_, Value::String(text), Value::String(part)) => Some(match op {
                PredicateOp::StartsWith => text.starts_with(&**part),
                PredicateOp::EndsWith => text.ends_with(&**part),
                PredicateOp::Matches => self.regex(part)?.is_match(text),
                _ => text.contains(&**part),
            }),
            _ => None,
        })
    }

    fn regex(&mut self, pattern: &ArcStr) -> Result<&Regex> {
        if !self.rare().regexes.contains_key(pattern) {
            // Alone first, so that a stray parenthesis cannot pair with those around it.
            let whole =
                Regex::new(pattern).and_then(|_| Regex::new(&format!(r"\A(?:{pattern})\z")));
            let whole =
                whole.map_err(|error| Error::new(ErrorKind::InvalidRegex, error.to_string()))?;
            self.tick(usize::MAX)?;
            let regexes = &mut self.rare().regexes;
            if regexes.len() == REGEXES {
                regexes.clear();
            }
            regexes.insert(pattern.clone(), whole);
        }
        self.tick(16)?;
        Ok(&self.rare().regexes[pattern])
    }

    fn quantified(
        &mut self,
        quantifier: Quantifier,
        item: Slot,
        args: &[Expr],
    ) -> Result<Option<bool>> {
        let Some(items) = self.eval_list(&args[0])? else { return Ok(None) };
        let (mut found, mut unknown) = (false, false);
        for value in items.iter() {
            self.tick(1)?;
            self.set(item, value.clone());
            match (quantifier, self.test(&args[1])?) {
                (_, None) => unknown = true,
                (Quantifier::Any, Some(true)) => return Ok(Some(true)),
                (Quantifier::All, Some(false)) | (Quantifier::None, Some(true)) => {
                    return Ok(Some(false));
                }
                (Quantifier::Single, Some(true)) if found => return Ok(Some(false)),
                (Quantifier::Single, Some(true)) => found = true,
                _ => {}
            }
        }
        Ok((!unknown).then_some(found || matches!(quantifier, Quantifier::All | Quantifier::None)))
    }
}

#[inline]
pub(crate) fn truth(value: &Value) -> Result<Option<bool>> {
    match value {
        Value::Boolean(truth) => Ok(Some(*truth)),
        Value::Null => Ok(None),
        other => Err(Error::expected("a boolean", other)),
    }
}

#[inline]
pub(crate) fn combine(op: LogicalOp, a: Option<bool>, b: Option<bool>) -> Option<bool> {
    match (op, a, b) {
        (LogicalOp::And, Some(false), _) | (LogicalOp::And, _, Some(false)) => Some(false),
        (LogicalOp::Or, Some(true), _) | (LogicalOp::Or, _, Some(true)) => Some(true),
        (LogicalOp::Xor, Some(a), Some(b)) => Some(a != b),
        _ => a.and(b),
    }
}

#[inline]
pub(crate) fn compare(op: ComparisonOp, a: &Value, b: &Value) -> Option<bool> {
    let ordered = |test: fn(Ordering) -> bool| a.compare(b).map(|order| order.is_some_and(test));
    match op {
        ComparisonOp::Equal => a.equals(b),
        ComparisonOp::NotEqual => a.equals(b).map(|equal| !equal),
        ComparisonOp::Less => ordered(Ordering::is_lt),
        ComparisonOp::LessOrEqual => ordered(Ordering::is_le),
        ComparisonOp::Greater => ordered(Ordering::is_gt),
        ComparisonOp::GreaterOrEqual => ordered(Ordering::is_ge),
    }
}
