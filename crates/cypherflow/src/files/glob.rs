//! Finding the paths that a glob matches, through an [`Access`].

use std::{
    collections::BTreeSet,
    io::{self, ErrorKind},
};

use cypherflow_store::Stop;
use foldhash::HashSet;
use glob::{MatchOptions, Pattern};

use super::{
    FileError,
    access::{Access, is_no_match},
};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];
const MAX_LENGTH: usize = 4096;
const MAX_ALTERNATIVES: usize = 1024;
/// How many matches and folders one glob may come upon.
const MAX_PATHS: usize = 1_000_000;
/// As in a shell, a wildcard does not match a leading dot.
const OPTIONS: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

enum Segment {
    Name(String),
    Pattern(Pattern),
    /// `**`, which follows no link and so meets no cycle.
    Folders,
}

/// The paths that may be matching files, in the order of their bytes.
pub(super) fn candidates(
    access: &Access,
    glob: &str,
    stop: Stop,
) -> Result<Vec<String>, FileError> {
    let fixed = &glob[..glob.find(WILDCARDS).unwrap_or(glob.len())];
    let (start, rest) = glob.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
    let patterns = parse(rest).map_err(FileError::at(glob))?;
    // A misspelt folder must not pass for an empty one.
    access.folder(start).map_err(FileError::at(glob))?;
    let mut found = BTreeSet::new();
    for segments in patterns {
        let mut walk = Walk { access, segments, seen: HashSet::default(), due: Vec::new() };
        walk.reach(start.into(), 0);
        while let Some((path, at)) = walk.due.pop().filter(|_| !stop()) {
            if at == walk.segments.len() {
                found.insert(path);
            } else if let Err(error) = walk.step(&path, at)
                && !is_no_match(&error)
            {
                return Err(FileError::at(if path.is_empty() { glob } else { &path })(error));
            }
            if walk.seen.len().max(found.len()) > MAX_PATHS {
                let why = format!("it comes upon more than {MAX_PATHS} files and folders");
                return Err(FileError::at(glob)(io::Error::other(why)));
            }
        }
    }
    Ok(found.into_iter().collect())
}

struct Walk<'a> {
    access: &'a Access,
    segments: Vec<Segment>,
    /// Paths, each with the number of segments that it has matched.
    seen: HashSet<(String, usize)>,
    due: Vec<(String, usize)>,
}

impl Walk<'_> {
    fn reach(&mut self, path: String, at: usize) {
        if self.seen.insert((path.clone(), at)) {
            self.due.push((path, at));
        }
    }

    fn step(&mut self, folder: &str, at: usize) -> io::Result<()> {
        let slash = if folder.is_empty() || folder.ends_with('/') { "" } else { "/" };
        let child = |name: &str| [folder, slash, name].concat();
        if let Segment::Name(name) = &self.segments[at] {
            self.reach(child(name), at + 1);
            return Ok(());
        }
        for entry in self.access.folder(folder)?.entries()? {
            let entry = entry?;
            let name = entry.file_name();
            let text = name.to_string_lossy();
            let next = match &self.segments[at] {
                Segment::Pattern(pattern) if pattern.matches_with(&text, OPTIONS) => at + 1,
                Segment::Folders if !text.starts_with('.') && entry.file_type()?.is_dir() => at,
                _ => continue,
            };
            let not_text = || io::Error::other(format!("the name {name:?} is not UTF-8"));
            self.reach(child(name.to_str().ok_or_else(not_text)?), next);
        }
        if matches!(self.segments[at], Segment::Folders) {
            self.reach(folder.into(), at + 1);
        }
        Ok(())
    }
}

/// The segments of each alternative.
fn parse(glob: &str) -> io::Result<Vec<Vec<Segment>>> {
    if glob.len() > MAX_LENGTH {
        return Err(malformed(format!("a glob has at most {MAX_LENGTH} bytes")));
    }
    let (mut due, mut parsed) = (vec![glob.to_owned()], Vec::new());
    while let Some(text) = due.pop() {
        match braces(&text) {
            Some((before, choices, after)) => {
                due.extend(choices.split(',').map(|choice| [before, choice, after].concat()));
            }
            None => parsed.push(segments(&text)?),
        }
        if due.len() + parsed.len() > MAX_ALTERNATIVES {
            return Err(malformed(format!("a glob has at most {MAX_ALTERNATIVES} alternatives")));
        }
    }
    Ok(parsed)
}

/// The text before, in and after the first innermost pair of braces with a comma.
fn braces(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices('}').find_map(|(close, _)| {
        let (before, choices) = text[..close].rsplit_once('{')?;
        let is_list = choices.contains(',') && !choices.contains('}') && !before.ends_with('[');
        is_list.then(|| (before, choices, &text[close + 1..]))
    })
}

fn segments(glob: &str) -> io::Result<Vec<Segment>> {
    if glob.is_empty() || glob.ends_with('/') {
        return Err(malformed("it can match only folders; end it with `*` or `**`"));
    }
    let segment = |text: &str| match text {
        "**" => Ok(Segment::Folders),
        _ if text.contains(WILDCARDS) => {
            Pattern::new(text).map(Segment::Pattern).map_err(|mistake| malformed(mistake.msg))
        }
        _ => Ok(Segment::Name(text.into())),
    };
    let everything = (glob.rsplit('/').next() == Some("**")).then_some("*");
    glob.split('/').filter(|text| !text.is_empty()).chain(everything).map(segment).collect()
}

fn malformed(why: impl Into<String>) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, why.into())
}
