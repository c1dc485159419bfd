//! Values written as Cypher literals, and elements written as patterns.

use std::fmt::{self, Display, Formatter, Write};

use super::{Value, compare::entries};
use crate::{Path, Record, Relationship};

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Boolean(boolean) => write!(f, "{boolean}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) if float.is_infinite() => {
                f.write_str(if *float > 0.0 { "Infinity" } else { "-Infinity" })
            }
            Self::Float(float) => write!(f, "{float:?}"),
            Self::String(text) => write_string(f, text),
            Self::List(items) => {
                f.write_char('[')?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", separator(at))?;
                }
                f.write_char(']')
            }
            Self::Map(map) => write_entries(f, entries(map)),
            Self::Node(node) => node.record.fmt(f),
            Self::Relationship(rel) => rel.fmt(f),
            Self::Path(path) => path.fmt(f),
            Self::NodeRef(_) | Self::RelRef(_) | Self::PathRef(_) => {
                write!(f, "a {}", self.type_name())
            }
        }
    }
}

impl Display for Record {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.labels.is_empty(), self.properties.is_empty()) {
            (_, true) => write!(f, "({})", self.labels),
            (true, false) => write!(f, "({})", self.properties),
            (false, false) => write!(f, "({} {})", self.labels, self.properties),
        }
    }
}

impl Display for Relationship {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "[:{}", Name(self.ends.rel_type.as_str()))?;
        if !self.properties.is_empty() {
            write!(f, " {}", self.properties)?;
        }
        f.write_char(']')
    }
}

impl Display for Path {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (at, node) in self.nodes.iter().enumerate() {
            node.record.fmt(f)?;
            match self.relationships.get(at) {
                Some(rel) if rel.ends.from == node.id => write!(f, "-{rel}->")?,
                Some(rel) => write!(f, "<-{rel}-")?,
                None => {}
            }
        }
        Ok(())
    }
}

/// A label, type or key, in backticks where Cypher needs them.
pub(crate) struct Name<'a>(pub &'a str);

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let plain = self.0.starts_with(|first: char| !first.is_numeric())
            && self.0.chars().all(|c| c.is_alphanumeric() || c == '_');
        if plain { f.write_str(self.0) } else { write!(f, "`{}`", self.0.replace('`', "``")) }
    }
}

pub(crate) fn write_entries<'a>(
    f: &mut Formatter<'_>,
    entries: impl Iterator<Item = (&'a str, &'a Value)>,
) -> fmt::Result {
    f.write_char('{')?;
    for (at, (key, value)) in entries.enumerate() {
        write!(f, "{}{}: {value}", separator(at), Name(key))?;
    }
    f.write_char('}')
}

fn separator(position: usize) -> &'static str {
    if position == 0 { "" } else { ", " }
}

fn write_string(f: &mut Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('\'')?;
    for c in text.chars() {
        match c {
            '\'' | '\\' => write!(f, "\\{c}")?,
            '\n' => f.write_str("\\n")?,
            '\r' => f.write_str("\\r")?,
            '\t' => f.write_str("\\t")?,
            c if c.is_control() => write!(f, "\\u{:04x}", u32::from(c))?,
            c => f.write_char(c)?,
        }
    }
    f.write_char('\'')
}
