//! Storing blobs: copies of inputs, and the outputs of tasks.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Read, Seek, Write},
    path::Path,
};

use tempfile::NamedTempFile;

use super::{Blob, Blobs, CHUNK, seal::seal, unless_missing};
use crate::folder::sync_directory;

/// Asked between chunks whether to give up.
pub type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// A blob that is being written. Dropping it leaves nothing behind.
#[derive(Debug)]
pub struct BlobWriter {
    draft: BufWriter<NamedTempFile>,
    hasher: blake3::Hasher,
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.draft.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

impl Blobs {
    /// Starts a blob.
    pub fn create(&self) -> io::Result<BlobWriter> {
        let draft =
            tempfile::Builder::new().make_in(self.home.drafts()?, |it| File::create_new(it))?;
        Ok(BlobWriter { draft: BufWriter::new(draft), hasher: blake3::Hasher::new() })
    }

    /// Stores what has been written. In a data folder, it is on disk when this returns.
    pub fn finish(&self, writer: BlobWriter) -> io::Result<Blob> {
        self.store(writer, self.home.is_durable)
    }

    /// Hashes `source`, and copies it unless its content is stored and whole. The blob is always the
    /// bytes that were hashed, however the file changes meanwhile. It is not synced, since its source
    /// can make up for its loss. `buffer` is memory to use again.
    pub fn ingest(&self, mut source: &File, buffer: &mut Vec<u8>, stop: Stop) -> io::Result<Blob> {
        if buffer.is_empty() {
            *buffer = vec![0; source.metadata()?.len().clamp(64 << 10, CHUNK as u64) as usize];
        }
        let mut hasher = blake3::Hasher::new();
        pour(source, &mut hasher, buffer, stop)?;
        let blob = blob_of(&hasher);
        if self.check(blob, stop).is_ok() {
            return Ok(blob);
        }
        let mut writer = self.create()?;
        source.rewind()?;
        pour(source, &mut writer, buffer, stop)?;
        self.store(writer, false)
    }

    /// Stores a file that another process has written, as durably as [`finish`](Self::finish). One
    /// in a [scratch folder](Self::scratch) is moved, and any other copied.
    pub fn adopt(&self, path: &Path, source: &File) -> io::Result<Blob> {
        let (real, drafts) = (path.canonicalize()?, self.home.drafts()?.canonicalize()?);
        if !real.starts_with(drafts) || has_other_names(&source.metadata()?) {
            let mut writer = self.create()?;
            pour(source, &mut writer, &mut vec![0; CHUNK], &|| false)?;
            return self.finish(writer);
        }
        let blob = blob_of(blake3::Hasher::new().update_reader(source)?);
        self.install(source, &real, blob, self.home.is_durable)
    }

    /// Makes those of these blobs that are stored as durable as [`finish`](Self::finish) does.
    pub fn sync(&self, digests: impl IntoIterator<Item = blake3::Hash>) -> io::Result<()> {
        let mut any = false;
        for digest in digests.into_iter().filter(|_| self.home.is_durable) {
            if let Some(file) = unless_missing(File::open(self.path(digest)?))? {
                // Windows flushes only a file that is open for writing, and blobs are read-only.
                if cfg!(unix) {
                    file.sync_all()?;
                }
                any = true;
            }
        }
        self.home.path().filter(|_| any).map_or(Ok(()), sync_directory)
    }

    fn store(&self, writer: BlobWriter, syncs: bool) -> io::Result<Blob> {
        let mut draft = writer.draft.into_inner().map_err(io::IntoInnerError::into_error)?;
        let blob = self.install(draft.as_file(), draft.path(), blob_of(&writer.hasher), syncs)?;
        draft.disable_cleanup(true);
        Ok(blob)
    }

    /// Gives a draft its name. What had that name may be damaged or unsynced, and is replaced.
    fn install(&self, file: &File, draft: &Path, blob: Blob, syncs: bool) -> io::Result<Blob> {
        let mut permissions = file.metadata()?.permissions();
        permissions.set_readonly(true);
        file.set_permissions(permissions)?;
        if syncs {
            file.sync_all()?;
        }
        self.usage.note(blob.digest);
        let path = self.path(blob.digest)?;
        fs::rename(draft, &path)?;
        seal(file);
        path.parent().filter(|_| syncs).map_or(Ok(()), sync_directory)?;
        Ok(blob)
    }
}

fn blob_of(hasher: &blake3::Hasher) -> Blob {
    Blob { digest: hasher.finalize(), size: hasher.count() }
}

pub(super) fn pour(
    mut from: impl Read,
    to: &mut impl Write,
    buffer: &mut [u8],
    stop: Stop,
) -> io::Result<()> {
    while !stop() {
        match from.read(buffer) {
            Ok(0) => return Ok(()),
            Ok(count) => to.write_all(&buffer[..count])?,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Err(io::Error::other("it was stopped"))
}

/// Through a hard link, someone could go on changing the file.
#[cfg(unix)]
fn has_other_names(metadata: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::nlink(metadata) > 1
}

#[cfg(not(unix))]
fn has_other_names(_: &fs::Metadata) -> bool {
    true
}
