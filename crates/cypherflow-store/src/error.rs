use std::{io, path::PathBuf};

use cypherflow_graph::encoding::Malformed;

use crate::FORMAT_VERSION;

/// Why a data folder could not be opened or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Another process, or another engine in this one, has the folder open.
    #[error("the data folder {} is in use by {holder}", folder.display())]
    Locked {
        /// The folder.
        folder: PathBuf,
        /// The process that holds it.
        holder: String,
    },
    /// A later release wrote the folder.
    #[error(
        "the data folder {} has format version {found}, but this program reads only up to version \
         {FORMAT_VERSION}; upgrade it, or use another folder",
        folder.display()
    )]
    Newer {
        /// The folder.
        folder: PathBuf,
        /// Its format version.
        found: u32,
    },
    /// The folder's files are not what was written.
    #[error(
        "the data folder {} is damaged: {cause}; restore it from a backup, or use another folder",
        folder.display()
    )]
    Damaged {
        /// The folder.
        folder: PathBuf,
        /// What is wrong.
        cause: String,
    },
    /// The folder is a copy of a cluster's Experience, and the engine is in no cluster.
    #[error(
        "the data folder {} belongs to a cluster, and by itself would be out of date; join the \
         cluster, use another folder, or `backup` this one and `restore` it as one that stands alone",
        folder.display()
    )]
    Member {
        /// The folder.
        folder: PathBuf,
    },
    /// The operating system refused a read or a write.
    #[error("cannot use the data folder {}: {cause}", folder.display())]
    Io {
        /// The folder.
        folder: PathBuf,
        /// What the system said.
        cause: String,
    },
}

/// A [`StoreError`] that does not know its folder yet.
pub(crate) enum Fault {
    Locked(String),
    Newer(u32),
    Damaged(String),
    Member,
    Io(String),
}

impl Fault {
    pub fn at(self, folder: impl Into<PathBuf>) -> StoreError {
        let folder = folder.into();
        match self {
            Self::Locked(holder) => StoreError::Locked { folder, holder },
            Self::Newer(found) => StoreError::Newer { folder, found },
            Self::Damaged(cause) => StoreError::Damaged { folder, cause },
            Self::Member => StoreError::Member { folder },
            Self::Io(cause) => StoreError::Io { folder, cause },
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::InvalidData => Self::Damaged(error.to_string()),
            io::ErrorKind::UnexpectedEof => Self::Damaged("the database ends early".into()),
            _ => Self::Io(error.to_string()),
        }
    }
}

impl From<Malformed> for Fault {
    fn from(error: Malformed) -> Self {
        Self::Damaged(format!("a record cannot be read, because {error}"))
    }
}

macro_rules! from_redb {
    ($($source:ident),+) => {$(
        impl From<redb::$source> for Fault {
            fn from(error: redb::$source) -> Self {
                match redb::Error::from(error) {
                    redb::Error::Io(error) => error.into(),
                    redb::Error::DatabaseAlreadyOpen => Self::Locked("another process".into()),
                    error @ (redb::Error::PreviousIo | redb::Error::ValueTooLarge(_)) => {
                        Self::Io(error.to_string())
                    }
                    error => Self::Damaged(error.to_string()),
                }
            }
        }
    )+};
}

from_redb!(CommitError, CompactionError, DatabaseError, StorageError, TableError, TransactionError);
