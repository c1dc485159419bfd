//! The file in which a server tells commands how to reach the data folder that it holds.

use std::{
    fs::{self, File, TryLockError},
    io::{self, BufReader},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

const FILE: &str = "server";

#[derive(Serialize, Deserialize)]
pub(crate) struct Holder {
    pub url: String,
    pub token: Option<String>,
    /// See [`Greeting`](super::Greeting).
    pub instance: String,
}

/// Keeps the file locked, and removes it when dropped.
pub(crate) struct Posted {
    path: PathBuf,
    file: File,
}

impl Holder {
    /// Writes the file, whole and for its owner alone to read.
    pub fn post(&self, folder: &Path) -> io::Result<Posted> {
        let (path, draft) = (folder.join(FILE), tempfile::NamedTempFile::new_in(folder)?);
        serde_json::to_writer(draft.as_file(), self)?;
        // Shared, because on Windows any other lock would keep readers out.
        draft.as_file().lock_shared()?;
        Ok(Posted { file: draft.persist(&path)?, path })
    }

    /// The server that holds `folder`, if one does. What a killed server left has no lock, so not
    /// even its token goes to whatever has that address now.
    pub fn find(folder: &Path) -> Option<Self> {
        let file = File::open(folder.join(FILE)).ok()?;
        let is_live = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
        is_live.then(|| serde_json::from_reader(BufReader::new(file)).ok())?
    }
}

impl Drop for Posted {
    fn drop(&mut self) {
        fs::remove_file(&self.path).ok();
        self.file.unlock().ok();
    }
}
