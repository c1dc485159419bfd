//! Where a cluster keeps the contents of files.

use std::{fmt, path::Path};

use crate::Error;

/// The files of all the members of a cluster, by their BLAKE3 digests in hexadecimal. Every method
/// blocks. A file stays for a grace period after it was last stored or kept, so that it can be named.
pub trait Depot: fmt::Debug + Send + Sync + 'static {
    /// The size of each of these files that it has. Their grace periods start again.
    fn keep(&self, digests: &[String]) -> Result<Vec<Option<u64>>, Error>;

    /// Stores the files at these paths, under these digests.
    fn put(&self, files: &[(String, &Path)]) -> Result<(), Error>;

    /// Writes what it has under `digest` to a new file at `path`, and says whether it had anything.
    fn get(&self, digest: &str, path: &Path) -> Result<bool, Error>;

    /// Removes a file that has turned out to be damaged.
    fn discard(&self, digest: &str) -> Result<(), Error>;

    /// All that it has.
    fn list(&self) -> Result<Vec<String>, Error>;

    /// Those of these files whose grace is over, and that no engine says it
    /// [needs](super::WeakEngine::needed_files).
    fn idle(&self, digests: Vec<String>) -> Result<Vec<String>, Error>;

    /// Removes those of these files whose grace is still over.
    fn remove(&self, digests: &[String]) -> Result<(), Error>;
}
