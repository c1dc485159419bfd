//! The one canonical encoding of values, which lies under every digest and on disk.
//!
//! It is typed and length-prefixed, so no encoding is a prefix of another, and two values have the
//! same bytes exactly when they are `==`. Changing it changes every cache key and the format of the
//! data folder.
//!
//! | Item | Bytes |
//! |---|---|
//! | count or length | unsigned LEB128 |
//! | text | length, UTF-8 |
//! | null, false, true | `0`, `1`, `2` |
//! | integer, float | `3` or `4`, then 8 bytes, little-endian; all NaNs are one |
//! | string | `5`, text |
//! | list | `6`, count, values |
//! | map | `7`, count, then text and value for each entry, sorted by key |
//! | labels | count, sorted texts |
//! | properties | as a map, without the tag |
//! | record | labels, properties |
//!
//! ```
//! use cypherflow_graph::{Value, encoding::{Decoder, Encoder}};
//!
//! let mut bytes = Vec::new();
//! bytes.put_value(&Value::from(["a"]));
//! assert_eq!(bytes, [6, 1, 5, 1, b'a']);
//! assert_eq!(Decoder::new(&bytes).value(), Ok(Value::from(["a"])));
//! ```

use foldhash::HashMap;

use crate::{
    Labels, MAX_NESTING, Map, Properties, Property, Record, Symbol, Value, value::float_bits,
};

const NULL: u8 = 0;
const FALSE: u8 = 1;
const TRUE: u8 = 2;
const INTEGER: u8 = 3;
const FLOAT: u8 = 4;
const STRING: u8 = 5;
const LIST: u8 = 6;
const MAP: u8 = 7;
/// Written for what is not data. Graphs refuse such values, and no decoder accepts the tag.
const NOT_DATA: u8 = 8;

/// Appends encoded items to a buffer.
pub trait Encoder {
    /// Appends a count, length or index.
    fn put_count(&mut self, count: u64);
    /// Appends text.
    fn put_text(&mut self, text: &str);
    /// Appends a value, which must not be [unstorable](Value::unstorable).
    fn put_value(&mut self, value: &Value);
    /// Appends a set of labels.
    fn put_labels(&mut self, labels: Labels);
    /// Appends properties.
    fn put_properties(&mut self, properties: &Properties);

    /// Appends a record.
    #[inline]
    fn put_record(&mut self, record: &Record) {
        self.put_labels(record.labels);
        self.put_properties(&record.properties);
    }
}

impl Encoder for Vec<u8> {
    #[inline]
    fn put_count(&mut self, mut count: u64) {
        while count >= 0x80 {
            self.push(count as u8 | 0x80);
            count >>= 7;
        }
        self.push(count as u8);
    }

    #[inline]
    fn put_text(&mut self, text: &str) {
        self.put_count(text.len() as u64);
        self.extend_from_slice(text.as_bytes());
    }

    fn put_value(&mut self, value: &Value) {
        match value {
            Value::Null => self.push(NULL),
            Value::Boolean(boolean) => self.push(if *boolean { TRUE } else { FALSE }),
            Value::Integer(integer) => {
                self.push(INTEGER);
                self.extend_from_slice(&integer.to_le_bytes());
            }
            Value::Float(float) => {
                self.push(FLOAT);
                self.extend_from_slice(&float_bits(*float).to_le_bytes());
            }
            Value::String(text) => {
                self.push(STRING);
                self.put_text(text);
            }
            Value::List(items) => {
                self.push(LIST);
                self.put_count(items.len() as u64);
                items.iter().for_each(|item| self.put_value(item));
            }
            Value::Map(map) => {
                self.push(MAP);
                self.put_count(map.len() as u64);
                for (key, value) in map.iter() {
                    self.put_text(key);
                    self.put_value(value);
                }
            }
            _ => self.push(NOT_DATA),
        }
    }

    #[inline]
    fn put_labels(&mut self, labels: Labels) {
        self.put_count(labels.len() as u64);
        labels.iter().for_each(|label| self.put_text(label.as_str()));
    }

    #[inline]
    fn put_properties(&mut self, properties: &Properties) {
        self.put_count(properties.len() as u64);
        for Property { key, value } in properties.iter() {
            self.put_text(key.as_str());
            self.put_value(value);
        }
    }
}

/// The bytes are not what an [`Encoder`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

