//! `import`: stores the rows of files as facts, all or nothing.

use std::path::{Path, PathBuf};

use clap::{ArgAction, ArgMatches, Command, builder::NonEmptyStringValueParser, value_parser};
use cypherflow::Symbol;

use crate::{
    arguments::{one_of, option, switch},
    error::Error,
    import::{self, FileType, KeyColumn, Options, Source},
    notation::by_extension,
    output::{self, Format},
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
    let end = |flag| matches.get_one::<KeyColumn>(flag).cloned();
    let options = Options {
        labels: matches.get_many::<String>("label").into_iter().flatten().cloned().collect(),
        rel_type: matches.get_one::<String>("type").map(|name| Symbol::new(name)),
        ends: end("from").zip(end("to")),
        columns: matches.get_many("column").into_iter().flatten().cloned().collect(),
        separator: matches.get_one("separator").copied(),
        skip: matches.get_one("skip").copied().unwrap_or(0),
        decimal_comma: matches.get_flag("decimal-comma"),
    };
    let paths = matches.get_many::<PathBuf>("FILE").into_iter().flatten();
    let source = |path: &PathBuf| Source::new(path, file_type(matches, path)?);
    let sources = paths.map(source).collect::<Result<Vec<_>, _>>()?;

    let report = import::load(&session.engine, &sources, &options, &session.interrupts.catch())?;
    report.notes.iter().for_each(|note| output::tell(format_args!("note: {note}")));
    if session.format == Format::Table {
        return Ok(output::print_changes(session.format, &report.stats)?);
    }
    let counts = [report.stats.nodes_created, report.stats.relationships_created];
    let row = counts.map(|count| cypherflow::Value::Integer(count as i64));
    Ok(output::print_row(session.format, &["nodes", "relationships"].map(String::from), &row)?)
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

fn parse_key_column(text: &str) -> Result<KeyColumn, &'static str> {
    let parts =
        text.rsplit_once('=').and_then(|(column, node)| Some((column, node.split_once('.')?)));
    let (column, (label, key)) = parts.ok_or("expected something like friend=Person.name")?;
    Ok(KeyColumn { column: column.into(), label: label.into(), key: key.into() })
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
