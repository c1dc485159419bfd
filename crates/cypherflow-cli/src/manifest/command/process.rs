//! One process of a command, and the exchange of lines with it.
//!
//! One thread serves all three pipes and blocks on none of them, so a process can write any amount to
//! any of them at any time.

use std::{
    io::{self, PipeReader, PipeWriter, Read, Write},
    mem,
    process::Child,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use cypherflow::ScratchDir;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, ioctl_fionbio, ioctl_fionread},
};

use super::{group::Group, program::Program};
use crate::manifest::watch::Edition;

const LINE_BYTES: usize = 64 << 20;
/// How much of standard error is kept for one exchange: its end.
const LOG_BYTES: usize = 32 << 10;
/// How much of that goes into the reason for a failure.
const REASON_BYTES: usize = 2000;
/// No pipe holds more by default, so one read takes all that has been written.
const PIPE_BYTES: usize = 64 << 10;
/// How often to ask whether it has ended, since a child of its own may hold the pipes open.
const PULSE: Duration = Duration::from_millis(100);
/// How long it has to exit by itself, once its input or its output is closed.
pub(super) const GRACE: Duration = Duration::from_millis(500);

pub(super) struct Process {
    child: Child,
    pub group: Arc<Group>,
    stdin: Option<PipeWriter>,
    /// The far end of its input, which tells whether a call was ever read.
    unread: PipeReader,
    stdout: PipeReader,
    stderr: Option<PipeReader>,
    buffer: Box<[u8]>,
    pub edition: Edition,
    pub has_answered: bool,
    pub exchange: Exchange,
    _scratch: Option<ScratchDir>,
}

/// Lines on their way to a process, and what has come back.
#[derive(Default)]
pub(super) struct Exchange {
    pub request: Vec<u8>,
    sent: usize,
    expected: usize,
    /// There may be more than were expected.
    pub lines: Vec<Vec<u8>>,
    /// The start of the next line.
    rest: Vec<u8>,
    log: Vec<u8>,
    /// How much of the log has been passed on.
    told: usize,
    pub fault: Option<Fault>,
}

/// Why a process is of no more use.
pub(super) enum Fault {
    /// It ended with none of the request read.
    Absent(String),
    Died(String),
    Broken(String),
}

