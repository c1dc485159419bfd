//! A data folder as one stream, and back.
//!
//! After a line with the format version come frames: a kind, a key, a length and that many bytes.
//! They are the values of the database's tables, and the blobs. The last is the BLAKE3 hash of all before it.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    sync::Arc,
};

use cypherflow_graph::Graph;
use redb::{CompactionMode, ReadableDatabase, WriteTransaction};

use crate::{
    Blob, Blobs, Extent, FORMAT_VERSION, Recency, Results, StoreError, SubmissionRecord,
    batches::Batches,
    edits::Edits,
    error::Fault,
    facts,
    folder::Folder,
    references,
    tables::{self, COUNTERS, FACTS, HISTORY, RECENCY, RESULTS},
};

const HEADING: &str = "cypherflow backup ";

const RESULTS_FRAME: u8 = 0;
const FACTS_FRAME: u8 = 1;
const HISTORY_FRAME: u8 = 2;
const RECENCY_FRAME: u8 = 3;
/// Its key is the next sequence number, and its bytes the next task id.
const COUNTERS_FRAME: u8 = 4;
const BLOB_FRAME: u8 = 5;
const LAST_FRAME: u8 = 6;

/// Why a backup could not be restored. The folder is left without data.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    /// The folder is not empty.
    #[error("{} is not empty, and a restore overwrites nothing; move it away, or choose another folder", .0.display())]
    Occupied(std::path::PathBuf),
    /// The stream is not what [`Backup::write`] wrote.
    #[error("the backup cannot be used: {0}")]
    Unusable(String),
    /// The folder cannot be written, or the stream read.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// All that a data folder holds at one moment.
#[derive(Debug)]
pub struct Backup<'a> {
    /// The results, which must have all that the history mentions.
    pub results: &'a Results,
    /// When they were last used.
    pub recency: &'a Recency,
    /// The facts.
    pub facts: &'a Graph,
    /// The history.
    pub history: &'a [Arc<SubmissionRecord>],
    /// The next sequence number, and the next task id.
    pub counters: (u64, u64),
    /// Where the blobs are, and which of them to include.
    pub blobs: (&'a Blobs, &'a [Blob]),
}

/// Hashes what passes through it.
struct Hashed<T>(T, blake3::Hasher);

impl<W: Write> Write for Hashed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&count| _ = self.1.update(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.update(&buffer[..count]))
    }
}

impl<W: Write> Hashed<W> {
    fn start_frame(&mut self, kind: u8, key: u64, length: u64) -> io::Result<()> {
        self.write_all(&[&[kind][..], &key.to_le_bytes(), &length.to_le_bytes()].concat())
    }

    fn frame(&mut self, kind: u8, key: u64, bytes: &[u8]) -> io::Result<()> {
        self.start_frame(kind, key, bytes.len() as u64)?;
        self.write_all(bytes)
    }

    fn log(
        &mut self,
        kind: u8,
        write: impl FnOnce(&mut Batches<'_>) -> Result<(), Fault>,
    ) -> io::Result<()> {
        Batches::stream(write, |key, batch| self.frame(kind, key, batch))
    }
}

impl<R: Read> Hashed<R> {
    fn array<const N: usize>(&mut self) -> io::Result<[u8; N]> {
        let mut bytes = [0; N];
        self.read_exact(&mut bytes).map(|()| bytes)
    }
}

impl Backup<'_> {
    /// Streams it to `out`.
    pub fn write(&self, out: impl Write) -> io::Result<()> {
        let out = &mut Hashed(out, blake3::Hasher::new());
        writeln!(out, "{HEADING}{FORMAT_VERSION}")?;
        out.log(RESULTS_FRAME, |log| self.results.write(Extent::default(), log))?;
        out.log(FACTS_FRAME, |log| facts::write(self.facts, &facts::everything(self.facts), log))?;
        for record in self.history {
            out.frame(HISTORY_FRAME, record.id.sequence, &record.without_sequence())?;
        }
        self.recency
            .pages(true)
            .try_for_each(|(page, bytes)| out.frame(RECENCY_FRAME, page, &bytes))?;
        out.frame(COUNTERS_FRAME, self.counters.0, &self.counters.1.to_le_bytes())?;
        for &blob in self.blobs.1 {
            out.start_frame(BLOB_FRAME, 0, blob.size)?;
            io::copy(&mut BufReader::with_capacity(1 << 18, self.blobs.0.open(blob)?), out)?;
        }
        out.start_frame(LAST_FRAME, 0, blake3::OUT_LEN as u64)?;
        let hash = out.1.finalize();
        out.write_all(hash.as_bytes())?;
        out.flush()
    }
}

