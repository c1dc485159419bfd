//! Where a command prints, which may be in another process.

use std::{
    fmt::Display,
    io::{self, BufWriter, Write},
};

use serde::{Deserialize, Serialize};

use super::printable;

/// Shows what a command prints, in order.
pub(crate) trait Console {
    fn write(&self, stream: Stream, bytes: &[u8]) -> io::Result<()>;
    fn cue(&self, cue: Cue) -> io::Result<()>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Output,
    Errors,
}

/// What only the process with the terminal can do. A table of rows is laid out there because it is
/// held whole, which a server must not be made to do.
#[derive(Serialize, Deserialize)]
pub(crate) enum Cue {
    TableHeader(Vec<String>),
    TableRow(Vec<String>),
    TableEnd,
    ClearBar,
}

/// One of a console's streams, which the caller must flush to learn of errors.
pub(crate) type Writer<'a> = BufWriter<Unbuffered<'a>>;

pub(crate) struct Unbuffered<'a>(&'a dyn Console, Stream);

impl dyn Console + '_ {
    pub fn writer(&self, stream: Stream) -> Writer<'_> {
        BufWriter::with_capacity(1 << 16, Unbuffered(self, stream))
    }

    pub fn out(&self) -> Writer<'_> {
        self.writer(Stream::Output)
    }

    /// Writes a message on standard error. If that fails, there is nowhere left to say so.
    pub fn tell(&self, message: impl Display) {
        let lines: String = message.to_string().lines().map(|it| printable(it) + "\n").collect();
        Unbuffered(self, Stream::Errors).write_all(lines.as_bytes()).ok();
    }
}

impl Write for Unbuffered<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(1 << 20)];
        self.0.write(self.1, bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
