//! Bringing the machine's files into the store.

use std::{
    io,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use cypherflow_store::Stop;

use super::{
    File, FileError, Files, WorkingFolder,
    access::{Access, is_no_match},
    glob,
    root::LastFolder,
};

/// What one thread uses again for each file.
#[derive(Default)]
struct Tools {
    buffer: Vec<u8>,
    last: LastFolder,
}

/// Reads files under the rules of one submission or statement.
pub(super) struct Intake<'a> {
    files: &'a Files,
    pub access: Access,
    stop: Stop<'a>,
}

impl<'a> Intake<'a> {
    /// An error names `wanted`.
    pub fn new(
        files: &'a Files,
        folder: &WorkingFolder,
        stop: Stop<'a>,
        wanted: &str,
    ) -> Result<Self, FileError> {
        let own = || Some(files.0.blobs.folder()?.parent()?.into());
        let reach = files.0.reach.lock().clone();
        let access = Access::new(reach, folder, own).map_err(FileError::at(wanted))?;
        Ok(Self { files, access, stop })
    }

    pub fn file(&self, path: &str) -> Result<File, FileError> {
        let file = self.read(path, &mut Tools::default())?;
        self.files.share(std::slice::from_ref(&file)).map(|()| file)
    }

    /// The files that `pattern` matches, in order, hashed on all cores.
    pub fn files(&self, pattern: &str) -> Result<Vec<File>, FileError> {
        let paths = glob::candidates(&self.access, pattern, self.stop)?;
        let (next, has_failed) = (AtomicUsize::new(0), AtomicBool::new(false));
        let work = || {
            let (mut tools, mut done) = (Tools::default(), Vec::new());
            while !has_failed.load(Relaxed) {
                let at = next.fetch_add(1, Relaxed);
                let Some(path) = paths.get(at) else { break };
                match self.read(path, &mut tools) {
                    Err(FileError::Path { cause, .. }) if is_no_match(&cause) => {}
                    read => {
                        has_failed.fetch_or(read.is_err(), Relaxed);
                        done.push((at, read));
                    }
                }
            }
            done
        };
        let threads = thread::available_parallelism().map_or(1, usize::from).min(paths.len());
        let mut done = thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let (others, mut done) = (Vec::from_iter((1..threads).filter_map(spawn)), work());
            for other in others {
                done.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            done
        });
        if (self.stop)() {
            return Err(FileError::at(pattern)(io::ErrorKind::Interrupted.into()));
        }
        done.sort_unstable_by_key(|(at, _)| *at);
        let files = done.into_iter().map(|(_, read)| read).collect::<Result<Vec<_>, _>>()?;
        self.files.share(&files).map(|()| files)
    }

    fn read(&self, path: &str, Tools { buffer, last }: &mut Tools) -> Result<File, FileError> {
        let source = self.access.open(path, last).map_err(FileError::at(path))?;
        let blob = self.files.0.blobs.ingest(&source, buffer, self.stop);
        let blob = blob.map_err(|cause| FileError::Copy { path: path.into(), cause })?;
        Ok(File { path: Some(path.into()), blob })
    }
}
