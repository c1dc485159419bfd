//! The body of a job's request: how a command writes it, and how a server reads it.

use std::{
    collections::VecDeque,
    io::{self, Read},
    slice,
};

use tempfile::TempPath;

use super::wire::{self, DATA, Greeting, Order};
use crate::{ProgressBar, error::Error, import::Source, interrupt::Interrupt};

const CHUNK: usize = 1 << 18;

/// Reads an order's files only as fast as they are sent.
pub(super) struct Upload<'a> {
    ready: VecDeque<u8>,
    current: Option<(&'a Source, Box<dyn Read>)>,
    rest: slice::Iter<'a, Source>,
    sent: u64,
    greeting: &'a Greeting,
    bar: &'a ProgressBar,
    interrupt: &'a Interrupt<'a>,
    /// Why the body was cut short, of which the server then stores nothing.
    pub failure: Option<Error>,
}

impl<'a> Upload<'a> {
    /// Checks the limits here too, since a refusal in mid-request looks like a broken connection.
    pub fn new(
        order: &'a mut Order,
        greeting: &'a Greeting,
        bar: &'a ProgressBar,
        interrupt: &'a Interrupt<'a>,
    ) -> Result<Self, Error> {
        let mut first = Vec::new();
        wire::put_json(&mut first, order)?;
        greeting.check_order(first.len() as u64)?;
        let files = order.job.files();
        greeting.check_files(files.iter().filter_map(Source::size).sum())?;
        let (ready, rest) = (first.into(), files.iter());
        Ok(Self { ready, current: None, rest, sent: 0, greeting, bar, interrupt, failure: None })
    }

    fn fill(&mut self) -> Result<(), Error> {
        if self.current.is_none() {
            self.current =
                self.rest.next().map(|it| it.open().map(|bytes| (it, bytes))).transpose()?;
        }
        let Some((source, bytes)) = &mut self.current else { return Ok(()) };
        let mut chunk = vec![0; CHUNK];
        let length = bytes.read(&mut chunk).map_err(|cause| source.unreadable(cause))?;
        // Ctrl-C also ends the program that writes a pipe, whose half must not pass for the whole.
        self.interrupt.check()?;
        self.sent += length as u64;
        self.bar.inc(length as u64);
        self.greeting.check_files(self.sent)?;
        self.current.take_if(|_| length == 0);
        let mut frame = Vec::new();
        wire::put(&mut frame, DATA, &chunk[..length])?;
        self.ready = frame.into();
        Ok(())
    }
}

impl Read for Upload<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.is_empty()
            && let Err(failure) = self.fill()
        {
            return Err(io::Error::other(self.failure.insert(failure).to_string()));
        }
        self.ready.read(buffer)
    }
}

/// Reads an order, and its files into temporary ones, so that a slow sender holds up no other write.
pub(super) fn receive(
    body: &mut impl Read,
    greeting: &Greeting,
) -> Result<(Order, Vec<TempPath>), Error> {
    let broken = |cause| Error::Read { file: "the request".into(), cause };
    let (mut json, (_, length)) = (Vec::new(), wire::read_head(body).map_err(broken)?);
    greeting.check_order(length)?;
    wire::read_content(body, length, &mut json).map_err(broken)?;
    let mut order: Order = serde_json::from_slice(&json).map_err(|cause| {
        Error::BadInput(format!("the server does not know this command, or its flags: {cause}"))
    })?;

    let unstored = |cause| Error::Write { file: "the server's temporary file".into(), cause };
    let (mut copies, mut total) = (Vec::new(), 0);
    for source in order.job.files() {
        let mut copy = tempfile::NamedTempFile::with_prefix("cypherflow-").map_err(unstored)?;
        let before = total;
        while let (_, length @ 1..) = wire::read_head(body).map_err(broken)? {
            total += length;
            greeting.check_files(total)?;
            wire::read_content(body, length, copy.as_file_mut()).map_err(unstored)?;
        }
        source.read_from(copy.path(), total - before);
        copies.push(copy.into_temp_path());
    }
    // A request that broke off after its last file was not meant to be carried out either.
    match body.read(&mut [0]).map_err(broken)? {
        0 => Ok((order, copies)),
        _ => Err(Error::BadInput("the request goes on after its last file".into())),
    }
}
