use std::sync::Arc;

use cypherflow_cypher::{
    Function, Span,
    ast::{ArithmeticOp, ComparisonOp, LogicalOp, PredicateOp, Quantifier, SubqueryKind, UnaryOp},
};
use cypherflow_graph::{ArcStr, Labels, Symbol, Value};

use super::{Input, Slot, Union};

/// An expression whose names have been resolved.
#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub op: Operation,
    pub args: Vec<Expr>,
    pub span: Span,
}

/// What an expression does. The comments list the arguments where they are not plain.
#[derive(Clone, Debug)]
#[repr(u8)]
pub(crate) enum Operation {
    Constant(Value),
    Slot(Slot),
    Parameter(usize),
    List,
    /// One value for each key.
    Map(Vec<ArcStr>),
    Property(Symbol),
    Index,
    /// The list, from, to.
    Slice,
    HasLabels(LabelTest),
    /// Whether it is a node of the graph. Anything else but null is an error.
    IsNode,
    Unary(UnaryOp),
    Logical(LogicalOp),
    /// One more argument than there are operators.
    Arithmetic(Vec<ArithmeticOp>),
    Compare(ComparisonOp),
    /// One more argument than there are operators.
    CompareChain(Vec<ComparisonOp>),
    Predicate(PredicateOp),
    Function(Function),
    /// The subject if there is one, each `WHEN` and its `THEN`, then the `ELSE`.
    Case {
        subject: bool,
    },
    /// The list, the filter, the result.
    Comprehension(Slot),
    /// The list, the filter.
    Quantified(Quantifier, Slot),
    /// The initial value, the list, the step.
    Reduce {
        accumulator: Slot,
        item: Slot,
    },
    /// The target, which is put in `target`, then one value for each key.
    MapProjection {
        target: Slot,
        all: bool,
        keys: Vec<ArcStr>,
    },
    Subquery(SubqueryKind, Arc<Union>),
    /// Slots: the first node, then for each hop its relationship or stretch of the trail, and its node.
    Path(PathPart),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PathPart {
    Path,
    Relationships,
    Length,
    /// These count from the end if they are negative.
    Node(i64),
    Relationship(i64),
}

/// A condition on a node's labels or a relationship's type.
#[derive(Clone, Debug)]
pub(crate) enum LabelTest {
    All(Labels),
    Any,
    Not(Box<LabelTest>),
    And(Vec<LabelTest>),
    Or(Vec<LabelTest>),
}

impl LabelTest {
    pub fn accepts(&self, labels: &[Symbol]) -> bool {
        match self {
            Self::All(wanted) => wanted.iter().all(|label| labels.contains(label)),
            Self::Any => !labels.is_empty(),
            Self::Not(test) => !test.accepts(labels),
            Self::And(tests) => tests.iter().all(|test| test.accepts(labels)),
            Self::Or(tests) => tests.iter().any(|test| test.accepts(labels)),
        }
    }
}

impl Expr {
    pub fn new(op: Operation, args: impl Into<Vec<Expr>>, span: Span) -> Self {
        Self { op, args: args.into(), span }
    }

    pub fn constant(value: impl Into<Value>) -> Self {
        Self::new(Operation::Constant(value.into()), [], Span::default())
    }

    pub fn slot(slot: Slot) -> Self {
        Self::new(Operation::Slot(slot), [], Span::default())
    }

    pub fn as_slot(&self) -> Option<Slot> {
        if let Operation::Slot(slot) = self.op { Some(slot) } else { None }
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let Operation::Constant(value) = &self.op { Some(value) } else { None }
    }

    /// The slot and the labels, if this is `slot:A:B`.
    pub fn as_label_test(&self) -> Option<(Slot, Labels)> {
        let Operation::HasLabels(LabelTest::All(labels)) = self.op else { return None };
        Some((self.args[0].as_slot()?, labels))
    }

    /// Whether this expression or any inside it satisfies `test`.
    pub fn any(&self, test: &impl Fn(&Operation) -> bool) -> bool {
        test(&self.op) || self.args.iter().any(|arg| arg.any(test))
    }

    /// Visits the slots that are read, some maybe more than once.
    pub fn for_each_slot(&self, visit: &mut dyn FnMut(Slot)) {
        match &self.op {
            Operation::Slot(slot) => visit(*slot),
            Operation::Subquery(_, union) => {
                union.programs().for_each(|program| Input::Program(program).for_each_slot(visit));
            }
            _ => self.args.iter().for_each(|arg| arg.for_each_slot(visit)),
        }
    }

    /// Whether every slot that is read satisfies `test`.
    pub fn reads_only(&self, test: impl Fn(Slot) -> bool) -> bool {
        let mut all = true;
        self.for_each_slot(&mut |slot| all &= test(slot));
        all
    }

    pub fn is_random(&self) -> bool {
        self.any(&|op| match op {
            Operation::Function(function) => function.is_random(),
            Operation::Subquery(_, union) => union.programs().any(|program| program.random),
            _ => false,
        })
    }

    /// Whether, as a condition, it gives true, false or null for any properties at all.
    pub fn is_safe_test(&self) -> bool {
        let is_plain = |arg: &Expr| match arg.op {
            Operation::Constant(_) | Operation::Slot(_) | Operation::Parameter(_) => true,
            Operation::Property(_) => arg.args[0].as_slot().is_some(),
            _ => false,
        };
        match self.op {
            Operation::Logical(_) | Operation::Unary(UnaryOp::Not) => {
                self.args.iter().all(Self::is_safe_test)
            }
            Operation::Predicate(PredicateOp::In | PredicateOp::Matches) => false,
            Operation::HasLabels(_)
            | Operation::IsNode
            | Operation::Unary(UnaryOp::IsNull | UnaryOp::IsNotNull)
            | Operation::Compare(_)
            | Operation::CompareChain(_)
            | Operation::Predicate(_) => self.args.iter().all(is_plain),
            _ => false,
        }
    }

    /// Appends the operands of an `AND`, or else the whole expression.
    pub fn split_conjuncts(self, out: &mut Vec<Expr>) {
        match self.op {
            Operation::Logical(LogicalOp::And) => {
                self.args.into_iter().for_each(|arg| arg.split_conjuncts(out));
            }
            _ => out.push(self),
        }
    }
}
