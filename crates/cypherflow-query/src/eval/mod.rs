//! Computes expressions.

mod access;
mod arithmetic;
mod functions;
mod lists;
mod logic;
mod path;
mod reduce;

use std::sync::Arc;

pub(crate) use arithmetic::{integer_arithmetic, overflow};
use cypherflow_cypher::ast::{ArithmeticOp, SubqueryKind, UnaryOp};
use cypherflow_graph::Value;
pub(crate) use functions::IntegerRange;
pub(crate) use logic::{combine, compare, truth};
use smallvec::SmallVec;

use crate::{
    Error,
    error::Result,
    plan::{Expr, Operation, Union},
    run::{Flow, ListBuilder, Machine, discard},
};

impl Machine<'_> {
    #[inline]
    pub fn eval(&mut self, expr: &Expr) -> Result<Value> {
        match self.peek(expr) {
            Some(&Value::Integer(integer)) => Ok(Value::Integer(integer)),
            Some(&Value::NodeRef(node)) => Ok(Value::NodeRef(node)),
            Some(value) => Ok(value.clone()),
            None => self.compute(expr),
        }
    }

    /// The value of an expression that only names one.
    #[inline]
    fn peek<'v>(&'v self, expr: &'v Expr) -> Option<&'v Value> {
        match &expr.op {
            Operation::Slot(slot) => Some(self.get(*slot)),
            Operation::Constant(value) => Some(value),
            Operation::Parameter(number) => Some(&self.params[*number]),
            _ => None,
        }
    }

    /// Lends the value of `expr` to `visit`, copying none that exists already.
    #[inline]
    fn with<T>(&mut self, expr: &Expr, visit: impl FnOnce(&Self, &Value) -> T) -> Result<T> {
        if let Some(value) = self.peek(expr) {
            return Ok(visit(self, value));
        }
        let value = self.compute(expr)?;
        let outcome = visit(self, &value);
        discard(value);
        Ok(outcome)
    }

    /// [`with`](Self::with) for two expressions.
    #[inline]
    fn with_both<T>(
        &mut self,
        args: &[Expr],
        visit: impl FnOnce(&Self, &Value, &Value) -> T,
    ) -> Result<T> {
        let (left, right) = (&args[0], &args[1]);
        let a = if self.peek(left).is_some() { Value::Null } else { self.compute(left)? };
        let outcome = self.with(right, |this, b| visit(this, this.peek(left).unwrap_or(&a), b));
        discard(a);
        outcome
    }

    pub fn eval_all(&mut self, exprs: &[Expr]) -> Result<SmallVec<[Value; 3]>> {
        let mut values = SmallVec::new();
        for expr in exprs {
            values.push(self.eval(expr)?);
        }
        Ok(values)
    }

    /// A list, or `None` for null.
    pub fn eval_list(&mut self, expr: &Expr) -> Result<Option<Arc<Vec<Value>>>> {
        match self.eval(expr)? {
            Value::List(items) => Ok(Some(items)),
            Value::Null => Ok(None),
            other => Err(Error::expected("a list", &other).at(expr.span)),
        }
    }

    #[inline]
    fn compute(&mut self, expr: &Expr) -> Result<Value> {
        if let Operation::Property(key) = expr.op
            && let Some(&Value::NodeRef(node)) = self.peek(&expr.args[0])
            && !self.state.has_deleted
        {
            return Ok(self.graph().node_property(node, key));
        }
        match expr.op {
            Operation::Path(part) => self.path(part, &expr.args),
            _ => self.operate(expr),
        }
        .map_err(|error| error.at(expr.span))
    }

    fn operate(&mut self, expr: &Expr) -> Result<Value> {
        let args = &*expr.args;
        match &expr.op {
            Operation::Constant(_) | Operation::Slot(_) | Operation::Parameter(_) => {
                self.eval(expr)
            }
            Operation::Property(key) => {
                self.with(&args[0], |this, target| this.property(target, *key))?
            }
            Operation::Index => self.with_both(args, Self::index)?,
            Operation::Slice => self.slice(args),
            Operation::List => self.list(args),
            Operation::Map(keys) => self.map(Default::default(), keys, args),
            Operation::MapProjection { target, all, keys } => {
                self.map_projection(*target, *all, keys, args)
            }
            Operation::Arithmetic(ops) => self.fold(ops, args),
            Operation::Unary(UnaryOp::Minus) => {
                self.with(&args[0], |_, value| arithmetic::negate(value))?
            }
            Operation::Unary(UnaryOp::Plus) => self.eval(&args[0]).and_then(arithmetic::affirm),
            Operation::Function(function) => self.function(*function, args),
            Operation::Case { subject } => {
                self.branch(*subject, args).and_then(|result| self.eval(result))
            }
            Operation::Comprehension(item) => self.comprehension(*item, args),
            Operation::Reduce { accumulator, item } => self.reduce(*accumulator, *item, args),
            Operation::Subquery(kind, union) => self.subquery_value(*kind, union),
            Operation::Path(part) => self.path(*part, args),
            Operation::HasLabels(_)
            | Operation::IsNode
            | Operation::Unary(_)
            | Operation::Logical(_)
            | Operation::Compare(_)
            | Operation::CompareChain(_)
            | Operation::Predicate(_)
            | Operation::Quantified(..) => self.test(expr).map(Value::from),
        }
    }

    fn fold(&mut self, ops: &[ArithmeticOp], args: &[Expr]) -> Result<Value> {
        let mut total = self.eval(&args[0])?;
        for (&op, arg) in ops.iter().zip(&args[1..]) {
            let operand = self.eval(arg)?;
            let next = self.arithmetic(op, &total, &operand)?;
            discard(std::mem::replace(&mut total, next));
            discard(operand);
        }
        self.tick(ops.len())?;
        Ok(total)
    }

    /// The result that a `CASE` picks.
    fn branch<'e>(&mut self, has_subject: bool, args: &'e [Expr]) -> Result<&'e Expr> {
        let subject = has_subject.then(|| self.eval(&args[0])).transpose()?;
        for branch in args[usize::from(has_subject)..].chunks_exact(2) {
            let taken = match &subject {
                Some(subject) => {
                    self.tick_for(subject)?;
                    self.with(&branch[0], |_, value| subject.equals(value) == Some(true))?
                }
                None => self.holds(&branch[0])?,
            };
            if taken {
                return Ok(&branch[1]);
            }
        }
        Ok(&args[args.len() - 1])
    }

    fn subquery_value(&mut self, kind: SubqueryKind, union: &Union) -> Result<Value> {
        let (mut count, mut items) = (0, ListBuilder::default());
        self.run_union(union, &mut |machine, columns| {
            count += 1;
            match (kind, columns) {
                (SubqueryKind::Exists, _) => return Ok(Flow::Break(())),
                (SubqueryKind::Collect, &[slot, ..]) => {
                    let item = machine.get(slot).clone();
                    items.push(machine, item)?;
                }
                _ => {}
            }
            Ok(Flow::Continue(()))
        })?;
        match kind {
            SubqueryKind::Exists => Ok(Value::Boolean(count > 0)),
            SubqueryKind::Count => Ok(Value::Integer(count)),
            SubqueryKind::Collect => items.finish(self),
        }
    }
}
