//! What `file()` and `files()` call.

use std::sync::OnceLock;

use cypherflow_graph::Value;
use cypherflow_query::FileSource;
use cypherflow_store::{Hold, Stop};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{FileError, Files, WorkingFolder, ingest::Intake};

/// The files of one statement, or of one submission with its expansions. Each path and glob is read
/// once, so that it gives one value throughout.
#[derive(Debug)]
pub(crate) struct Reading {
    files: Files,
    folder: WorkingFolder,
    needs_hold: bool,
    /// Made on first use, since most read no file.
    log: OnceLock<Box<Log>>,
}

#[derive(Debug)]
struct Log {
    /// All that has been asked for, even in vain.
    asked: Mutex<HashMap<Wanted, Result<Value, String>>>,
    _hold: Option<Hold>,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum Wanted {
    Path(String),
    Glob(String),
}

/// A clone starts with nothing read, and so holds no file.
impl Clone for Reading {
    fn clone(&self) -> Self {
        Self {
            needs_hold: self.needs_hold,
            ..Self::of_submission(&self.files, self.folder.clone())
        }
    }
}

impl Reading {
    /// A sweep spares the files of running submissions by itself.
    #[inline]
    pub fn of_submission(files: &Files, folder: WorkingFolder) -> Self {
        Self { files: files.clone(), folder, needs_hold: false, log: OnceLock::new() }
    }

    /// A statement may be about to store what it has read in a fact.
    #[inline]
    pub fn of_statement(files: &Files, folder: WorkingFolder) -> Self {
        Self { needs_hold: true, ..Self::of_submission(files, folder) }
    }

    fn answer(&self, wanted: Wanted, stop: Stop) -> Result<Value, String> {
        let hold = || self.needs_hold.then(|| self.files.0.blobs.hold());
        let new = || Box::new(Log { asked: Mutex::default(), _hold: hold() });
        let Log { asked, .. } = &**self.log.get_or_init(new);
        if let Some(known) = asked.lock().get(&wanted) {
            return known.clone();
        }
        let read = self.read(&wanted, stop).map_err(|error| error.to_string());
        // The first answer stands, if two expansions asked at once.
        asked.lock().entry(wanted).or_insert(read).clone()
    }

    fn read(&self, wanted: &Wanted, stop: Stop) -> Result<Value, FileError> {
        let (Wanted::Path(text) | Wanted::Glob(text)) = wanted;
        let intake = Intake::new(&self.files, &self.folder, stop, text)?;
        Ok(match wanted {
            Wanted::Path(path) => intake.file(path)?.into(),
            Wanted::Glob(glob) => intake.files(glob)?.into_iter().collect(),
        })
    }
}

impl FileSource for Reading {
    fn file(&self, path: &str, stop: Stop) -> Result<Value, String> {
        self.answer(Wanted::Path(path.into()), stop)
    }

    fn files(&self, glob: &str, stop: Stop) -> Result<Value, String> {
        self.answer(Wanted::Glob(glob.into()), stop)
    }
}
