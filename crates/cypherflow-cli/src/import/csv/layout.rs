//! Where a file's table starts, and what separates its cells.

use std::io::Read;

use super::records::{Cells, Records};
use crate::{
    ProgressBar,
    error::Error,
    import::{Options, Source, Span},
    text::Lines,
};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How many rows are looked at to choose the separator.
const SAMPLE: usize = 20;

/// A CSV file that can be read several times.
pub(super) struct Sheet<'a> {
    source: &'a Source,
    file: Span,
    skip: u64,
    pub separator: u8,
}

impl<'a> Sheet<'a> {
    pub fn open(source: &'a Source, options: &Options, bar: &ProgressBar) -> Result<Self, Error> {
        let file = source.open_seekable(bar)?;
        let mut sheet = Self { source, file, skip: options.skip, separator: b',' };
        let declared = sheet.declared_separator()?;
        sheet.skip += u64::from(declared.is_some());
        sheet.separator = match options.separator.or(declared) {
            Some(separator) => separator,
            None => sheet.choose_separator()?,
        };
        Ok(sheet)
    }

    /// The rows from the header on.
    pub fn records(&self, bar: &ProgressBar) -> Result<Records<'_>, Error> {
        Ok(Records::new(self.lines(bar.counting(self.bytes()?))?, self.separator))
    }

    fn bytes(&self) -> Result<impl Read + use<>, Error> {
        self.file.read().map_err(|cause| self.source.unreadable(cause))
    }

    fn lines<'s>(&'s self, bytes: impl Read + 's) -> Result<Lines<'s>, Error> {
        let mut lines = Lines::new(&self.source.name, bytes);
        while lines.number() < self.skip && lines.next()?.is_some() {}
        Ok(lines)
    }

    /// Excel's convention: a first line such as `sep=;`.
    fn declared_separator(&self) -> Result<Option<u8>, Error> {
        let mut lines = self.lines(self.bytes()?)?;
        let line = lines.next()?.unwrap_or_default().trim_end_matches(['\r', '\n']);
        Ok(match line.trim_matches('"').as_bytes() {
            [word @ .., separator] if word.eq_ignore_ascii_case(b"sep=") => Some(*separator),
            _ => None,
        })
    }

    fn choose_separator(&self) -> Result<u8, Error> {
        let fits = SEPARATORS.map(|separator| self.fit(separator));
        let best = fits.iter().max().copied().unwrap_or_default();
        let mut fitting = SEPARATORS.into_iter().zip(fits).filter(|(_, fit)| *fit == best);
        match (fitting.next(), fitting.next()) {
            (Some((one, _)), Some((other, _))) if best.is_even_table => {
                let [one, other] = [one, other].map(char::from);
                let problem = format!(
                    "either {one:?} or {other:?} could separate the cells; add --separator"
                );
                Err(Error::at(&self.source.name, self.skip + 1, problem))
            }
            (first, _) => Ok(first.map_or(b',', |(separator, _)| separator)),
        }
    }

    /// What is wrong with the file is left for the real reading to report.
    fn fit(&self, separator: u8) -> Fit {
        let Ok(lines) = self.bytes().and_then(|bytes| self.lines(bytes)) else {
            return Fit::default();
        };
        let (mut records, mut cells) = (Records::new(lines, separator), Cells::default());
        let width = || records.next(&mut cells).is_ok_and(|found| found).then(|| cells.len());
        let mut widths = Vec::from_iter(std::iter::from_fn(width).take(SAMPLE));
        let header_width = widths.first().copied().unwrap_or(1);
        let is_even_table = header_width > 1 && widths.iter().all(|&width| width == header_width);
        widths.sort_unstable();
        let usual_width = widths.get(widths.len() / 2).copied().unwrap_or(1);
        Fit { is_even_table, header_width, usual_width }
    }
}

/// How well a separator suits a file; greater is better.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_even_table: bool,
    header_width: usize,
    /// Decides under a title, so that such a file is not read as one column.
    usual_width: usize,
}
