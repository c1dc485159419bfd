//! Finds the sources that cargo has locally. All reading goes through [`Files`], and so keeps to a
//! server's rules.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    path::{Path, PathBuf},
};

use cypherflow::{File, Files, TaskError};
use serde::{Deserialize, Serialize};

use crate::lockfile::Locked;

/// A package's sources, by content alone. Both `archive` and `files` are empty if they are absent.
#[derive(Default, Serialize, Deserialize)]
pub struct Sources {
    pub archive: Option<File>,
    /// By their paths within the package.
    pub files: BTreeMap<String, File>,
    /// The licence of its workspace, which it may inherit.
    pub workspace_licence: Option<String>,
}

/// A glob that matches just `path`.
pub fn literal(path: &str) -> String {
    glob::Pattern::escape(path).replace('{', "[{]").replace('}', "[}]")
}

pub fn path_of(file: &File) -> &Path {
    Path::new(file.path().unwrap_or_default())
}

pub fn manifest(bytes: &[u8]) -> Option<toml::Value> {
    toml::from_str(str::from_utf8(bytes).ok()?).ok()
}

pub fn field<'a>(manifest: &'a toml::Value, keys: &[&str]) -> Option<&'a toml::Value> {
    keys.iter().try_fold(manifest, |table, key| table.get(key))
}

/// Cargo's downloads, with a folder for each registry.
pub struct Downloads<'a> {
    files: &'a Files,
    archives: Vec<PathBuf>,
    unpacked: Vec<PathBuf>,
}

impl<'a> Downloads<'a> {
    pub fn new(files: &'a Files, cargo_home: &Path) -> Self {
        let registries = |kind: &str| {
            let folder = cargo_home.join("registry").join(kind);
            let real = files.resolve(&folder.to_string_lossy()).ok();
            let entries = real.and_then(|real| fs::read_dir(real).ok()).into_iter().flatten();
            let mut all = Vec::from_iter(entries.flatten().map(|it| folder.join(it.file_name())));
            all.sort();
            all
        };
        Self { files, archives: registries("cache"), unpacked: registries("src") }
    }

    pub fn find(&self, package: &Locked) -> Sources {
        // A git package may differ from the published one of its name and version.
        if package.source.as_ref().is_none_or(|source| source.starts_with("git+")) {
            return Sources::default();
        }
        let name = format!("{}-{}", package.name, package.version);
        let archive = |registry: &PathBuf| {
            let file = self.files.ingest(registry.join(format!("{name}.crate")).to_str()?).ok()?;
            Some(Sources { archive: Some(file.content()), ..Sources::default() })
        };
        let unpacked = |registry: &PathBuf| {
            let folder = registry.join(&name);
            let glob = literal(folder.to_str()?) + "/**/{Cargo.toml,*.rs}";
            let found = self.files.ingest_all(&glob).ok()?;
            let files = found.iter().filter_map(|file| within(&folder, file)).collect();
            Some(Sources { files, ..Sources::default() })
        };
        let found = self.archives.iter().find_map(archive);
        found.or_else(|| self.unpacked.iter().find_map(unpacked)).unwrap_or_default()
    }
}

fn within(folder: &Path, file: &File) -> Option<(String, File)> {
    Some((path_of(file).strip_prefix(folder).ok()?.to_str()?.into(), file.content()))
}

/// The packages in the audited folder.
pub struct Local<'a> {
    manifests: HashMap<&'a Path, toml::Value>,
    files: HashMap<&'a Path, BTreeMap<String, File>>,
    by_name: HashMap<String, Vec<&'a Path>>,
}

impl<'a> Local<'a> {
    pub fn new(store: &Files, all: &'a [File]) -> Result<Self, TaskError> {
        let (mut manifests, mut by_name) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        for file in all.iter().filter(|file| path_of(file).ends_with("Cargo.toml")) {
            let Some((folder, read)) = path_of(file).parent().zip(manifest(&store.read(file)?))
            else {
                continue;
            };
            if let Some(name) = field(&read, &["package", "name"]).and_then(toml::Value::as_str) {
                by_name.entry(name.to_owned()).or_default().push(folder);
            }
            manifests.insert(folder, read);
        }
        let mut files = HashMap::<_, BTreeMap<_, _>>::new();
        for file in all {
            if let Some(folder) = path_of(file).ancestors().find(|it| manifests.contains_key(it)) {
                let own = within(folder, file).filter(|(path, _)| !path.starts_with("target/"));
                files.entry(folder).or_default().extend(own);
            }
        }
        Ok(Self { manifests, files, by_name })
    }

    /// A lockfile does not say where a path package is, so this takes the nearest that fits.
    pub fn find(&self, package: &Locked, lockfile: &Path) -> Option<Sources> {
        let text = |folder, keys: &[&str]| field(self.manifests.get(folder)?, keys)?.as_str();
        let fits = |folder: &&&'a Path| {
            text(**folder, &["package", "version"]).is_none_or(|it| it == package.version)
        };
        let distance = |folder: &&&Path| {
            (
                lockfile.ancestors().position(|it| folder.starts_with(it)),
                folder.components().count(),
            )
        };
        let folder: &'a Path =
            self.by_name.get(&package.name)?.iter().filter(fits).min_by_key(distance)?;
        let licence =
            folder.ancestors().find_map(|it| text(it, &["workspace", "package", "license"]));
        Some(Sources {
            archive: None,
            files: self.files.get(folder)?.clone(),
            workspace_licence: licence.map(str::to_owned),
        })
    }
}
