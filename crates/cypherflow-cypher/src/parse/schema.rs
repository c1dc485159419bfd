//! Commands about indexes and constraints.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{opt, value};
use nom::sequence::{delimited, preceded, separated_pair};

use super::error::{Parsed, Stop, refuse};
use super::grammar::{Grammar, flag};
use super::scan;
use crate::DiagnosticKind;
use crate::ast::{Name, SchemaCommand};
use crate::diagnostic::quoted;

/// `[name] [IF NOT EXISTS] FOR (variable:label)`
struct Subject {
    name: Option<Name>,
    if_not_exists: bool,
    variable: Name,
    label: Name,
}

impl<'s> Grammar<'s> {
    pub fn schema_command(&self, start: &'s str) -> Parsed<'s, Option<SchemaCommand>> {
        let (i, command) = if let Some(i) = scan::keyword(start, "CREATE") {
            // `CREATE index = (a)-[:T]->(b)` names a path.
            if scan::word(i).is_none_or(|(_, rest)| scan::symbol(rest, "=").is_some()) {
                return Ok((start, None));
            }
            self.refuse_schema_object(i)?;
            let range = scan::keyword(i, "RANGE").unwrap_or(i);
            match (self.keyword("INDEX")(range), self.keyword("CONSTRAINT")(i)) {
                (Ok((i, ())), _) => self.create_index(i)?,
                (_, Ok((i, ()))) => self.create_constraint(i)?,
                _ => return Ok((start, None)),
            }
        } else if let Some(i) = scan::keyword(start, "DROP") {
            self.refuse_schema_object(i)?;
            self.drop(i)?
        } else if let Some(i) = scan::keyword(start, "SHOW") {
            self.refuse_schema_object(i)?;
            self.show(i)?
        } else {
            return Ok((start, None));
        };
        Ok((i, Some(command)))
    }

    fn create_index(&self, i: &'s str) -> Parsed<'s, SchemaCommand> {
        let (i, Subject { name, if_not_exists, variable, label }) = self.subject(i)?;
        let (i, properties) = self.properties_of(&variable, self.keyword("ON")(i)?.0)?;
        Ok((i, SchemaCommand::CreateIndex { name, if_not_exists, label, properties }))
    }

    fn create_constraint(&self, i: &'s str) -> Parsed<'s, SchemaCommand> {
        let (i, Subject { name, if_not_exists, variable, label }) = self.subject(i)?;
        let (start, ()) = self.keyword("REQUIRE")(i)?;
        let (i, properties) = self.properties_of(&variable, start)?;
        let Ok([property]) = <[_; 1]>::try_from(properties) else {
            return Err(self.unsupported(start, "constraints on several properties are"));
        };
        let (i, ()) = self.keyword("IS")(i)?;
        let Some(i) = scan::keyword(scan::keyword(i, "NODE").unwrap_or(i), "UNIQUE") else {
            return Err(self.unsupported(i, "constraints other than IS UNIQUE are"));
        };
        Ok((i, SchemaCommand::CreateConstraint { name, if_not_exists, label, property }))
    }

    fn subject(&self, i: &'s str) -> Parsed<'s, Subject> {
        if scan::keyword(i, "ON").is_some_and(|rest| scan::name(rest).is_none()) {
            return Err(self.unsupported(i, "write FOR (n:Label) here: the older form with ON is"));
        }
        let unnamed = scan::phrase(i, "IF NOT").is_some()
            || scan::keyword(i, "FOR").is_some_and(|rest| scan::name(rest).is_none());
        let (i, name) = if unnamed { (i, None) } else { opt(self.name("a name")).parse(i)? };
        let (i, if_not_exists) = flag(self.phrase("IF NOT EXISTS")).parse(i)?;
        let (i, ()) = preceded(self.keyword("FOR"), self.symbol("(")).parse(i)?;
        if scan::symbol(i, ")").is_some() {
            return Err(self.unsupported(i, "indexes and constraints on relationships are"));
        }
        let (i, (variable, _, label, _)) =
            (|i| self.variable(i), self.symbol(":"), self.name("a label"), self.symbol(")"))
                .parse(i)?;
        Ok((i, Subject { name, if_not_exists, variable, label }))
    }

    /// `variable.key` or `(variable.key, ...)`
    fn properties_of(&self, variable: &Name, i: &'s str) -> Parsed<'s, Vec<Name>> {
        let several = |i| self.commas(i, Self::owned_key);
        let one = (|i| self.owned_key(i)).map(|property| vec![property]);
        let (i, properties) =
            alt((delimited(self.symbol("("), several, self.symbol(")")), one)).parse(i)?;
        let keys = properties.into_iter().map(|(owner, key)| {
            if owner == *variable { Ok(key) } else { Err(wrong_owner(variable, &owner)) }
        });
        Ok((i, keys.collect::<Result<_, _>>()?))
    }

    fn owned_key(&self, i: &'s str) -> Parsed<'s, (Name, Name)> {
        separated_pair(|i| self.variable(i), self.symbol("."), |i| self.key(i)).parse(i)
    }

    fn drop(&self, i: &'s str) -> Parsed<'s, SchemaCommand> {
        let named = || (self.name("a name"), flag(self.phrase("IF EXISTS")));
        alt((
            preceded(self.keyword("INDEX"), named())
                .map(|(name, if_exists)| SchemaCommand::DropIndex { name, if_exists }),
            preceded(self.keyword("CONSTRAINT"), named())
                .map(|(name, if_exists)| SchemaCommand::DropConstraint { name, if_exists }),
        ))
        .parse(i)
    }

    fn show(&self, i: &'s str) -> Parsed<'s, SchemaCommand> {
        let indexes = self.keyword("INDEXES").or(self.keyword("INDEX"));
        let constraints = self.keyword("CONSTRAINTS").or(self.keyword("CONSTRAINT"));
        let (i, command) = alt((
            value(SchemaCommand::ShowIndexes, indexes),
            value(SchemaCommand::ShowConstraints, constraints),
        ))
        .parse(scan::keyword(i, "ALL").unwrap_or(i))?;
        if scan::word(i).is_some_and(|(word, _)| scan::is_among(word, &["YIELD", "WHERE"])) {
            return Err(self.unsupported(i, "YIELD and WHERE after SHOW are"));
        }
        Ok((i, command))
    }
}

fn wrong_owner(variable: &Name, owner: &Name) -> nom::Err<Stop> {
    let message =
        format!("expected {}, found {}", quoted(variable.as_str()), quoted(owner.as_str()));
    refuse(DiagnosticKind::UndefinedVariable, message, owner.span)
}
