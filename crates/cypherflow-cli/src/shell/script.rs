//! Gathers lines into statements and colon commands.

use cypherflow::split_statements;

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Statement(String),
    Command { name: String, argument: String },
}

/// The lines of a statement that has not ended yet.
#[derive(Default)]
pub(crate) struct Script(String);

impl Script {
    /// Takes a line with its ending, and returns the steps that it completes.
    pub fn push(&mut self, line: &str) -> Vec<Step> {
        let trimmed = line.trim();
        // Within a statement, a line may well start with the colon of a label.
        let mut steps = if trimmed.starts_with(':') { self.statements() } else { Vec::new() };
        if trimmed.starts_with(':') && self.0.is_empty() {
            let command = trimmed.trim_end_matches(';');
            let (name, argument) = command.split_once(char::is_whitespace).unwrap_or((command, ""));
            steps.push(Step::Command {
                name: name.to_lowercase(),
                argument: argument.trim().into(),
            });
            return steps;
        }
        self.0 += line;
        // Splitting after every line would take quadratic time on a long statement.
        if trimmed.ends_with(';') {
            steps.extend(self.statements());
        }
        steps
    }

    /// Takes out the statements that have ended.
    pub fn statements(&mut self) -> Vec<Step> {
        let (statements, rest) = split_statements(&self.0);
        let steps = statements.into_iter().map(|text| Step::Statement(text.into())).collect();
        self.0.drain(..self.0.len() - rest.len());
        steps
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What is left at the end of the input, where the last `;` is optional.
    pub fn finish(mut self) -> Vec<Step> {
        let mut steps = self.statements();
        steps.extend((!self.is_empty()).then_some(Step::Statement(self.0)));
        steps
    }
}