/// Makes a data folder from a backup, unless the folder has anything in it. The database gets its name
/// only once the whole stream has been verified and read back, so a crash leaves a folder without data.
pub fn restore(backup: impl Read, path: impl AsRef<Path>) -> Result<(), RestoreError> {
    let path = path.as_ref();
    let (existed, at) = (path.exists(), |fault: Fault| fault.at(path));
    // Looked at first too, so that somebody's own folder gets no lock file.
    let is_unused = || Folder::is_unused(path).map_err(|error| at(error.into()));
    let folder = (!existed || is_unused()?).then(|| Folder::lock(path)).transpose().map_err(at)?;
    let Some(folder) = folder.filter(|_| is_unused().unwrap_or(false)) else {
        return Err(RestoreError::Occupied(path.into()));
    };
    let blobs = Blobs::new(Some(path));
    let restored = folder.prepare(|database| unpack(backup, database, &blobs));
    blobs.close();
    if restored.is_err() {
        blobs.folder().into_iter().for_each(|blobs| drop(fs::remove_dir_all(blobs)));
        folder.abandon(!existed);
    }
    restored.map_err(|fault| match fault {
        Fault::Damaged(cause) => RestoreError::Unusable(cause),
        Fault::Newer(found) => RestoreError::Unusable(format!(
            "it has format version {found}, but this program reads only up to version {FORMAT_VERSION}"
        )),
        fault => at(fault).into(),
    })
}

fn unpack(backup: impl Read, path: &Path, blobs: &Blobs) -> Result<(), Fault> {
    let (mut backup, mut heading) = (BufReader::with_capacity(1 << 18, backup), Vec::new());
    backup.by_ref().take(64).read_until(b'\n', &mut heading)?;
    match String::from_utf8_lossy(&heading).trim().strip_prefix(HEADING).map(str::parse) {
        Some(Ok(2..=FORMAT_VERSION)) => {}
        Some(Ok(found)) if found > FORMAT_VERSION => return Err(Fault::Newer(found)),
        _ => return Err(Fault::Damaged("it was not made by `backup`".into())),
    }
    let mut from = Hashed(backup, blake3::Hasher::new());
    from.1.update(&heading);

    tables::create(path)?;
    let mut database = tables::builder().open(path)?;
    let transaction = tables::begin_write(&database)?;
    while unpack_frame(&mut from, &transaction, blobs)? {}
    transaction.commit()?;
    references::check(&tables::load(&database.begin_read()?, &Edits::default())?.1)?;
    database.compact(CompactionMode::Balanced)?;
    Ok(database.close()?)
}

/// Returns whether more frames follow.
fn unpack_frame(
    from: &mut Hashed<impl Read>,
    transaction: &WriteTransaction,
    blobs: &Blobs,
) -> Result<bool, Fault> {
    let damaged = |cause: &str| Fault::Damaged(cause.into());
    let cut_short = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged("it ends early"),
        _ => error.into(),
    };
    let [kind] = from.array().map_err(cut_short)?;
    let mut number = || from.array().map(u64::from_le_bytes).map_err(cut_short);
    let (key, length) = (number()?, number()?);
    let mut copy = |to: &mut dyn Write| match io::copy(&mut from.by_ref().take(length), to)? {
        copied if copied == length => Ok(()),
        _ => Err(damaged("it ends early")),
    };
    let table = match kind {
        RESULTS_FRAME => RESULTS,
        FACTS_FRAME => FACTS,
        HISTORY_FRAME => HISTORY,
        RECENCY_FRAME => RECENCY,
        COUNTERS_FRAME => {
            let next_task_id = u64::from_le_bytes(from.array().map_err(cut_short)?);
            transaction.open_table(COUNTERS)?.insert((), (key, next_task_id, 0))?;
            return Ok(true);
        }
        BLOB_FRAME => {
            let mut writer = blobs.create()?;
            copy(&mut writer)?;
            return Ok(blobs.finish(writer).map(|_| true)?);
        }
        LAST_FRAME => {
            let expected = from.1.finalize();
            let is_whole =
                expected == from.array().map_err(cut_short)? && from.read(&mut [0])? == 0;
            return if is_whole { Ok(false) } else { Err(damaged("its checksum is wrong")) };
        }
        _ => return Err(damaged("a part of it is of an unknown kind")),
    };
    // redb refuses more, and a damaged length must not take the rest of the stream into memory.
    if length > 3 << 30 {
        return Err(damaged("a part of it has an impossible length"));
    }
    let mut bytes = Vec::new();
    copy(&mut bytes)?;
    transaction.open_table(table)?.insert(key, bytes.as_slice())?;
    Ok(true)
}
