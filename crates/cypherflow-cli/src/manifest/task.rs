//! From a `[[task]]` to a task.

use std::sync::Arc;

use cypherflow::{AnyTask, Input, Map, Spec, SpecPart, Value};
use toml::Spanned;

use super::{
    ManifestError, Pool, Text, command, cypher,
    schema::{Cardinality, Rate, Task, Time},
};

pub(super) fn build(
    text: &Text,
    task: &Task,
) -> Result<(AnyTask, Option<Arc<Pool>>), ManifestError> {
    check_keys(text, task)?;
    let spec = spec_of(task);
    let variables = spec.check().map_err(|error| locate(text, task, error))?;
    match (&task.compute, &task.expand, &task.command) {
        (Some(map), None, None) => Ok((cypher::compute(text, map, spec, variables)?, None)),
        (None, Some(statement), None) => {
            Ok((cypher::expand(text, statement, task.params.as_ref(), spec, variables)?, None))
        }
        (None, None, Some(words)) => {
            command::task(text, task, words, spec, variables).map(|(task, pool)| (task, Some(pool)))
        }
        _ => {
            Err(text
                .blame(&task.name, "a task needs exactly one of `compute`, `expand` and `command`"))
        }
    }
}

/// A key that would do nothing is a mistake.
fn check_keys(text: &Text, task: &Task) -> Result<(), ManifestError> {
    let is_command = ("command", task.command.is_some());
    let keys = [
        ("params", task.params.as_ref().map(Spanned::span), ("expand", task.expand.is_some())),
        ("env", task.env.as_ref().map(Spanned::span), is_command),
        ("inherit_env", task.inherit_env.as_ref().map(Spanned::span), is_command),
        ("secret_env", task.secret_env.as_ref().map(Spanned::span), is_command),
        ("files", task.files.as_ref().map(Spanned::span), is_command),
        ("batch", task.batch.as_ref().map(Spanned::span), is_command),
        ("pipeline", task.pipeline.as_ref().map(Spanned::span), is_command),
    ];
    for (key, span, (owner, has_owner)) in keys {
        if let Some(span) = span.filter(|_| !has_owner) {
            return Err(text.at(span, format!("`{key}` is only for a task with `{owner}`")));
        }
    }
    match &task.pipeline {
        Some(depth) if task.batch.is_some() || task.timeout.is_some() || task.rate.is_some() => {
            Err(text.blame(depth, "`pipeline` cannot be used with `batch`, `timeout` or `rate`"))
        }
        _ => Ok(()),
    }
}

fn spec_of(task: &Task) -> Spec {
    let mut spec =
        Spec::new(task.name.get_ref(), task.output.get_ref(), task.computed_when.get_ref());
    for (name, declared) in &task.inputs {
        let mut input = match declared.cardinality {
            Cardinality::One => Input::one(declared.path.get_ref()),
            Cardinality::Optional => Input::optional(declared.path.get_ref()),
            Cardinality::Many => Input::many(declared.path.get_ref()),
        };
        input.fireable_when = declared.fireable_when.clone().map(Spanned::into_inner);
        spec = spec.input(name, input);
    }
    spec.version.clone_from(&task.version);
    spec.volatile = task.volatile;
    spec = spec.priority(task.priority).config(task.config.as_ref().map(value_of));
    spec = task.timeout.into_iter().fold(spec, |spec, Time(time)| spec.timeout(time));
    spec = task.retries.into_iter().fold(spec, Spec::retries);
    spec = task.backoff.into_iter().fold(spec, |spec, Time(time)| spec.backoff(time));
    spec = task.concurrency.into_iter().fold(spec, |spec, most| spec.concurrency(most.get()));
    spec =
        task.rate.into_iter().fold(spec, |spec, Rate { calls, per }| spec.rate(calls.get(), per.0));
    task.ttl.into_iter().fold(spec, |spec, Time(time)| spec.ttl(time))
}

/// Gives the spec a version of these parts, unless the manifest pins one.
pub(super) fn versioned(spec: Spec, parts: impl IntoIterator<Item = (String, String)>) -> Spec {
    if spec.version.is_some() { spec } else { spec.version_of(parts) }
}

fn value_of(toml: &toml::Value) -> Value {
    match toml {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(integer) => (*integer).into(),
        toml::Value::Float(float) => (*float).into(),
        toml::Value::Boolean(boolean) => (*boolean).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => items.iter().map(value_of).collect(),
        toml::Value::Table(table) => {
            Map::from_iter(table.iter().map(|(key, item)| (key.into(), value_of(item)))).into()
        }
    }
}

fn locate(text: &Text, task: &Task, error: cypherflow::Error) -> ManifestError {
    if let cypherflow::Error::Spec { mistake: Some(mistake), .. } = &error {
        let input = |at| task.inputs.values().nth(at);
        let string = match mistake.part {
            SpecPart::Output => Some(&task.output),
            SpecPart::ComputedWhen => Some(&task.computed_when),
            SpecPart::Path(at) => input(at).map(|input| &input.path),
            SpecPart::FireableWhen(at) => input(at).and_then(|input| input.fireable_when.as_ref()),
        };
        if let Some(string) = string {
            return text.blame_within(string, mistake.bytes.clone(), &mistake.problem);
        }
    }
    text.blame(&task.name, error)
}
