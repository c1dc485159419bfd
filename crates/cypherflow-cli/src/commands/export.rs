//! `export`: writes a graph to a file.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command, value_parser};
use serde::{Deserialize, Serialize};

use super::{Job, Occasion, Site};
use crate::{
    arguments::{one_of, option},
    error::Error,
    export::{self, FileType, Part},
    notation::by_extension,
    output::Format,
    session::Session,
};

pub(super) fn describe(command: Command) -> Command {
    command.about("Write a graph as JSON Lines, CSV, GraphML or DOT").args([
        Arg::new("FILE")
            .value_parser(value_parser!(PathBuf))
            .help("The file to write [default: standard output]"),
        option("graph", "GRAPH")
            .value_parser(one_of(Part::NAMES))
            .default_value("facts")
            .help("What to write; experience is facts and results"),
        option("as", "TYPE")
            .value_parser(one_of(FileType::NAMES))
            .help("The file's type [default: by its extension, or jsonl on standard output]"),
    ])
}

pub(super) fn execute(session: &Session, matches: &ArgMatches) -> Result<(), Error> {
    let path = matches.get_one::<PathBuf>("FILE").map(PathBuf::as_path).filter(|&path| path != "-");
    let file_type = match (matches.get_one("as"), path) {
        (Some(&chosen), _) => chosen,
        (None, Some(path)) => {
            by_extension(FileType::NAMES, path).ok_or_else(|| unknown_type(path))?
        }
        (None, None) if session.format() == Format::Csv => FileType::Csv,
        (None, None) => FileType::JsonLines,
    };
    let part = matches.get_one("graph").copied().unwrap_or(Part::Facts);
    let job = Job::Export(Export { part, file_type });
    match path {
        Some(path) => {
            export::replace(path, |file| session.perform_into(job, Occasion::Last, Some(file)))
        }
        None => session.perform(job, Occasion::Last),
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Export {
    part: Part,
    file_type: FileType,
}

impl Export {
    pub(super) fn perform(self, site: &Site<'_>) -> Result<(), Error> {
        export::write(site, self.part, self.file_type)
    }
}

fn unknown_type(path: &Path) -> Error {
    let path = path.display();
    Error::BadInput(format!("the name `{path}` gives no type; add --as jsonl, csv, graphml or dot"))
}
