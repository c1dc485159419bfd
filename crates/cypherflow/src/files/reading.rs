//! What `file()` and `files()` call.

use std::sync::OnceLock;

use cypherflow_graph::Value;
use cypherflow_query::FileSource;
use cypherflow_store::{Hold, Stop};
use foldhash::HashMap;
use parking_lot::Mutex;

use super::{FileError, Files, Pins, WorkingFolder, ingest::Intake};

/// The files of one statement, or of one submission with its expansions. Each path and glob is read
/// once, so that it gives one value throughout.
#[derive(Debug)]
pub(crate) struct Reading {
    files: Files,
    folder: WorkingFolder,
    needs_hold: bool,
    /// Only for a live submission.
    pins: Option<Pins>,
    /// Made on first use, since most read no file.
    log: OnceLock<Box<Log>>,
}

#[derive(Debug)]
struct Log {
    /// All that has been asked for, even in vain.
    asked: Mutex<HashMap<Wanted, Answer>>,
    _hold: Option<Hold>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Wanted {
    Path(String),
    Glob(String),
}

#[derive(Clone, Debug)]
pub(super) enum Answer {
    Found(Value),
    Unreadable(String),
    /// The time ran out, or the store failed, which says nothing about the files.
    GivenUp(String),
}

impl Answer {
    fn result(&self) -> Result<Value, String> {
        match self {
            Self::Found(value) => Ok(value.clone()),
            Self::Unreadable(why) | Self::GivenUp(why) => Err(why.clone()),
        }
    }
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
        Self { files: files.clone(), folder, needs_hold: false, pins: None, log: OnceLock::new() }
    }

    /// A statement may be about to store what it has read in a fact.
    #[inline]
    pub fn of_statement(files: &Files, folder: WorkingFolder) -> Self {
        Self { needs_hold: true, ..Self::of_submission(files, folder) }
    }

    /// A live submission needs what it has read between its runs too. It may pin more itself.
    pub fn of_watch(files: &Files, folder: WorkingFolder) -> (Self, Pins) {
        let pins = files.0.pinboard.pins();
        (Self { pins: Some(pins.clone()), ..Self::of_submission(files, folder) }, pins)
    }

    /// How many paths and globs have been asked for.
    pub fn count(&self) -> usize {
        self.log.get().map_or(0, |log| log.asked.lock().len())
    }

    pub(super) fn answers(&self) -> HashMap<Wanted, Answer> {
        self.log.get().map(|log| log.asked.lock().clone()).unwrap_or_default()
    }

    pub(super) fn intake<'a>(
        &'a self,
        wanted: &Wanted,
        stop: Stop<'a>,
    ) -> Result<Intake<'a>, FileError> {
        let (Wanted::Path(text) | Wanted::Glob(text)) = wanted;
        Intake::new(&self.files, &self.folder, stop, text)
    }

    fn answer(&self, wanted: Wanted, stop: Stop) -> Result<Value, String> {
        let hold = || self.needs_hold.then(|| self.files.0.blobs.hold());
        let new = || Box::new(Log { asked: Mutex::default(), _hold: hold() });
        let Log { asked, .. } = &**self.log.get_or_init(new);
        if let Some(known) = asked.lock().get(&wanted) {
            return known.result();
        }
        let read = match self.read(&wanted, stop) {
            Ok(value) => {
                self.pins.iter().for_each(|pins| pins.add(&value));
                Answer::Found(value)
            }
            Err(error @ FileError::Path { .. }) if !stop() => Answer::Unreadable(error.to_string()),
            Err(error) => Answer::GivenUp(error.to_string()),
        };
        // The first answer stands, if two expansions asked at once.
        asked.lock().entry(wanted).or_insert(read).result()
    }

    fn read(&self, wanted: &Wanted, stop: Stop) -> Result<Value, FileError> {
        let intake = self.intake(wanted, stop)?;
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
