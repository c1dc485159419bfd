//! Calls of built-in functions.

use super::grouping::{Aggregates, Merged};
use super::typing::Type;
use super::{Checked, Checker, fail};
use crate::ast::{Expr, ExprKind};
use crate::{Aggregate, DiagnosticKind, Function, Signature, Span, Types};

impl<'a> Checker<'a> {
    pub fn function(
        &mut self,
        function: Function,
        arguments: &'a [Expr],
        span: Span,
    ) -> Checked<Type> {
        let result = self.call(function.name(), function.signature(), arguments, span)?;
        Ok(match function {
            Function::Nodes => Type::list_of(Types::NODE),
            Function::Relationships => Type::list_of(Types::RELATIONSHIP),
            _ => result,
        })
    }

    pub fn aggregate(
        &mut self,
        function: Aggregate,
        arguments: &'a [Expr],
        span: Span,
    ) -> Checked<Type> {
        let name = function.name();
        let call = |checker: &mut Self| {
            checker.with_aggregates(Aggregates::Nested, |checker| {
                checker.call(name, function.signature(), arguments, span)
            })
        };
        let (kind, problem) = match self.aggregates {
            Aggregates::Allowed if arguments.iter().any(is_rand) => (
                DiagnosticKind::NonConstantExpression,
                "cannot take rand(); name it in a WITH first",
            ),
            Aggregates::Allowed => return self.with_merged(Merged::Readable, call),
            Aggregates::Nested => {
                (DiagnosticKind::NestedAggregation, "cannot be inside another aggregate")
            }
            Aggregates::ProjectedOnly => {
                // The TCK reports the variables that are gone before the aggregate that is new.
                self.with_merged(Merged::Undefined, call)?;
                (DiagnosticKind::InvalidAggregation, "must also be a column to be used here")
            }
            Aggregates::Forbidden => (
                DiagnosticKind::InvalidAggregation,
                "cannot be used here; make it a column of WITH or RETURN",
            ),
        };
        fail(kind, format!("the aggregate {name}() {problem}"), span)
    }

    fn call(
        &mut self,
        name: &str,
        signature: &Signature,
        arguments: &'a [Expr],
        span: Span,
    ) -> Checked<Type> {
        arity(name, signature, arguments.len(), span)?;
        for (index, argument) in arguments.iter().enumerate() {
            self.typed(argument, signature.argument(index).unwrap_or(Types::ANY))?;
        }
        Ok(signature.result.into())
    }
}

fn is_rand(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Function { function: Function::Rand, .. })
}

fn arity(name: &str, signature: &Signature, found: usize, span: Span) -> Checked {
    let least = signature.required.len();
    let most = least + signature.optional.len();
    if found >= least && (found <= most || signature.repeated.is_some()) {
        return Ok(());
    }
    let expected = match signature.repeated {
        Some(_) => format!("at least {least}"),
        None if least == most => least.to_string(),
        None if least == 0 => format!("at most {most}"),
        None => format!("{least} to {most}"),
    };
    let noun = if most == 1 { "argument" } else { "arguments" };
    let message = format!("{name}() takes {expected} {noun}, found {found}");
    fail(DiagnosticKind::InvalidNumberOfArguments, message, span)
}
