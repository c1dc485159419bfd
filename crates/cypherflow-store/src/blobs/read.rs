//! Checking blobs, and reading them.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::PathBuf,
};

use super::{
    Blob, Blobs, CHUNK,
    seal::{is_sealed, seal},
    write::{Stop, pour},
};

/// Streams a blob. If it has been altered, the read that would give its last bytes fails instead.
#[derive(Debug)]
pub struct BlobReader {
    file: File,
    path: PathBuf,
    blob: Blob,
    hasher: blake3::Hasher,
}

impl Blobs {
    /// Makes sure that a blob is there and whole. It is hashed only if something has touched it.
    pub fn check(&self, blob: Blob, stop: Stop) -> io::Result<()> {
        let (path, is_sealed) = self.inspect(blob)?;
        if is_sealed { Ok(()) } else { BlobReader::new(path, blob)?.verify(stop) }
    }

    /// Opens a blob that passes the [check](Self::check).
    pub fn open(&self, blob: Blob) -> io::Result<BlobReader> {
        self.check(blob, &|| false)?;
        BlobReader::new(self.path(blob.digest)?, blob)
    }

    /// Hashes a blob, and gives its absolute path.
    pub fn verified_path(&self, blob: Blob) -> io::Result<PathBuf> {
        let (path, _) = self.inspect(blob)?;
        BlobReader::new(path.clone(), blob)?.verify(&|| false).map(|()| path)
    }

    /// Its path, and whether it is sealed.
    fn inspect(&self, blob: Blob) -> io::Result<(PathBuf, bool)> {
        self.usage.note(blob.digest);
        let path = self.path(blob.digest)?;
        let metadata = fs::symlink_metadata(&path)?;
        match metadata.len() {
            _ if !metadata.is_file() => Err(damaged("it is not a regular file".into())),
            size if size != blob.size => {
                Err(damaged(format!("it has {size} bytes instead of {}", blob.size)))
            }
            _ => Ok((path, is_sealed(&metadata))),
        }
    }
}

impl BlobReader {
    fn new(path: PathBuf, blob: Blob) -> io::Result<Self> {
        let reader = Self { file: File::open(&path)?, path, blob, hasher: blake3::Hasher::new() };
        reader.check_end(false).map(|()| reader)
    }

    fn verify(mut self, stop: Stop) -> io::Result<()> {
        let mut buffer = vec![0; self.blob.size.min(CHUNK as u64) as usize];
        pour(&mut self, &mut io::sink(), &mut buffer, stop)?;
        if !is_sealed(&self.file.metadata()?) {
            seal(&self.file);
        }
        Ok(())
    }

    fn check_end(&self, is_exhausted: bool) -> io::Result<()> {
        let is_over = is_exhausted || self.hasher.count() >= self.blob.size;
        if !is_over || self.hasher.finalize() == self.blob.digest {
            return Ok(());
        }
        // A failing disk breaks no seal, so the blob would pass its next check.
        if self.file.metadata().is_ok_and(|metadata| is_sealed(&metadata)) {
            fs::remove_file(&self.path).ok();
        }
        Err(damaged("its content has been altered".into()))
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.check_end(count == 0 && !buffer.is_empty()).map(|()| count)
    }
}

fn damaged(how: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, how)
}
