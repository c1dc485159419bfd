//! The types of cells. A column without a declared type gets one only if all its cells agree.

use std::borrow::Cow;

use cypherflow::Value;

use crate::{
    arguments::named,
    json,
    notation::{ColumnType, untag_floats},
    output::{shortened, unguard},
};

const BOOLEANS: &[(&str, bool)] = &[("true", true), ("false", false)];
/// Up to this size, a float holds every integer exactly.
const MAX_EXACT: u64 = 1 << 53;

/// How a file writes its numbers.
#[derive(Clone, Copy)]
pub(super) struct Numbers {
    pub decimal_comma: bool,
    /// Spreadsheets separate cells with semicolons where `1.234` is over a thousand.
    pub may_group_with_points: bool,
}

impl Numbers {
    /// `cell` with a point as its decimal mark.
    fn standard(self, cell: &str) -> Cow<'_, str> {
        let swap = |c| match c {
            ',' => '.',
            '.' => ',',
            _ => c,
        };
        if self.decimal_comma { cell.chars().map(swap).collect() } else { cell.into() }
    }

    /// Reads a cell. An empty one is null, which leaves the property out.
    pub fn read(self, cell: &str, column_type: ColumnType) -> Result<Value, String> {
        let is_digit = |c: char| c.is_ascii_digit();
        let (value, expected) = match column_type {
            _ if cell.is_empty() => return Ok(Value::Null),
            ColumnType::Text => return Ok(unguard(cell).into()),
            ColumnType::Json => return json::parse(cell).map(|value| untag_floats(&value)),
            ColumnType::Boolean => (named(BOOLEANS, cell).map(Value::from), "true or false"),
            ColumnType::Integer => (cell.parse().ok().map(Value::Integer), "an integer of 64 bits"),
            ColumnType::Float => {
                let float = self.standard(cell).parse::<f64>().ok();
                let float = float.filter(|float| float.is_finite() || !cell.contains(is_digit));
                let example = if self.decimal_comma {
                    "a number like 1234,5"
                } else {
                    "a number like 1234.5"
                };
                (float.map(Value::from), example)
            }
        };
        value.ok_or_else(|| format!("`{}` is not {expected}", shortened(cell)))
    }

    fn shape(self, cell: &str) -> Shape {
        if !cell.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '-' | '+' | '.' | ',')) {
            return if named(BOOLEANS, cell).is_some() { Shape::Boolean } else { Shape::Text };
        }
        let cell = self.standard(cell);
        let unsigned = cell.strip_prefix('-').unwrap_or(&cell);
        let Ok(float) = cell.parse::<f64>() else {
            return if has_commas_of_a_number(unsigned) { Shape::Regional } else { Shape::Text };
        };
        match (unsigned.as_bytes(), cell.parse::<i64>()) {
            ([b'+', ..] | [b'0', b'0'..=b'9', ..] | [.., b'.'], _) => Shape::Code,
            (_, Ok(integer)) if integer.unsigned_abs() > MAX_EXACT => Shape::LongInteger,
            (_, Ok(_)) => Shape::Integer,
            _ if !float.is_finite() || !unsigned.contains(['.', '+', '-']) => Shape::Code,
            ([b'1'..=b'9', more @ .., b'.', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9'], _)
                if more.len() < 3 && self.may_group_with_points && !self.decimal_comma =>
            {
                Shape::MaybeThousands
            }
            _ => Shape::Float,
        }
    }
}

/// Whether `cell` is like `1,5`, `1,234.5` or `1 234,5`.
fn has_commas_of_a_number(cell: &str) -> bool {
    let groups = Vec::from_iter(cell.split([',', '.', ' ', '\u{a0}', '\u{202f}']));
    let is_digits = |group: &&str| !group.is_empty() && group.bytes().all(|c| c.is_ascii_digit());
    cell.contains(',')
        && groups.iter().all(is_digits)
        && groups[1..groups.len() - 1].iter().all(|group| group.len() == 3)
}

