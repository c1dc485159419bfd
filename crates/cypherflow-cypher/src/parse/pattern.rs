//! Path patterns.

use nom::Parser;
use nom::character::complete::digit1;
use nom::combinator::opt;
use nom::sequence::terminated;

use super::error::{Expected, Parsed, Stop, refuse};
use super::grammar::{Grammar, after};
use super::scan;
use crate::DiagnosticKind;
use crate::ast::{
    Direction, Expr, Hop, Length, Name, NodePattern, Path, RelationshipPattern, Shortest,
};

impl<'s> Grammar<'s> {
    pub fn paths(&self, i: &'s str) -> Parsed<'s, Vec<Path>> {
        self.commas(i, Self::path)
    }

    // The parts are filled in place because patterns are large: each one passed by value costs
    // unoptimised builds several copies on the stack.
    pub fn path(&self, start: &'s str) -> Parsed<'s, Path> {
        let mut path = Path::default();
        let (i, ()) = self.path_head(start, &mut path)?;
        let (mut i, ()) = self.elements(i, &mut path)?;
        if path.shortest.is_some() {
            (i, ()) = self.symbol(")")(i)?;
        }
        path.span = self.span(start, i);
        Ok((i, path))
    }

    /// `[variable =] [shortestPath(]`
    fn path_head(&self, mut i: &'s str, path: &mut Path) -> Parsed<'s, ()> {
        if starts_named_path(i) {
            (i, path.variable) =
                opt(terminated(|i| self.variable(i), self.symbol("="))).parse(i)?;
        }
        if let Some((word, rest)) = scan::word(i) {
            self.refuse_path_selector(i)?;
            path.shortest = shortest_kind(word);
            if path.shortest.is_some() {
                return self.symbol("(")(rest);
            }
        }
        Ok((i, ()))
    }

    fn elements(&self, i: &'s str, path: &mut Path) -> Parsed<'s, ()> {
        // The grammar allows any number of idle parentheses around the whole.
        let (mut i, mut parentheses) = (i, 0_usize);
        while let Some(rest) = scan::symbol(i, "(").filter(|rest| starts_path(rest)) {
            (i, parentheses) = (rest, parentheses + 1);
        }
        (i, ()) = self.node(i, &mut path.start)?;
        while starts_relationship(i) {
            // One hop is the usual number, and a first push would make room for four.
            path.hops.reserve_exact(usize::from(path.hops.is_empty()));
            let hop = path.hops.push_mut(Hop::default());
            (i, ()) = self.relationship(i, &mut hop.relationship)?;
            (i, ()) = self.node(i, &mut hop.node)?;
        }
        self.miss(i, Expected::Described("a relationship"));
        for _ in 0..parentheses {
            (i, ()) = self.symbol(")")(i)?;
        }
        if parentheses > 0 || scan::symbol(i, "(").is_some() {
            self.refuse_quantifier(i)?;
        }
        Ok((i, ()))
    }

    fn node(&self, start: &'s str, node: &mut NodePattern) -> Parsed<'s, ()> {
        let (mut i, ()) = self.symbol("(")(start)?;
        (i, node.variable) = self.element_variable(i)?;
        (i, node.labels) = self.optional_labels(i)?;
        (i, node.properties) = self.properties(i)?;
        (i, node.filter) = self.element_filter(i)?;
        (i, ()) = self.symbol(")")(i)?;
        node.span = self.span(start, i);
        Ok((i, ()))
    }

    fn relationship(&self, start: &'s str, pattern: &mut RelationshipPattern) -> Parsed<'s, ()> {
        let left = scan::character(start, scan::is_left_head);
        let (mut i, ()) = self.dash(left.unwrap_or(start))?;
        if let Ok((rest, ())) = self.symbol("[")(i) {
            (i, ()) = self.relationship_detail(rest, pattern)?;
        }
        (i, ()) = self.dash(i)?;
        let right = scan::character(i, scan::is_right_head);
        i = right.unwrap_or(i);
        pattern.direction = match (left, right) {
            (None, Some(_)) => Direction::Outgoing,
            (Some(_), None) => Direction::Incoming,
            _ => Direction::Either,
        };
        pattern.span = self.span(start, i);
        if scan::symbol(i, "(").is_none() {
            self.refuse_quantifier(i)?;
        }
        Ok((i, ()))
    }

    fn relationship_detail(&self, i: &'s str, pattern: &mut RelationshipPattern) -> Parsed<'s, ()> {
        let mut i = i;
        (i, pattern.variable) = self.element_variable(i)?;
        (i, pattern.types) = self.optional_labels(i)?;
        (i, pattern.length) = self.length(i)?;
        (i, pattern.properties) = self.properties(i)?;
        (i, pattern.filter) = self.element_filter(i)?;
        self.symbol("]")(i)
    }

    fn dash(&self, i: &'s str) -> Parsed<'s, ()> {
        self.expect(i, scan::character(i, scan::is_dash), Expected::Symbol("-"))
    }

    fn element_variable(&self, i: &'s str) -> Parsed<'s, Option<Name>> {
        // `(where)` and `(where:A)` name a node; `(WHERE a.x = 1)` does not.
        if scan::keyword(i, "WHERE")
            .is_some_and(|rest| !ends_variable(rest) && scan::symbol(rest, "*").is_none())
        {
            return Ok((i, None));
        }
        opt(|i| self.variable(i)).parse(i)
    }

    fn properties(&self, i: &'s str) -> Parsed<'s, Option<Box<Expr>>> {
        if self.symbol("{")(i).is_err() && scan::symbol(i, "$").is_none() {
            return Ok((i, None));
        }
        self.nested(i, || self.atom(i)).map(|(i, properties)| (i, Some(Box::new(properties))))
    }

    fn element_filter(&self, i: &'s str) -> Parsed<'s, Option<Box<Expr>>> {
        self.expr_after("WHERE", i).map(|(i, filter)| (i, filter.map(Box::new)))
    }

    fn length(&self, i: &'s str) -> Parsed<'s, Option<Length>> {
        let bound = |i| self.length_bound(i);
        let (i, bounds) =
            after(self.symbol("*"), (bound, after(self.symbol(".."), bound))).parse(i)?;
        if bounds.is_none() && scan::symbol(i, "..").is_some() {
            return Err(self.bad_length(i, "expected `*` before the bounds of a length"));
        }
        Ok((i, bounds.map(|(min, max)| Length { min: min.unwrap_or(1), max: max.unwrap_or(min) })))
    }

    fn length_bound(&self, start: &'s str) -> Parsed<'s, Option<u64>> {
        let i = scan::skip_blank(start);
        if i.starts_with(['-', '$']) {
            return Err(self.bad_length(i, "expected a whole number of hops, written out"));
        }
        let (rest, Some(digits)) = opt(digit1).parse(i)? else { return Ok((start, None)) };
        let bound = digits.parse().map_err(|_| self.bad_length(i, "this length is too large"))?;
        Ok((rest, Some(bound)))
    }

    fn bad_length(&self, i: &'s str, message: &str) -> nom::Err<Stop> {
        refuse(DiagnosticKind::InvalidRelationshipPattern, message, self.next_span(i))
    }
}

pub fn shortest_kind(word: &str) -> Option<Shortest> {
    scan::look_up(word, &[("shortestPath", Shortest::One), ("allShortestPaths", Shortest::All)])
}

/// Whether a path comes next, where no expression could.
pub fn starts_path(i: &str) -> bool {
    scan::symbol(i, "(").is_some()
        || starts_named_path(i)
        || scan::word(i).is_some_and(|(word, rest)| {
            shortest_kind(word).is_some() && scan::symbol(rest, "(").is_some()
        })
}

fn starts_named_path(i: &str) -> bool {
    scan::name(i).and_then(|rest| scan::symbol(rest, "=")).is_some()
}

fn starts_relationship(i: &str) -> bool {
    scan::character(i, |c| scan::is_dash(c) || scan::is_left_head(c)).is_some()
        && !scan::skip_blank(i).starts_with("<>")
}

/// Whether a node, a relationship and another node come next. `(a) - [b][0]` and `(a) < -1` are
/// arithmetic, and so is `(1)--(2)`.
pub fn starts_path_with_hop(i: &str) -> bool {
    let first_hop = || {
        let i = scan::close(open_node(i)?)?;
        let i = scan::character(i, scan::is_left_head).unwrap_or(i);
        let i = scan::character(i, scan::is_dash)?;
        let i = scan::symbol(i, "[").map_or(Some(i), scan::close)?;
        let i = scan::character(i, scan::is_dash)?;
        scan::character(i, scan::is_right_head).or_else(|| open_node(i))
    };
    first_hop().is_some()
}

/// The text after `(`, if what follows could be the inside of a node.
fn open_node(i: &str) -> Option<&str> {
    scan::symbol(i, "(").filter(|&inside| {
        ends_variable(scan::name(inside).unwrap_or(inside))
            || scan::keyword(inside, "WHERE").is_some()
    })
}

/// Whether `i` could follow the variable of a node or relationship.
fn ends_variable(i: &str) -> bool {
    scan::skip_blank(i).starts_with([')', ']', ':', '{']) || scan::keyword(i, "WHERE").is_some()
}
