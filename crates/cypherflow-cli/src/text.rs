//! Bytes as text, and text as numbered lines.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::error::Error;

/// What messages call the file `-`.
pub(crate) const STANDARD_INPUT: &str = "standard input";

/// UTF-8, or UTF-16 with a byte-order mark, as UTF-8 without one. Bad UTF-8 is left for the reader
/// to refuse.
pub(crate) fn decode<R: Read>(bytes: R) -> DecodeReaderBytes<R, Vec<u8>> {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)
}

/// The lines of a file, which end in LF, CRLF or CR.
pub(crate) struct Lines<'a> {
    file: &'a str,
    reader: BufReader<DecodeReaderBytes<Box<dyn Read + 'a>, Vec<u8>>>,
    line: Vec<u8>,
    number: u64,
}

impl<'a> Lines<'a> {
    pub fn new(file: &'a str, bytes: impl Read + 'a) -> Self {
        let reader = BufReader::new(decode(Box::new(bytes) as Box<dyn Read>));
        Self { file, reader, line: Vec::new(), number: 0 }
    }

    /// The next line, with its ending.
    pub fn next(&mut self) -> Result<Option<&str>, Error> {
        self.fill().map_err(|cause| Error::Read { file: self.file.into(), cause })?;
        if self.line.is_empty() {
            return Ok(None);
        }
        self.number += 1;
        let not_text =
            |_| self.blame(self.number, "this is not UTF-8 text; save the file as UTF-8");
        str::from_utf8(&self.line).map(Some).map_err(not_text)
    }

    /// The number of the line last read, counted from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn blame(&self, line: u64, problem: impl ToString) -> Error {
        Error::at(self.file, line, problem)
    }

    fn fill(&mut self) -> io::Result<()> {
        self.line.clear();
        while self.line.last() != Some(&b'\n') {
            let ahead = self.reader.fill_buf()?;
            let length = if self.line.last() == Some(&b'\r') {
                usize::from(ahead.starts_with(b"\n"))
            } else {
                let end = ahead.iter().position(|byte| matches!(byte, b'\n' | b'\r'));
                end.map_or(ahead.len(), |end| end + 1)
            };
            if length == 0 {
                break;
            }
            self.line.extend_from_slice(&ahead[..length]);
            self.reader.consume(length);
        }
        Ok(())
    }
}
