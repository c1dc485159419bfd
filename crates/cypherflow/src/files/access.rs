//! Which of the machine's files a path names, and whether it may be read.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use cap_fs_ext::OpenOptionsSyncExt;
use cap_std::{
    ambient_authority,
    fs::{Dir, Metadata, OpenOptions},
};

use super::{
    WorkingFolder,
    root::{LastFolder, Private, Root, outside},
};

/// What `file()` and `files()` may read.
#[derive(Clone, Debug, Default)]
pub(super) enum Reach {
    #[default]
    Anywhere,
    Nowhere,
    Under(Arc<Root>),
}

/// The rules for one submission or statement.
#[derive(Debug)]
pub(super) struct Access {
    root: Option<Arc<Root>>,
    /// Where relative paths start, if not in the root or the process's working folder.
    base: Option<PathBuf>,
    private: Private,
}

impl Access {
    /// `own` gives the folder in which the engine keeps its files.
    pub fn new(
        reach: Reach,
        folder: &WorkingFolder,
        own: impl FnOnce() -> Option<PathBuf>,
    ) -> io::Result<Self> {
        let refuse = |why| Err(io::Error::new(ErrorKind::PermissionDenied, why));
        let root = match reach {
            Reach::Anywhere => None,
            Reach::Under(root) => Some(root),
            Reach::Nowhere => {
                return refuse("this server reads no files; start it with `serve --files DIR`");
            }
        };
        let base = match folder {
            WorkingFolder::Default => None,
            WorkingFolder::At(path) => Some(Path::new(path).into()),
            WorkingFolder::Elsewhere => {
                return refuse(
                    "the server does not share this command's files; to name files in the \
                     server's --files folder, submit over HTTP or Bolt",
                );
            }
        };
        let secrets = root.iter().flat_map(|root| root.secrets.iter().cloned());
        Ok(Self { private: Private::new(secrets.chain(own())), root, base })
    }

    /// Opens a regular file.
    pub fn open(&self, path: &str, last: &mut LastFolder) -> io::Result<fs::File> {
        match &self.root {
            Some(root) => root.open(&self.within(root, path)?, &self.private, last),
            None => open_anywhere(&self.anywhere(path)),
        }
    }

    /// What is at a path, for telling whether a file that was [opened](Self::open) has been touched.
    pub fn metadata(&self, path: &str) -> io::Result<Metadata> {
        match &self.root {
            Some(root) => root.metadata(&self.within(root, path)?),
            None => fs::metadata(self.anywhere(path)).map(Metadata::from_just_metadata),
        }
    }

    /// Opens a folder to list it. A data folder counts as missing, since it changes as it is read.
    pub fn folder(&self, path: &str) -> io::Result<Dir> {
        match &self.root {
            Some(root) => root.folder(&self.within(root, path)?, &self.private),
            None => {
                let path = Path::new(".").join(self.anywhere(path));
                self.private.admit_folder(Dir::open_ambient_dir(path, ambient_authority())?)
            }
        }
    }

    /// The absolute path of a file or folder, with no symbolic links.
    pub fn resolve(&self, path: &str) -> io::Result<PathBuf> {
        match &self.root {
            Some(root) => root.resolve(&self.within(root, path)?, &self.private),
            None => self.anywhere(path).canonicalize(),
        }
    }

    fn anywhere(&self, path: &str) -> PathBuf {
        self.base.as_ref().map_or_else(|| path.into(), |base| base.join(path))
    }

    /// `path` from the root. This works on the text alone, and so learns nothing of what is outside.
    fn within(&self, root: &Root, path: &str) -> io::Result<PathBuf> {
        let Some(mut whole) = self.base.clone() else {
            return if Path::new(path).has_root() { Err(outside()) } else { Ok(path.into()) };
        };
        // The base has no links, so its parents are what they seem. Later ones may not be.
        let mut parts = Path::new(path).components().peekable();
        parts.next_if_eq(&Component::CurDir);
        while parts.next_if_eq(&Component::ParentDir).is_some() {
            whole.pop();
        }
        whole.extend(parts);
        whole.strip_prefix(&root.path).map(Into::into).map_err(|_| outside())
    }
}

/// Opens a regular file, under no rules.
pub(super) fn open_anywhere(path: &Path) -> io::Result<fs::File> {
    let found = fs::metadata(path)?;
    open_regular((found.is_file(), found.is_dir()), |options| {
        cap_std::fs::File::open_ambient_with(path, options, ambient_authority())
    })
}

/// Opening a device can act on it, so what was found at the path is judged first. It may have been
/// swapped for a pipe since, whose opening must not wait for a writer.
pub(super) fn open_regular(
    (is_file, is_dir): (bool, bool),
    open: impl FnOnce(&mut OpenOptions) -> io::Result<cap_std::fs::File>,
) -> io::Result<fs::File> {
    if is_dir {
        let why = "it is a folder; `files` takes a glob such as 'folder/**'";
        return Err(io::Error::new(ErrorKind::IsADirectory, why));
    }
    let opened = is_file.then(|| open(OpenOptions::new().read(true).nonblock(true)));
    match opened.transpose()? {
        Some(file) if file.metadata()?.is_file() => Ok(file.into_std()),
        _ => Err(io::Error::new(ErrorKind::InvalidInput, "it is not a regular file")),
    }
}

/// Whether a glob passes over what gave this error, as being no file or no folder.
pub(super) fn is_no_match(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, IsADirectory, NotADirectory, NotFound};
    matches!(error.kind(), NotFound | NotADirectory | IsADirectory | InvalidInput)
}
