//! The state that rules share, and the tokens they are made of.

use std::cell::{Cell, RefCell};

use nom::Parser;
use nom::combinator::{cut, opt};
use nom::multi::separated_list1;
use nom::sequence::preceded;

use super::error::{Expectations, Expected, Parsed, Stop, refuse};
use super::scan;
use crate::ast::Name;
use crate::{Diagnostic, DiagnosticKind, MAX_NESTING, Span};

/// A nom parser that gives a `T`.
pub trait Rule<'s, T>: Parser<&'s str, Output = T, Error = Stop> {}
impl<'s, T, P: Parser<&'s str, Output = T, Error = Stop>> Rule<'s, T> for P {}

/// `rule` if `opener` comes next, which commits to it.
pub fn after<'s, T>(opener: impl Rule<'s, ()>, rule: impl Rule<'s, T>) -> impl Rule<'s, Option<T>> {
    opt(preceded(opener, cut(rule)))
}

/// Whether `token` came next.
pub fn flag<'s>(token: impl Rule<'s, ()>) -> impl Rule<'s, bool> {
    opt(token).map(|found| found.is_some())
}

pub struct Grammar<'s> {
    source: &'s str,
    /// How many levels enclose the current rule.
    depth: Cell<usize>,
    /// The deepest level in what the current [`nested`](Self::nested) rule has built.
    deepest: Cell<usize>,
    /// Whether a `|` may end the current expression, as in a comprehension's filter.
    pub before_pipe: Cell<bool>,
    expectations: Option<RefCell<Expectations>>,
}

impl<'s> Grammar<'s> {
    pub fn new(source: &'s str) -> Self {
        let (depth, deepest, before_pipe) = Default::default();
        Self { source, depth, deepest, before_pipe, expectations: None }
    }

    pub fn noting_expectations(source: &'s str) -> Self {
        Self { expectations: Some(RefCell::default()), ..Self::new(source) }
    }

    pub fn into_expectations(self) -> Option<Expectations> {
        self.expectations.map(RefCell::into_inner)
    }

    /// Notes that `expected` could have come at `i`, and gives the error that says it did not.
    #[inline]
    pub fn miss(&self, i: &'s str, expected: Expected) -> nom::Err<Stop> {
        if let Some(expectations) = &self.expectations {
            expectations.borrow_mut().note(self.offset(scan::skip_blank(i)), expected);
        }
        nom::Err::Error(Stop::Mismatch)
    }

    fn offset(&self, rest: &'s str) -> usize {
        self.source.len() - rest.len()
    }

    /// The span of the tokens between two places.
    pub fn span(&self, from: &'s str, to: &'s str) -> Span {
        Span::new(self.offset(scan::skip_blank(from)), self.offset(to))
    }

    /// The span of the next token.
    pub fn next_span(&self, i: &'s str) -> Span {
        let i = scan::skip_blank(i);
        self.span(i, &i[scan::token(i).len()..])
    }

