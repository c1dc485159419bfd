//! Statements and queries.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, success, value};

use super::error::{Parsed, refuse};
use super::grammar::{Grammar, after, flag};
use super::scan;
use crate::DiagnosticKind;
use crate::ast::{Mode, Query, SingleQuery, Statement, StatementKind};

impl<'s> Grammar<'s> {
    pub fn statement(&self, start: &'s str) -> Parsed<'s, Statement> {
        let (i, mode) = alt((
            value(Mode::Explain, self.keyword("EXPLAIN")),
            value(Mode::Profile, self.keyword("PROFILE")),
            success(Mode::Run),
        ))
        .parse(start)?;
        let (i, kind) = match self.schema_command(i)? {
            (i, Some(command)) => (i, StatementKind::Schema(command)),
            (i, None) => self.query(i).map(|(i, query)| (i, StatementKind::Query(query)))?,
        };
        let span = self.span(start, i);
        let (i, semicolon) = opt(scan::mark(';')).parse(i)?;
        if semicolon.is_some() && scan::word(i).is_some() {
            let message = "expected one statement, found the start of another";
            return Err(refuse(DiagnosticKind::UnexpectedSyntax, message, self.next_span(i)));
        }
        Ok((i, Statement { mode, kind, span }))
    }

    pub fn query(&self, mut i: &'s str) -> Parsed<'s, Query> {
        let mut query = Query { branches: Vec::with_capacity(1), distinct: false };
        loop {
            let (end, clauses) = self.clauses(i)?;
            query.branches.push(SingleQuery { clauses });
            let (rest, Some(distinct)) = self.union(end)? else { return Ok((end, query)) };
            if query.branches.len() > 1 && distinct != query.distinct {
                let message = "UNION and UNION ALL cannot be mixed in one query";
                let span = self.span(end, rest);
                return Err(refuse(DiagnosticKind::InvalidClauseComposition, message, span));
            }
            (i, query.distinct) = (rest, distinct);
        }
    }

    /// `UNION [ALL | DISTINCT]`, as whether it drops duplicates.
    fn union(&self, i: &'s str) -> Parsed<'s, Option<bool>> {
        let all = value(false, self.keyword("ALL"));
        after(self.keyword("UNION"), alt((all, value(true, flag(self.keyword("DISTINCT"))))))
            .parse(i)
    }
}
