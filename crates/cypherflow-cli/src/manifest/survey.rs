//! Finds and hashes the files that a command depends on.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    time::SystemTime,
};

use super::imports;

/// What a manifest says that a command depends on.
#[derive(Default)]
pub(super) struct Roots {
    pub folder: PathBuf,
    /// Files. The sources that they load are followed.
    pub named: Vec<PathBuf>,
    /// A program from the search path, which is hashed and not looked into.
    pub installed: Option<PathBuf>,
    /// Files, folders and globs.
    pub listed: Vec<String>,
    /// The command as one line, which may itself be a script.
    pub line: String,
    /// More folders in which a script may find its modules.
    pub search: Vec<PathBuf>,
}

/// The state of those files at one time.
#[derive(Default)]
pub(super) struct Survey {
    /// Each file's name, which is never an absolute path, and its hash. Sorted.
    pub hashes: Vec<(String, String)>,
    pub files: Vec<Stamp>,
    /// Those in which a new file would count.
    pub folders: Vec<Stamp>,
}

/// Tells that a file has been written or replaced, without reading it.
#[derive(PartialEq)]
pub(super) struct Stamp {
    path: PathBuf,
    state: Option<(u64, Option<SystemTime>, Inode)>,
}

/// Its number, and the time of its last change, which no program can set back.
type Inode = (u64, i64, i64);

impl Stamp {
    fn of(path: &Path) -> Self {
        Self { path: path.into(), state: Self::state(path) }
    }

    pub fn holds(&self) -> bool {
        Self::state(&self.path) == self.state
    }

    fn state(path: &Path) -> Option<(u64, Option<SystemTime>, Inode)> {
        let found = fs::metadata(path).ok()?;
        #[cfg(unix)]
        let inode = {
            use std::os::unix::fs::MetadataExt;
            (found.ino(), found.ctime(), found.ctime_nsec())
        };
        #[cfg(not(unix))]
        let inode = Inode::default();
        Some((found.len(), found.modified().ok(), inode))
    }
}

impl Roots {
    pub fn survey(&self) -> io::Result<Survey> {
        let mut walk =
            Walk { roots: self, found: Survey::default(), seen: HashSet::new(), ahead: Vec::new() };
        self.installed.iter().try_for_each(|program| walk.hash(program).map(drop))?;
        walk.mentions(&self.line, &self.folder);
        walk.ahead.extend(self.named.iter().map(|path| (path.clone(), Wanted::All)));
        for pattern in &self.listed {
            for path in self.matching(pattern)? {
                walk.found.folders.extend(path.parent().map(Stamp::of));
                walk.ahead.push((path, Wanted::All));
            }
        }
        walk.found.folders.dedup();
        while let Some((path, wanted)) = walk.ahead.pop() {
            let named = |cause: io::Error| {
                io::Error::new(cause.kind(), format!("{}: {cause}", self.name(&path)))
            };
            walk.visit(&path, wanted).map_err(named)?;
        }
        walk.found.hashes.sort();
        Ok(walk.found)
    }

    /// What one entry of `listed` names.
    pub fn matching(&self, pattern: &str) -> io::Result<Vec<PathBuf>> {
        let plain = self.folder.join(pattern);
        if plain.exists() {
            return Ok(vec![plain]);
        }
        let folder = glob::Pattern::escape(&self.folder.to_string_lossy());
        let options =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths = glob::glob_with(&Path::new(&folder).join(pattern).to_string_lossy(), options);
        paths
            .map_err(|error| io::Error::other(error.msg))?
            .map(|path| path.map_err(io::Error::other))
            .collect()
    }

    /// What a version calls a file: the same wherever the project lies.
    pub fn name(&self, path: &Path) -> String {
        match path.strip_prefix(&self.folder) {
            Ok(within) => PathBuf::from_iter(within).to_string_lossy().into(),
            Err(_) => path.file_name().unwrap_or_default().to_string_lossy().into(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Wanted {
    All,
    Sources,
}

struct Walk<'a> {
    roots: &'a Roots,
    found: Survey,
    seen: HashSet<(PathBuf, Wanted)>,
    ahead: Vec<(PathBuf, Wanted)>,
}

impl Walk<'_> {
    fn visit(&mut self, path: &Path, wanted: Wanted) -> io::Result<()> {
        if path.is_dir() {
            let is_environment = wanted == Wanted::Sources && path.join("pyvenv.cfg").exists();
            if !is_environment && self.seen.insert((path.canonicalize()?, wanted)) {
                self.enter(path, wanted)?;
            }
        } else if (wanted == Wanted::All || imports::is_source(path))
            && path.is_file()
            && self.seen.insert((path.canonicalize()?, Wanted::All))
            && let Some(script) = self.hash(path)?
        {
            // A link's modules may lie beside either end of it.
            let real = path.is_symlink().then(|| path.canonicalize()).transpose()?;
            let folders = [path].into_iter().chain(real.as_deref()).filter_map(Path::parent);
            folders.for_each(|folder| self.mentions(&script, folder));
        }
        Ok(())
    }

    fn enter(&mut self, folder: &Path, wanted: Wanted) -> io::Result<()> {
        self.found.folders.push(Stamp::of(folder));
        let mut names = fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?;
        names.retain(|name| {
            let is_installed = wanted == Wanted::Sources && name == "node_modules";
            !name.as_encoded_bytes().starts_with(b".") && name != "__pycache__" && !is_installed
        });
        // Of two names for one file the first counts, whatever order the disk lists them in.
        names.sort();
        self.ahead.extend(names.into_iter().map(|name| (folder.join(name), wanted)));
        Ok(())
    }

    /// Returns the file's text, if it is a script.
    fn hash(&mut self, path: &Path) -> io::Result<Option<String>> {
        /// A longer file is data, with a script at its start at most.
        const SCRIPT_BYTES: u64 = 4 << 20;
        self.found.files.push(Stamp::of(path));
        let (mut file, mut start) = (File::open(path)?, Vec::new());
        file.by_ref().take(SCRIPT_BYTES).read_to_end(&mut start)?;
        let hash = blake3::Hasher::new().update(&start).update_reader(file)?.finalize();
        self.found.hashes.push((self.roots.name(path), hash.to_string()));
        let is_script = imports::is_source(path) || start.starts_with(b"#!");
        Ok(is_script.then(|| String::from_utf8_lossy(&start).into()))
    }

    fn mentions(&mut self, script: &str, beside: &Path) {
        let Roots { folder, search, .. } = self.roots;
        let mut folders = vec![beside, folder];
        folders.dedup();
        folders.extend(search.iter().map(PathBuf::as_path));
        for path in imports::mentioned(script) {
            let paths = folders.iter().map(|folder| folder.join(&path));
            self.ahead
                .extend(paths.filter(|path| path.exists()).map(|path| (path, Wanted::Sources)));
        }
    }
}
