use std::{iter::once, sync::Arc};

use cypherflow_cypher::{
    DiagnosticKind, Function, Span,
    ast::{
        self, ExprKind, Iteration, LabelExpr, Literal, MapProjectionItem, Name, Shortest,
        SubqueryKind, visit::Visitor,
    },
};
use cypherflow_graph::{ArcStr, Map, Symbol, Value};

use super::{Compiler, scope::Outer};
use crate::{
    Error,
    error::Result,
    plan::{Branch, Expr, LabelTest, Operation, Slot, Union},
};

type Parts = (Operation, Vec<Expr>);

impl<'a> Compiler<'a> {
    pub fn expr(&mut self, expr: &'a ast::Expr) -> Result<Expr> {
        let (op, args) = match self.find_computed(expr) {
            Some(slot) => (Operation::Slot(slot), Vec::new()),
            None => self.operation(expr)?,
        };
        self.unfinished.reads |= reads_graph(&op);
        let expr = Expr { op, args, span: expr.span };
        Ok(self.read_in_place(&expr).unwrap_or_else(|| fold(expr)))
    }

    pub(super) fn exprs(
        &mut self,
        all: impl IntoIterator<Item = &'a ast::Expr>,
    ) -> Result<Vec<Expr>> {
        all.into_iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr_or(&mut self, expr: Option<&'a ast::Expr>, default: impl Into<Value>) -> Result<Expr> {
        expr.map_or_else(|| Ok(Expr::constant(default)), |expr| self.expr(expr))
    }

    fn find_computed(&self, expr: &ast::Expr) -> Option<Slot> {
        if let Some(&slot) = self.hoisted.get(&std::ptr::from_ref(expr)) {
            return Some(slot);
        }
        self.computed.get(expr).filter(|_| !self.is_shadowed(expr))
    }

    /// Whether a variable of a computed expression now means something else.
    fn is_shadowed(&self, expr: &ast::Expr) -> bool {
        mentions(expr, |name| {
            self.scope.find(name).is_some_and(|(layer, _)| layer >= self.computed.layers)
        })
    }

    /// A chain of operators whose start has been computed.
    fn continued_chain(&mut self, expr: &'a ast::Expr) -> Result<Option<Parts>> {
        let start = self.computed.chains.start_of(expr);
        let Some((done, &(_, slot))) = start.filter(|(_, start)| !self.is_shadowed(start.0)) else {
            return Ok(None);
        };
        let (op, operands) = match &expr.kind {
            ExprKind::Arithmetic { rest, .. } => {
                let (ops, operands) =
                    rest[done - 1..].iter().map(|(op, operand)| (*op, operand)).unzip();
                (Operation::Arithmetic(ops), operands)
            }
            ExprKind::Logical { op, operands } => {
                (Operation::Logical(*op), operands[done..].iter().collect::<Vec<_>>())
            }
            _ => return Ok(None),
        };
        Ok(Some((op, once(Expr::slot(slot)).chain(self.exprs(operands)?).collect())))
    }

    fn operation(&mut self, expr: &'a ast::Expr) -> Result<Parts> {
        if let Some(parts) = self.continued_chain(expr)? {
            return Ok(parts);
        }
        let (op, children): (_, Vec<&ast::Expr>) = match &expr.kind {
            ExprKind::Literal(literal) => (Operation::Constant(value_of(literal)), vec![]),
            ExprKind::Variable(name) => (self.variable(name)?.op, vec![]),
            ExprKind::Parameter(name) => (self.parameter(name, expr.span).op, vec![]),
            ExprKind::List(items) => (Operation::List, items.iter().collect()),
            ExprKind::Map(entries) => {
                let (keys, values) = entries.iter().map(|(key, value)| (text(key), value)).unzip();
                (Operation::Map(keys), values)
            }
            ExprKind::Property { target, key } => (Operation::Property(symbol(key)?), vec![target]),
            ExprKind::Index { target, index } => (Operation::Index, vec![target, index]),
            ExprKind::HasLabels { target, labels } => {
                (Operation::HasLabels(label_test(labels)?), vec![target])
            }
            ExprKind::Unary { op, operand } => (Operation::Unary(*op), vec![operand]),
            ExprKind::Logical { op, operands } => {
                (Operation::Logical(*op), operands.iter().collect())
            }
            ExprKind::Arithmetic { first, rest } => chain(first, rest, Operation::Arithmetic),
            ExprKind::Comparison { first, rest } => chain(first, rest, |ops| match *ops {
                [op] => Operation::Compare(op),
                _ => Operation::CompareChain(ops),
            }),
            ExprKind::Predicate { op, left, right } => {
                (Operation::Predicate(*op), vec![left, right])
            }
            ExprKind::Function { function, arguments } => {
                (Operation::Function(*function), arguments.iter().collect())
            }
            _ => return self.compound(expr),
        };
        Ok((op, self.exprs(children)?))
    }

    /// The expressions that have optional parts or variables of their own.
    fn compound(&mut self, expr: &'a ast::Expr) -> Result<Parts> {
        match &expr.kind {
            ExprKind::Slice { target, from, to } => {
                self.slice(target, from.as_deref(), to.as_deref())
            }
            ExprKind::Case(case) => self.case(case),
            ExprKind::ListComprehension(all) => self.comprehension(all),
            ExprKind::Quantified { quantifier, iteration } => {
                let (item, args) = self.iteration(iteration, None)?;
                Ok((Operation::Quantified(*quantifier, item), args))
            }
            ExprKind::Reduce(reduce) => self.reduce(reduce),
            ExprKind::MapProjection { target, items } => self.map_projection(target, items),
            ExprKind::Pattern(path) => self.pattern_query(path, None, SubqueryKind::Exists, None),
            ExprKind::PatternComprehension(all) => {
                let kind = SubqueryKind::Collect;
                self.pattern_query(&all.path, all.filter.as_ref(), kind, Some(&all.map))
            }
            ExprKind::ShortestPath(path) => {
                let (op, args) = self.pattern_query(path, None, SubqueryKind::Collect, None)?;
                Ok(match path.shortest {
                    Some(Shortest::All) => (op, args),
                    _ => {
                        (Operation::Function(Function::Head), vec![Expr::new(op, args, path.span)])
                    }
                })
            }
            ExprKind::Subquery { kind, query } => {
                let repeats_matter = *kind != SubqueryKind::Exists;
                let (union, _) = self.union(query, repeats_matter, |_| Outer::Visible)?;
                Ok((Operation::Subquery(*kind, Arc::new(union)), vec![]))
            }
            _ => {
                let message = "an aggregate cannot be used here";
                Err(Error::invalid(DiagnosticKind::InvalidAggregation, message, expr.span))
            }
        }
    }

    fn slice(
        &mut self,
        list: &'a ast::Expr,
        from: Option<&'a ast::Expr>,
        to: Option<&'a ast::Expr>,
    ) -> Result<Parts> {
        let args = vec![self.expr(list)?, self.expr_or(from, 0)?, self.expr_or(to, i64::MAX)?];
        Ok((Operation::Slice, args))
    }

    fn case(&mut self, case: &'a ast::Case) -> Result<Parts> {
        let branches = case.branches.iter().flat_map(|(when, then)| [when, then]);
        let mut args = self.exprs(case.subject.iter().chain(branches))?;
        args.push(self.expr_or(case.otherwise.as_ref(), Value::Null)?);
        Ok((Operation::Case { subject: case.subject.is_some() }, args))
    }

    fn comprehension(&mut self, all: &'a ast::ListComprehension) -> Result<Parts> {
        let (item, mut args) = self.iteration(&all.iteration, all.map.as_ref())?;
        args.resize(3, Expr::slot(item));
        Ok((Operation::Comprehension(item), args))
    }

    /// The item's slot, and the list, the filter and any `result`.
    fn iteration(
        &mut self,
        iteration: &'a Iteration,
        result: Option<&'a ast::Expr>,
    ) -> Result<(Slot, Vec<Expr>)> {
        let mut args = vec![self.expr(&iteration.list)?];
        self.scope.push(Outer::Visible);
        let item = self.declare(iteration.variable.as_str());
        args.push(self.expr_or(iteration.filter.as_ref(), true)?);
        args.extend(self.exprs(result)?);
        self.scope.pop();
        Ok((item, args))
    }

    fn reduce(&mut self, reduce: &'a ast::Reduce) -> Result<Parts> {
        let mut args = self.exprs([&reduce.initial, &reduce.list])?;
        self.scope.push(Outer::Visible);
        let accumulator = self.declare(reduce.accumulator.as_str());
        let item = self.declare(reduce.variable.as_str());
        args.push(self.expr(&reduce.step)?);
        self.scope.pop();
        Ok((Operation::Reduce { accumulator, item }, args))
    }

    fn map_projection(
        &mut self,
        of: &'a ast::Expr,
        items: &'a [MapProjectionItem],
    ) -> Result<Parts> {
        let (mut args, mut keys, mut all) = (vec![self.expr(of)?], Vec::new(), false);
        let target = self.new_slot();
        for item in items {
            match item {
                MapProjectionItem::AllProperties => all = true,
                MapProjectionItem::Property(key) => {
                    keys.push(text(key));
                    args.push(property(target, key)?);
                }
                MapProjectionItem::Entry(key, value) => {
                    keys.push(text(key));
                    args.push(self.expr(value)?);
                }
            }
        }
        Ok((Operation::MapProjection { target, all, keys }, args))
    }

    /// A subquery that matches `path`, and returns `result` or else the path.
    fn pattern_query(
        &mut self,
        path: &'a ast::Path,
        filter: Option<&'a ast::Expr>,
        kind: SubqueryKind,
        result: Option<&'a ast::Expr>,
    ) -> Result<Parts> {
        self.scope.push(Outer::Visible);
        let (program, columns) = self.program(kind != SubqueryKind::Exists, |this| {
            let pattern = this.pattern(std::slice::from_ref(path), filter)?;
            this.emit_pattern(&pattern);
            Ok(match result {
                Some(result) => vec![this.expr(result).map(|result| this.store(result))?],
                None if kind == SubqueryKind::Exists => vec![],
                None => pattern.edges.iter().map(|edge| edge.rel).collect(),
            })
        })?;
        self.scope.pop();
        let union = Union { branches: vec![Branch { program, columns }], distinct: false };
        Ok((Operation::Subquery(kind, Arc::new(union)), vec![]))
    }
}

fn chain<'a, Op: Copy>(
    first: &'a ast::Expr,
    rest: &'a [(Op, ast::Expr)],
    operation: fn(Vec<Op>) -> Operation,
) -> (Operation, Vec<&'a ast::Expr>) {
    let operands = once(first).chain(rest.iter().map(|step| &step.1));
    (operation(rest.iter().map(|step| step.0).collect()), operands.collect())
}

