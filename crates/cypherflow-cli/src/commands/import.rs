//! `import`: stores the rows of files as facts, all or nothing.

use std::path::{Path, PathBuf};

use clap::{ArgAction, ArgMatches, Command, builder::NonEmptyStringValueParser, value_parser};
use cypherflow::Symbol;
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site};
use crate::{
    arguments::{one_of, option, switch},
    error::Error,
    import::{self, FileType, KeyColumn, Options, Source},
    notation::by_extension,
    output::{self, Cue, Format},
    session::Session,
};

pub(super) fn describe(command: Command) -> Command {
    let files = clap::Arg::new("FILE").required(true).num_args(1..);
    let name = |flag, value| option(flag, value).value_parser(NonEmptyStringValueParser::new());
    let end = |flag| option(flag, "COLUMN=LABEL.KEY").value_parser(parse_key_column);
    let csv = [
        option("column", "NAME:TYPE")
            .action(ArgAction::Append)
            .value_parser(parse_column)
            .help("Read a column as if its header were this, as in zip:string"),
        option("separator", "CHAR")
            .value_parser(parse_separator)
            .help("What separates cells [default: the comma, semicolon or tab that fits]"),
        option("skip", "LINES")
            .value_parser(value_parser!(u64))
            .help("Skip this many lines above the header"),
        switch("decimal-comma").help("Read 1,5 as one and a half"),
    ];
    command
        .about("Store the rows of JSON Lines or CSV files as facts, all or nothing")
        .args([
            files.value_parser(value_parser!(PathBuf)).help("The files; - reads standard input"),
            option("as", "TYPE")
                .value_parser(one_of(&FileType::NAMES[..2]))
                .help("The files' type [default: by their extensions]"),
            name("label", "LABEL")
                .action(ArgAction::Append)
                .conflicts_with("from")
                .help("Make each plain row a node with this label"),
            name("type", "TYPE").help("The type of relationships whose rows name none"),
            end("from")
                .requires("to")
                .help("Make each row a relationship, from the node with this key"),
            end("to").requires("from").help("The node where that relationship ends"),
        ])
        .args(csv.map(|flag| flag.help_heading("CSV options")))
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let paths = matches.get_many::<PathBuf>("FILE").into_iter().flatten();
    let source = |path: &PathBuf| Source::new(path, file_type(matches, path)?);
    let end = |flag| matches.get_one(flag).cloned();
    let import = Import {
        sources: paths.map(source).collect::<Result<_, _>>()?,
        labels: matches.get_many("label").into_iter().flatten().cloned().collect(),
        rel_type: matches.get_one("type").cloned(),
        ends: end("from").zip(end("to")),
        columns: matches.get_many("column").into_iter().flatten().cloned().collect(),
        separator: matches.get_one("separator").copied(),
        skip: matches.get_one("skip").copied().unwrap_or(0),
        decimal_comma: matches.get_flag("decimal-comma"),
    };
    session.perform(Job::Import(import), Occasion::Last)
}

/// The files, and their [`Options`] with the names as text.
#[derive(Serialize, Deserialize)]
pub(crate) struct Import {
    pub sources: Vec<Source>,
    labels: Vec<String>,
    rel_type: Option<String>,
    ends: Option<(End, End)>,
    columns: Vec<(String, String)>,
    separator: Option<u8>,
    skip: u64,
    decimal_comma: bool,
}

/// A column, a label and a key.
type End = [String; 3];

impl Import {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        let end =
            |[column, label, key]: End| KeyColumn { column, label: label.into(), key: key.into() };
        let options = Options {
            labels: self.labels.into_iter().collect(),
            rel_type: self.rel_type.map(Symbol::from),
            ends: self.ends.map(|(from, to)| (end(from), end(to))),
            columns: self.columns,
            separator: self.separator,
            skip: self.skip,
            decimal_comma: self.decimal_comma,
        };
        let (report, console) = (import::load(site, &self.sources, &options)?, site.console);
        console.cue(Cue::ClearBar)?;
        report.notes.iter().for_each(|note| console.tell(format_args!("note: {note}")));
        if site.format == Format::Table {
            return Ok(output::print_changes(console, site.format, &report.stats)?);
        }
        let counts = [report.stats.nodes_created, report.stats.relationships_created];
        let row = counts.map(|count| cypherflow::Value::Integer(count as i64));
        let columns = ["nodes", "relationships"].map(String::from);
        Ok(output::print_row(console, site.format, &columns, &row)?)
    }
}

fn file_type(matches: &ArgMatches, path: &Path) -> Result<FileType, Error> {
    let chosen = matches.get_one("as").copied().or_else(|| by_extension(FileType::NAMES, path));
    chosen.ok_or_else(|| {
        if path == "-" {
            return Error::BadInput("standard input needs --as csv or --as jsonl".into());
        }
        let path = path.display();
        Error::BadInput(format!(
            "`{path}` is not named like a CSV or JSON Lines file; if it is one, add --as csv or --as jsonl"
        ))
    })
}

fn parse_key_column(text: &str) -> Result<End, &'static str> {
    let parts =
        text.rsplit_once('=').and_then(|(column, node)| Some((column, node.split_once('.')?)));
    let (column, (label, key)) = parts.ok_or("expected something like friend=Person.name")?;
    Ok([column, label, key].map(String::from))
}

fn parse_column(text: &str) -> Result<(String, String), &'static str> {
    let (name, suffix) = text.rsplit_once(':').ok_or("expected something like zip:string")?;
    Ok((name.into(), suffix.into()))
}

fn parse_separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[separator] if !b"\"\r\n".contains(&separator) => Ok(separator),
        _ => Err("expected one ASCII character, or `tab`"),
    }
}
