//! What the conditions of a spec may say, and what can be known of them without a node.

use cypherflow_cypher::{
    Diagnostic, DiagnosticKind, Span,
    ast::{Expr, ExprKind, Function, UnaryOp},
};
use cypherflow_graph::Symbol;

use crate::syntax;

pub(super) fn mistake(message: impl Into<String>, span: Span) -> Diagnostic {
    Diagnostic::new(DiagnosticKind::UnexpectedSyntax, message, span)
}

/// Which task produces a node must not depend on timing, so a condition sees its elements only.
pub(super) fn check_is_local(expr: &Expr) -> Result<(), Diagnostic> {
    let mut reaches_out = |expr: &Expr| match expr.kind {
        ExprKind::Parameter(_) => true,
        ExprKind::Function { function, .. } => {
            matches!(function, Function::Rand | Function::RandomUuid | Function::Timestamp)
                || function.reads_files()
        }
        _ => expr.is_search(),
    };
    syntax::find(expr, &mut reaches_out).map_or(Ok(()), |found| {
        Err(mistake(
            "a spec cannot use parameters, further patterns, files, chance or the time",
            found.span,
        ))
    })
}

/// The property keys that `expr` reads.
pub(super) fn keys(expr: &Expr) -> Vec<Symbol> {
    let mut keys = Vec::new();
    syntax::find(expr, &mut |expr| {
        keys.extend(syntax::as_property(expr).map(|(_, key)| Symbol::new(key.as_str())));
        false
    });
    keys
}

/// Whether `expr` asks only which properties are set, and not what they hold.
pub(super) fn tests_presence_only(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Logical { operands, .. } => operands.iter().all(tests_presence_only),
        ExprKind::Unary { op: UnaryOp::Not, operand } => tests_presence_only(operand),
        ExprKind::Unary { op: UnaryOp::IsNull | UnaryOp::IsNotNull, operand } => {
            syntax::as_property(operand).is_some()
        }
        _ => false,
    }
}
