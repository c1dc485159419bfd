//! The type of each expression.

use super::grouping::Aggregates;
use super::scope::Outer;
use super::typing::{self, Type};
use super::{Checked, Checker, fail, well_formed};
use crate::ast::{
    ArithmeticOp, Case, Expr, ExprKind, Iteration, Literal, MapProjectionItem, Path,
    PatternComprehension, PredicateOp, Reduce, Shortest, UnaryOp,
};
use crate::{DiagnosticKind, Span, Types};

impl<'a> Checker<'a> {
    pub fn expr(&mut self, expr: &'a Expr) -> Checked<Type> {
        if self.is_kept(expr) { Ok(Type::ANY) } else { self.value(expr) }
    }

    pub fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Checked {
        for expr in exprs {
            self.expr(expr)?;
        }
        Ok(())
    }

    pub fn typed(&mut self, expr: &'a Expr, expected: Types) -> Checked<Type> {
        self.expr(expr)?.require(expected, expr.span)
    }

    /// Expressions that must be true, false or null. Only these may be patterns.
    pub fn conditions(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Checked {
        for expr in exprs {
            self.condition_or_value(expr)?.require(Types::BOOLEAN, expr.span)?;
        }
        Ok(())
    }

    pub fn condition_or_value(&mut self, expr: &'a Expr) -> Checked<Type> {
        match &expr.kind {
            ExprKind::Pattern(path) => self.tested_path(path).map(boolean),
            _ => self.expr(expr),
        }
    }

    /// Like [`expr`](Self::expr), but looks inside even if it is a column.
    pub fn value(&mut self, expr: &'a Expr) -> Checked<Type> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(literal) => Ok(literal_type(literal)),
            ExprKind::Variable(name) => self.read(name),
            ExprKind::Parameter(_) => Ok(Type::ANY),
            ExprKind::List(items) => self.either(items).map(|item| Type::list_of(item.value)),
            ExprKind::Map(entries) => self.exprs(entries.iter().map(|entry| &entry.1)).map(map),
            ExprKind::Property { target, .. } => self.accessed(target, Types::KEYED).map(any),
            ExprKind::Index { target, index } => self.index(target, index),
            ExprKind::Slice { target, from, to } => self.slice(target, [from, to]),
            ExprKind::HasLabels { target, .. } => self.typed(target, Types::ENTITY).map(boolean),
            ExprKind::Unary { op, operand } => self.unary(*op, operand),
            ExprKind::Logical { operands, .. } => {
                let kept = self.kept_operands(expr).unwrap_or(0);
                well_formed(operands.len() > 1, "two operands", span)
                    .and_then(|()| self.conditions(&operands[kept..]).map(boolean))
            }
            ExprKind::Arithmetic { first, rest } => self.arithmetic(expr, first, rest),
            ExprKind::Comparison { first, rest } => {
                well_formed(!rest.is_empty(), "two operands", span)
                    .and_then(|()| self.expr(first))
                    .and_then(|_| self.exprs(rest.iter().map(|link| &link.1)).map(boolean))
            }
            ExprKind::Predicate { op, left, right } => self.predicate(*op, left, right),
            ExprKind::Function { function, arguments } => self.function(*function, arguments, span),
            ExprKind::Aggregate { function, arguments, .. } => {
                self.aggregate(*function, arguments, span)
            }
            ExprKind::Case(case) => self.case(case),
            ExprKind::ListComprehension(comprehension) => {
                self.iteration(&comprehension.iteration, comprehension.map.as_ref())
            }
            ExprKind::Quantified { iteration, .. } => {
                well_formed(iteration.filter.is_some(), "WHERE in a quantifier", span)
                    .and_then(|()| self.iteration(iteration, None).map(boolean))
            }
            ExprKind::Reduce(reduce) => self.reduce(reduce),
            ExprKind::MapProjection { target, items } => self.map_projection(target, items),
            ExprKind::Pattern(_) => pattern_as_value(span),
            ExprKind::ShortestPath(path) => self.shortest_path(path),
            ExprKind::PatternComprehension(comprehension) => {
                self.pattern_comprehension(comprehension)
            }
            ExprKind::Subquery { kind, query } => self.subquery_expr(*kind, query, span),
        }
    }

    /// The type of any one of `exprs`.
    fn either(&mut self, exprs: impl IntoIterator<Item = &'a Expr>) -> Checked<Type> {
        let mut united: Option<Type> = None;
        for expr in exprs {
            let ty = self.expr(expr)?;
            united = Some(united.map_or(ty, |united| united.or(ty)));
        }
        Ok(united.unwrap_or(Type::ANY))
    }

    /// Something that a property or an item is read from.
    fn accessed(&mut self, target: &'a Expr, expected: Types) -> Checked<Type> {
        let ty = self.expr(target)?;
        // The TCK calls this a syntax error for paths, and a type error for everything else.
        let kind = match ty.value {
            Types::PATH => DiagnosticKind::InvalidArgumentType,
            _ => DiagnosticKind::InvalidAccess,
        };
        ty.require_as(kind, expected, target.span)
    }

    fn index(&mut self, target: &'a Expr, index: &'a Expr) -> Checked<Type> {
        self.accessed(target, Types::KEYED.or(Types::LIST))?;
        self.expr(index).map(any)
    }

