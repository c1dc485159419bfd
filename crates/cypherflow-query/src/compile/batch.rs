//! Finds the work after a scan that can be done a column at a time.

use cypherflow_cypher::{
    Aggregate,
    ast::{LogicalOp, UnaryOp},
};
use cypherflow_graph::Symbol;

use crate::plan::{BatchEnd, BatchScan, End, Expr, Kernel, Op, Operation, Slot, Source, Stage};

/// No more operators than this are taken over, and no longer chain of operands becomes a tree.
const MAX_LENGTH: usize = 16;

pub(super) fn apply(stage: &mut Stage) {
    for at in 0..stage.ops.len() {
        if let Op::Source(source @ Source { lookup: None, .. }) = &stage.ops[at]
            && let Some(scan) = take_over(source, &stage.ops[at + 1..], stage)
        {
            stage.ops[at] = Op::BatchScan(Box::new(scan));
        }
    }
}

fn take_over(source: &Source, after: &[Op], stage: &Stage) -> Option<BatchScan> {
    let mut builder = Builder { node: source.slot, keys: Vec::new(), values: Vec::new() };
    let (mut filters, mut taken) = (Vec::new(), 0);
    while let Some(Op::Filter(test) | Op::Sieve { test, .. }) = after.get(taken)
        && taken < MAX_LENGTH
        && let Some(kernel) = builder.kernel(test)
    {
        filters.push(kernel);
        taken += 1;
    }
    let end = builder.end(&after[taken..], &stage.end).unwrap_or(BatchEnd::Rows);
    let worthwhile = !matches!(end, BatchEnd::Rows) || !builder.keys.is_empty();
    worthwhile.then(|| BatchScan { source: source.clone(), keys: builder.keys, filters, end })
}

struct Builder {
    node: Slot,
    keys: Vec<Symbol>,
    /// The slots that are computed after the scan; `None` where there is no kernel for one.
    values: Vec<(Slot, Option<Kernel>)>,
}

impl Builder {
    fn end(&mut self, ops: &[Op], end: &End) -> Option<BatchEnd> {
        for op in Some(ops).filter(|ops| ops.len() <= MAX_LENGTH)? {
            let Op::Let(slot, value) = op else { return None };
            // One that read another would double in size each time.
            let kernel = self.is_direct(value).then(|| self.kernel(value)).flatten();
            self.values.push((*slot, kernel));
        }
        match end {
            End::Sort(sort) if !sort.top.is_empty() => {
                self.kernel(&Expr::slot(sort.keys[0].0)).map(BatchEnd::Top)
            }
            End::Group(grouping) => {
                let keys =
                    grouping.keys.iter().map(|key| self.kernel(&key.1)).collect::<Option<_>>()?;
                let arguments =
                    grouping.aggregates.iter().map(|aggregate| match &*aggregate.arguments {
                        [] => Some(None),
                        [counted]
                            if aggregate.function == Aggregate::Count
                                && counted.as_slot() == Some(self.node)
                                && !aggregate.distinct =>
                        {
                            Some(None)
                        }
                        [argument] => self.kernel(argument).map(Some),
                        _ => None,
                    });
                Some(BatchEnd::Group { keys, arguments: arguments.collect::<Option<_>>()? })
            }
            _ => None,
        }
    }

    /// Whether `expr` reads nothing that is computed after the scan.
    fn is_direct(&self, expr: &Expr) -> bool {
        expr.reads_only(|slot| self.values.iter().all(|value| value.0 != slot))
    }

    fn kernel(&mut self, expr: &Expr) -> Option<Kernel> {
        if expr.is_random() || expr.any(&|op| matches!(op, Operation::Subquery(..))) {
            return None;
        }
        if self.is_direct(expr) && expr.reads_only(|slot| slot != self.node) {
            return Some(Kernel::Uniform(expr.clone()));
        }
        let short = expr.args.len() <= MAX_LENGTH;
        Some(match &expr.op {
            Operation::Slot(slot) if *slot != self.node => {
                self.values.iter().find(|value| value.0 == *slot)?.1.clone()?
            }
            Operation::Property(key) if expr.args[0].as_slot() == Some(self.node) => {
                Kernel::Property(self.keys.iter().position(|known| known == key).unwrap_or_else(
                    || {
                        self.keys.push(*key);
                        self.keys.len() - 1
                    },
                ))
            }
            Operation::Arithmetic(ops) if short => {
                self.fold(&expr.args, |at, sides| Kernel::Arithmetic(ops[at], sides))?
            }
            Operation::Logical(op) if short => {
                self.fold(&expr.args, |_, sides| Kernel::Logical(*op, sides))?
            }
            // The middle is used twice, which would double the size at each level if it could nest.
            Operation::CompareChain(ops)
                if ops.len() == 2 && expr.args[1].args.iter().all(|arg| arg.args.is_empty()) =>
            {
                let mut half = |at: usize| {
                    self.fold(&expr.args[at..at + 2], |_, sides| Kernel::Compare(ops[at], sides))
                };
                Kernel::Logical(LogicalOp::And, Box::new([half(0)?, half(1)?]))
            }
            Operation::Compare(op) => {
                self.fold(&expr.args, |_, sides| Kernel::Compare(*op, sides))?
            }
            Operation::Unary(op @ (UnaryOp::Not | UnaryOp::IsNull | UnaryOp::IsNotNull)) => {
                let operand = Box::new(self.kernel(&expr.args[0])?);
                match op {
                    UnaryOp::Not => Kernel::Not(operand),
                    UnaryOp::IsNull => Kernel::IsNull(operand),
                    _ => Kernel::Not(Box::new(Kernel::IsNull(operand))),
                }
            }
            _ => return self.is_direct(expr).then(|| Kernel::Each(expr.clone())),
        })
    }

    fn fold(
        &mut self,
        operands: &[Expr],
        join: impl Fn(usize, Box<[Kernel; 2]>) -> Kernel,
    ) -> Option<Kernel> {
        let first = self.kernel(&operands[0])?;
        operands[1..].iter().enumerate().try_fold(first, |left, (at, right)| {
            Some(join(at, Box::new([left, self.kernel(right)?])))
        })
    }
}
