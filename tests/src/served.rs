//! A service's `serve`, as a real process on free loopback ports.

use std::{
    fs,
    io::{BufRead, BufReader, Read},
    process::{Child, ChildStdout, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::NamedTempFile;
use ureq::{Agent, Body, http::Response};

use crate::{Finished, Sandbox};

/// Only keeps a broken test from hanging.
const PATIENCE: Duration = Duration::from_secs(120);

/// A process in the background. Dropping it kills it.
#[derive(Debug)]
pub struct Running {
    child: Child,
    stdout: BufReader<ChildStdout>,
    stderr: NamedTempFile,
}

/// A server that is ready. Dropping it kills it.
#[derive(Debug)]
pub struct Served {
    /// Its process.
    pub process: Running,
    /// Such as `http://127.0.0.1:40123`; empty if that is off.
    pub http: String,
    /// Such as `bolt://127.0.0.1:40124`; empty if that is off.
    pub bolt: String,
    /// Such as `grpc://127.0.0.1:40125`; empty if that is off.
    pub grpc: String,
}

/// Returns once `has_happened` does, and panics if it never does.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

impl Sandbox {
    /// Starts `serve` with these arguments, on free ports unless they say otherwise.
    #[track_caller]
    pub fn serve(&self, arguments: &[&str]) -> Served {
        Served::start(self.command(&[&["serve"], arguments].concat()))
    }
}

impl Running {
    /// Starts `command`.
    pub fn start(mut command: Command) -> Self {
        let stderr = NamedTempFile::new().unwrap();
        command.stdout(Stdio::piped()).stderr(stderr.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        Self { stdout: BufReader::new(child.stdout.take().unwrap()), child, stderr }
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// The next line of its standard output, without the ending.
    #[track_caller]
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        assert!(self.stdout.read_line(&mut line).unwrap() > 0, "it has ended: {}", self.stderr());
        line.trim_end().into()
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.stderr.path()).unwrap()).into()
    }

    /// Waits until it has written `text` to standard error.
    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        wait_until(&format!("it says {text:?}"), || self.stderr().contains(text));
    }

    /// Sends it a signal.
    #[cfg(unix)]
    pub fn signal(&self, signal: crate::Signal) {
        use rustix::process::{Pid, kill_process};
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for its end, which must not be a signal or a panic.
    #[track_caller]
    pub fn finish(mut self) -> Finished {
        let mut stdout = String::new();
        self.stdout.read_to_string(&mut stdout).unwrap();
        let (status, stderr) = (self.child.wait().unwrap(), self.stderr());
        Finished::checked(&"the process", status, stdout, stderr)
    }

    /// Waits until a signal has ended it.
    pub fn wait_until_killed(mut self) {
        crate::wait_until("it has ended", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), None, "{}", self.stderr());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl Served {
    /// Starts a `serve` command, adding a free port for each protocol that it does not mention, and
    /// waits until it is ready.
    #[track_caller]
    pub fn start(mut command: Command) -> Self {
        let are_on = ["--http", "--bolt", "--grpc"].map(|flag| {
            let given = command.get_args().skip_while(|&word| word != flag).nth(1);
            given.map(|address| address != "off").unwrap_or_else(|| {
                command.args([flag, "0"]);
                true
            })
        });
        let mut process = Running::start(command);
        let mut address = |is_on: bool, label: &str| {
            let line = if is_on { process.line() } else { label.into() };
            line.strip_prefix(label).unwrap_or_else(|| panic!("it printed {line:?}")).to_owned()
        };
        let (http, bolt) = (address(are_on[0], "HTTP  "), address(are_on[1], "Bolt  "));
        let grpc = address(are_on[2], "gRPC  ");
        Self { process, http, bolt, grpc }
    }

    /// The status and the JSON of a GET.
    #[track_caller]
    pub fn get(&self, path: &str) -> (u16, Value) {
        read(agent().get(format!("{}{path}", self.http)).call().unwrap())
    }

    /// The status and the JSON of a POST.
    #[track_caller]
    pub fn post(&self, path: &str, body: Value) -> (u16, Value) {
        read(agent().post(format!("{}{path}", self.http)).send_json(body).unwrap())
    }

    /// Sends SIGTERM, and checks that it ends well.
    #[cfg(unix)]
    #[track_caller]
    pub fn stop(self) -> Finished {
        self.process.signal(crate::Signal::TERM);
        let finished = self.process.finish();
        assert_eq!(finished.status, 0, "{finished:?}");
        finished
    }

    /// Ends it as `kill -9` does.
    pub fn kill(self) {}
}

fn agent() -> Agent {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false);
    config.timeout_global(Some(PATIENCE)).build().into()
}

#[track_caller]
fn read(mut response: Response<Body>) -> (u16, Value) {
    (response.status().as_u16(), response.body_mut().read_json().unwrap())
}
