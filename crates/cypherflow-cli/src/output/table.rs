//! Text for people to read at a terminal.

use std::io::{self, Write};

use comfy_table::{ContentLineStyle, TableStyle, presets::UTF8_FULL_CONDENSED};

const LINES: ContentLineStyle = ContentLineStyle::new('│', '│', '│');
const STYLE: TableStyle = UTF8_FULL_CONDENSED.header_lines(LINES).content_lines(LINES);

pub(crate) struct Table(comfy_table::Table);

impl Table {
    pub fn new(header: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_style(STYLE).set_header(cells(header));
        Self(table)
    }

    pub fn push(&mut self, row: impl IntoIterator<Item: AsRef<str>>) {
        self.0.add_row(cells(row));
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        self.0.lines().try_for_each(|line| writeln!(out, "{line}"))
    }
}

fn cells(row: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    row.into_iter().map(|cell| printable(cell.as_ref())).collect()
}

/// `text` on one line, with escapes for what would drive a terminal or reorder the text around it.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\r' | '\t' => shown.extend(c.escape_default()),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{2028}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                shown += &format!("\\u{:04x}", u32::from(c));
            }
            _ => shown.push(c),
        }
    }
    shown
}

/// `text`, cut to about a line's width.
pub(crate) fn shortened(text: impl ToString) -> String {
    const WIDTH: usize = 80;
    let mut text = text.to_string();
    if let Some((end, _)) = text.char_indices().nth(WIDTH) {
        text.replace_range(end.., "…");
    }
    text
}
