//! JSON text taken apart without loss, which no parser of values does: the order of fields, the
//! spelling of numbers and the spaces all stay.

use std::borrow::Cow;

use cypherflow_graph::{MAX_NESTING, Map, Value};

pub(super) enum Syntax<'a> {
    Scalar(&'a str),
    /// With the space before its closing bracket.
    List(Vec<Item<'a>>, &'a str),
    /// Likewise.
    Object(Vec<Item<'a>>, &'a str),
}

/// A value with what stands around it: a whole document, an item of a list, or a field.
pub(super) struct Item<'a> {
    /// The space before it, which for a field has the name and the colon in it.
    pub before: &'a str,
    /// Empty unless it is a field.
    pub name: Cow<'a, str>,
    pub syntax: Syntax<'a>,
    /// The space before the next comma, or the end of the text.
    pub after: &'a str,
}

/// `None` if `text` is not JSON, or nests too deep. Scalars are not checked until they are read.
pub(super) fn parse(text: &str) -> Option<Item<'_>> {
    let mut reader = Reader(text.strip_prefix('\u{feff}').unwrap_or(text));
    reader.space();
    let before = reader.since(text);
    let syntax = reader.value(MAX_NESTING)?;
    let after = reader.space();
    reader.0.is_empty().then_some(Item { before, name: "".into(), syntax, after })
}

impl Syntax<'_> {
    /// What Cypher sees, or what is wrong.
    pub fn value(&self) -> Result<Value, String> {
        match self {
            Self::Scalar(text) => scalar(text).ok_or_else(|| format!("cannot read `{text:.80}`")),
            Self::List(items, _) => items.iter().map(|item| item.syntax.value()).collect(),
            Self::Object(fields, _) => {
                let mut map = Map::new();
                for Item { name, syntax, .. } in fields {
                    if map.insert((**name).into(), syntax.value()?).is_some() {
                        return Err(format!("an object has two fields named `{name:.80}`"));
                    }
                }
                Ok(map.into())
            }
        }
    }
}

/// A number that Cypher has no room for is its text, and so keeps every digit.
pub(super) fn scalar(text: &str) -> Option<Value> {
    if text.starts_with('"') {
        return Some((*string(text)?).into());
    }
    serde_json::from_str::<serde::de::IgnoredAny>(text).ok()?;
    let number = match text {
        "null" => return Some(Value::Null),
        "true" | "false" => return Some((text == "true").into()),
        _ if text.contains(['.', 'e', 'E']) => {
            text.parse().ok().filter(|float: &f64| float.is_finite()).map(Value::Float)
        }
        _ => text.parse().ok().map(Value::Integer),
    };
    Some(number.unwrap_or_else(|| text.into()))
}

fn string(quoted: &str) -> Option<Cow<'_, str>> {
    match quoted.contains('\\') {
        true => serde_json::from_str(quoted).ok().map(Cow::Owned),
        false => serde_json::from_str(quoted).ok().map(Cow::Borrowed),
    }
}

/// What is left of the text.
struct Reader<'a>(&'a str);

impl<'a> Reader<'a> {
    fn value(&mut self, levels: usize) -> Option<Syntax<'a>> {
        if self.skip('[') {
            self.items(']', levels.checked_sub(1)?).map(|(items, end)| Syntax::List(items, end))
        } else if self.skip('{') {
            self.items('}', levels.checked_sub(1)?).map(|(items, end)| Syntax::Object(items, end))
        } else if self.0.starts_with('"') {
            self.quoted().map(Syntax::Scalar)
        } else {
            let word = self.take_while(|c| c.is_ascii_alphanumeric() || b"+-.".contains(&c));
            (!word.is_empty()).then_some(Syntax::Scalar(word))
        }
    }

    fn items(&mut self, close: char, levels: usize) -> Option<(Vec<Item<'a>>, &'a str)> {
        let mut items = Vec::new();
        loop {
            let (start, space) = (self.0, self.space());
            if items.is_empty() && self.skip(close) {
                return Some((items, space));
            }
            let name = if close == '}' { self.name()? } else { "".into() };
            let (before, syntax, after) = (self.since(start), self.value(levels)?, self.space());
            if self.skip(close) {
                items.push(Item { before, name, syntax, after: "" });
                return Some((items, after));
            }
            self.skip(',').then(|| items.push(Item { before, name, syntax, after }))?;
        }
    }

    fn name(&mut self) -> Option<Cow<'a, str>> {
        let name = string(self.quoted()?)?;
        self.space();
        self.skip(':').then(|| self.space())?;
        Some(name)
    }

    fn quoted(&mut self) -> Option<&'a str> {
        let (start, mut is_escaped) = (self.0, false);
        self.skip('"').then_some(())?;
        self.take_while(|c| {
            let goes_on = is_escaped || c != b'"';
            is_escaped = c == b'\\' && !is_escaped;
            goes_on
        });
        self.skip('"').then(|| self.since(start))
    }

    fn space(&mut self) -> &'a str {
        self.take_while(|c| b" \t\r\n".contains(&c))
    }

    /// `goes_on` must treat all the bytes of one character alike.
    fn take_while(&mut self, mut goes_on: impl FnMut(u8) -> bool) -> &'a str {
        let length = self.0.bytes().take_while(|&c| goes_on(c)).count();
        let (taken, rest) = self.0.split_at(length);
        self.0 = rest;
        taken
    }

    fn skip(&mut self, mark: char) -> bool {
        self.0.strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.0.len()]
    }
}
