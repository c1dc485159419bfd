//! Whether a command and a server see the same files, so that a path means the same to both.

use std::{env, fs, path::Path, time::SystemTime};

use cypherflow::WorkingFolder;
use serde::{Deserialize, Serialize};

/// A server's `--files` folder, and what tells it from one of the same path on another machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Landmark {
    path: String,
    device_and_inode: Option<(u64, u64)>,
    created: Option<SystemTime>,
    /// Machines that were cloned from one image agree in all the rest.
    boot: Option<String>,
}

impl Landmark {
    pub fn of(folder: &Path) -> Option<Self> {
        let path = folder.canonicalize().ok()?.into_os_string().into_string().ok()?;
        let metadata = fs::metadata(&path).ok()?;
        #[cfg(unix)]
        let device_and_inode = {
            use std::os::unix::fs::MetadataExt;
            Some((metadata.dev(), metadata.ino()))
        };
        #[cfg(not(unix))]
        let device_and_inode = None;
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
        Some(Self { path, device_and_inode, created: metadata.created().ok(), boot })
    }

    /// This process's working folder, for the server that has this landmark.
    pub fn working_folder(landmark: Option<&Self>) -> WorkingFolder {
        let is_shared = landmark.is_some_and(|it| Self::of(it.path.as_ref()).as_ref() == Some(it));
        let own = is_shared.then(|| env::current_dir().and_then(fs::canonicalize).ok()).flatten();
        let own = own.and_then(|path| path.into_os_string().into_string().ok());
        own.map_or(WorkingFolder::Elsewhere, WorkingFolder::At)
    }
}
