//! Label expressions: `:A:B`, `:A|B`, `:!(A&B)`.

use nom::Parser;
use nom::combinator::cut;
use nom::multi::separated_list1;

use super::error::{Parsed, refuse};
use super::grammar::Grammar;
use super::scan;
use crate::DiagnosticKind;
use crate::ast::LabelExpr;

impl<'s> Grammar<'s> {
    /// The labels or types of a pattern's element, if it has any.
    pub fn optional_labels(&self, i: &'s str) -> Parsed<'s, Option<LabelExpr>> {
        match self.symbol(":")(i) {
            Ok(_) => self.labels(i, false).map(|(i, labels)| (i, Some(labels))),
            Err(_) => Ok((i, None)),
        }
    }

    /// The labels after an expression.
    pub fn label_test(&self, i: &'s str) -> Parsed<'s, LabelExpr> {
        self.labels(i, self.before_pipe.get())
    }

    fn labels(&self, start: &'s str, before_pipe: bool) -> Parsed<'s, LabelExpr> {
        if let Some(parsed) = self.lone_label(start) {
            return Ok(parsed);
        }
        let mut parts = Vec::new();
        let mut i = start;
        while let Some(rest) = scan::symbol(i, ":") {
            let (rest, part) = self.label_alternatives(rest, before_pipe)?;
            parts.push(part);
            i = rest;
        }
        if parts.len() > 1 && parts.iter().any(|part| part.as_label().is_none()) {
            let message = "`:` between labels cannot be mixed with `|`, `&`, `!` or `%`; write `&`";
            return Err(refuse(DiagnosticKind::UnexpectedSyntax, message, self.span(start, i)));
        }
        Ok((i, joined(parts, LabelExpr::And)))
    }

    /// A shortcut for `:A`, which is most labels, past the lists that the general rules build.
    fn lone_label(&self, i: &'s str) -> Option<(&'s str, LabelExpr)> {
        let (i, name) = self.name("a label or type")(scan::symbol(i, ":")?).ok()?;
        let continues = scan::skip_blank(i).starts_with([':', '|', '&']);
        (!continues).then_some((i, LabelExpr::Label(name)))
    }

    fn label_alternatives(&self, i: &'s str, before_pipe: bool) -> Parsed<'s, LabelExpr> {
        let (mut i, first) = self.label_conjunction(i)?;
        let mut parts = vec![first];
        while let Some(rest) = scan::symbol(i, "|")
            && !rest.starts_with('|')
            && !(before_pipe && is_last_pipe(rest))
        {
            // `:A|:B` is the older spelling of `:A|B`.
            let (rest, part) = self.label_conjunction(scan::symbol(rest, ":").unwrap_or(rest))?;
            parts.push(part);
            i = rest;
        }
        Ok((i, joined(parts, LabelExpr::Or)))
    }

    fn label_conjunction(&self, i: &'s str) -> Parsed<'s, LabelExpr> {
        let (i, parts) =
            separated_list1(scan::mark('&'), cut(|i| self.label_operand(i))).parse(i)?;
        Ok((i, joined(parts, LabelExpr::And)))
    }

    fn label_operand(&self, i: &'s str) -> Parsed<'s, LabelExpr> {
        let i = scan::skip_blank(i);
        match i.as_bytes().first() {
            Some(b'%') => Ok((&i[1..], LabelExpr::Any)),
            Some(b'!') => {
                let (i, operand) = self.nested(i, || self.label_operand(&i[1..]))?;
                Ok((i, LabelExpr::Not(Box::new(operand))))
            }
            Some(b'(') => {
                let (i, inner) = self.nested(i, || self.label_alternatives(&i[1..], false))?;
                Ok((self.symbol(")")(i)?.0, inner))
            }
            Some(b'$') => Err(self.unsupported(i, "dynamic labels and types are")),
            _ => self.name("a label or type")(i).map(|(i, name)| (i, LabelExpr::Label(name))),
        }
    }
}

fn joined(parts: Vec<LabelExpr>, join: fn(Vec<LabelExpr>) -> LabelExpr) -> LabelExpr {
    <[_; 1]>::try_from(parts).map_or_else(join, |[only]| only)
}

/// In `[n IN nodes WHERE n:A|B | n.name]`, the last pipe is the comprehension's.
fn is_last_pipe(after_pipe: &str) -> bool {
    let mut marks = scan::outer_punctuation(after_pipe);
    loop {
        match marks.next() {
            Some((b'|', rest)) if rest.starts_with('|') => drop(marks.next()),
            Some((b'|', _)) => return false,
            _ => return true,
        }
    }
}
