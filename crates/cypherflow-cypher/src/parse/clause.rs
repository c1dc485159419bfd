//! The sequence of clauses, and those that read.

use nom::Parser;
use nom::sequence::preceded;

use super::error::{Expected, Parsed};
use super::grammar::{Grammar, after};
use super::projection::starts_ordering;
use super::scan;
use crate::ast::{Clause, ClauseKind, Imports, Match, ProcedureCall, Yield, YieldItem};

/// Parses what follows a clause's first keyword.
type ClauseRule<'s> = fn(&Grammar<'s>, &'s str) -> Parsed<'s, ClauseKind>;

macro_rules! clauses {
    ($($keyword:literal => $rule:expr,)*) => {
        pub const CLAUSE_KEYWORDS: &[&str] = &[$($keyword),*];

        fn clause_rule<'s>(word: &str) -> Option<ClauseRule<'s>> {
            let rules: &[(&str, ClauseRule<'s>)] = &[$(($keyword, $rule)),*];
            scan::look_up(word, rules)
        }
    };
}

clauses! {
    "MATCH" => |g, i| g.match_body(i, false),
    "RETURN" => Grammar::return_body,
    "WITH" => Grammar::with_body,
    "CREATE" => Grammar::create_body,
    "MERGE" => Grammar::merge_body,
    "OPTIONAL" => Grammar::optional_body,
    "UNWIND" => Grammar::unwind_body,
    "SET" => Grammar::set_body,
    "REMOVE" => Grammar::remove_body,
    "DELETE" => |g, i| g.delete_body(i, false),
    "DETACH" => |g, i| g.delete_body(g.keyword("DELETE")(i)?.0, true),
    "NODETACH" => |g, i| g.delete_body(g.keyword("DELETE")(i)?.0, false),
    "FOREACH" => Grammar::foreach_body,
    "CALL" => Grammar::call_body,
}

/// The rule for the clause at `i`, and the text to give it.
fn next_clause<'s>(i: &'s str, previous: Option<&Clause>) -> Option<(ClauseRule<'s>, &'s str)> {
    let (word, body) = scan::word(i)?;
    if let Some(rule) = clause_rule(word) {
        return Some((rule, body));
    }
    let has_rows = previous.is_some_and(|clause| !matches!(clause.kind, ClauseKind::Return(_)));
    (has_rows && starts_ordering(i)).then_some((Grammar::ordering_clause, i))
}

impl<'s> Grammar<'s> {
    /// One clause or more.
    pub fn clauses(&self, mut i: &'s str) -> Parsed<'s, Vec<Clause>> {
        let mut clauses = Vec::new();
        while let Some((rule, body)) = next_clause(i, clauses.last()) {
            let (rest, kind) = self.nested(i, || rule(self, body))?;
            clauses.push(Clause { kind, span: self.span(i, rest) });
            i = rest;
        }
        self.refuse_clause(i)?;
        self.refuse_sql(i)?;
        let mismatch = self.miss(i, Expected::Clause);
        if clauses.is_empty() { Err(mismatch) } else { Ok((i, clauses)) }
    }

    fn optional_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        if scan::keyword(i, "CALL").is_some() {
            return Err(self.unsupported(i, "OPTIONAL CALL is"));
        }
        self.match_body(self.keyword("MATCH")(i)?.0, true)
    }

    pub fn match_body(&self, i: &'s str, optional: bool) -> Parsed<'s, ClauseKind> {
        let (i, paths) = self.paths(i)?;
        let (i, filter) = self.expr_after("WHERE", i)?;
        Ok((i, ClauseKind::Match(Match { optional, paths, filter })))
    }

    fn unwind_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (i, list) = self.expr(i)?;
        let (i, variable) = preceded(self.keyword("AS"), |i| self.variable(i)).parse(i)?;
        Ok((i, ClauseKind::Unwind { list, variable }))
    }

    fn call_body(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        match (self.symbol("{")(i), self.symbol("(")(i)) {
            (Err(_), Err(_)) => self.procedure_call(i),
            _ => self.subquery_call(i),
        }
    }

    fn subquery_call(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (i, imports) = self.imports(i)?;
        let (i, query) = self.query(self.symbol("{")(i)?.0)?;
        Ok((self.symbol("}")(i)?.0, ClauseKind::Subquery { imports, query }))
    }

    fn imports(&self, i: &'s str) -> Parsed<'s, Imports> {
        let all = (self.symbol("*"), self.symbol(")")).map(|_| Imports::All);
        let named = (|i| self.commas_until(i, Self::variable, ")")).map(Imports::Variables);
        let (i, imports) = after(self.symbol("("), all.or(named)).parse(i)?;
        Ok((i, imports.unwrap_or(Imports::LeadingWith)))
    }

    fn procedure_call(&self, i: &'s str) -> Parsed<'s, ClauseKind> {
        let (i, name) = self.dotted_name(i, "a procedure's name")?;
        let (i, arguments) =
            after(self.symbol("("), |i| self.commas_until(i, Self::expr, ")")).parse(i)?;
        let (i, yields) = after(self.keyword("YIELD"), |i| self.yields(i)).parse(i)?;
        let yields = yields.unwrap_or(Yield::Omitted);
        Ok((i, ClauseKind::Call(ProcedureCall { name, arguments, yields })))
    }

    fn yields(&self, i: &'s str) -> Parsed<'s, Yield> {
        if let Ok((i, ())) = self.symbol("*")(i) {
            return Ok((i, Yield::All));
        }
        let (i, items) = self.commas(i, Self::yield_item)?;
        self.expr_after("WHERE", i).map(|(i, filter)| (i, Yield::Items { items, filter }))
    }

    fn yield_item(&self, i: &'s str) -> Parsed<'s, YieldItem> {
        (self.name("an output's name"), |i| self.alias(i))
            .map(|(field, alias)| YieldItem { field, alias })
            .parse(i)
    }
}
