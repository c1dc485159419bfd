//! Which variables are visible. Nothing here copies a scope, since one may hold 100,000 names.

use foldhash::HashMap;

use super::typing::Type;
use super::{Checked, Checker, fail};
use crate::DiagnosticKind;
use crate::ast::{Name, is_hidden};
use crate::diagnostic::{quoted, suggestion};

/// Whether a frame sees the one around it.
#[derive(Clone, Copy, PartialEq)]
pub enum Outer {
    Hidden,
    Visible,
    /// As if they were its own, so that a `WITH` drops them: the start of `CALL { WITH ... }`.
    Borrowed,
}

#[derive(Default)]
pub struct Variables<'a> {
    shown: HashMap<&'a str, Type>,
    /// Kept apart so that `*` can drop them without looking at the others.
    hidden: HashMap<&'a str, Type>,
}

impl<'a> Variables<'a> {
    pub fn get(&self, name: &str) -> Option<Type> {
        if is_hidden(name) { &self.hidden } else { &self.shown }.get(name).copied()
    }

    /// Gives the type that `name` had before.
    pub fn insert(&mut self, name: &'a str, ty: Type) -> Option<Type> {
        if is_hidden(name) { &mut self.hidden } else { &mut self.shown }.insert(name, ty)
    }

    pub fn len(&self) -> usize {
        self.shown.len() + self.hidden.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&'a str, Type)> {
        self.shown.iter().chain(&self.hidden).map(|(&name, &ty)| (name, ty))
    }
}

struct Frame<'a> {
    variables: Variables<'a>,
    outer: Outer,
}

/// A frame for each enclosing query, comprehension and `FOREACH`, innermost last.
#[derive(Default)]
pub struct Scope<'a> {
    frames: Vec<Frame<'a>>,
}

impl<'a> Scope<'a> {
    pub fn push(&mut self, outer: Outer) {
        self.push_with(outer, Variables::default());
    }

    pub fn push_with(&mut self, outer: Outer, variables: Variables<'a>) {
        self.frames.push(Frame { variables, outer });
    }

    pub fn pop(&mut self) -> Variables<'a> {
        self.frames.pop().map(|frame| frame.variables).unwrap_or_default()
    }

    pub fn bind(&mut self, name: &'a str, ty: Type) {
        if let Some(frame) = self.frames.last_mut() {
            frame.variables.insert(name, ty);
        }
    }

    /// The variable's type, and the level of the frame that owns it.
    pub fn find(&self, name: &str) -> Option<(Type, usize)> {
        self.visible().find_map(|(level, frame)| Some((frame.variables.get(name)?, level)))
    }

    /// The levels of the frames whose variables the current query's rows carry.
    pub fn row_levels(&self) -> std::ops::Range<usize> {
        let end = self.frames.len();
        let borrows = self.frames.last().is_some_and(|frame| frame.outer == Outer::Borrowed);
        if borrows { 0..end } else { end.saturating_sub(1)..end }
    }

    /// Whether `*` would stand for anything.
    pub fn shows_any(&self) -> bool {
        self.visible().any(|(_, frame)| !frame.variables.shown.is_empty())
    }

    /// Ends a projection: `columns` join the variables if `star`, and replace them otherwise.
    pub fn project(&mut self, star: bool, columns: Variables<'a>) {
        let Some(frame) = self.frames.last_mut() else { return };
        if star {
            frame.variables.hidden = columns.hidden;
            frame.variables.shown.extend(columns.shown);
        } else {
            frame.variables = columns;
            if frame.outer == Outer::Borrowed {
                frame.outer = Outer::Hidden;
            }
        }
    }

    fn visible(&self) -> impl Iterator<Item = (usize, &Frame<'a>)> {
        let mut open = true;
        self.frames.iter().enumerate().rev().take_while(move |(_, frame)| {
            std::mem::replace(&mut open, frame.outer != Outer::Hidden)
        })
    }
}

impl<'a> Checker<'a> {
    /// The type of a variable that must exist.
    pub fn read(&self, name: &Name) -> Checked<Type> {
        if let Some(ty) = self.read_if_bound(name)? {
            return Ok(ty);
        }
        let names =
            self.scope.visible().flat_map(|(_, frame)| frame.variables.shown.keys().copied());
        let hint = suggestion(name.as_str(), names);
        let message = format!("the variable {} is not defined{hint}", quoted(name.as_str()));
        fail(DiagnosticKind::UndefinedVariable, message, name.span)
    }

    pub fn read_if_bound(&self, name: &Name) -> Checked<Option<Type>> {
        let Some((ty, level)) = self.scope.find(name.as_str()) else { return Ok(None) };
        self.groupings.iter().try_for_each(|grouping| grouping.admit(name, level))?;
        Ok(Some(ty))
    }

    /// Binds a variable that must not exist yet.
    pub fn declare(&mut self, name: &'a Name, ty: impl Into<Type>) -> Checked {
        if self.scope.find(name.as_str()).is_some() {
            return already_bound(name, "");
        }
        self.scope.bind(name.as_str(), ty.into());
        Ok(())
    }
}

pub fn already_bound(name: &Name, consequence: &str) -> Checked {
    let message = format!("the variable {} is already defined{consequence}", quoted(name.as_str()));
    fail(DiagnosticKind::VariableAlreadyBound, message, name.span)
}
