//! Values from PackStream.

use cypherflow::{ArcStr, Map, Value, graph::MAX_NESTING};

use super::failure::Failure;

type Result<T> = std::result::Result<T, Failure>;

/// A message's tag and fields.
pub(super) fn message(bytes: &[u8]) -> Result<(u8, Vec<Value>)> {
    let mut decoder = Decoder(bytes);
    let [marker @ 0xB0..=0xBF, tag] = decoder.array()? else {
        return Err(malformed("it is not a structure"));
    };
    // The map of parameters is one level more.
    let fields = (0xB0..marker).map(|_| decoder.value(MAX_NESTING + 1)).collect::<Result<_>>()?;
    if decoder.0.is_empty() { Ok((tag, fields)) } else { Err(malformed("it goes on past its end")) }
}

fn malformed(why: &str) -> Failure {
    Failure::invalid(format!("the message cannot be read: {why}"))
}

fn unsupported(what: &str, instead: &str) -> Failure {
    Failure::wrong_type(format!("{what} are not supported; send {instead} instead"))
}

struct Decoder<'a>(&'a [u8]);

impl<'a> Decoder<'a> {
    fn value(&mut self, levels: usize) -> Result<Value> {
        let [marker] = self.array()?;
        Ok(match marker {
            0x00..=0x7F | 0xF0..=0xFF => Value::Integer((marker as i8).into()),
            0xC0 => Value::Null,
            0xC1 => Value::Float(f64::from_be_bytes(self.array()?)),
            0xC2 | 0xC3 => Value::Boolean(marker == 0xC3),
            0xC8 => Value::Integer(i8::from_be_bytes(self.array()?).into()),
            0xC9 => Value::Integer(i16::from_be_bytes(self.array()?).into()),
            0xCA => Value::Integer(i32::from_be_bytes(self.array()?).into()),
            0xCB => Value::Integer(i64::from_be_bytes(self.array()?)),
            0x80..=0x8F | 0xD0..=0xD2 => Value::String(self.text(marker)?),
            0x90..=0xAF | 0xD4..=0xD6 | 0xD8..=0xDA if levels == 0 => {
                let why = format!("lists and maps nest more than {MAX_NESTING} deep");
                return Err(Failure::invalid(why));
            }
            0x90..=0x9F | 0xD4..=0xD6 => {
                // It grows as its items come, whatever size it claims.
                let items = (0..self.size(marker)?).map(|_| self.value(levels - 1));
                items.collect::<Result<Value>>()?
            }
            0xA0..=0xAF | 0xD8..=0xDA => {
                let entries = (0..self.size(marker)?).map(|_| self.entry(levels - 1));
                entries.collect::<Result<Map>>()?.into()
            }
            0xCC..=0xCE => {
                return Err(unsupported("byte arrays", "a string or a list of integers"));
            }
            0xB0..=0xBF => {
                return Err(match self.array()? {
                    [b'D' | b'T' | b't' | b'F' | b'f' | b'I' | b'i' | b'd' | b'E'] => {
                        unsupported("temporal values", "a string or a number")
                    }
                    [b'X' | b'Y'] => unsupported("points", "a list or a map"),
                    _ => unsupported("nodes, relationships and other structures", "a map"),
                });
            }
            _ => return Err(malformed(&format!("{marker:#04X} is no marker of PackStream"))),
        })
    }

    fn entry(&mut self, levels: usize) -> Result<(ArcStr, Value)> {
        let [marker @ (0x80..=0x8F | 0xD0..=0xD2)] = self.array()? else {
            return Err(malformed("a key of a map is not a string"));
        };
        let key = self.text(marker)?;
        match self.value(levels) {
            Ok(value) => Ok((key, value)),
            Err(failure) if levels == MAX_NESTING => {
                Err(Failure { message: format!("`{key}`: {}", failure.message), ..failure })
            }
            Err(failure) => Err(failure),
        }
    }

    fn text(&mut self, marker: u8) -> Result<ArcStr> {
        let size = self.size(marker)?;
        let text = str::from_utf8(self.take(size)?);
        text.map(ArcStr::from).map_err(|_| malformed("a string is not UTF-8"))
    }

    /// A size is in the marker, or in the one, two or four bytes after it.
    fn size(&mut self, marker: u8) -> Result<usize> {
        if marker < 0xD0 {
            return Ok((marker & 0x0F).into());
        }
        Ok(self
            .take(1 << (marker & 3))?
            .iter()
            .fold(0, |size, &byte| size << 8 | usize::from(byte)))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|at| bytes[at]))
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| malformed("it ends too soon"))
    }
}
