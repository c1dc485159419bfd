//! This process's own standard output and standard error.

use std::{
    cell::RefCell,
    io::{self, IsTerminal, Write},
};

use super::{Console, Cue, Stream, Table};
use crate::ProgressBar;

#[derive(Default)]
pub(crate) struct Terminal<'a> {
    /// Takes the place of standard output.
    file: Option<RefCell<&'a mut dyn Write>>,
    /// Cleared before anything else reaches the screen.
    bar: Option<ProgressBar>,
    table: RefCell<Option<Table>>,
}

impl<'a> Terminal<'a> {
    pub fn new(file: Option<&'a mut dyn Write>, bar: ProgressBar) -> Self {
        Self { file: file.map(RefCell::new), bar: Some(bar), table: RefCell::default() }
    }

    fn clear_bar(&self) {
        self.bar.iter().for_each(ProgressBar::finish);
    }
}

impl Console for Terminal<'_> {
    fn write(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let send = |out: &mut dyn Write| out.write_all(bytes).and_then(|()| out.flush());
        match (stream, &self.file) {
            (Stream::Output, Some(file)) => send(*file.borrow_mut()),
            (Stream::Output, None) => {
                if io::stdout().is_terminal() {
                    self.clear_bar();
                }
                send(&mut io::stdout().lock())
            }
            (Stream::Errors, _) => {
                self.clear_bar();
                send(&mut io::stderr())
            }
        }
    }

    fn cue(&self, cue: Cue) -> io::Result<()> {
        let mut table = self.table.borrow_mut();
        match cue {
            Cue::TableHeader(header) => *table = Some(Table::new(header)),
            Cue::TableRow(row) => table.iter_mut().for_each(|table| table.push(&row)),
            Cue::TableEnd => {
                let mut out = (self as &dyn Console).out();
                table.take().iter().try_for_each(|table| table.write(&mut out))?;
                out.flush()?;
            }
            Cue::ClearBar => self.clear_bar(),
        }
        Ok(())
    }
}
