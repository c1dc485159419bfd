//! Where blobs live: in a data folder, or in a temporary one that does not outlast its process.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use parking_lot::Mutex;
use tempfile::TempDir;

use crate::folder::sync_directory;

const BLOBS: &str = "blobs";
const DRAFTS: &str = "drafts";
const TEMPORARY: &str = "cypherflow-blobs-";
/// A temporary folder's process holds this file locked.
const LOCK: &str = "lock";

#[derive(Debug)]
pub(super) struct Home {
    /// Absolute, since other processes are given paths in it.
    path: OnceLock<PathBuf>,
    pub is_durable: bool,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    temporary: Option<(TempDir, File)>,
    is_closed: bool,
}

impl Home {
    pub fn new(data_folder: Option<&Path>) -> Self {
        let path = data_folder.map(|folder| folder.join(BLOBS));
        let path = path.map(|path| std::path::absolute(&path).unwrap_or(path));
        Self {
            is_durable: path.is_some(),
            path: path.map(OnceLock::from).unwrap_or_default(),
            state: Mutex::default(),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.get().map(PathBuf::as_path)
    }

    /// The folder of drafts. It is made again if someone has deleted it.
    pub fn drafts(&self) -> io::Result<PathBuf> {
        let mut state = self.state.lock();
        if state.is_closed {
            return Err(io::Error::other("the engine has been closed"));
        }
        let path = match self.path.get() {
            Some(path) => path,
            None => {
                let (folder, _) = state.temporary.insert(make_temporary()?);
                self.path.get_or_init(|| folder.path().join(BLOBS))
            }
        };
        let drafts = path.join(DRAFTS);
        if !drafts.is_dir() {
            if !path.is_dir() {
                fs::create_dir(path)?;
                make_private(path)?;
            }
            fs::create_dir(&drafts)?;
            path.parent().filter(|_| self.is_durable).map_or(Ok(()), sync_directory)?;
        }
        Ok(drafts)
    }

    pub fn clear_drafts(&self) {
        if let Some(path) = self.path() {
            fs::remove_dir_all(path.join(DRAFTS)).ok();
        }
    }

    pub fn close(&self) {
        let mut state = self.state.lock();
        // By a second call, another process may have the folder.
        if !std::mem::replace(&mut state.is_closed, true) {
            self.clear_drafts();
            state.temporary = None;
        }
    }
}

fn make_temporary() -> io::Result<(TempDir, File)> {
    let folder = TempDir::with_prefix(TEMPORARY)?;
    make_private(folder.path())?;
    // It gets its name once it is locked, or another process might take the folder for abandoned.
    let lock = tempfile::NamedTempFile::new_in(&folder)?;
    lock.as_file().lock()?;
    let lock = lock.persist(folder.path().join(LOCK))?;
    remove_abandoned(folder.path()).ok();
    Ok((folder, lock))
}

/// Removes the temporary folders beside `own` whose processes were killed.
fn remove_abandoned(own: &Path) -> io::Result<()> {
    let own_metadata = own.metadata()?;
    for entry in fs::read_dir(own.parent().unwrap_or(own))?.flatten() {
        let path = entry.path();
        let is_alike = entry.file_name().as_encoded_bytes().starts_with(TEMPORARY.as_bytes())
            && entry.metadata().is_ok_and(|it| it.is_dir() && owner(&it) == owner(&own_metadata));
        if is_alike && File::open(path.join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            fs::remove_dir_all(path).ok();
        }
    }
    Ok(())
}

/// A copy must not be readable by those who could not read its source.
#[cfg(unix)]
fn make_private(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))
}

#[cfg(not(unix))]
fn make_private(_: &Path) -> io::Result<()> {
    Ok(())
}

#[cfg(unix)]
fn owner(metadata: &fs::Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::uid(metadata)
}

/// Each user has a temporary folder of their own.
#[cfg(not(unix))]
fn owner(_: &fs::Metadata) -> u32 {
    0
}