impl Process {
    pub fn start(
        program: &Program,
        edition: Edition,
        scratch: Option<ScratchDir>,
    ) -> io::Result<Self> {
        let ((unread, stdin), (stdout, out), (stderr, err)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        ioctl_fionbio(&stdin, true)?;
        ioctl_fionbio(&stderr, true)?;
        let mut command = program.command();
        command.envs(scratch.iter().map(|scratch| ("CYPHERFLOW_SCRATCH", scratch.path())));
        let (group, child) =
            Group::start(command.stdin(unread.try_clone()?).stdout(out).stderr(err))?;
        Ok(Self {
            child,
            group: group.into(),
            stdin: Some(stdin),
            unread,
            stdout,
            stderr: Some(stderr),
            buffer: vec![0; PIPE_BYTES].into(),
            edition,
            has_answered: false,
            exchange: Exchange::default(),
            _scratch: scratch,
        })
    }

    /// Starts an exchange in which `request` is to be answered by so many lines.
    pub fn begin(&mut self, request: Vec<u8>, expected: usize) {
        self.exchange = Exchange { request, expected, ..Exchange::default() };
        if self.has_answered {
            // Whatever it has written since its last answer would pass for the next one.
            self.exchange.fault = self.listen(Duration::ZERO).err();
            if let Some(stray) = self.exchange.surplus(0) {
                self.exchange.fault = Some(Fault::Broken(stray));
                self.exchange.lines.clear();
            }
        }
    }

    /// Carries the exchange on until it is over, or `patience` has run out. Says whether it is over.
    pub fn advance(&mut self, patience: Duration) -> bool {
        let start = Instant::now();
        while self.exchange.fault.is_none() && self.exchange.lines.len() < self.exchange.expected {
            let Some(left) = patience.checked_sub(start.elapsed()) else { return false };
            self.exchange.fault = self.send().and_then(|()| self.listen(left.min(PULSE))).err();
        }
        // What it wrote before its answer or its death may have come since the last look.
        self.read_log();
        true
    }

    fn send(&mut self) -> Result<(), Fault> {
        let Exchange { request, sent, .. } = &mut self.exchange;
        if let Some(stdin) = self.stdin.as_mut().filter(|_| *sent < request.len()) {
            *sent += unless_later(stdin.write(&request[*sent..]))?.unwrap_or(0);
        }
        Ok(())
    }

    fn listen(&mut self, wait: Duration) -> Result<(), Fault> {
        let is_sending = self.exchange.sent < self.exchange.request.len();
        let mut pipes = Vec::with_capacity(3);
        pipes.push(PollFd::new(&self.stdout, PollFlags::IN));
        pipes.extend(self.stderr.iter().map(|stderr| PollFd::new(stderr, PollFlags::IN)));
        pipes.extend(
            self.stdin
                .iter()
                .filter(|_| is_sending)
                .map(|stdin| PollFd::new(stdin, PollFlags::OUT)),
        );
        match poll(&mut pipes, Timespec::try_from(wait).ok().as_ref()) {
            Err(Errno::INTR) => return Ok(()),
            polled => polled.map_err(io::Error::from)?,
        };
        let is_ready = |at: usize| pipes.get(at).is_some_and(|pipe| !pipe.revents().is_empty());
        let (has_output, has_log) = (is_ready(0), is_ready(1));
        if has_log {
            self.read_log();
        }
        if has_output {
            return match unless_later(self.stdout.read(&mut self.buffer))? {
                Some(0) => Err(self.death()),
                count => self.exchange.hear(&self.buffer[..count.unwrap_or(0)]),
            };
        }
        // It may have answered and ended since the poll.
        if !wait.is_zero()
            && self.child.try_wait()?.is_some()
            && ioctl_fionread(&self.stdout) == Ok(0)
        {
            return Err(self.death());
        }
        Ok(())
    }

    fn read_log(&mut self) {
        let Some(stderr) = &mut self.stderr else { return };
        match unless_later(stderr.read(&mut self.buffer)) {
            Ok(Some(0)) | Err(_) => self.stderr = None,
            Ok(count) => {
                let Exchange { log, told, .. } = &mut self.exchange;
                log.extend_from_slice(&self.buffer[..count.unwrap_or(0)]);
                *told = told.saturating_sub(log.drain(..log.len().saturating_sub(LOG_BYTES)).len());
            }
        }
    }

    fn death(&mut self) -> Fault {
        let how = match self.wait_until(Instant::now() + GRACE) {
            Some(status) => format!("the command ended before it had answered ({status})"),
            None => "the command closed its standard output before it had answered".into(),
        };
        // A last line needs no ending.
        if self.exchange.rest.ends_with(b"}") || self.exchange.rest.ends_with(b"]") {
            self.exchange.lines.push(mem::take(&mut self.exchange.rest));
        }
        let is_unread = ioctl_fionread(&self.unread) == Ok(self.exchange.sent as u64);
        if is_unread && self.exchange.lines.is_empty() {
            Fault::Absent(how)
        } else {
            Fault::Died(how)
        }
    }

    /// Tells it that no more calls will come.
    pub fn close(&mut self) {
        self.stdin = None;
    }

    pub fn wait_until(&mut self, deadline: Instant) -> Option<std::process::ExitStatus> {
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => thread::sleep(Duration::from_millis(1)),
                status => return status.ok().flatten(),
            }
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.group.kill();
        // It may have left the group.
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl Exchange {
    fn hear(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.rest.extend_from_slice(piece);
            if self.rest.len() > LINE_BYTES {
                let limit = LINE_BYTES >> 20;
                return Err(Fault::Broken(format!(
                    "the command's answer is longer than {limit} MiB, the limit; return large data as a file"
                )));
            }
            if piece.ends_with(b"\n") {
                let line = mem::take(&mut self.rest);
                self.lines.extend((!line.trim_ascii().is_empty()).then_some(line));
            }
        }
        Ok(())
    }

    /// The standard error that has not been passed on yet: whole lines, until the exchange `is_over`.
    pub fn news(&mut self, is_over: bool) -> String {
        let news = &self.log[self.told..];
        let lines = news.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let news = if is_over { news } else { &news[..lines] };
        self.told += news.len();
        String::from_utf8_lossy(news).into()
    }

    /// `problem`, followed by the last lines of standard error.
    pub fn with_log(&self, problem: &str) -> String {
        let log = String::from_utf8_lossy(&self.log[self.log.len().saturating_sub(REASON_BYTES)..]);
        match log.trim_end() {
            "" => problem.into(),
            end => format!("{problem}; standard error:\n{end}"),
        }
    }

    /// A complaint, if the process has written more than so many lines.
    pub fn surplus(&self, lines: usize) -> Option<String> {
        let more = self.lines.get(lines).unwrap_or(&self.rest).trim_ascii();
        let is_more = self.lines.len() >= lines && !more.is_empty();
        is_more.then(|| super::answer::stray(more, "each call has exactly one line for its answer"))
    }
}

/// `None` if the operation has to be tried again.
fn unless_later(result: io::Result<usize>) -> io::Result<Option<usize>> {
    use io::ErrorKind::{Interrupted, WouldBlock};
    match result {
        Err(error) if matches!(error.kind(), Interrupted | WouldBlock) => Ok(None),
        other => other.map(Some),
    }
}

impl Fault {
    pub fn problem(&self) -> &str {
        let (Self::Absent(problem) | Self::Died(problem) | Self::Broken(problem)) = self;
        problem
    }
}

impl From<io::Error> for Fault {
    fn from(cause: io::Error) -> Self {
        Self::Broken(format!("cannot talk to the command: {cause}"))
    }
}
