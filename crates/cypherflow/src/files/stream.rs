//! Reading and writing a stored file piece by piece.

use std::{
    io::{self, Read, Write},
    path::Path,
};

use cypherflow_store::{BlobReader, BlobWriter};

use super::{File, FileError, Files};

/// The content of a [`File`], from [`Files::open`]. It is hashed on its way, and if it is not what
/// was stored, the read that would give its last bytes fails. It has no buffer.
#[derive(Debug)]
pub struct FileReader {
    pub(super) reader: BlobReader,
    pub(super) file: File,
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.reader.read(buffer);
        read.map_err(|cause| io::Error::new(cause.kind(), FileError::of(&self.file)(cause)))
    }
}

/// A new file, from [`Files::create`]. It has a buffer, and is discarded unless it is finished.
#[derive(Debug)]
pub struct FileWriter {
    pub(super) writer: BlobWriter,
    pub(super) files: Files,
}

impl FileWriter {
    /// Stores what has been written. With a data folder, it is on disk when this returns.
    pub fn finish(self) -> Result<File, FileError> {
        let _hold = self.files.hold_upload();
        self.files.made(self.files.0.blobs.finish(self.writer)?)
    }
}

impl Write for FileWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// An empty folder, from [`Files::scratch_dir`]. Dropping it removes it, with all that it holds.
#[derive(Debug)]
pub struct ScratchDir(pub(super) tempfile::TempDir);

impl ScratchDir {
    /// Its absolute path.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}
