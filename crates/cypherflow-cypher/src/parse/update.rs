//! The clauses that write.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::value;
use nom::sequence::terminated;

use super::error::{Parsed, Stop, refuse};
use super::grammar::{Grammar, after};
use crate::DiagnosticKind;
use crate::ast::{ClauseKind, Expr, ExprKind, Merge, Name, RemoveItem, SetItem};

/// What `SET` or `REMOVE` changes.
enum Target {
    Variable(Name),
    Property(Expr, Name),
    ByKey(Expr, Expr),
    Labels(Name, Vec<Name>),
}

impl<'s> Grammar<'s> {
    pub fn create_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        self.paths(i).map(|(i, paths)| (i, ClauseKind::Create(paths)))
    }

    pub fn merge_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (mut i, path) = self.path(i)?;
        let mut merge = Box::new(Merge { path, on_create: Vec::new(), on_match: Vec::new() });
        while let (rest, Some(on_create)) = self.merge_action(i)? {
            let (rest, items) = self.commas(rest, Self::set_item)?;
            if on_create { &mut merge.on_create } else { &mut merge.on_match }.extend(items);
            i = rest;
        }
        Ok((i, ClauseKind::Merge(merge)))
    }

    /// `ON CREATE SET` as true, or `ON MATCH SET` as false.
    fn merge_action(&self, i: &'s str) -> Parsed<'s, Option<bool>> {
        let event = alt((value(true, self.keyword("CREATE")), value(false, self.keyword("MATCH"))));
        after(self.keyword("ON"), terminated(event, self.keyword("SET"))).parse(i)
    }

    pub fn set_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        self.commas(i, Self::set_item).map(|(i, items)| (i, ClauseKind::Set(items)))
    }

    fn set_item(&self, i: &'s str) -> Parsed<'s, SetItem> {
        let (i, target) = self.changed(i)?;
        let assigned = || self.expr(self.symbol("=")(i)?.0);
        match target {
            Target::Labels(variable, labels) => Ok((i, SetItem::Labels { variable, labels })),
            Target::Property(target, key) => {
                assigned().map(|(i, value)| (i, SetItem::Property { target, key, value }))
            }
            Target::ByKey(target, key) => {
                assigned().map(|(i, value)| (i, SetItem::ByKey { target, key, value }))
            }
            Target::Variable(variable) => match self.symbol("+=")(i) {
                Ok((i, ())) => {
                    self.expr(i).map(|(i, value)| (i, SetItem::Extend { variable, value }))
                }
                Err(_) => assigned().map(|(i, value)| (i, SetItem::Replace { variable, value })),
            },
        }
    }

    pub fn remove_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        self.commas(i, Self::remove_item).map(|(i, items)| (i, ClauseKind::Remove(items)))
    }

    fn remove_item(&self, start: &'s str) -> Parsed<'s, RemoveItem> {
        match self.changed(start)? {
            (i, Target::Property(target, key)) => Ok((i, RemoveItem::Property { target, key })),
            (i, Target::ByKey(target, key)) => Ok((i, RemoveItem::ByKey { target, key })),
            (i, Target::Labels(variable, labels)) => {
                Ok((i, RemoveItem::Labels { variable, labels }))
            }
            (i, Target::Variable(_)) => Err(self.bad_target(start, i)),
        }
    }

    fn changed(&self, start: &'s str) -> Parsed<'s, Target> {
        let (i, expr) = self.target(start)?;
        let target = match expr.kind {
            ExprKind::Variable(name) => Some(Target::Variable(name)),
            ExprKind::Property { target, key } => Some(Target::Property(*target, key)),
            ExprKind::HasLabels { target, labels } => {
                target.as_variable().zip(labels.as_conjunction()).map(|(variable, labels)| {
                    Target::Labels(variable.clone(), labels.into_iter().cloned().collect())
                })
            }
            ExprKind::Index { target, index } => Some(Target::ByKey(*target, *index)),
            _ => None,
        };
        Ok((i, target.ok_or_else(|| self.bad_target(start, i))?))
    }

    fn bad_target(&self, start: &'s str, end: &'s str) -> nom::Err<Stop> {
        let message = "expected a property such as `n.key`, or labels such as `n:A:B`";
        refuse(DiagnosticKind::UnexpectedSyntax, message, self.span(start, end))
    }

    pub fn delete_body(&self, i: &'s str, detach: bool) -> Parsed<'s, ClauseKind> {
        self.commas(i, Self::expr).map(|(i, targets)| (i, ClauseKind::Delete { detach, targets }))
    }

    pub fn foreach_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (i, (variable, list)) = self.variable_in_list(self.symbol("(")(i)?.0)?;
        let (i, body) = self.clauses(self.symbol("|")(i)?.0)?;
        Ok((self.symbol(")")(i)?.0, ClauseKind::Foreach { variable, list, body }))
    }
}