/// What a cell looks like.
#[derive(Clone, Copy)]
enum Shape {
    Boolean,
    Integer,
    /// An integer that a float would round.
    LongInteger,
    Float,
    /// `1.234`, in a file where that might be 1234.
    MaybeThousands,
    /// A number with marks that mean different things in different places.
    Regional,
    /// Digits that reading as a number could spoil: `007`, `+4930`, `1e5`, or too many of them.
    Code,
    Text,
}

/// The cells of one column so far, by shape.
#[derive(Default)]
pub(super) struct Survey([Option<Seen>; Shape::Text as usize + 1]);

struct Seen {
    count: u64,
    first_line: u64,
    first_cell: String,
}

/// Something to say about the cell on a line.
pub(super) type Remark = (u64, String);

impl Survey {
    pub fn add(&mut self, cell: &str, line: u64, numbers: Numbers) {
        if !cell.is_empty() {
            let first = || Seen { count: 0, first_line: line, first_cell: shortened(cell) };
            self.0[numbers.shape(cell) as usize].get_or_insert_with(first).count += 1;
        }
    }

    /// The type of the column `name`, with a remark if it might surprise; or why it is unclear.
    pub fn conclude(&self, name: &str) -> Result<(ColumnType, Option<Remark>), Remark> {
        use Shape::*;
        let all = self.0.iter().flatten().map(|seen| seen.count).sum::<u64>();
        let (integers, floats) =
            (self.count(&[Integer, LongInteger]), self.count(&[Float, MaybeThousands]));
        let (numbers, booleans) = (integers + floats, self.count(&[Boolean]));
        let unclear = |shapes: &[Shape], why: &str| {
            let fix = format!("or add --column '{name}:string' to keep the column as text");
            self.remark(shapes, |cell| format!("`{cell}` in the column `{name}` {why}, {fix}"))
        };
        let is_half = |count: u64| 2 * count >= all;

        let (column_type, doubt) = if all == 0 {
            (ColumnType::Text, None)
        } else if booleans == all {
            (ColumnType::Boolean, None)
        } else if integers == all {
            (ColumnType::Integer, None)
        } else if numbers == all && self.count(&[Float]) == 0 {
            let why = format!(
                "may have a decimal point or a thousands separator; add --column '{name}:float' for the first"
            );
            (ColumnType::Float, unclear(&[MaybeThousands], &why))
        } else if numbers == all {
            let why = format!(
                "would be rounded in a column of floats; add --column '{name}:float' to allow that"
            );
            (ColumnType::Float, unclear(&[LongInteger], &why))
        } else if self.count(&[Regional]) > 0 && is_half(numbers + self.count(&[Regional])) {
            let why = "has a decimal comma or a thousands separator; add --decimal-comma for the first, remove the second";
            (ColumnType::Text, unclear(&[Regional], why))
        } else if is_half(numbers) && (floats > 0 || self.count(&[Code]) == 0) {
            let why = "is not a plain number, as others there are; correct or empty it";
            (ColumnType::Text, unclear(&[Text, Boolean, Code], why))
        } else if is_half(booleans) {
            let others = [Text, Integer, LongInteger, Float, MaybeThousands, Regional, Code];
            (
                ColumnType::Text,
                unclear(&others, "is not true or false, as others there are; correct or empty it"),
            )
        } else {
            let has_digits = numbers + self.count(&[Code]) > 0;
            let why =
                |cell: &str| format!("the column `{name}` is read as text, because of `{cell}`");
            return Ok((ColumnType::Text, self.remark(&[Text, Code], why).filter(|_| has_digits)));
        };
        doubt.map_or(Ok((column_type, None)), Err)
    }

    fn seen(&self, shapes: &[Shape]) -> impl Iterator<Item = &Seen> {
        shapes.iter().filter_map(|&shape| self.0[shape as usize].as_ref())
    }

    fn count(&self, shapes: &[Shape]) -> u64 {
        self.seen(shapes).map(|seen| seen.count).sum()
    }

    /// A remark on the first cell that has one of `shapes`.
    fn remark(&self, shapes: &[Shape], say: impl Fn(&str) -> String) -> Option<Remark> {
        let first = self.seen(shapes).min_by_key(|seen| seen.first_line)?;
        Some((first.first_line, say(&first.first_cell)))
    }
}
