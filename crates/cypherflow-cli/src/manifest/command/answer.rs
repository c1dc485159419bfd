//! The lines that a command answers with.

use std::{collections::HashSet, path::Path, sync::Arc};

use cypherflow::{ArcStr, File, Files, Map, Output, Properties, Submission, TaskError, Value};

use super::call::LOCAL;
use crate::manifest::cypher::params_of;

/// A task's answer to one call.
pub(super) enum Answer {
    /// With `expand`, the values are its parameters. `files` has paths in place of more values.
    Done {
        values: Map,
        files: Map,
        expand: Option<Submission>,
    },
    Failed {
        error: ArcStr,
        retry: bool,
    },
}

/// The complaint about a line that is no answer.
pub(super) fn stray(line: &[u8], why: &str) -> String {
    const QUOTED: usize = 200;
    let line = line.trim_ascii();
    let more = if line.len() > QUOTED { "…" } else { "" };
    let start = String::from_utf8_lossy(&line[..line.len().min(QUOTED)]);
    format!(
        "the command wrote `{start}{more}` to standard output, which is no answer: {why}. \
         Messages belong on standard error"
    )
}

/// Reads a line as JSON, and then with `read`.
pub(super) fn parse<T>(
    line: &[u8],
    read: impl FnOnce(Value) -> Result<T, String>,
) -> Result<T, String> {
    let text = str::from_utf8(line).map_err(|_| "it is not UTF-8".to_owned());
    let value = text.and_then(|text| {
        crate::json::parse(text.trim_ascii().trim_start_matches('\u{feff}')).map_err(|problem| {
            let is_not_finite = ["`NaN", "`Infinity"].iter().any(|word| problem.contains(word));
            if is_not_finite { "JSON has no NaN or Infinity".into() } else { problem }
        })
    });
    value.and_then(read).map_err(|why| stray(line, &why))
}

/// A JSON object, all of whose keys must be taken. Null stands for a key that is left out.
pub(super) struct Object(Map);

impl Object {
    pub fn new(value: Value) -> Result<Self, String> {
        match value {
            Value::Map(map) => Ok(Self(Arc::unwrap_or_clone(map))),
            _ => Err("expected a JSON object".into()),
        }
    }

    pub fn take<T>(
        &mut self,
        key: &str,
        expected: &str,
        read: impl FnOnce(Value) -> Option<T>,
    ) -> Result<Option<T>, String> {
        let value = self.0.remove(key).filter(|value| !value.is_null());
        value
            .map(|value| read(value).ok_or_else(|| format!("`{key}` must be {expected}")))
            .transpose()
    }

    pub fn text(&mut self, key: &str) -> Result<Option<ArcStr>, String> {
        self.take(key, "a string", |value| value.as_str().map(Into::into))
    }

    pub fn map(&mut self, key: &str) -> Result<Option<Map>, String> {
        self.take(key, "an object", |value| Some(Self::new(value).ok()?.0))
    }

    pub fn finish(self, expected: &str) -> Result<(), String> {
        self.0.keys().next().map_or(Ok(()), |key| Err(format!("unknown key `{key}`; {expected}")))
    }
}

impl Answer {
    pub fn read(value: Value) -> Result<Self, String> {
        let expected = "expected one of `properties`, `expand` and `error`";
        let mut object = Object::new(value)?;
        let (properties, files) = (object.map("properties")?, object.map("files")?);
        let (expand, error) = (object.map("expand")?, object.text("error")?);
        let retry = object.take("retry", "true or false", |value| value.to().ok())?;
        object.finish(expected)?;
        let (values, expand) = match (properties, expand, error) {
            (None, None, Some(error)) => {
                return Ok(Self::Failed { error, retry: retry == Some(true) });
            }
            (Some(properties), None, None) => (properties, None),
            (None, None, None) if files.is_some() => (Map::new(), None),
            (None, Some(expand), None) => {
                let mut object = Object(expand);
                let (expression, parser) = (object.text("expression")?, object.text("parser")?);
                let params = object.map("params")?.unwrap_or_default();
                object.finish("`expand` has `expression`, `parser` and `params`")?;
                let expression = expression.ok_or("`expand` needs an `expression`")?;
                (params, Some(Submission::parsed_by(parser.unwrap_or("cypher".into()), expression)))
            }
            _ => return Err(expected.into()),
        };
        Ok(Self::Done { values, files: files.unwrap_or_default(), expand })
    }

