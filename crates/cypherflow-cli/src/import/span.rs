//! Bytes that can be read again.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    sync::Arc,
};

/// A stretch of an open file. The spans of one file share its position, so they are read in turn.
#[derive(Clone)]
pub(crate) struct Span {
    pub file: Arc<File>,
    pub start: u64,
    pub length: u64,
}

impl Span {
    pub(super) fn whole(file: File) -> Self {
        Self { file: file.into(), start: 0, length: u64::MAX }
    }

    /// Reads it from its start.
    pub(super) fn read(&self) -> io::Result<impl Read + use<>> {
        let mut file = Arc::clone(&self.file);
        file.seek(SeekFrom::Start(self.start))?;
        Ok(file.take(self.length))
    }
}