    /// The text of the tokens between two places.
    pub fn text(&self, from: &'s str, to: &'s str) -> &'s str {
        &self.source[self.span(from, to).range()]
    }

    /// Runs `rule` one level deeper. Every cycle of rules passes through here.
    pub fn nested<T>(&self, i: &'s str, rule: impl FnOnce() -> Parsed<'s, T>) -> Parsed<'s, T> {
        let depth = self.depth.get();
        let deepest = self.deepest.replace(depth);
        self.deepen(i)?;
        self.depth.set(depth + 1);
        let outcome = rule();
        self.depth.set(depth);
        self.deepest.set(self.deepest.get().max(deepest));
        outcome
    }

    /// Counts a new parent over all that the current rule has built, as `.key` is over `a.b`: such
    /// a tree grows deep without any recursion here.
    pub fn deepen(&self, i: &'s str) -> Result<(), nom::Err<Stop>> {
        self.deepest.set(self.deepest.get() + 1);
        if self.deepest.get() > MAX_NESTING {
            return Err(Diagnostic::too_deep(self.next_span(i)).into());
        }
        Ok(())
    }

    /// Turns the outcome of a [`scan`] at `i` into that of a rule.
    #[inline]
    pub fn expect(&self, i: &'s str, rest: Option<&'s str>, expected: Expected) -> Parsed<'s, ()> {
        rest.map(|rest| (rest, ())).ok_or_else(|| self.miss(i, expected))
    }

    #[inline]
    pub fn symbol(&self, symbol: &'static str) -> impl Fn(&'s str) -> Parsed<'s, ()> {
        move |i| self.expect(i, scan::symbol(i, symbol), Expected::Symbol(symbol))
    }

    #[inline]
    pub fn keyword(&self, keyword: &'static str) -> impl Fn(&'s str) -> Parsed<'s, ()> {
        move |i| self.expect(i, scan::keyword(i, keyword), Expected::Keyword(keyword))
    }

    /// Several keywords that count only together.
    pub fn phrase(&self, keywords: &'static str) -> impl Fn(&'s str) -> Parsed<'s, ()> {
        move |i| self.expect(i, scan::phrase(i, keywords), Expected::Keyword(keywords))
    }

    pub fn end(&self, i: &'s str) -> Parsed<'s, ()> {
        let rest = Some(scan::skip_blank(i)).filter(|rest| rest.is_empty());
        self.expect(i, rest, Expected::Described("the end of the text"))
    }

    /// A plain or backticked name, described to the user as `what`. Keywords are names too.
    pub fn name(&self, what: &'static str) -> impl Fn(&'s str) -> Parsed<'s, Name> {
        move |i| {
            let i = scan::skip_blank(i);
            let (rest, text) = if let Some((word, rest)) = scan::word(i) {
                (rest, word.to_owned())
            } else if i.starts_with('`') {
                let (rest, name) = scan::backticked(i).map_err(|_| self.never_closed(i, "name"))?;
                (rest, name[1..name.len() - 1].replace("``", "`"))
            } else {
                return Err(self.miss(i, Expected::Described(what)));
            };
            Ok((rest, Name { text, span: self.span(i, rest) }))
        }
    }

    pub fn variable(&self, i: &'s str) -> Parsed<'s, Name> {
        self.name("a variable")(i)
    }

    pub fn key(&self, i: &'s str) -> Parsed<'s, Name> {
        self.name("a property key")(i)
    }

    /// `a.b.c`, as one name.
    pub fn dotted_name(&self, i: &'s str, what: &'static str) -> Parsed<'s, Name> {
        let (mut i, mut name) = self.name(what)(i)?;
        while let (rest, Some(part)) = after(self.symbol("."), self.name(what)).parse(i)? {
            name.text.extend([".", part.as_str()]);
            name.span = name.span.to(part.span);
            i = rest;
        }
        Ok((i, name))
    }

    pub fn never_closed(&self, i: &'s str, what: &str) -> nom::Err<Stop> {
        let message = format!("this {what} is never closed");
        refuse(DiagnosticKind::UnexpectedSyntax, message, self.next_span(i))
    }

    /// One `item` or more, with commas between.
    pub fn commas<T>(
        &self,
        i: &'s str,
        item: fn(&Self, &'s str) -> Parsed<'s, T>,
    ) -> Parsed<'s, Vec<T>> {
        let (i, mut items) = separated_list1(self.symbol(","), cut(|i| item(self, i))).parse(i)?;
        // Most lists hold one item, and their spare room would be most of a long statement's tree.
        items.shrink_to_fit();
        Ok((i, items))
    }

    /// Any number of `item`s with commas between, then the symbol `close`.
    pub fn commas_until<T>(
        &self,
        i: &'s str,
        item: fn(&Self, &'s str) -> Parsed<'s, T>,
        close: &'static str,
    ) -> Parsed<'s, Vec<T>> {
        if let Ok((rest, ())) = self.symbol(close)(i) {
            return Ok((rest, Vec::new()));
        }
        let (i, items) = self.commas(i, item)?;
        Ok((self.symbol(close)(i)?.0, items))
    }
}
