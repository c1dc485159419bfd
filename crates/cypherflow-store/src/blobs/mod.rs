//! The contents of files, each stored once under its BLAKE3 digest.
//!
//! A blob is written in the folder of drafts and gets its name last, so that it is whole or absent.

mod home;
mod read;
mod seal;
mod usage;
mod write;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use home::Home;
pub use read::BlobReader;
pub use usage::Hold;
use usage::Usage;
pub use write::{BlobWriter, Stop};

/// How many bytes are read at a time.
const CHUNK: usize = 256 << 10;

/// What names some content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Blob {
    /// Its BLAKE3 hash.
    pub digest: blake3::Hash,
    /// Its length in bytes.
    pub size: u64,
}

/// A folder of blobs, which is made when the first is written.
///
/// A blob that is missing gives an error of the kind `NotFound`, and one that is not what its name
/// says gives `InvalidData`.
#[derive(Debug)]
pub struct Blobs {
    home: Home,
    usage: Usage,
}

impl Blobs {
    /// The blobs of a data folder, or else of a temporary folder.
    pub fn new(data_folder: Option<&Path>) -> Self {
        Self { home: Home::new(data_folder), usage: Usage::default() }
    }

    /// The folder that holds them. A temporary one is made now.
    pub fn folder(&self) -> Option<PathBuf> {
        if self.home.path().is_none() {
            self.home.drafts().ok();
        }
        self.home.path().map(Into::into)
    }

    /// Removes what was left unfinished. Only the holder of the data folder's lock may call this.
    pub fn clear_drafts(&self) {
        self.home.clear_drafts();
    }

    /// Refuses further writes, and removes the folder if it is temporary.
    pub fn close(&self) {
        self.home.close();
    }

    /// A new folder beside the blobs, whose files can be [adopted](Self::adopt) without a copy.
    pub fn scratch(&self) -> io::Result<tempfile::TempDir> {
        tempfile::tempdir_in(self.home.drafts()?)
    }

    /// The blob that is stored under `digest`, unchecked.
    pub fn find(&self, digest: blake3::Hash) -> io::Result<Blob> {
        Ok(Blob { digest, size: fs::symlink_metadata(self.path(digest)?)?.len() })
    }

    /// Every blob, unchecked and in no order.
    pub fn list(&self) -> io::Result<Vec<Blob>> {
        let Some(folder) = self.home.path() else { return Ok(Vec::new()) };
        let mut blobs = Vec::new();
        for entry in unless_missing(fs::read_dir(folder))?.into_iter().flatten() {
            if let Ok(digest) = blake3::Hash::from_hex(entry?.file_name().as_encoded_bytes()) {
                blobs.extend(unless_missing(self.find(digest))?);
            }
        }
        Ok(blobs)
    }

    fn path(&self, digest: blake3::Hash) -> io::Result<PathBuf> {
        Ok(self.home.path().ok_or(io::ErrorKind::NotFound)?.join(digest.to_hex().as_str()))
    }
}

fn unless_missing<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
