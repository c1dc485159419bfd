//! Cuts CSV text into records.
//!
//! The `csv` crate's reader accepts any quoting, so one stray quote swallows the rows after it, and
//! it miscounts lines. Driving its core a line at a time lets both be reported.

use csv_core::ReadFieldResult;

use crate::{error::Error, text::Lines};

/// One row of cells.
#[derive(Default)]
pub(super) struct Cells {
    /// The line on which it starts.
    pub line: u64,
    text: String,
    ends: Vec<usize>,
}

impl Cells {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = [&0].into_iter().chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.text[start..end])
    }
}

pub(super) struct Records<'a> {
    lines: Lines<'a>,
    splitter: Splitter,
}

struct Splitter {
    core: csv_core::Reader,
    separator: u8,
    scratch: Vec<u8>,
    /// Whether the cell that is being read began with a quote; `None` between cells.
    is_quoted: Option<bool>,
}

impl<'a> Records<'a> {
    pub fn new(lines: Lines<'a>, separator: u8) -> Self {
        let core = csv_core::ReaderBuilder::new().delimiter(separator).build();
        Self { lines, splitter: Splitter { core, separator, scratch: Vec::new(), is_quoted: None } }
    }

    /// Reads the next row that is not empty into `cells`, and returns whether there was one.
    pub fn next(&mut self, cells: &mut Cells) -> Result<bool, Error> {
        let mut is_open = false;
        loop {
            if !is_open {
                cells.text.clear();
                cells.ends.clear();
                cells.line = self.lines.number() + 1;
            }
            let has_ended = match self.lines.next()? {
                None if is_open => Err("a quote in this row is never closed"),
                None => return Ok(false),
                Some(line) if !is_open && line.trim().is_empty() => continue,
                Some(line) if line.ends_with(['\n', '\r']) => self.splitter.feed(line, cells),
                Some(line) => self.splitter.feed(&format!("{line}\n"), cells),
            };
            is_open = !has_ended.map_err(|problem| self.lines.blame(cells.line, problem))?;
            if !is_open && !cells.text.trim().is_empty() {
                return Ok(true);
            }
        }
    }
}

impl Splitter {
    /// Adds a line to `cells`, and returns whether that ends the row.
    fn feed(&mut self, mut line: &str, cells: &mut Cells) -> Result<bool, &'static str> {
        self.scratch.resize(self.scratch.len().max(line.len()), 0);
        while !line.is_empty() {
            let is_quoted = *self.is_quoted.get_or_insert_with(|| {
                // People type a space after the separator, which must not hide a quote.
                let padded =
                    if self.separator == b' ' { line } else { line.trim_start_matches(' ') };
                line = if padded.starts_with('"') { padded } else { line };
                line.starts_with('"')
            });
            let (result, read, written) = self.core.read_field(line.as_bytes(), &mut self.scratch);
            cells.text += &String::from_utf8_lossy(&self.scratch[..written]);
            let (taken, rest) = line.split_at(read);
            line = rest;
            let ReadFieldResult::Field { record_end } = result else { continue };
            if is_quoted && !taken[..read - 1].trim_end().ends_with('"') {
                return Err(
                    "a quoted cell goes on after its closing quote; close each quote, and \
                            double those inside a cell",
                );
            }
            self.is_quoted = None;
            cells.ends.push(cells.text.len());
            if record_end {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
