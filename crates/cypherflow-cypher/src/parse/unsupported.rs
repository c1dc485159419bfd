//! Cypher that other systems run and this one refuses by name.

use super::error::{Stop, refuse};
use super::grammar::Grammar;
use super::scan;
use crate::DiagnosticKind;
use crate::ast::Name;
use crate::diagnostic::quoted;

type Checked = Result<(), nom::Err<Stop>>;

/// Openings, each a list of phrases, with what to call them.
type Table = &'static [(&'static [&'static str], &'static str)];

const CLAUSES: Table = &[
    (&["LOAD CSV"], "LOAD CSV is"),
    (&["IN"], "CALL { } IN TRANSACTIONS is"),
    (&["USING PERIODIC"], "USING PERIODIC COMMIT is"),
    (&["USING"], "planner hints (USING) are"),
    (&["USE"], "USE is"),
    (&["START"], "START is"),
    (&["CYPHER"], "CYPHER options are"),
    (&["OPTIONS"], "OPTIONS are"),
    (&["FINISH"], "FINISH is"),
    (&["INSERT"], "INSERT is"),
    (&["FILTER"], "FILTER is"),
    (&["LET"], "LET is"),
    (&["NEXT"], "NEXT is"),
    (&["ALTER", "GRANT", "DENY", "REVOKE", "RENAME", "TERMINATE"], "administration commands are"),
];

/// Habits from SQL, with what to write instead.
const SQL: Table = &[
    (&["SELECT"], "Cypher has no SELECT; write `MATCH (n) RETURN n.key`"),
    (&["GROUP BY"], "Cypher has no GROUP BY; the columns without an aggregate are the keys"),
    (&["HAVING"], "Cypher has no HAVING; aggregate in a WITH, and follow it with WHERE"),
    (&["LIKE", "NOT LIKE"], "Cypher has no LIKE; use STARTS WITH, ENDS WITH, CONTAINS or `=~`"),
    (&["BETWEEN"], "Cypher has no BETWEEN; write `low <= x <= high`"),
    (
        &["NOT IN", "NOT CONTAINS", "NOT STARTS", "NOT ENDS"],
        "NOT comes before the whole test, as in `NOT x IN list`",
    ),
];

const PATH_SELECTORS: Table = &[
    (
        &["SHORTEST", "ANY", "ALL"],
        "path selectors other than shortestPath() and allShortestPaths() are",
    ),
    (&["REPEATABLE", "DIFFERENT"], "match modes are"),
];

const TYPE_TESTS: Table = &[
    (&["TYPED"], "type predicates are"),
    (&["NORMALIZED", "NFC", "NFD", "NFKC", "NFKD"], "IS NORMALIZED is"),
];

const SCHEMA_OBJECTS: Table = &[
    (&["TEXT", "POINT", "FULLTEXT", "VECTOR", "LOOKUP", "BTREE"], "indexes of this kind are"),
    (&["UNIQUE"], "CREATE UNIQUE is"),
    (&["PROCEDURES", "FUNCTIONS"], "listing procedures and functions with SHOW is"),
    (
        &[
            "DATABASE",
            "DATABASES",
            "USER",
            "USERS",
            "ROLE",
            "ROLES",
            "ALIAS",
            "TRANSACTIONS",
            "OR REPLACE",
        ],
        "administration commands are",
    ),
];

/// By the first part of their dotted names.
const FUNCTIONS: Table = &[
    (
        &["date", "time", "datetime", "localtime", "localdatetime", "duration"],
        "temporal values are",
    ),
    (&["point", "distance"], "spatial values are"),
    (&["vector"], "vectors are"),
    (&["apoc", "gds"], "plugins are"),
    (&["filter", "extract"], "write a list comprehension, because this older form is"),
    (&["normalize"], "Unicode normalization is"),
];

impl<'s> Grammar<'s> {
    /// Refuses the token at `i`. `subject` ends in its verb: "LOAD CSV is".
    pub fn unsupported(&self, i: &'s str, subject: &str) -> nom::Err<Stop> {
        refuse(DiagnosticKind::Unsupported, format!("{subject} not supported"), self.next_span(i))
    }

    pub fn refuse_clause(&self, i: &'s str) -> Checked {
        self.refuse_any(i, CLAUSES)
    }

    pub fn refuse_sql(&self, i: &'s str) -> Checked {
        opening(i, SQL).map_or(Ok(()), |advice| {
            Err(refuse(DiagnosticKind::UnexpectedSyntax, advice, self.next_span(i)))
        })
    }

    /// Refuses a `WHEN` that goes on at `i` with a comparison or with more values.
    pub fn refuse_extended_when(&self, i: &'s str) -> Checked {
        let is_test = ["IS NULL", "IS NOT", "STARTS WITH", "ENDS WITH"]
            .iter()
            .any(|phrase| scan::phrase(i, phrase).is_some());
        if is_test || scan::skip_blank(i).starts_with([',', '<', '>', '=']) {
            let subject = "write `CASE WHEN condition THEN ...`, because comparing with \
                           anything but one value is";
            return Err(self.unsupported(i, subject));
        }
        Ok(())
    }

    pub fn refuse_path_selector(&self, i: &'s str) -> Checked {
        self.refuse_any(i, PATH_SELECTORS)
    }

    pub fn refuse_schema_object(&self, i: &'s str) -> Checked {
        self.refuse_any(i, SCHEMA_OBJECTS)
    }

    /// Refuses what may follow `IS [NOT]`, apart from `NULL`.
    pub fn refuse_type_test(&self, i: &'s str) -> Checked {
        match scan::symbol(i, "::") {
            Some(_) => Err(self.unsupported(i, "type predicates are")),
            None => self.refuse_any(i, TYPE_TESTS),
        }
    }

    /// Refuses `+`, `*` or `{1,3}` after a part of a path, and a bracketed part beside another.
    pub fn refuse_quantifier(&self, i: &'s str) -> Checked {
        let group = scan::symbol(i, "(").and_then(|rest| scan::symbol(rest, "("));
        if group.is_some() || scan::skip_blank(i).starts_with(['+', '*', '{']) {
            return Err(self.unsupported(i, "quantified path patterns are"));
        }
        Ok(())
    }

    fn refuse_any(&self, i: &'s str, table: Table) -> Checked {
        opening(i, table).map_or(Ok(()), |subject| Err(self.unsupported(i, subject)))
    }
}

/// What `table` says of the phrase that comes next.
fn opening(i: &str, table: Table) -> Option<&'static str> {
    scan::word(i)?;
    let comes_next = |phrase: &&str| scan::phrase(i, phrase).is_some();
    table.iter().find(|(phrases, _)| phrases.iter().any(comes_next)).map(|found| found.1)
}

pub fn refuse_function(name: &Name) -> Option<nom::Err<Stop>> {
    let family = name.as_str().split('.').next()?;
    let (_, subject) = FUNCTIONS.iter().find(|(names, _)| scan::is_among(family, names))?;
    let message = format!("{}: {subject} not supported", quoted(name.as_str()));
    Some(refuse(DiagnosticKind::Unsupported, message, name.span))
}
