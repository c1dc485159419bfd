//! A view of the database in which writes stay in memory.
//!
//! redb has to repair a file that was not closed before it can read it. Done here, the repair leaves
//! the file as it is, in case that turns out to be damaged, and needs no room on the disk.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use redb::{BackendError, StorageBackend};

#[derive(Debug)]
pub(crate) struct Rehearsal(Mutex<State>);

#[derive(Debug)]
struct State {
    file: File,
    /// How much of the file shows. Beyond that there are zeros.
    shown: u64,
    length: u64,
    /// Offsets and bytes, oldest first. A repair writes only a few pages.
    writes: Vec<(u64, Vec<u8>)>,
}

impl Rehearsal {
    pub fn of(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        Ok(Self(Mutex::new(State { file, shown: length, length, writes: Vec::new() })))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How many of the `length` bytes from `start` lie before `end`.
fn before(end: u64, start: u64, length: usize) -> usize {
    end.saturating_sub(start).min(length as u64) as usize
}

impl StorageBackend for Rehearsal {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.state().length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let State { file, shown, length, writes } = &mut *self.state();
        if before(*length, offset, out.len()) < out.len() {
            return Err(io::Error::from(io::ErrorKind::UnexpectedEof).into());
        }
        let (from_file, beyond) = out.split_at_mut(before(*shown, offset, out.len()));
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(from_file)?;
        beyond.fill(0);
        for (start, bytes) in writes {
            let source = &bytes[before(offset, *start, bytes.len())..];
            let skipped = before(*start, offset, out.len());
            let overlap = source.len().min(out.len() - skipped);
            out[skipped..][..overlap].copy_from_slice(&source[..overlap]);
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let state = &mut *self.state();
        (state.length, state.shown) = (length, state.shown.min(length));
        for (start, bytes) in &mut state.writes {
            bytes.truncate(before(length, *start, bytes.len()));
        }
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let state = &mut *self.state();
        state.length = state.length.max(offset + data.len() as u64);
        state.writes.push((offset, data.into()));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_file_would_and_changes_none() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..50 {
            let (file, original) =
                (tempfile::NamedTempFile::new().unwrap(), Vec::from_iter(1..=200));
            std::fs::write(&file, &original).unwrap();
            let (rehearsal, mut twin) = (Rehearsal::of(file.path()).unwrap(), original.clone());
            for _ in 0..30 {
                let (start, mut bytes) = (rng.usize(..250), vec![0; rng.usize(1..60)]);
                let end = start + bytes.len();
                rng.fill(&mut bytes);
                match rng.u8(..8) {
                    0 => {
                        rehearsal.set_len(end as u64).unwrap();
                        twin.resize(end, 0);
                    }
                    1 | 2 => {
                        rehearsal.write(start as u64, &bytes).unwrap();
                        twin.resize(twin.len().max(end), 0);
                        twin[start..end].copy_from_slice(&bytes);
                    }
                    _ => {
                        let read = rehearsal.read(start as u64, &mut bytes);
                        assert_eq!(read.ok().map(|()| &bytes[..]), twin.get(start..end));
                    }
                }
            }
            assert_eq!(std::fs::read(&file).unwrap(), original);
        }
    }
}
