//! The flags that commands share, and the reading of a command line.

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use clap::{
    Arg, ArgAction, ArgMatches, Command,
    builder::{PossibleValuesParser, TypedValueParser},
    error::{ContextKind, ContextValue, ErrorKind},
    value_parser,
};
use cypherflow::{Params, Value};

use crate::{error::Error, json, output::Format, text};

/// The id of the expression or statement that a command takes.
const TEXT: &str = "cypherflow-text";

/// Reads a command line. An expression may start with a minus, but clap would then take a misspelt
/// flag for one too, so that is allowed only once the line has turned out to need it.
pub(crate) fn parse(program: Command, words: &[OsString]) -> Result<ArgMatches, clap::Error> {
    match program.clone().try_get_matches_from(words) {
        Err(error) if stumbled_on_expression(&error, words) => {
            let allow =
                |arg: Arg| if arg.get_id() == TEXT { arg.allow_hyphen_values(true) } else { arg };
            program.mut_subcommands(|command| command.mut_args(allow)).try_get_matches_from(words)
        }
        matches => matches,
    }
}

fn stumbled_on_expression(error: &clap::Error, words: &[OsString]) -> bool {
    let Some(ContextValue::String(start)) = error.get(ContextKind::InvalidArg) else {
        return false;
    };
    let is_flag = |word: &str| {
        let name = word.trim_start_matches('-').split('=').next().unwrap_or_default();
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_')
    };
    let mut words = words.iter().filter_map(|word| word.to_str());
    error.kind() == ErrorKind::UnknownArgument
        && words.any(|word| word.starts_with(start) && !is_flag(word))
}

/// The flags of every command.
pub(crate) struct Common {
    /// `None` keeps everything in memory.
    pub folder: Option<PathBuf>,
    pub format: Format,
}

impl Common {
    pub fn describe(service: &str) -> [Arg; 4] {
        let flags = [
            option("data", "DIR")
                .value_parser(value_parser!(PathBuf))
                .help(format!("The data folder [default: .cypherflow/{service}]")),
            switch("memory").help("Keep nothing on disk"),
            option("format", "FORMAT")
                .value_parser(one_of(Format::NAMES))
                .default_value("table")
                .help("How to print rows"),
            option("name", "NAME")
                .value_parser(folder_name)
                .help("The service's name, which names its default data folder"),
        ];
        flags.map(|flag| flag.global(true).help_heading("Common options"))
    }

    pub fn read(matches: &ArgMatches, service: &str) -> Result<Self, Error> {
        let name = matches.get_one::<String>("name").map_or(service, String::as_str);
        // Clap misses a conflict between flags on either side of the subcommand.
        let folder = match (matches.get_one::<PathBuf>("data"), matches.get_flag("memory")) {
            (Some(_), true) => {
                return Err(Error::BadInput("--data and --memory cannot be used together".into()));
            }
            (Some(folder), false) => Some(folder.clone()),
            (None, false) => Some(Path::new(".cypherflow").join(name)),
            (None, true) => None,
        };
        Ok(Self { folder, format: matches.get_one("format").copied().unwrap_or_default() })
    }
}

fn folder_name(name: &str) -> Result<String, &'static str> {
    let is_plain = Path::new(name).file_name().is_some_and(|last| last == name);
    is_plain.then(|| name.into()).ok_or("a name is not a path; use --data to choose a folder")
}

/// `--name VALUE`.
pub(crate) fn option(name: &'static str, value: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value)
}

/// `--name`, with no value.
pub(crate) fn switch(name: &'static str) -> Arg {
    Arg::new(name).long(name).action(ArgAction::SetTrue)
}

/// The choice with this name, in any letter case.
pub(crate) fn named<T: Copy>(choices: &[(&str, T)], name: &str) -> Option<T> {
    choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(name)).map(|choice| choice.1)
}

/// Reads a flag's value as one of `choices`.
pub(crate) fn one_of<T: Copy + Send + Sync>(
    choices: &'static [(&'static str, T)],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(choices.iter().map(|choice| choice.0))
        .try_map(|name| named(choices, &name).ok_or("it is not one of the choices"))
}

pub(crate) fn text_argument(name: &'static str, what: &str) -> Arg {
    Arg::new(TEXT).value_name(name).required(true).help(format!("{what}; - reads standard input"))
}

pub(crate) fn read_text(matches: &ArgMatches) -> Result<String, Error> {
    let given = matches.get_one::<String>(TEXT).cloned().unwrap_or_default();
    if given != "-" {
        return Ok(given);
    }
    let mut read = io::read_to_string(text::decode(io::stdin()))
        .map_err(|cause| Error::Read { file: text::STANDARD_INPUT.into(), cause })?;
    read.truncate(read.trim_end_matches(['\r', '\n']).len());
    Ok(read)
}

pub(crate) fn param_argument() -> Arg {
    option("param", "K=V")
        .action(ArgAction::Append)
        .value_parser(parse_param)
        .help("Set the parameter $K: to JSON if V is JSON, and otherwise to text")
}

pub(crate) fn read_params(matches: &ArgMatches) -> Params {
    matches.get_many::<(String, Value)>("param").into_iter().flatten().cloned().collect()
}

pub(crate) fn parse_param(assignment: &str) -> Result<(String, Value), String> {
    let named = assignment.split_once('=').filter(|(name, _)| !name.trim().is_empty());
    let (name, text) = named.ok_or("expected a name, `=` and a value")?;
    let value = if json::is_json(text) { json::parse(text)? } else { text.into() };
    Ok((name.trim().into(), value))
}
