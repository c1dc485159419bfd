//! Markdown tables, and the numbers in them.

use std::fmt;

use crate::workload::Unit;

/// Prints with aligned columns, and with its notes below.
pub struct Table {
    rows: Vec<Vec<String>>,
    notes: Vec<String>,
}

impl Table {
    pub fn new<'a>(headings: impl IntoIterator<Item = &'a str>) -> Self {
        Self { rows: vec![headings.into_iter().map(String::from).collect()], notes: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = String>) {
        self.rows.push(cells.into_iter().collect());
    }

    /// The cell for a missing figure: the reason up to its colon, and the rest in a note.
    pub fn excuse(&mut self, reason: &str) -> String {
        let Some((summary, detail)) = reason.split_once(": ") else { return reason.to_owned() };
        let at = self.notes.iter().position(|note| note == detail).unwrap_or_else(|| {
            self.notes.push(detail.to_owned());
            self.notes.len() - 1
        });
        format!("{summary} ({})", at + 1)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = |column: usize| {
            self.rows.iter().map(|row| row[column].chars().count()).fold(3, usize::max)
        };
        let widths = Vec::from_iter((0..self.rows[0].len()).map(width));
        let rule = Vec::from_iter(widths.iter().map(|&width| "-".repeat(width)));
        for row in [&self.rows[0], &rule].into_iter().chain(&self.rows[1..]) {
            for (cell, &width) in row.iter().zip(&widths) {
                write!(f, "| {cell:width$} ")?;
            }
            writeln!(f, "|")?;
        }
        if !self.notes.is_empty() {
            writeln!(f)?;
        }
        self.notes.iter().zip(1..).try_for_each(|(note, number)| writeln!(f, "{number}. {note}"))
    }
}

/// Three significant digits, and the unit that suits them.
pub fn amount(value: f64, unit: Unit) -> String {
    let steps: &[(f64, &str)] = match unit {
        Unit::PerSecond => &[(1.0, "/s"), (1e3, "k/s"), (1e6, "M/s")],
        Unit::Seconds => &[(1e-6, " µs"), (1e-3, " ms"), (1.0, " s")],
        Unit::Bytes => &[(1.0, " B"), (1e3, " kB"), (1e6, " MB"), (1e9, " GB")],
    };
    let (step, name) = steps.iter().rfind(|(step, _)| value >= *step).unwrap_or(&steps[0]);
    format!("{}{name}", digits(value / step))
}

pub fn times(ratio: f64) -> String {
    format!("{}×", digits(ratio))
}

pub fn verdict(goal: &str, is_met: bool) -> String {
    format!("{goal}: {}", if is_met { "met" } else { "**missed**" })
}

/// With commas between the thousands.
pub fn count(number: usize) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", count(number / 1000), number % 1000),
    }
}

fn digits(value: f64) -> String {
    let decimals =
        [100.0, 10.0, 0.1, 0.01].iter().take_while(|&&bound| 0.0 < value && value < bound).count();
    format!("{value:.decimals$}")
}
