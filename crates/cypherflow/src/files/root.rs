//! The one folder that a server's clients may read.
//!
//! cap-std resolves links and `..` without leaving it. What that gives is then opened one name at a
//! time, following no link, so that each folder on the way is checked by its handle and no race can
//! lead outside, or into a data folder.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Component, Path, PathBuf},
};

use cap_fs_ext::{DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt};
use cap_std::{ambient_authority, fs::Dir};
use cypherflow_store::DATABASE_FILE;

use super::access::open_regular;

#[derive(Debug)]
pub(super) struct Root {
    dir: Dir,
    /// Absolute, with no links.
    pub path: PathBuf,
    pub secrets: Vec<PathBuf>,
}

/// The folder of the file that was opened last, which the next is likely to share.
#[derive(Default)]
pub(super) struct LastFolder(Option<(PathBuf, Dir)>);

impl Root {
    pub fn new(path: &Path, secrets: &[PathBuf]) -> io::Result<Self> {
        let path = path.canonicalize()?;
        if path.ancestors().any(|folder| folder.join(DATABASE_FILE).exists()) {
            return Err(io::Error::other("a data folder cannot be served"));
        }
        let dir = Dir::open_ambient_dir(&path, ambient_authority())?;
        Ok(Self { dir, path, secrets: secrets.into() })
    }

    pub fn open(
        &self,
        path: &Path,
        private: &Private,
        last: &mut LastFolder,
    ) -> io::Result<fs::File> {
        self.resolving(path, |plain| {
            let parent = plain.parent().unwrap_or(plain);
            let name = plain.file_name().unwrap_or(".".as_ref());
            let (_, dir) = match last.0.take().filter(|(known, _)| known == parent) {
                Some(known) => last.0.insert(known),
                None => last.0.insert((parent.into(), self.descend(parent, private)?)),
            };
            let found = dir.symlink_metadata(name)?;
            open_regular((found.is_file(), found.is_dir()), |options| {
                let file = dir.open_with(name, options.follow(FollowSymlinks::No))?;
                private.admit(&file.metadata()?).map(|()| file)
            })
        })
    }

    pub fn metadata(&self, path: &Path) -> io::Result<cap_std::fs::Metadata> {
        self.dir.metadata(path)
    }

    pub fn folder(&self, path: &Path, private: &Private) -> io::Result<Dir> {
        self.resolving(path, |plain| self.descend(plain, private))
    }

    pub fn resolve(&self, path: &Path, private: &Private) -> io::Result<PathBuf> {
        let plain = self.canonicalize(path)?;
        match self.open(&plain, private, &mut LastFolder::default()) {
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                self.descend(&plain, private).map(drop)
            }
            opened => opened.map(drop),
        }?;
        Ok(self.path.join(plain).components().collect())
    }

    /// Gives `open` the path as it is, since few have links, and if that fails, the path without them.
    fn resolving<T>(
        &self,
        path: &Path,
        mut open: impl FnMut(&Path) -> io::Result<T>,
    ) -> io::Result<T> {
        let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
        match path.components().all(is_plain).then(|| open(path)) {
            Some(Ok(opened)) => Ok(opened),
            Some(Err(error)) if error.kind() == ErrorKind::NotFound => Err(error),
            _ => open(&self.canonicalize(path)?),
        }
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.dir.canonicalize(Path::new(".").join(path)).map_err(|error| {
            // cap-std's own refusal has no number from the system.
            let is_escape =
                error.kind() == ErrorKind::PermissionDenied && error.raw_os_error().is_none();
            if is_escape { outside() } else { error }
        })
    }

    fn descend(&self, plain: &Path, private: &Private) -> io::Result<Dir> {
        plain.components().try_fold(self.dir.try_clone()?, |dir, name| {
            private.admit_folder(dir.open_dir_nofollow(name)?)
        })
    }
}

pub(super) fn outside() -> io::Error {
    io::Error::new(ErrorKind::PermissionDenied, "it leads outside the server's --files folder")
}

/// What belongs to a service itself: any data folder, and the files and folders with these numbers,
/// by whatever name they are reached.
#[derive(Debug)]
pub(super) struct Private(Vec<(u64, u64)>);

impl Private {
    pub fn new(paths: impl Iterator<Item = PathBuf>) -> Self {
        let found = paths.filter_map(|path| fs::metadata(path).ok());
        Self(found.map(|metadata| (metadata.dev(), metadata.ino())).collect())
    }

    pub fn admit_folder(&self, dir: Dir) -> io::Result<Dir> {
        self.admit(&dir.dir_metadata()?)?;
        if dir.exists(DATABASE_FILE) { Err(Self::refusal()) } else { Ok(dir) }
    }

    fn admit(&self, metadata: &cap_std::fs::Metadata) -> io::Result<()> {
        if self.0.contains(&(metadata.dev(), metadata.ino())) {
            Err(Self::refusal())
        } else {
            Ok(())
        }
    }

    fn refusal() -> io::Error {
        io::Error::new(ErrorKind::NotFound, "a service's data folder and secrets are private")
    }
}
