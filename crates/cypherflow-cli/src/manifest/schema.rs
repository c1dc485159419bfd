//! The keys of a manifest.

use std::{
    collections::BTreeMap,
    num::{NonZeroU32, NonZeroUsize},
    time::Duration,
};

use serde::Deserialize;
use toml::Spanned;

pub(super) type Word = Spanned<String>;
pub(super) type Words = Spanned<Vec<Word>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Declared {
    #[serde(default)]
    pub task: Vec<Task>,
    #[serde(default)]
    pub parser: Vec<Parser>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that starts with [[task]]")]
pub(super) struct Task {
    pub name: Word,
    pub output: Word,
    pub computed_when: Word,
    /// Sorted, so that the order in which they are written is no part of a cache key.
    pub inputs: BTreeMap<String, Input>,

    pub compute: Option<Word>,
    pub expand: Option<Word>,
    pub params: Option<Word>,
    pub command: Option<Words>,
    pub env: Option<Spanned<BTreeMap<String, Word>>>,
    pub inherit_env: Option<Words>,
    pub secret_env: Option<Words>,
    pub files: Option<Words>,
    pub batch: Option<Spanned<NonZeroUsize>>,
    pub pipeline: Option<Spanned<NonZeroUsize>>,

    pub version: Option<String>,
    pub config: Option<toml::Value>,
    #[serde(default)]
    pub priority: i64,
    #[serde(default)]
    pub volatile: bool,
    pub timeout: Option<Time>,
    pub retries: Option<u32>,
    pub backoff: Option<Time>,
    pub concurrency: Option<NonZeroUsize>,
    pub rate: Option<Rate>,
    pub ttl: Option<Time>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { path = \"(a)-[r:IN]->(out)\" }")]
pub(super) struct Input {
    pub path: Word,
    #[serde(default)]
    pub cardinality: Cardinality,
    pub fireable_when: Option<Word>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cardinality {
    #[default]
    One,
    Optional,
    Many,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table that starts with [[parser]]")]
pub(super) struct Parser {
    pub name: Word,
    pub command: Words,
    pub env: Option<Spanned<BTreeMap<String, Word>>>,
    pub inherit_env: Option<Words>,
    pub secret_env: Option<Words>,
    pub files: Option<Words>,
    pub timeout: Option<Time>,
}

/// Text with a unit, or a number of seconds.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Time(pub Duration);

/// `"100/min"` or `"5/2s"`, or a number of calls in a second.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Rate {
    pub calls: NonZeroU32,
    pub per: Time,
}

impl TryFrom<toml::Value> for Time {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let time = match value {
            toml::Value::String(text) => humantime::parse_duration(&text).ok(),
            toml::Value::Integer(seconds) => seconds.try_into().ok().map(Duration::from_secs),
            toml::Value::Float(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            _ => None,
        };
        let expected = r#"expected a time above zero, such as "250ms", "30s", "5min" or "7days""#;
        time.filter(|time| !time.is_zero()).map(Self).ok_or(expected)
    }
}

impl TryFrom<toml::Value> for Rate {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let text = value.as_str().unwrap_or_default().to_owned();
        let text = value.as_integer().map_or(text, |calls| format!("{calls}/s"));
        let rate = text.split_once('/').and_then(|(calls, per)| {
            let one = if per.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
            let per = Time::try_from(toml::Value::String([one, per.trim()].concat())).ok()?;
            Some(Self { calls: calls.trim().parse().ok()?, per })
        });
        rate.ok_or(r#"expected calls for each length of time, such as "10/s", "600/min" or "1/5s""#)
    }
}
