//! A manifest's text, and errors that point into it.

use std::{
    collections::HashSet,
    fmt::Display,
    fs, io,
    ops::Range,
    path::{self, Path, PathBuf},
};

use cypherflow_cypher::{Location, Span, render_span};
use toml::Spanned;

use super::{schema::Declared, survey::Roots, watch::Watch};

/// Why a manifest cannot be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ManifestError {
    /// The file cannot be read as text.
    #[error("cannot read {}: {cause}", file.display())]
    Read {
        /// The manifest.
        file: PathBuf,
        /// Why.
        cause: io::Error,
    },
    /// Something in the file is wrong.
    #[error("{}, line {line}: {problem}\n{excerpt}", file.display())]
    Mistake {
        /// The manifest.
        file: PathBuf,
        /// Counted from 1.
        line: usize,
        /// What is wrong.
        problem: String,
        /// The line, with carets under the place.
        excerpt: String,
    },
}

pub(super) struct Text {
    file: PathBuf,
    /// Absolute. Relative paths start here, and commands run here.
    pub folder: PathBuf,
    pub text: String,
}

impl Text {
    /// The watch starts before the reading, so that no edit can fall between the two.
    pub fn read(file: &Path) -> Result<(Self, Watch), ManifestError> {
        let read = || {
            let path = path::absolute(file)?;
            let folder = path.parent().unwrap_or(&path).to_owned();
            let named = Vec::from_iter(path.is_file().then(|| path.clone()));
            let watch = Watch::new(Roots { folder: folder.clone(), named, ..Roots::default() })?;
            let text = io::read_to_string(crate::text::decode(fs::File::open(&path)?))?;
            // Versions hash the Cypher, which must not differ with the editor that saved it.
            let text = text.replace("\r\n", "\n").replace('\r', "\n");
            Ok((Self { file: file.into(), folder, text }, watch))
        };
        read().map_err(|cause| ManifestError::Read { file: file.into(), cause })
    }

    pub fn parse(&self) -> Result<Declared, ManifestError> {
        let declared: Declared = toml::from_str(&self.text).map_err(|error| {
            self.at(error.span().unwrap_or_default(), error.message().replace(" field `", " key `"))
        })?;
        let (tasks, parsers) = (declared.task.iter(), declared.parser.iter());
        let tasks = tasks.map(|task| ("task", &task.name));
        let mut seen = HashSet::from([("parser", "cypher")]);
        for (kind, name) in tasks.chain(parsers.map(|parser| ("parser", &parser.name))) {
            if !seen.insert((kind, name.get_ref())) {
                return Err(self.blame(name, format!("there is already a {kind} named `{name}`")));
            }
        }
        Ok(declared)
    }

    pub fn blame<T>(&self, value: &Spanned<T>, problem: impl Display) -> ManifestError {
        self.at(value.span(), problem)
    }

    /// Points at `bytes` of a string's value, or at all of the string if escapes have shifted them.
    pub fn blame_within(
        &self,
        string: &Spanned<String>,
        bytes: Range<usize>,
        problem: impl Display,
    ) -> ManifestError {
        let (written, value) = (&self.text[string.span()], string.get_ref());
        let quotes =
            if written.starts_with("\"\"\"") || written.starts_with("'''") { 3 } else { 1 };
        let opening = quotes + usize::from(written[quotes..].starts_with('\n'));
        let before = value.get(..bytes.start).unwrap_or(value);
        if !written[opening..].starts_with(before) {
            return self.blame(string, problem);
        }
        let start = string.span().start + opening;
        self.at(start + bytes.start..start + bytes.end, problem)
    }

    pub fn at(&self, bytes: Range<usize>, problem: impl Display) -> ManifestError {
        let span = Span::new(bytes.start, bytes.end.max(bytes.start + 1));
        let rendered = render_span("", &self.text, span);
        ManifestError::Mistake {
            file: self.file.clone(),
            line: Location::of(span, &self.text).line,
            problem: problem.to_string(),
            excerpt: rendered.split_once('\n').unwrap_or_default().1.into(),
        }
    }
}
