//! A job's console on a server, which passes what is printed to the response.

use std::{cell::RefCell, io};

use tokio::sync::mpsc;

use super::wire::{self, DATA, ERRORS, Report};
use crate::{
    error::Error,
    output::{Console, Cue, Stream},
};

/// The rows of a table are sent once they take this many bytes.
const BATCH: usize = 1 << 16;
/// How many batches may wait for a slow client, before its job waits too.
const BACKLOG: usize = 4;

pub(super) struct Relay {
    frames: RefCell<Vec<u8>>,
    response: mpsc::Sender<Vec<u8>>,
}

impl Relay {
    pub fn new() -> (Self, mpsc::Receiver<Vec<u8>>) {
        let (response, batches) = mpsc::channel(BACKLOG);
        (Self { frames: RefCell::default(), response }, batches)
    }

    pub fn end(self, result: Result<(), Error>) -> io::Result<()> {
        let report = match result {
            Ok(()) => Report::Succeeded,
            Err(Error::Unsuccessful) => Report::Unsuccessful,
            Err(error) => {
                Report::Failed { message: error.to_string(), is_bad_input: error.is_bad_input() }
            }
        };
        wire::put_json(&mut self.frames.borrow_mut(), &report)?;
        self.send()
    }

    fn send(&self) -> io::Result<()> {
        self.response.blocking_send(self.frames.take()).or(Err(io::ErrorKind::BrokenPipe.into()))
    }
}

impl Console for Relay {
    fn write(&self, stream: Stream, bytes: &[u8]) -> io::Result<()> {
        let kind = if stream == Stream::Output { DATA } else { ERRORS };
        wire::put(&mut self.frames.borrow_mut(), kind, bytes)?;
        self.send()
    }

    fn cue(&self, cue: Cue) -> io::Result<()> {
        wire::put_json(&mut self.frames.borrow_mut(), &Report::Cue(cue))?;
        if self.frames.borrow().len() < BATCH { Ok(()) } else { self.send() }
    }
}
