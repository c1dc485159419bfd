//! An expression parser that is a command.

use std::{sync::Arc, time::Duration};

use cypherflow::{ExpressionParser, ParseError, Submission, Value};
use parking_lot::Mutex;

use super::{
    answer::{self, Object},
    pool::{Pool, Wait},
    program::Launch,
};
use crate::manifest::{ManifestError, Text, cypher::params_of, schema};

/// Parsing cannot be cancelled, so it always has a limit.
const TIMEOUT: Duration = Duration::from_secs(30);

pub(in crate::manifest) struct CommandParser {
    name: String,
    pool: Arc<Pool>,
    timeout: Duration,
    /// One expression at a time, so that many clients cannot start as many processes.
    turn: Mutex<()>,
}

pub(in crate::manifest) fn parser(
    text: &Text,
    parser: &schema::Parser,
) -> Result<(CommandParser, Arc<Pool>), ManifestError> {
    let schema::Parser { name, command, env, inherit_env, secret_env, files, timeout } = parser;
    let launch = Launch { command, env, inherit_env, secret_env, files, is_pinned: false };
    let pool = Pool::new(launch.resolve(text)?);
    let (name, timeout) = (name.get_ref().clone(), timeout.map_or(TIMEOUT, |time| time.0));
    Ok((CommandParser { name, pool: Arc::clone(&pool), timeout, turn: Mutex::new(()) }, pool))
}

type Parsed = Result<Submission, ParseError>;

impl ExpressionParser for CommandParser {
    fn name(&self) -> &str {
        &self.name
    }

    fn parse(&self, expression: &str) -> Parsed {
        let failure = |problem| {
            ParseError::breakdown(format!("the parser `{}` failed: {problem}", self.name))
        };
        self.ask(expression).map_err(failure)?
    }

    fn blocks(&self) -> bool {
        true
    }
}

impl CommandParser {
    fn ask(&self, expression: &str) -> Result<Parsed, String> {
        let request = format!("{}\n", serde_json::json!({ "expression": expression })).into_bytes();
        let _turn = self.turn.lock();
        let asked = self.pool.ask(request, 1, None, Wait::Blocking(self.timeout));
        let (process, exchange) = pollster::block_on(asked)?;
        let parsed = match (exchange.lines.first(), &exchange.fault) {
            (Some(line), _) => answer::parse(line, |value| read(value, expression)),
            (None, fault) => Err(fault.as_ref().map_or("no answer", |it| it.problem()).into()),
        };
        let parsed = parsed.and_then(|parsed| exchange.surplus(1).map_or(Ok(parsed), Err));
        if parsed.is_ok() && exchange.fault.is_none() {
            self.pool.give_back(process);
        }
        parsed.map_err(|problem| exchange.with_log(&problem))
    }
}

fn read(value: Value, expression: &str) -> Result<Parsed, String> {
    let expected = "expected `cypher` and `params`, or `error`, `start` and `end`";
    let mut object = Object::new(value)?;
    let (cypher, params, error) =
        (object.text("cypher")?, object.map("params")?, object.text("error")?);
    let mut offset = |key| {
        let characters = object.take(key, "a count of characters", |value| value.to().ok())?;
        let bytes =
            |count| expression.char_indices().nth(count).map_or(expression.len(), |at| at.0);
        Ok::<_, String>(characters.map(bytes))
    };
    let (start, end) = (offset("start")?, offset("end")?);
    object.finish(expected)?;
    match (cypher, error) {
        (Some(cypher), None) => {
            Ok(Ok(Submission::cypher(cypher).params(params_of(&params.unwrap_or_default()))))
        }
        (None, Some(error)) => {
            let error = ParseError::new(error.as_str());
            Ok(Err(start
                .into_iter()
                .fold(error, |error, start| error.at(start..end.unwrap_or(start)))))
        }
        _ => Err(expected.into()),
    }
}