    fn slice(&mut self, target: &'a Expr, bounds: [&'a Option<Box<Expr>>; 2]) -> Checked<Type> {
        let list = self.accessed(target, Types::LIST)?;
        self.exprs(bounds.into_iter().filter_map(Option::as_deref))?;
        Ok(Type::list_of(list.item().value))
    }

    fn unary(&mut self, op: UnaryOp, operand: &'a Expr) -> Checked<Type> {
        match op {
            UnaryOp::Not => self.conditions([operand]).map(boolean),
            UnaryOp::Minus | UnaryOp::Plus => self.typed(operand, Types::NUMBER),
            UnaryOp::IsNull | UnaryOp::IsNotNull => self.expr(operand).map(boolean),
        }
    }

    fn arithmetic(
        &mut self,
        whole: &'a Expr,
        first: &'a Expr,
        rest: &'a [(ArithmeticOp, Expr)],
    ) -> Checked<Type> {
        let (start, rest) = match self.kept_operands(whole) {
            Some(kept) => (Type::ANY, &rest[kept - 1..]),
            None => (self.expr(first)?, rest),
        };
        let mut left = (start, first.span);
        for (op, operand) in rest {
            let right = (self.expr(operand)?, operand.span);
            left = (typing::arithmetic(*op, left, right)?, first.span.to(operand.span));
        }
        Ok(left.0)
    }

    fn predicate(&mut self, op: PredicateOp, left: &'a Expr, right: &'a Expr) -> Checked<Type> {
        self.expr(left)?;
        // The tests on strings give null for other types, so they take anything.
        self.typed(right, if op == PredicateOp::In { Types::LIST } else { Types::ANY }).map(boolean)
    }

    fn case(&mut self, case: &'a Case) -> Checked<Type> {
        let whens = case.branches.iter().map(|branch| &branch.0);
        match &case.subject {
            Some(subject) => self.exprs(whens.chain([subject])),
            None => self.conditions(whens),
        }?;
        self.either(case.branches.iter().map(|branch| &branch.1).chain(&case.otherwise))
    }

    /// Runs `body` where it is evaluated once for each item or match, with variables of its own.
    pub fn per_item<T>(&mut self, body: impl FnOnce(&mut Self) -> Checked<T>) -> Checked<T> {
        self.with_aggregates(Aggregates::Forbidden, |checker| checker.within(Outer::Visible, body))
    }

    fn iteration(&mut self, iteration: &'a Iteration, map: Option<&'a Expr>) -> Checked<Type> {
        let item = self.typed(&iteration.list, Types::LIST)?.item();
        self.per_item(|checker| {
            checker.scope.bind(iteration.variable.as_str(), item);
            checker.conditions(&iteration.filter)?;
            Ok(Type::list_of(map.map_or(Ok(item), |map| checker.expr(map))?.value))
        })
    }

    fn reduce(&mut self, reduce: &'a Reduce) -> Checked<Type> {
        self.expr(&reduce.initial)?;
        let item = self.typed(&reduce.list, Types::LIST)?.item();
        self.per_item(|checker| {
            // Each step may change the accumulator's type.
            checker.scope.bind(reduce.accumulator.as_str(), Type::ANY);
            checker.scope.bind(reduce.variable.as_str(), item);
            checker.expr(&reduce.step).map(any)
        })
    }

    fn map_projection(
        &mut self,
        target: &'a Expr,
        items: &'a [MapProjectionItem],
    ) -> Checked<Type> {
        self.accessed(target, Types::KEYED)?;
        let values = items.iter().filter_map(|item| match item {
            MapProjectionItem::Entry(_, value) => Some(value),
            _ => None,
        });
        self.exprs(values).map(map)
    }

    fn shortest_path(&mut self, path: &'a Path) -> Checked<Type> {
        self.per_item(|checker| checker.matched_paths(std::slice::from_ref(path)))?;
        match path.shortest {
            Some(Shortest::One) => Ok(Types::PATH.into()),
            Some(Shortest::All) => Ok(Type::list_of(Types::PATH)),
            None => pattern_as_value(path.span),
        }
    }

    fn pattern_comprehension(&mut self, comprehension: &'a PatternComprehension) -> Checked<Type> {
        self.per_item(|checker| {
            checker.matched_paths(std::slice::from_ref(&comprehension.path))?;
            checker.conditions(&comprehension.filter)?;
            Ok(Type::list_of(checker.expr(&comprehension.map)?.value))
        })
    }
}

fn pattern_as_value(span: Span) -> Checked<Type> {
    let message = "a pattern is a condition, not a value; \
                   use EXISTS { pattern }, COUNT { pattern } or [pattern | value]";
    fail(DiagnosticKind::UnexpectedSyntax, message, span)
}

fn literal_type(literal: &Literal) -> Type {
    Type::from(match literal {
        Literal::Null => Types::ANY,
        Literal::Boolean(_) => Types::BOOLEAN,
        Literal::Integer(_) => Types::INTEGER,
        Literal::Float(_) => Types::FLOAT,
        Literal::String(_) => Types::STRING,
    })
}

fn any<T>(_: T) -> Type {
    Type::ANY
}

fn boolean<T>(_: T) -> Type {
    Types::BOOLEAN.into()
}

fn map<T>(_: T) -> Type {
    Types::MAP.into()
}
