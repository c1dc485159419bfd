//! The kit's notation for values. It is read here, so that the parser under test is not its own judge.

use std::sync::Arc;

use cypherflow_graph::{Ends, Map, Node, NodeId, Path, Record, RelId, Relationship, Value};

type Parsed<T> = Result<T, String>;

pub fn parse(text: &str) -> Parsed<Value> {
    let mut reader = Reader(text);
    let value = reader.value().map_err(|why| format!("{why} in the value {text}"))?;
    if reader.0.trim().is_empty() {
        Ok(value)
    } else {
        Err(format!("`{}` is left of {text}", reader.0))
    }
}

/// A text that two values share exactly when the kit finds them equal. Ids play no part.
pub fn canonical(value: &Value, sort_lists: bool) -> String {
    match value {
        Value::Float(zero) if *zero == 0.0 => "0.0".into(),
        Value::List(items) => {
            let mut items: Vec<_> = items.iter().map(|item| canonical(item, sort_lists)).collect();
            if sort_lists {
                items.sort();
            }
            format!("[{}]", items.join(", "))
        }
        Value::Map(map) => {
            let entries =
                map.iter().map(|(key, value)| format!("{key:?}: {}", canonical(value, sort_lists)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Path(_) => format!("<{value}>"),
        _ => value.to_string(),
    }
}

struct Reader<'t>(&'t str);

impl<'t> Reader<'t> {
    fn sees(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_start();
        self.0.starts_with(token)
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.0 = &self.0[token.len()..];
        }
        found
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("no `{token}` before `{}`", self.0)) }
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'t str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.find(|c| !wanted(c)).unwrap_or(self.0.len()));
        taken
    }

    fn name(&mut self) -> Parsed<&'t str> {
        if !self.eat("`") {
            return Ok(self.take_while(|c| c.is_alphanumeric() || c == '_'));
        }
        let name = self.take_while(|c| c != '`');
        self.expect("`").map(|()| name)
    }

    fn items<T, C: FromIterator<T>>(
        &mut self,
        end: &str,
        item: fn(&mut Self) -> Parsed<T>,
    ) -> Parsed<C> {
        let mut items = Vec::new();
        while !self.eat(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        Ok(items.into_iter().collect())
    }

    fn value(&mut self) -> Parsed<Value> {
        Ok(if self.sees("[:") {
            Value::Relationship(Arc::new(self.relationship()?))
        } else if self.eat("[") {
            self.items("]", Self::value)?
        } else if self.sees("{") {
            self.map()?.into()
        } else if self.sees("(") {
            Value::Node(Arc::new(self.node(0)?))
        } else if self.eat("<") {
            Value::Path(Arc::new(self.path()?))
        } else if self.eat("'") {
            self.string()?.into()
        } else {
            let word = self.take_while(|c| c.is_alphanumeric() || "+-.".contains(c));
            let scalar = (word == "null").then_some(Value::Null);
            (scalar.or_else(|| word.parse::<bool>().ok().map(Value::from)))
                .or_else(|| word.parse::<i64>().ok().map(Value::from))
                .or_else(|| word.parse::<f64>().ok().map(Value::from))
                .ok_or_else(|| format!("`{word}` is no value"))?
        })
    }

    fn string(&mut self) -> Parsed<String> {
        let (mut text, mut rest) = (String::new(), self.0.chars());
        loop {
            match rest.next().ok_or("an unfinished string")? {
                '\'' => break,
                '\\' => match rest.next().ok_or("an unfinished escape")? {
                    'n' => text.push('\n'),
                    'r' => text.push('\r'),
                    't' => text.push('\t'),
                    c @ ('\\' | '\'' | '"') => text.push(c),
                    c => text.extend(['\\', c]),
                },
                c => text.push(c),
            }
        }
        self.0 = rest.as_str();
        Ok(text)
    }

    /// A map, or no entries if none is there.
    fn map(&mut self) -> Parsed<Map> {
        if !self.eat("{") {
            return Ok(Map::new());
        }
        self.items("}", |reader| {
            let key = reader.name()?;
            reader.expect(":")?;
            Ok((key.into(), reader.value()?))
        })
    }

    fn node(&mut self, id: usize) -> Parsed<Node> {
        self.expect("(")?;
        let mut labels = Vec::new();
        while self.eat(":") {
            labels.push(self.name()?);
        }
        let record =
            Record { labels: labels.into_iter().collect(), properties: (&self.map()?).into() };
        self.expect(")").map(|()| Node { id: NodeId(id as u64), record })
    }

    fn relationship(&mut self) -> Parsed<Relationship> {
        self.expect("[:")?;
        let ends = Ends { from: NodeId(0), rel_type: self.name()?.into(), to: NodeId(0) };
        let properties = (&self.map()?).into();
        self.expect("]").map(|()| Relationship { id: RelId(0), ends, properties })
    }

    fn path(&mut self) -> Parsed<Path> {
        let mut path = Path { nodes: vec![self.node(0)?], relationships: Vec::new() };
        while !self.eat(">") {
            let backwards = self.eat("<");
            self.expect("-")?;
            let mut rel = self.relationship()?;
            self.expect(if backwards { "-" } else { "->" })?;
            let next = path.nodes.len();
            rel.ends.from = NodeId((if backwards { next } else { next - 1 }) as u64);
            path.relationships.push(rel);
            path.nodes.push(self.node(next)?);
        }
        Ok(path)
    }
}