/// Turns a list or map of constants into one.
fn fold(expr: Expr) -> Expr {
    let values = expr.args.iter().map(|arg| arg.as_constant().cloned());
    let folded = match &expr.op {
        Operation::List => values.collect::<Option<Value>>(),
        Operation::Map(keys) => {
            let entries = keys.iter().zip(values).map(|(key, value)| Some((key.clone(), value?)));
            entries.collect::<Option<Map>>().map(Value::from)
        }
        _ => None,
    };
    match folded {
        Some(value) => Expr::new(Operation::Constant(value), [], expr.span),
        None => expr,
    }
}

fn reads_graph(op: &Operation) -> bool {
    use Function::{EndNode, Keys, Labels, Properties, StartNode, Type};
    matches!(
        op,
        Operation::Property(_)
            | Operation::Index
            | Operation::HasLabels(_)
            | Operation::MapProjection { .. }
            | Operation::Function(EndNode | Keys | Labels | Properties | StartNode | Type)
    )
}

fn value_of(literal: &Literal) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Boolean(boolean) => (*boolean).into(),
        Literal::Integer(integer) => (*integer).into(),
        Literal::Float(float) => (*float).into(),
        Literal::String(text) => text.into(),
    }
}

/// Whether `expr` names a variable that satisfies `test`.
pub(super) fn mentions(expr: &ast::Expr, test: impl Fn(&str) -> bool) -> bool {
    struct Search<F>(F, bool);
    impl<F: Fn(&str) -> bool> Visitor<'_> for Search<F> {
        fn variable(&mut self, name: &Name) {
            self.1 |= self.0(name.as_str());
        }
    }
    let mut search = Search(test, false);
    search.expr(expr);
    search.1
}

