//! Commands rest on process groups and `poll`, so other systems than Unix refuse them.

use std::sync::Arc;

use cypherflow::{AnyTask, ExpressionParser, ParseError, Spec, Submission, Variables};

use super::{ManifestError, Text, Watch, schema};

const UNSUPPORTED: &str = "a `command` needs Linux, macOS or another Unix; on Windows, use WSL";

pub(super) enum Pool {}
pub(super) enum CommandParser {}

pub(super) fn task(
    text: &Text,
    _: &schema::Task,
    command: &schema::Words,
    _: Spec,
    _: Variables,
) -> Result<(AnyTask, Arc<Pool>), ManifestError> {
    Err(text.blame(command, UNSUPPORTED))
}

pub(super) fn parser(
    text: &Text,
    parser: &schema::Parser,
) -> Result<(CommandParser, Arc<Pool>), ManifestError> {
    Err(text.blame(&parser.command, UNSUPPORTED))
}

impl Pool {
    pub fn watch(&self) -> Arc<Watch> {
        match *self {}
    }

    pub fn version(&self) -> &[(String, String)] {
        match *self {}
    }

    pub fn stop_all<'a>(_: impl Iterator<Item = &'a Self>) {}
}

impl ExpressionParser for CommandParser {
    fn name(&self) -> &str {
        match *self {}
    }

    fn parse(&self, _: &str) -> Result<Submission, ParseError> {
        match *self {}
    }
}
