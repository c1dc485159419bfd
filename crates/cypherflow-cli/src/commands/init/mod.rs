//! `init`: writes a small project.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::{error::Error, manifest};

pub(crate) const NAME: &str = "init";

const FILES: [(&str, &str); 2] =
    [(manifest::DEFAULT, include_str!("cypherflow.toml")), ("words.py", include_str!("words.py"))];

const TRY: &str = "CREATE (t:Text {text: 'to be or not to be'}) RETURN t.words, t.commonest";

pub(crate) fn describe(command: Command) -> Command {
    let folder = Arg::new("folder").value_name("DIR").value_parser(value_parser!(PathBuf));
    command
        .about("Write a small project: a manifest and a Python task")
        .arg(folder.help("Where to write it [default: the current folder]"))
}

pub(crate) fn execute(service: &str, matches: &ArgMatches) -> Result<(), Error> {
    let folder = matches.get_one::<PathBuf>("folder");
    let place = folder.map_or(Path::new(""), PathBuf::as_path);
    let files = FILES.map(|(name, text)| (place.join(name), text));
    if let Some((path, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        let problem = format!("{} exists already, so nothing was written", path.display());
        return Err(Error::BadInput(problem));
    }
    for (path, text) in &files {
        let write = || File::create_new(path)?.write_all(text.as_bytes());
        let written = fs::create_dir_all(place).and_then(|()| write());
        written.map_err(|cause| Error::Write { file: path.display().to_string(), cause })?;
    }
    let [manifest, script] = files.each_ref().map(|(path, _)| path.display());
    let there = if folder.is_some() { " in that folder" } else { "" };
    let next = format!("{service} run --parser cypher \"{TRY}\"");
    Ok(writeln!(io::stdout(), "Wrote {manifest} and {script}. Try this{there}:\n  {next}")?)
}
