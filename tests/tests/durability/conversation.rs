//! The other end of `probe converse`.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use cypherflow_tests::Answer;
use serde_json::Value;

pub struct Conversation {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Conversation {
    pub fn start(mut command: Command) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), child }
    }

    pub fn process_id(&self) -> u32 {
        self.child.id()
    }

    pub fn send(&mut self, request: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{}", request.replace('\n', " ")).unwrap();
    }

    /// The next request to be answered and its answer, unless the process has ended.
    pub fn receive(&mut self) -> Option<(usize, Value)> {
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        line.ends_with('\n').then(|| serde_json::from_str(&line).unwrap())
    }

    pub fn ask(&mut self, request: &str) -> Value {
        self.send(request);
        self.receive().expect("the process has ended").1
    }

    pub fn run(&mut self, cypher: &str) -> Answer {
        serde_json::from_value(self.ask(&format!("run {cypher}"))).unwrap()
    }

    /// `kill -9`. What it had replied can still be received.
    pub fn kill(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.kill();
    }
}
