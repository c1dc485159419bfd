//! A file to import, or standard input.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::Span;
use crate::{ProgressBar, error::Error, text::STANDARD_INPUT};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum FileType {
    JsonLines,
    Csv,
}

impl FileType {
    /// The types' names, then the other extensions that they go by.
    pub const NAMES: &[(&str, Self)] =
        &[("jsonl", Self::JsonLines), ("csv", Self::Csv), ("tsv", Self::Csv)];
}

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Source {
    /// What messages call it.
    pub(super) name: String,
    pub(super) file_type: FileType,
    /// `None` for standard input. A server never takes this from a client.
    #[serde(skip)]
    path: Option<PathBuf>,
    /// `None` for a pipe.
    #[serde(skip)]
    size: Option<u64>,
    /// What a server has received, and reads in place of the path.
    #[serde(skip)]
    copy: Option<Span>,
}

impl Source {
    /// Checks that the file is there, so that a wrong name is reported before any work.
    pub fn new(path: &Path, file_type: FileType) -> Result<Self, Error> {
        if path == "-" {
            return Ok(Self {
                name: STANDARD_INPUT.into(),
                file_type,
                path: None,
                size: None,
                copy: None,
            });
        }
        let source = Self {
            name: path.display().to_string(),
            file_type,
            path: Some(path.into()),
            size: None,
            copy: None,
        };
        let metadata = fs::metadata(path).map_err(|cause| source.unreadable(cause))?;
        Ok(Self { size: metadata.is_file().then_some(metadata.len()), ..source })
    }

    /// Takes the contents from a copy, and keeps the name.
    pub fn read_from(&mut self, copy: Span) {
        (self.size, self.copy) = (Some(copy.length), Some(copy));
    }

    pub fn size(&self) -> Option<u64> {
        self.size
    }

    /// How many bytes will be read, if that is known. CSV is read twice: first for its types.
    pub(super) fn work(&self) -> Option<u64> {
        self.size.map(|size| if self.file_type == FileType::Csv { 2 * size } else { size })
    }

    pub fn open(&self) -> Result<Box<dyn Read>, Error> {
        let unreadable = |cause| self.unreadable(cause);
        Ok(match (&self.copy, &self.path) {
            (Some(copy), _) => Box::new(copy.read().map_err(unreadable)?),
            (None, Some(path)) => Box::new(File::open(path).map_err(unreadable)?),
            (None, None) => Box::new(io::stdin()),
        })
    }

    /// The bytes in a file that can be read again. A pipe is copied to a temporary one.
    pub(super) fn open_seekable(&self, bar: &ProgressBar) -> Result<Span, Error> {
        if let Some(copy) = &self.copy {
            return Ok(copy.clone());
        }
        let file = match (&self.path, self.size) {
            (Some(path), Some(_)) => File::open(path),
            _ => {
                let mut pipe = bar.counting(self.open()?);
                tempfile::tempfile()
                    .and_then(|mut copy| io::copy(&mut pipe, &mut copy).and(Ok(copy)))
            }
        };
        file.map(Span::whole).map_err(|cause| self.unreadable(cause))
    }

    pub fn unreadable(&self, cause: io::Error) -> Error {
        Error::Read { file: self.name.clone(), cause }
    }
}
