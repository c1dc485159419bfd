//! Files as values: their contents are stored by digest, and a graph holds only a short map.

mod access;
mod error;
mod following;
mod glob;
mod ingest;
mod loans;
mod pins;
mod reading;
mod root;
mod sharing;
mod stream;
mod sweep;
mod value;
mod working_folder;

use std::{
    io::{Read, Write},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use access::Reach;
use cypherflow_store::{Blobs, Stop};
pub use error::FileError;
pub(crate) use following::{Finding, Follower};
use ingest::Intake;
pub(crate) use loans::Loan;
use loans::Loans;
use parking_lot::Mutex;
use pins::Pinboard;
pub(crate) use pins::Pins;
pub(crate) use reading::Reading;
use root::Root;
pub use stream::{FileReader, FileWriter, ScratchDir};
pub use sweep::FileSweep;
pub(crate) use sweep::Pinned;
pub use value::File;
pub use working_folder::WorkingFolder;

use crate::{clock::Clock, cluster::Depot};

/// An engine's stored files. Clones are cheap. Every method may wait for the disk, or for the cluster, so an async task
/// calls them through `spawn_blocking`.
///
/// ```
/// use cypherflow::{File, Spec};
///
/// let shout = Spec::new("Shout", "(loud:Loud)", "loud.file IS NOT NULL")
///     .input("text", "(doc:Doc)-[r:SHOUTED]->(loud)")
///     .compute(|inputs| {
///         let text = inputs.files().read(&inputs.get::<File>("doc", "file")?)?;
///         Ok([("file", inputs.files().write(text.to_ascii_uppercase())?)])
///     });
/// ```
#[derive(Clone, Debug)]
pub struct Files(Arc<Inner>, Option<Clock>);

#[derive(Debug)]
struct Inner {
    /// Until when each upload stays, though nothing may name it yet.
    uploads: Mutex<foldhash::HashMap<blake3::Hash, u64>>,
    pinboard: Pinboard,
    loans: Loans,
    blobs: Blobs,
    reach: Mutex<Reach>,
    /// Empty outside a cluster.
    depot: OnceLock<Box<dyn Depot>>,
    /// A download holds the one that its digest picks, so that many readers make one download.
    downloads: [Mutex<()>; 32],
}

impl Files {
    /// Touches no disk, since the folder may turn out to be another process's.
    pub(crate) fn new(data_folder: Option<&Path>) -> Self {
        let (blobs, (reach, uploads, pinboard, loans, depot, downloads)) =
            (Blobs::new(data_folder), Default::default());
        Self(Arc::new(Inner { blobs, reach, uploads, pinboard, loans, depot, downloads }), None)
    }

    pub(crate) fn blobs(&self) -> &Blobs {
        &self.0.blobs
    }

    /// Streams a file's content, and verifies it on the way.
    pub fn open(&self, file: &File) -> Result<FileReader, FileError> {
        let reader = self.fetching(file, Blobs::open)?;
        Ok(FileReader { reader, file: file.clone() })
    }

    /// A file's whole content, verified.
    pub fn read(&self, file: &File) -> Result<Vec<u8>, FileError> {
        let mut reader = self.open(file)?.reader;
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(file.size() as usize).map_err(std::io::Error::from)?;
        reader.read_to_end(&mut bytes).map_err(FileError::of(file))?;
        Ok(bytes)
    }

    /// Verifies a file's content, and gives a read-only absolute path at which a process can open it.
    pub fn local_path(&self, file: &File) -> Result<PathBuf, FileError> {
        self.fetching(file, Blobs::verified_path)
    }

    /// Makes sure that a file's content is stored and whole, without reading it if nothing has
    /// touched it.
    pub fn check(&self, file: &File) -> Result<(), FileError> {
        self.check_until(file, &|| false)
    }

    pub(crate) fn check_until(&self, file: &File, stop: Stop) -> Result<(), FileError> {
        match self.0.blobs.check(file.blob, stop).map_err(FileError::of(file)) {
            Err(error) if error.is_loss() && self.is_shared(file)? => Ok(()),
            checked => checked,
        }
    }

    /// Starts a new file.
    pub fn create(&self) -> Result<FileWriter, FileError> {
        Ok(FileWriter { writer: self.0.blobs.create()?, files: self.clone() })
    }

    /// Stores a new file with this content.
    pub fn write(&self, content: impl AsRef<[u8]>) -> Result<File, FileError> {
        let mut writer = self.create()?;
        writer.write_all(content.as_ref())?;
        writer.finish()
    }

    /// A folder in which a process can write files for [`adopt`](Self::adopt).
    pub fn scratch_dir(&self) -> Result<ScratchDir, FileError> {
        Ok(ScratchDir(self.0.blobs.scratch()?))
    }

    /// Stores a file that a process has finished writing. One in a [scratch folder](Self::scratch_dir)
    /// is moved, and any other is copied. The path is the task's own choice, so no rule limits it.
    pub fn adopt(&self, path: impl AsRef<Path>) -> Result<File, FileError> {
        let path = path.as_ref();
        let source = access::open_anywhere(path).map_err(FileError::at(path.display()))?;
        let _hold = self.hold_upload();
        self.made(self.0.blobs.adopt(path, &source)?)
    }

    /// What `file(path)` gives in Cypher.
    pub fn ingest(&self, path: &str) -> Result<File, FileError> {
        let _hold = self.hold_upload();
        self.intake(path)?.file(path).inspect(|file| self.note_upload(file))
    }

    /// What `files(glob)` gives in Cypher.
    pub fn ingest_all(&self, glob: &str) -> Result<Vec<File>, FileError> {
        let _hold = self.hold_upload();
        self.intake(glob)?.files(glob).inspect(|all| all.iter().for_each(|it| self.note_upload(it)))
    }

    /// The real path of a file or folder, if the rules of `file()` let it be read. Call this before
    /// opening a path that a client gave. Only [`ingest`](Self::ingest) is also safe from someone who
    /// swaps links in the served folder meanwhile.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, FileError> {
        self.intake(path)?.access.resolve(path).map_err(FileError::at(path))
    }

    /// From now on, every submission and query of the engine reads files only under `folder`, or none
    /// at all, and never a data folder or one of `secrets`. A server calls this when it binds.
    pub fn confine(&self, folder: Option<&Path>, secrets: &[PathBuf]) -> Result<(), FileError> {
        let root = folder.map(|it| Root::new(it, secrets).map_err(FileError::at(it.display())));
        let root = root.transpose()?;
        *self.0.reach.lock() = root.map_or(Reach::Nowhere, |root| Reach::Under(root.into()));
        Ok(())
    }

    fn intake(&self, wanted: &str) -> Result<Intake<'_>, FileError> {
        Intake::new(self, &WorkingFolder::Default, &|| false, wanted)
    }

    /// The stored file with this digest, which is 64 hexadecimal digits.
    pub fn find(&self, blake3: &str) -> Result<File, FileError> {
        let missing = || FileError::Missing(blake3.escape_debug().to_string());
        let digest = blake3::Hash::from_hex(blake3).map_err(|_| missing())?;
        match self.0.blobs.find(digest) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                self.find_shared(digest)?.ok_or_else(missing)
            }
            found => Ok(File::unnamed(found?)),
        }
    }

    /// Every stored file, with no path and in no order. See also [`FileSweep`].
    pub fn stored(&self) -> Result<Vec<File>, FileError> {
        Ok(self.0.blobs.list()?.into_iter().map(File::unnamed).collect())
    }
}