    /// The answers to a batch of `size` calls: a list, or one error for all.
    pub fn read_batch(value: Value, size: usize) -> Result<Vec<Self>, String> {
        match value.as_list() {
            Some(items) if items.len() == size => items.iter().cloned().map(Self::read).collect(),
            Some(items) => Err(format!("it has {} items for a batch of {size} calls", items.len())),
            None => match Self::read(value) {
                Ok(Self::Failed { error, retry }) => Ok(Vec::from_iter(
                    (0..size).map(|_| Self::Failed { error: error.clone(), retry }),
                )),
                _ => Err("a batch is answered by a list, with an item for each call".into()),
            },
        }
    }

    pub fn has_files(&self) -> bool {
        matches!(self, Self::Done { files, .. } if !files.is_empty())
    }

    /// Refuses a path that two calls return, since one has overwritten the other's file.
    pub fn check_distinct(answers: &[Self]) -> Result<(), String> {
        fn visit<'a>(paths: &'a Value, seen: &mut HashSet<&'a str>) -> Result<(), String> {
            match paths {
                Value::String(path) if !seen.insert(path) => {
                    Err(format!("it returns the file {path} twice"))
                }
                Value::List(items) => items.iter().try_for_each(|item| visit(item, seen)),
                _ => Ok(()),
            }
        }
        let mut seen = HashSet::new();
        answers.iter().try_for_each(|answer| match answer {
            Self::Done { files, .. } => {
                files.values().try_for_each(|paths| visit(paths, &mut seen))
            }
            Self::Failed { .. } => Ok(()),
        })
    }

    /// Stores the files that it returns, whose relative paths start at `folder`. `failure` makes the
    /// error of one that failed.
    pub fn into_output(
        self,
        store: &Files,
        folder: &Path,
        failure: impl FnOnce(&str, bool) -> TaskError,
    ) -> Result<Output, TaskError> {
        let (mut values, files, expand) = match self {
            Self::Failed { error, retry } => return Err(failure(&error, retry)),
            Self::Done { values, files, expand } => (values, files, expand),
        };
        values.values_mut().for_each(forget_local_paths);
        for (name, paths) in files {
            if values.insert(name.clone(), adopt(&paths, store, folder)?).is_some() {
                return Err(format!("the command gave both a value and a file for `{name}`").into());
            }
        }
        Ok(match expand {
            Some(submission) => Output::expand(submission.params(params_of(&values)))?,
            None => Properties::try_from_map(&values).map_err(|error| error.to_string())?.into(),
        })
    }
}

fn adopt(paths: &Value, store: &Files, folder: &Path) -> Result<Value, TaskError> {
    match paths {
        Value::String(path) => Ok(store.adopt(folder.join(path.as_str()))?.into()),
        Value::List(items) => items.iter().map(|item| adopt(item, store, folder)).collect(),
        _ => Err(format!("`files` holds paths and lists of paths, not {paths}").into()),
    }
}

/// A command may hand a file back as it got it, but a path on this machine is no part of a result.
fn forget_local_paths(value: &mut Value) {
    let is_file = File::of(value).is_some();
    match value {
        Value::List(items) => Arc::make_mut(items).iter_mut().for_each(forget_local_paths),
        Value::Map(map) => {
            let map = Arc::make_mut(map);
            if is_file {
                map.remove(LOCAL);
            }
            map.values_mut().for_each(forget_local_paths);
        }
        _ => {}
    }
}