/// Reads what an [`Encoder`] wrote. No input makes it panic or allocate beyond the input's size.
#[derive(Debug)]
pub struct Decoder<'a> {
    rest: &'a [u8],
    /// Names repeat from record to record, and interning takes a lock.
    symbols: HashMap<&'a [u8], Symbol>,
    /// The bytes of the labels read last, and their set.
    last_labels: (&'a [u8], Labels),
}

impl<'a> Decoder<'a> {
    /// Starts at the beginning of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, symbols: HashMap::default(), last_labels: (&[0], Labels::default()) }
    }

    /// Whether every byte has been read.
    pub fn is_finished(&self) -> bool {
        self.rest.is_empty()
    }

    /// Reads `N` raw bytes.
    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Malformed("it ends early"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Reads a count, length or index.
    #[inline]
    pub fn count<T: TryFrom<u64>>(&mut self) -> Result<T, Malformed> {
        let mut count = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            count |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return count.try_into().map_err(|_| Malformed("a number is out of range"));
            }
        }
        Err(Malformed("a number is too long"))
    }

    /// Reads a count, then that many items.
    #[inline]
    pub fn list<T, C: FromIterator<T>>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T, Malformed>,
    ) -> Result<C, Malformed> {
        (0..self.count::<usize>()?).map(|_| item(self)).collect()
    }

    /// Reads a length, then that many raw bytes.
    #[inline]
    pub fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.count()?;
        let (bytes, rest) = self.rest.split_at_checked(length).ok_or(Malformed("it ends early"))?;
        self.rest = rest;
        Ok(bytes)
    }

    /// Reads text.
    pub fn text(&mut self) -> Result<&'a str, Malformed> {
        utf8(self.bytes()?)
    }

    /// Reads text and interns it.
    #[inline]
    pub fn symbol(&mut self) -> Result<Symbol, Malformed> {
        let bytes = self.bytes()?;
        if let Some(known) = self.symbols.get(bytes) {
            return Ok(*known);
        }
        let symbol = Symbol::new(utf8(bytes)?);
        self.symbols.insert(bytes, symbol);
        Ok(symbol)
    }

    /// Reads a value.
    pub fn value(&mut self) -> Result<Value, Malformed> {
        self.value_within(MAX_NESTING)
    }

    fn value_within(&mut self, levels: usize) -> Result<Value, Malformed> {
        let [tag] = self.array()?;
        Ok(match tag {
            NULL => Value::Null,
            FALSE | TRUE => Value::Boolean(tag == TRUE),
            INTEGER => Value::Integer(i64::from_le_bytes(self.array()?)),
            FLOAT => Value::Float(f64::from_le_bytes(self.array()?)),
            STRING => self.text()?.into(),
            LIST | MAP if levels == 0 => return Err(Malformed("a value nests too deep")),
            LIST => self.list(|items| items.value_within(levels - 1))?,
            MAP => {
                let entry =
                    |from: &mut Self| Ok((from.text()?.into(), from.value_within(levels - 1)?));
                self.list::<_, Map>(entry)?.into()
            }
            _ => return Err(Malformed("a value has an unknown type")),
        })
    }

    /// Reads a set of labels.
    #[inline]
    pub fn labels(&mut self) -> Result<Labels, Malformed> {
        let start = self.rest;
        match start.strip_prefix(self.last_labels.0) {
            Some(rest) => self.rest = rest,
            None => {
                let labels = self.list(Self::symbol)?;
                self.last_labels = (&start[..start.len() - self.rest.len()], labels);
            }
        }
        Ok(self.last_labels.1)
    }

    /// Reads properties.
    #[inline]
    pub fn properties(&mut self) -> Result<Properties, Malformed> {
        match self.count::<usize>()? {
            0 => Ok(Properties::new()),
            1 => Ok(Properties::one(self.symbol()?, self.value()?)),
            count => (0..count).map(|_| Ok((self.symbol()?, self.value()?))).collect(),
        }
    }

    /// Reads a record.
    #[inline]
    pub fn record(&mut self) -> Result<Record, Malformed> {
        Ok(Record { labels: self.labels()?, properties: self.properties()? })
    }
}

fn utf8(bytes: &[u8]) -> Result<&str, Malformed> {
    str::from_utf8(bytes).map_err(|_| Malformed("text is not UTF-8"))
}
