//! Function calls, and the forms that look like them.

use nom::Parser;
use nom::sequence::{preceded, terminated};

use super::atom::AtomRule;
use super::error::{Expected, Parsed, Stop, refuse};
use super::expression::keyword_before_operand;
use super::grammar::Grammar;
use super::pattern::{shortest_kind, starts_path_with_hop};
use super::scan;
use super::unsupported::refuse_function;
use crate::ast::{ExprKind, Name, Quantifier, Reduce, SubqueryKind, UnaryOp};
use crate::diagnostic::{quoted, suggestion};
use crate::{Aggregate, DiagnosticKind, Function};

impl<'s> Grammar<'s> {
    /// The rule for `name(...)`.
    pub fn call_rule(name: &str) -> AtomRule<'s> {
        let forms: [(&str, AtomRule<'s>); 6] = [
            ("all", |g, i| g.quantified(i, Quantifier::All)),
            ("any", |g, i| g.quantified(i, Quantifier::Any)),
            ("none", |g, i| g.quantified(i, Quantifier::None)),
            ("single", |g, i| g.quantified(i, Quantifier::Single)),
            ("reduce", Self::reduce),
            ("exists", Self::exists),
        ];
        match scan::look_up(name, &forms) {
            Some(rule) => rule,
            None if shortest_kind(name).is_some() => Self::shortest_path_value,
            None => Self::call,
        }
    }

    /// `name(`
    fn opening(&self, i: &'s str) -> Parsed<'s, Name> {
        terminated(|i| self.dotted_name(i, "a function's name"), self.symbol("(")).parse(i)
    }

    fn call(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, name) = self.opening(i)?;
        if let Some(function) = Aggregate::from_name(name.as_str()) {
            return self.aggregate(function, i);
        }
        let function = Function::from_name(name.as_str()).ok_or_else(|| unknown_function(&name))?;
        if keyword_before_operand(i, "DISTINCT").is_some() {
            let message = "DISTINCT belongs in aggregate functions only";
            return Err(refuse(DiagnosticKind::UnexpectedSyntax, message, self.next_span(i)));
        }
        let (i, arguments) = self.commas_until(i, Self::expr, ")")?;
        Ok((i, ExprKind::Function { function, arguments }))
    }

    fn aggregate(&self, function: Aggregate, i: &'s str) -> Parsed<'s, ExprKind> {
        let distinct = keyword_before_operand(i, "DISTINCT");
        let (i, arguments) = match (function, scan::symbol(i, "*")) {
            (Aggregate::Count, Some(i)) => (i, Vec::new()),
            _ => self.commas(distinct.unwrap_or(i), Self::expr)?,
        };
        let kind = ExprKind::Aggregate { function, distinct: distinct.is_some(), arguments };
        Ok((self.symbol(")")(i)?.0, kind))
    }

    fn quantified(&self, i: &'s str, quantifier: Quantifier) -> Parsed<'s, ExprKind> {
        let (i, iteration) = self.iteration(self.opening(i)?.0, Self::expr)?;
        if iteration.filter.is_none() {
            return Err(self.miss(i, Expected::Keyword("WHERE")));
        }
        let kind = ExprKind::Quantified { quantifier, iteration: Box::new(iteration) };
        Ok((self.symbol(")")(i)?.0, kind))
    }

    fn reduce(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let accumulator = terminated(|i| self.variable(i), self.symbol("="));
        let (i, accumulator) = preceded(|i| self.opening(i), accumulator).parse(i)?;
        let (i, initial) = self.expr(i)?;
        let (i, (variable, list)) = self.variable_in_list(self.symbol(",")(i)?.0)?;
        let (i, step) = self.expr(self.symbol("|")(i)?.0)?;
        let reduce = Box::new(Reduce { accumulator, initial, variable, list, step });
        Ok((self.symbol(")")(i)?.0, ExprKind::Reduce(reduce)))
    }

    /// `exists(pattern)` or `exists(a.key)`
    fn exists(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        let (i, _) = self.opening(i)?;
        let (i, kind) = if starts_path_with_hop(i) {
            let (i, query) = self.bare_match(i)?;
            (i, ExprKind::Subquery { kind: SubqueryKind::Exists, query: Box::new(query) })
        } else {
            let (i, operand) = self.expr(i)?;
            if !matches!(operand.kind, ExprKind::Property { .. } | ExprKind::Index { .. }) {
                let message = "expected a pattern or a property in exists()";
                return Err(refuse(DiagnosticKind::InvalidArgumentType, message, operand.span));
            }
            (i, ExprKind::Unary { op: UnaryOp::IsNotNull, operand: Box::new(operand) })
        };
        Ok((self.symbol(")")(i)?.0, kind))
    }

    fn shortest_path_value(&self, i: &'s str) -> Parsed<'s, ExprKind> {
        self.path(i).map(|(i, path)| (i, ExprKind::ShortestPath(Box::new(path))))
    }
}

fn unknown_function(name: &Name) -> nom::Err<Stop> {
    refuse_function(name).unwrap_or_else(|| {
        let scalars = Function::ALL.iter().map(|function| function.name());
        let known = scalars.chain(Aggregate::ALL.iter().map(|function| function.name()));
        let hint = suggestion(name.as_str(), known);
        let message = format!("there is no function {}{hint}", quoted(name.as_str()));
        refuse(DiagnosticKind::UnknownFunction, message, name.span)
    })
}
