use std::io;

use super::File;

/// Why a file could not be read or stored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// A path or glob is malformed, names nothing that can be read, or is not allowed.
    #[error("cannot read {path:?}: {cause}")]
    Path {
        /// As it was written.
        path: String,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// A file could be opened, but not copied into the store.
    #[error("cannot store {path:?}: {cause}")]
    Copy {
        /// As it was written.
        path: String,
        /// What the system said.
        cause: io::Error,
    },
    /// Nothing is stored under this digest.
    #[error("the stored file {0} is missing")]
    Missing(String),
    /// What is stored is not what the value names.
    #[error("the stored file {file} is damaged: {cause}")]
    Damaged {
        /// Its digest, and its path if it has one.
        file: String,
        /// What is wrong with it.
        cause: io::Error,
    },
    /// The operating system refused a read or a write among the stored files.
    #[error("cannot use the stored files: {0}")]
    Store(#[from] io::Error),
}

impl FileError {
    /// Whether another copy of the file would help.
    pub(super) fn is_loss(&self) -> bool {
        matches!(self, Self::Missing(_) | Self::Damaged { .. })
    }

    pub(super) fn at(path: impl ToString) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Path { path: path.to_string(), cause }
    }

    pub(super) fn of(file: &File) -> impl FnOnce(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::NotFound => Self::Missing(file.to_string()),
            io::ErrorKind::InvalidData => Self::Damaged { file: file.to_string(), cause },
            _ => Self::Store(cause),
        }
    }
}