pub(super) fn label_test(labels: &LabelExpr) -> Result<LabelTest> {
    Ok(match (labels, labels.as_conjunction()) {
        (_, Some(names)) => LabelTest::All(label_set(names)?),
        (LabelExpr::Not(labels), _) => LabelTest::Not(Box::new(label_test(labels)?)),
        (LabelExpr::And(all), _) => {
            LabelTest::And(all.iter().map(label_test).collect::<Result<_>>()?)
        }
        (LabelExpr::Or(any), _) => {
            LabelTest::Or(any.iter().map(label_test).collect::<Result<_>>()?)
        }
        _ => LabelTest::Any,
    })
}

pub(super) fn property(target: Slot, key: &Name) -> Result<Expr> {
    Ok(on_slot(Operation::Property(symbol(key)?), target, key.span))
}

pub(super) fn on_slot(op: Operation, slot: Slot, span: Span) -> Expr {
    Expr::new(op, [Expr::slot(slot)], span)
}

pub(crate) fn symbol(name: &Name) -> Result<Symbol> {
    Symbol::try_new(name.as_str()).map_err(|error| crate::Error::from(error).at(name.span))
}

pub(crate) fn label_set<'n>(
    names: impl IntoIterator<Item = &'n Name>,
) -> Result<cypherflow_graph::Labels> {
    let symbols: Vec<_> = names.into_iter().map(symbol).collect::<Result<_>>()?;
    Ok(cypherflow_graph::Labels::try_new(symbols)?)
}

fn text(name: &Name) -> ArcStr {
    name.as_str().into()
}
