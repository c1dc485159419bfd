//! The flags that commands share, and the reading of a command line.

use std::{
    env,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{
    Arg, ArgAction, ArgMatches, Command,
    builder::{PossibleValuesParser, TypedValueParser},
    error::{ContextKind, ContextValue, ErrorKind},
    value_parser,
};
use cypherflow::{GraphName, Params, Value};
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use crate::{
    Manifest, cluster, error::Error, json, manifest, output::Format, remote::Credentials, text,
};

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
    /// The service's name.
    pub name: String,
    pub place: Place,
    pub cluster: Option<cluster::Settings>,
    pub format: Format,
    pub credentials: Credentials,
    /// The digest of the manifest, once one is loaded.
    pub manifest: Option<String>,
}

/// Where the data is.
pub(crate) enum Place {
    Memory,
    Folder(PathBuf),
    Server(Uri),
}

impl Common {
    pub fn describe(service: &str) -> impl Iterator<Item = Arg> {
        let flags = [
            option("data", "DIR").value_parser(value_parser!(PathBuf)).help(format!(
                "The data folder [default: .cypherflow/{service}, or {service}@<cluster> there]"
            )),
            switch("memory").help("Keep nothing on disk"),
            option("tasks", "FILE").value_parser(value_parser!(PathBuf)).help(format!(
                "A manifest of tasks [default: {}, if it exists]",
                manifest::DEFAULT
            )),
            option("format", "FORMAT")
                .value_parser(one_of(Format::NAMES))
                .default_value("table")
                .help("How to print rows"),
            option("name", "NAME")
                .value_parser(folder_name)
                .help("The service's name, which names its default data folder"),
            option("url", "URL")
                .value_parser(parse_url)
                .help("Use the server at this address [env: CYPHERFLOW_URL]"),
        ];
        let flags = flags.into_iter().chain(Credentials::describe());
        let flags = flags.map(|flag| flag.global(true).help_heading("Common options"));
        flags.chain(cluster::Settings::describe())
    }

    /// Only a command that `may_be_client` heeds the variable that names a server.
    pub fn read(
        matches: &ArgMatches,
        service: &str,
        command: &str,
        may_be_client: bool,
    ) -> Result<Self, Error> {
        let names_cluster = cluster::Settings::is_given(matches);
        let name = matches.get_one::<String>("name");
        let url = env::var("CYPHERFLOW_URL").ok();
        let url =
            url.filter(|url| may_be_client && name.is_none() && !names_cluster && !url.is_empty());
        let name = name.map_or(service, String::as_str);
        let given = [
            ("--data", matches.get_one("data").cloned().map(Place::Folder)),
            ("--memory", matches.get_flag("memory").then_some(Place::Memory)),
            ("--url", matches.get_one("url").cloned().map(Place::Server)),
        ];
        // Clap misses a conflict between flags on either side of the subcommand.
        let mut given = given.into_iter().filter_map(|(flag, place)| Some((flag, place?)));
        let place = match (given.next(), given.next(), url) {
            (Some((flag, _)), Some((other, _)), _) => return Err(Error::conflict(flag, other)),
            (Some((flag, Place::Server(_))), ..) if !may_be_client => {
                return Err(Error::conflict(command, flag));
            }
            (Some((flag, Place::Server(_))), ..) if names_cluster => {
                return Err(Error::conflict("--nats", flag));
            }
            (Some((_, place)), ..) => Some(place),
            (None, _, Some(url)) => Some(Place::Server(
                parse_url(&url).map_err(|it| Error::BadInput(format!("CYPHERFLOW_URL: {it}")))?,
            )),
            (None, _, None) => None,
        };
        let cluster = match place {
            Some(Place::Server(_)) => cluster::Settings::refuse_stray(matches).map(|()| None)?,
            _ => cluster::Settings::read(matches, name)?,
        };
        let suffix = cluster.as_ref().map(|it| format!("@{}", it.name)).unwrap_or_default();
        let default = || Place::Folder(Path::new(".cypherflow").join(format!("{name}{suffix}")));
        let format = matches.get_one("format").copied().unwrap_or_default();
        Ok(Self {
            name: name.into(),
            place: place.unwrap_or_else(default),
            cluster,
            format,
            credentials: Credentials::read(matches),
            manifest: None,
        })
    }

    /// Loads the manifest that was named, or else the default one if there is one.
    pub fn load_manifest(&mut self, matches: &ArgMatches) -> Result<Option<Manifest>, Error> {
        let default = Path::new(manifest::DEFAULT);
        let manifest = match (matches.get_one::<PathBuf>("tasks"), &self.place) {
            (Some(_), Place::Server(_)) => {
                return Err(Error::conflict("--tasks", "a server's URL"));
            }
            (Some(named), _) => Manifest::load(named)?,
            (None, Place::Memory | Place::Folder(_)) if default.symlink_metadata().is_ok() => {
                Manifest::load(default)?
            }
            (None, _) => return Ok(None),
        };
        self.manifest = Some(manifest.digest());
        Ok(Some(manifest))
    }
}

fn parse_url(text: &str) -> Result<Uri, &'static str> {
    let expected = "expected the address of a server's HTTP, such as http://localhost:4000";
    let url = match text.trim() {
        port if port.parse::<u16>().is_ok() => format!("http://127.0.0.1:{port}"),
        url if url.contains("://") => url.into(),
        address => format!("http://{address}"),
    };
    let url: Uri = url.parse().or(Err(expected))?;
    let (authority, host) = url.authority().map(|it| (it.as_str(), it.host())).ok_or(expected)?;
    if authority.contains('@') {
        return Err("give the token with --token-file or CYPHERFLOW_TOKEN, not in the address");
    }
    // `Uri` drops a port that is out of range, which would leave the default one.
    let is_whole = !host.is_empty() && (authority == host || url.port().is_some());
    let is_http = matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none();
    if is_whole && is_http { Ok(url) } else { Err(expected) }
}

/// [`GraphName`] for serde.
#[derive(Serialize, Deserialize)]
#[serde(remote = "GraphName")]
pub(crate) enum Graph {
    Experience,
    Submissions,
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

pub(crate) fn parse_size(text: &str) -> Result<u64, &'static str> {
    let size = parse_size::parse_size(text).ok().filter(|&size| size > 0);
    size.ok_or("expected a size such as 65536, 500kB or 8MiB")
}

pub(crate) fn parse_time(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let time = seconds.and_then(|it| Duration::try_from_secs_f64(it).ok());
    time.or_else(|| humantime::parse_duration(text).ok())
        .ok_or("expected a number of seconds, or a time such as 500ms or 2m")
}

pub(crate) fn preview_argument() -> Arg {
    switch("dry-run").visible_alias("preview").help("Only say what would go")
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
