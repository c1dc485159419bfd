//! Reads the length or one element of a variable-length path from the trail, so that the path
//! itself may never be built.

use cypherflow_cypher::Function;

use super::Compiler;
use crate::plan::{Expr, Operation, PathPart};

#[derive(Clone, Copy, PartialEq)]
enum Whole {
    Path,
    Nodes,
    Relationships,
}

impl Compiler<'_> {
    pub(super) fn read_in_place(&self, expr: &Expr) -> Option<Expr> {
        let [target, rest @ ..] = &*expr.args else { return None };
        let (whole, elements) = self.whole_of(target)?;
        let index = match (&expr.op, whole) {
            (Operation::Function(Function::Length), Whole::Path)
            | (Operation::Function(Function::Size), Whole::Relationships) => {
                return Some(Expr::new(Operation::Path(PathPart::Length), elements, expr.span));
            }
            (Operation::Function(Function::Head), _) => Expr::constant(0),
            (Operation::Function(Function::Last), _) => Expr::constant(-1),
            (Operation::Index, _) => rest[0].clone(),
            _ => return None,
        };
        let at = index.as_constant()?.as_i64()?;
        let part = match whole {
            Whole::Relationships => PathPart::Relationship(at),
            Whole::Nodes => PathPart::Node(at),
            _ => return None,
        };
        Some(Expr::new(Operation::Path(part), elements, expr.span))
    }

    /// Something cheaper than `expr` that is null exactly when it is.
    pub(super) fn for_counting(&self, expr: Expr) -> Expr {
        match self.whole_of(&expr) {
            Some((_, elements)) => {
                Expr::new(Operation::Path(PathPart::Length), elements, expr.span)
            }
            None => expr,
        }
    }

    /// What `expr` is of a path that is on the trail, and that path's elements.
    fn whole_of(&self, expr: &Expr) -> Option<(Whole, &[Expr])> {
        let part = match expr.op {
            Operation::Slot(slot) => {
                let Expr { op: Operation::Path(part), args, .. } =
                    self.unfinished.on_trail.get(&slot)?
                else {
                    return None;
                };
                let whole =
                    if *part == PathPart::Path { Whole::Path } else { Whole::Relationships };
                return Some((whole, args));
            }
            Operation::Function(Function::Nodes) => Whole::Nodes,
            Operation::Function(Function::Relationships) => Whole::Relationships,
            _ => return None,
        };
        let (whole, elements) = self.whole_of(&expr.args[0])?;
        (whole == Whole::Path).then_some((part, elements))
    }
}
