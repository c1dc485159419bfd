//! The line editor: history, input over several lines, and completion.

use std::{cell::OnceCell, path::PathBuf};

use cypherflow::GraphName;
use rustyline::{
    Behavior, CompletionType, Config, Context,
    completion::Completer,
    error::ReadlineError,
    highlight::Highlighter,
    hint::Hinter,
    history::FileHistory,
    validate::{ValidationContext, ValidationResult, Validator},
};

use super::{Names, Script, Step, complete::complete};
use crate::{
    commands::{Job, Occasion},
    error::Error,
    output,
    session::Session,
};

const HISTORY_FILE: &str = "shell-history";
const HISTORY_LENGTH: usize = 1000;

pub(crate) struct Editor<'a> {
    lines: rustyline::Editor<Helper<'a>, FileHistory>,
    session: &'a Session,
    history: Option<PathBuf>,
}

impl<'a> Editor<'a> {
    /// History is kept in the data folder, if there is one.
    pub fn new(session: &'a Session) -> Result<Self, Error> {
        let config = Config::builder()
            .max_history_size(HISTORY_LENGTH)?
            .completion_type(CompletionType::List)
            // The prompt then stays on the screen when the rows go to a file.
            .behavior(Behavior::PreferTerm)
            .build();
        let mut lines = rustyline::Editor::with_config(config)?;
        let history = session.folder().map(|folder| folder.join(HISTORY_FILE));
        if let Some(path) = history.as_ref().filter(|path| path.exists())
            && let Err(cause) = lines.load_history(path)
        {
            output::tell(format_args!("note: cannot read {}: {cause}", path.display()));
        }
        Ok(Self { lines, session, history })
    }

    /// The steps of the next complete input, or `None` after Ctrl-D.
    pub fn read(&mut self, graph: GraphName) -> Result<Option<Vec<Step>>, Error> {
        self.lines.set_helper(Some(Helper {
            session: self.session,
            graph,
            names: OnceCell::new(),
        }));
        let prompt = format!("{graph:?}> ").to_lowercase();
        let mut input = String::new();
        // A terminal that cannot edit gives one line at a time, without asking the validator.
        loop {
            match self.lines.readline(if input.is_empty() { prompt.as_str() } else { "" }) {
                Ok(text) => input += &(text + "\n"),
                Err(ReadlineError::Interrupted) => return Ok(Some(Vec::new())),
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(error.into()),
            }
            if let Some(steps) = steps_of(&input) {
                self.remember(input.trim_end())?;
                return Ok(Some(steps));
            }
        }
    }

    fn remember(&mut self, input: &str) -> Result<(), Error> {
        if self.lines.add_history_entry(input)?
            && let Some(path) = &self.history
            && let Err(cause) = self.lines.append_history(path)
        {
            output::tell(format_args!("note: cannot write {}: {cause}", path.display()));
            self.history = None;
        }
        Ok(())
    }
}

impl From<ReadlineError> for Error {
    fn from(error: ReadlineError) -> Self {
        Self::Other(error.into())
    }
}

/// `None` if the last statement has not ended.
fn steps_of(input: &str) -> Option<Vec<Step>> {
    let mut script = Script::default();
    let mut steps = Vec::from_iter(input.split_inclusive('\n').flat_map(|line| script.push(line)));
    steps.extend(script.statements());
    script.is_empty().then_some(steps)
}

/// Serves one input, so that it completes the names that the graph has by then.
struct Helper<'a> {
    session: &'a Session,
    graph: GraphName,
    /// Finding the names reads the whole graph, so it waits for a Tab that needs them.
    names: OnceCell<Names>,
}

impl Completer for Helper<'_> {
    type Candidate = String;

    fn complete(
        &self,
        input: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let read = || {
            // If a server has gone, the next statement will say so.
            let mut json = Vec::new();
            self.session
                .perform_into(Job::Names(self.graph), Occasion::Shell, Some(&mut json))
                .ok();
            serde_json::from_slice(&json).unwrap_or_default()
        };
        Ok(complete(&input[..cursor], || self.names.get_or_init(read)))
    }
}

impl Validator for Helper<'_> {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let steps = steps_of(context.input());
        Ok(steps.map_or(ValidationResult::Incomplete, |_| ValidationResult::Valid(None)))
    }
}

impl Hinter for Helper<'_> {
    type Hint = String;
}

impl Highlighter for Helper<'_> {}

impl rustyline::Helper for Helper<'_> {}
