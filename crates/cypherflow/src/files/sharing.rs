//! Files in a cluster. Whoever stores a file gives it to the [`Depot`] before its value exists, so
//! nothing can name a file that others cannot get. They fetch it when they first read it.

use std::{
    fs, io,
    time::{Duration, Instant},
};

use cypherflow_store::{Blob, Blobs};

use super::{File, FileError, FileSweep, Files};
use crate::{Error, cluster::Depot};

impl Files {
    /// From now on, shares these files through `depot`. Only the first call counts.
    pub fn use_depot(&self, depot: Box<dyn Depot>) {
        self.0.depot.get_or_init(|| depot);
    }

    pub(crate) fn depot(&self) -> Option<&dyn Depot> {
        self.0.depot.get().map(Box::as_ref)
    }

    /// The value of a blob that has just been written.
    pub(super) fn made(&self, blob: Blob) -> Result<File, FileError> {
        let file = File::unnamed(blob);
        self.note_upload(&file);
        self.share(std::slice::from_ref(&file)).map(|()| file)
    }

    /// Gives the cluster those of these files that it lacks, as far as they are here.
    pub fn share(&self, files: &[File]) -> Result<(), FileError> {
        let Some(depot) = self.depot() else { return Ok(()) };
        let blobs = Vec::from_iter(foldhash::HashSet::from_iter(files.iter().map(|it| it.blob)));
        let digests = Vec::from_iter(blobs.iter().map(|blob| blob.digest.to_string()));
        let (sizes, mut lacking) = (depot.keep(&digests).map_err(unreachable)?, Vec::new());
        for (blob, _) in blobs.into_iter().zip(sizes).filter(|(_, size)| size.is_none()) {
            match self.0.blobs.verified_path(blob).map_err(FileError::of(&File::unnamed(blob))) {
                Err(error) if error.is_loss() => {}
                path => lacking.push((blob.digest, path?)),
            }
        }
        let lacking = lacking.iter().map(|(digest, path)| (digest.to_string(), path.as_path()));
        depot.put(&Vec::from_iter(lacking)).map_err(unreachable)
    }

    /// Gets those of these files that are not whole here, as far as the cluster has them.
    pub fn fetch(&self, files: &[File]) -> Result<(), FileError> {
        for file in files.iter().filter(|_| self.depot().is_some()) {
            match self.fetching(file, |blobs, blob| blobs.check(blob, &|| false)) {
                Err(error) if error.is_loss() => {}
                checked => checked?,
            }
        }
        Ok(())
    }

    /// Removes the copies here that have been unused for so long. They can be fetched again. It does
    /// nothing outside a cluster.
    pub fn evict(&self, unused_for: Duration) -> Result<(), FileError> {
        let since = Instant::now().checked_sub(unused_for).filter(|_| self.depot().is_some());
        let Some(sweep) = since.map(|since| FileSweep::new(self, since)) else { return Ok(()) };
        self.stored()?.iter().try_for_each(|file| sweep.remove(file).map(drop))
    }

    /// While this lives, no file that is used from now on is evicted or collected.
    pub fn hold(&self) -> impl Send + Sync + use<> {
        self.0.blobs.hold()
    }

    /// Does something with a file, which is fetched if it turns out not to be whole here.
    pub(super) fn fetching<T>(
        &self,
        file: &File,
        action: impl Fn(&Blobs, Blob) -> io::Result<T>,
    ) -> Result<T, FileError> {
        let attempt = || action(&self.0.blobs, file.blob).map_err(FileError::of(file));
        match attempt() {
            Err(error) if error.is_loss() && self.download(file)? => attempt(),
            done => done,
        }
    }

    fn download(&self, file: &File) -> Result<bool, FileError> {
        let Some(depot) = self.depot() else { return Ok(false) };
        let downloads = &self.0.downloads;
        let _turn = downloads[usize::from(file.blob.digest.as_bytes()[0]) % downloads.len()].lock();
        if self.0.blobs.check(file.blob, &|| false).is_ok() {
            return Ok(true);
        }
        let (scratch, digest) = (self.0.blobs.scratch()?, file.blake3());
        let path = scratch.path().join("fetched");
        if !depot.get(&digest, &path).map_err(unreachable)? {
            return Ok(false);
        }
        if self.0.blobs.adopt(&path, &fs::File::open(&path)?)?.digest == file.blob.digest {
            return Ok(true);
        }
        // So that the result which names it is no hit any more, and its task runs again.
        depot.discard(&digest).map_err(unreachable)?;
        let cause = io::Error::other("the cluster's copy has been altered");
        Err(FileError::Damaged { file: file.to_string(), cause })
    }

    pub(super) fn is_shared(&self, file: &File) -> Result<bool, FileError> {
        Ok(self.find_shared(file.blob.digest)?.is_some_and(|found| found.blob == file.blob))
    }

    pub(super) fn find_shared(&self, digest: blake3::Hash) -> Result<Option<File>, FileError> {
        let Some(depot) = self.depot() else { return Ok(None) };
        let size = depot.keep(&[digest.to_string()]).map_err(unreachable)?.pop().flatten();
        Ok(size.map(|size| File::unnamed(Blob { digest, size })))
    }
}

fn unreachable(error: Error) -> FileError {
    io::Error::other(error).into()
}
