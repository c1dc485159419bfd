//! The files of a data folder: its lock, its format version and the database.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    process,
};

use crate::error::Fault;

/// The version of the format that this release writes.
pub const FORMAT_VERSION: u32 = 3;

const LOCK: &str = "lock";
const FORMAT: &str = "format";
const DATABASE: &str = "store.redb";
/// The file by which a data folder can be told.
pub const DATABASE_FILE: &str = DATABASE;
/// Small commits that the database does not have yet.
pub(crate) const LOG: &str = "store.log";
/// The database, until it is whole.
const UNFINISHED: &str = "store.redb.new";
/// A smaller copy of the database, until it takes its place.
const SUCCESSOR: &str = "store.redb.next";
/// The file `format` of an upgrade, until it is whole.
const NEXT_FORMAT: &str = "format.next";
const FORMAT_PREFIX: &str = "cypherflow ";

/// A data folder that this process has locked. The system frees the lock when the process ends.
#[derive(Debug)]
pub(crate) struct Folder {
    pub path: PathBuf,
    _lock: File,
}

impl Folder {
    pub fn lock(path: &Path) -> Result<Self, Fault> {
        fs::create_dir_all(path)?;
        let mut lock = File::options().append(true).create(true).open(path.join(LOCK))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => {
                let holder =
                    fs::read_to_string(path.join(LOCK)).ok().filter(|text| !text.is_empty());
                return Err(Fault::Locked(holder.unwrap_or_else(|| "another process".into())));
            }
        }
        let program = std::env::current_exe().unwrap_or_default();
        let program = program.file_name().unwrap_or_default().to_string_lossy();
        // The name only improves a message, and a full disk must not keep readers out.
        let _ =
            lock.set_len(0).and_then(|()| write!(lock, "process {} ({program})", process::id()));
        Ok(Self { path: path.into(), _lock: lock })
    }

    pub fn database(&self) -> PathBuf {
        self.path.join(DATABASE)
    }

    pub fn log(&self) -> PathBuf {
        self.path.join(LOG)
    }

    pub fn successor(&self) -> PathBuf {
        self.path.join(SUCCESSOR)
    }

    /// Whether it has no file but its lock, and what a crash while it was being created leaves.
    pub fn is_unused(path: &Path) -> io::Result<bool> {
        if path.join(UNFINISHED).try_exists()? {
            return Ok(!path.join(DATABASE).try_exists()?);
        }
        Ok(fs::read_dir(path)?.all(|entry| entry.is_ok_and(|it| it.file_name() == LOCK)))
    }

    /// Removes what a failed [`prepare`](Self::prepare) has left, and the folder itself if it `is_new`.
    pub fn abandon(&self, is_new: bool) {
        if self.database().exists() {
            return;
        }
        [FORMAT, UNFINISHED, LOCK]
            .iter()
            .for_each(|name| drop(fs::remove_file(self.path.join(name))));
        if is_new {
            fs::remove_dir(&self.path).ok();
        }
    }

    /// Says that the folder is of this release's format, before anything in that is written.
    pub fn upgrade(&self) -> Result<(), Fault> {
        if check_format(&self.path.join(FORMAT))? < FORMAT_VERSION {
            write_format(&self.path.join(NEXT_FORMAT))?;
            fs::rename(self.path.join(NEXT_FORMAT), self.path.join(FORMAT))?;
            sync_directory(&self.path)?;
        }
        Ok(())
    }

    /// Checks the format version, or in a new folder has `create` write an empty database.
    ///
    /// The database gets its name last, so a crash at any point leaves a folder that is still new,
    /// and a database that has gone missing is never mistaken for one.
    pub fn prepare(&self, create: impl FnOnce(&Path) -> Result<(), Fault>) -> Result<(), Fault> {
        let (format, unfinished) = (self.path.join(FORMAT), self.path.join(UNFINISHED));
        let checked = check_format(&format);
        if self.database().try_exists()? || matches!(checked, Err(Fault::Newer(_))) {
            return checked.map(drop);
        }
        if format.try_exists()? && !unfinished.try_exists()? {
            checked?;
            return Err(Fault::Damaged(format!("the file `{DATABASE}` is missing")));
        }
        File::create(&unfinished)?;
        create(&unfinished)?;
        write_format(&format)?;
        sync_directory(&self.path)?;
        fs::rename(unfinished, self.database())?;
        // The folder may be as new as its files, and so may the one above it.
        let path = self.path.canonicalize()?;
        sync_directory(&path)?;
        path.ancestors().skip(1).take(2).for_each(|above| drop(sync_directory(above)));
        Ok(())
    }
}

fn write_format(path: &Path) -> io::Result<()> {
    let mut file = File::create(path)?;
    writeln!(file, "{FORMAT_PREFIX}{FORMAT_VERSION}")?;
    file.sync_all()
}

fn check_format(path: &Path) -> Result<u32, Fault> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Err(Fault::Damaged(format!("the file `{FORMAT}` is missing")));
        }
        bytes => bytes?,
    };
    match String::from_utf8_lossy(&bytes).trim().strip_prefix(FORMAT_PREFIX).map(str::parse) {
        Some(Ok(found @ 1..=FORMAT_VERSION)) => Ok(found),
        Some(Ok(found)) if found > FORMAT_VERSION => Err(Fault::Newer(found)),
        _ => Err(Fault::Damaged(format!("the file `{FORMAT}` names no format version"))),
    }
}

/// Windows cannot open a directory as a file, and does not need to.
pub(crate) fn sync_directory(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}
