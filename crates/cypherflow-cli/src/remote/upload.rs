//! The body of a job's request: how a command writes it, and how a server reads it.

use std::{
    collections::VecDeque,
    io::{self, Read},
    slice,
    sync::Arc,
};

use cypherflow_server::{ApiError, BodyRoom};
use tokio::sync::OwnedSemaphorePermit;

use super::wire::{self, DATA, Greeting, Order};
use crate::{
    ProgressBar,
    error::Error,
    import::{Source, Span},
    interrupt::Interrupt,
};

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

/// Reads an order, and its files into a temporary one, so that a slow sender holds up no other write.
/// That has no name, so nothing is left of it however the process ends.
pub(super) fn receive(
    body: &mut impl Read,
    greeting: &Greeting,
    room: &BodyRoom,
) -> Result<(Order, Option<OwnedSemaphorePermit>), ApiError> {
    let broken = |cause| Error::Read { file: "the request".into(), cause };
    let (mut json, (_, length)) = (Vec::new(), wire::read_head(body).map_err(broken)?);
    greeting.check_order(length)?;
    let room = room.take(length as usize)?;
    wire::read_content(body, length, &mut json).map_err(broken)?;
    let mut order: Order = serde_json::from_slice(&json).map_err(|cause| {
        Error::BadInput(format!("the server does not know this command, or its flags: {cause}"))
    })?;

    let unstored = |cause| Error::Write { file: "the server's temporary file".into(), cause };
    let (mut copies, mut total) = (None, 0);
    for source in order.job.files() {
        let file = copies.take().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok);
        let (file, start) = (copies.insert(file.map_err(unstored)?), total);
        while let (_, length @ 1..) = wire::read_head(body).map_err(broken)? {
            total += length;
            greeting.check_files(total)?;
            wire::read_content(body, length, file).map_err(unstored)?;
        }
        source.read_from(Span { file: Arc::clone(file), start, length: total - start });
    }
    // A request that broke off after its last file was not meant to be carried out either.
    match body.read(&mut [0]).map_err(broken)? {
        0 => Ok((order, room)),
        _ => Err(ApiError::bad_request("the request goes on after its last file")),
    }
}
