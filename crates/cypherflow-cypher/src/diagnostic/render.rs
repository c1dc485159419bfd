use crate::Span;

/// How many characters of a long line are shown on each side of the place.
const WINDOW: usize = 60;
const ELLIPSIS: &str = "...";

/// A place in a text, as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
}

impl Location {
    /// Where `span` starts in `source`.
    pub fn of(span: Span, source: &str) -> Self {
        let (before, _) = split(source, span);
        Self {
            line: before.bytes().filter(|&byte| byte == b'\n').count() + 1,
            column: last_line(before).chars().count() + 1,
        }
    }
}

/// `message`, then the line, the column and an excerpt of `source` with carets under `span`.
/// A span that [is unknown](Span::is_unknown) gives the message alone.
///
/// ```
/// use cypherflow_cypher::{Span, render_span};
///
/// assert_eq!(
///     render_span("division by zero", "RETURN 1 / 0", Span::new(7, 12)),
///     "division by zero (line 1, column 8)\n  RETURN 1 / 0\n         ^^^^^",
/// );
/// ```
pub fn render_span(message: &str, source: &str, span: Span) -> String {
    if span.is_unknown() || source.is_empty() {
        return message.to_owned();
    }
    let Location { line, column } = Location::of(span, source);
    let (before, after) = split(source, span);
    let (before, after) = (last_line(before), after.lines().next().unwrap_or(""));

    let start = before.char_indices().rev().nth(WINDOW - 1).map_or(0, |(index, _)| index);
    let end = after.char_indices().nth(WINDOW).map_or(after.len(), |(index, _)| index);
    let lead = if start > 0 { ELLIPSIS } else { "" };
    let trail = if end < after.len() { ELLIPSIS } else { "" };
    let (before, after) = (printable(&before[start..]), &after[..end]);

    let indent = " ".repeat(lead.len() + before.chars().count());
    let marked = after.char_indices().take_while(|&(index, _)| index < span.range().len()).count();
    let (after, carets) = (printable(after), "^".repeat(marked.max(1)));
    format!(
        "{message} (line {line}, column {column})\n  {lead}{before}{after}{trail}\n  {indent}{carets}"
    )
}

/// Splits at the start of `span`, which may belong to another text and so fall anywhere.
fn split(source: &str, span: Span) -> (&str, &str) {
    source.split_at(source.floor_char_boundary(span.range().start))
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text).trim_start_matches('\u{feff}')
}

/// Tabs would shift the carets, and other control characters could drive a terminal.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { ' ' } else { c }).collect()
}
