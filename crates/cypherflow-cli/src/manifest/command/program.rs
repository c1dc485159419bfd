//! What a command runs, with which environment, and what that makes its version.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::Command,
    sync::Arc,
};

use toml::Spanned;

use crate::manifest::{
    ManifestError, Text, Watch, imports,
    schema::{Word, Words},
    survey::Roots,
};

/// All that a command inherits without asking: where things are, and not what to do.
const PLACES: [&str; 3] = ["PATH", "HOME", "TMPDIR"];

/// Python would otherwise hold answers back, order sets by chance, pick an encoding by the locale,
/// and write bytecode that it trusts over a module edited within the same second.
const DEFAULTS: [(&str, &str); 4] = [
    ("PYTHONUNBUFFERED", "1"),
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUTF8", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
];

/// The keys that tasks and parsers share.
pub(super) struct Launch<'a> {
    pub command: &'a Words,
    pub env: &'a Option<Spanned<BTreeMap<String, Word>>>,
    pub inherit_env: &'a Option<Words>,
    pub secret_env: &'a Option<Words>,
    pub files: &'a Option<Words>,
    /// Its author answers for changes to its files.
    pub is_pinned: bool,
}

pub(super) struct Program {
    /// As it was written, for messages.
    pub name: String,
    path: PathBuf,
    arguments: Vec<String>,
    env: BTreeMap<String, OsString>,
    pub folder: PathBuf,
    pub watch: Arc<Watch>,
    pub version: Vec<(String, String)>,
}

fn each(words: &Option<Words>) -> impl Iterator<Item = &Word> {
    words.iter().flat_map(Spanned::get_ref)
}

impl Launch<'_> {
    pub fn resolve(&self, text: &Text) -> Result<Program, ManifestError> {
        let Some((name, arguments)) = self.command.get_ref().split_first() else {
            return Err(
                text.blame(self.command, r#"expected a program, as in ["python3", "add.py"]"#)
            );
        };
        let env = self.environment(text)?;
        let path = find(text, name, env.get("PATH"))?;
        if let Some(script) = arguments.first()
            && let written = script.get_ref()
            && imports::is_source(written.as_ref())
            && !written.contains([' ', '='])
            && !text.folder.join(written).exists()
        {
            return Err(
                text.blame(script, format!("there is no {written} in {}", text.folder.display()))
            );
        }

        let mut roots = self.roots(text, &path, &env)?;
        let mut version = self.version(&roots);
        if self.is_pinned {
            roots = Roots::default();
        }
        let watch = Watch::new(roots)
            .map_err(|cause| text.blame(self.command, format!("cannot read {cause}")))?;
        version
            .extend(watch.hashes.iter().map(|(name, hash)| (format!("file {name}"), hash.clone())));
        Ok(Program {
            name: name.get_ref().clone(),
            arguments: arguments.iter().map(|word| word.get_ref().clone()).collect(),
            folder: text.folder.clone(),
            watch: watch.into(),
            path,
            env,
            version,
        })
    }

    fn declared(&self) -> impl Iterator<Item = (&String, &Word)> {
        self.env.iter().flat_map(Spanned::get_ref)
    }

    fn environment(&self, text: &Text) -> Result<BTreeMap<String, OsString>, ManifestError> {
        let passed = each(self.inherit_env).chain(each(self.secret_env));
        let mut names = passed.map(|name| (name.get_ref(), name)).chain(self.declared());
        if let Some((_, place)) =
            names.find(|(name, _)| name.is_empty() || name.contains(['=', '\0']))
        {
            return Err(text.blame(place, "expected the name of a variable, with no `=` in it"));
        }
        let passed =
            each(self.inherit_env).chain(each(self.secret_env)).map(|name| name.get_ref().as_str());
        let inherited =
            PLACES.into_iter().chain(passed).filter_map(|name| Some((name, env::var_os(name)?)));
        let declared = self.declared().map(|(name, value)| (name.as_str(), value.get_ref().into()));
        let all = DEFAULTS
            .into_iter()
            .map(|(name, value)| (name, value.into()))
            .chain(inherited)
            .chain(declared);
        Ok(all.map(|(name, value)| (name.into(), value)).collect())
    }

    fn roots(
        &self,
        text: &Text,
        program: &Path,
        env: &BTreeMap<String, OsString>,
    ) -> Result<Roots, ManifestError> {
        let words =
            Vec::from_iter(self.command.get_ref().iter().map(|word| word.get_ref().as_str()));
        let mut roots =
            Roots { folder: text.folder.clone(), line: words.join(" "), ..Roots::default() };
        match words[0].contains('/') {
            true => roots.named.push(program.into()),
            false => roots.installed = Some(program.into()),
        }
        let options = words.iter().filter_map(|word| Some(word.split_once('=')?.1));
        let arguments = words[1..].iter().copied().chain(options);
        roots
            .named
            .extend(arguments.map(|word| text.folder.join(word)).filter(|path| path.is_file()));

        let names =
            self.declared().map(|(name, _)| name).chain(each(self.inherit_env).map(Word::get_ref));
        for value in names.filter_map(|name| env.get(name)) {
            let paths = env::split_paths(value).map(|path| text.folder.join(path));
            let (folders, files): (Vec<_>, Vec<_>) = paths.partition(|path| path.is_dir());
            roots.search.extend(folders);
            roots.named.extend(files.into_iter().filter(|path| path.is_file()));
        }
        for pattern in each(self.files) {
            if roots
                .matching(pattern.get_ref())
                .map_err(|cause| text.blame(pattern, cause))?
                .is_empty()
            {
                return Err(text
                    .blame(pattern, format!("nothing in {} matches this", text.folder.display())));
            }
            roots.listed.push(pattern.get_ref().clone());
        }
        Ok(roots)
    }

    /// All of the version but the files.
    fn version(&self, roots: &Roots) -> Vec<(String, String)> {
        let portable = |word: &Word| match Path::new(word.get_ref()) {
            path if path.is_absolute() && path.is_file() => roots.name(path),
            _ => word.get_ref().clone(),
        };
        let command = Vec::from_iter(self.command.get_ref().iter().map(portable));
        let declared =
            self.declared().map(|(name, value)| (format!("env {name}"), portable(value)));
        // The parts are stored and shown, and an inherited value may be private.
        let inherited = each(self.inherit_env).map(|name| {
            let hash =
                env::var_os(name.get_ref()).map(|value| blake3::hash(value.as_encoded_bytes()));
            (format!("env {name}"), hash.map_or("not set".into(), |hash| hash.to_string()))
        });
        let command = ("command".into(), serde_json::Value::from(command).to_string());
        [command].into_iter().chain(declared).chain(inherited).collect()
    }
}

/// Links are not resolved: a virtual environment's Python knows itself by the path that started it.
fn find(text: &Text, name: &Word, search: Option<&OsString>) -> Result<PathBuf, ManifestError> {
    let folders = search.iter().flat_map(env::split_paths).map(|folder| text.folder.join(folder));
    let written = name.get_ref();
    which::which_in(written, env::join_paths(folders).ok(), &text.folder).map_err(|_| {
        let hint = match text.folder.join(written).is_file() {
            true if written.contains('/') => "; the file is not executable",
            true => "; write ./ before a program that lies beside the manifest",
            false if written.contains(' ') => {
                "; no shell is used, so give each argument as a string of its own"
            }
            false => "",
        };
        text.blame(name, format!("cannot find the program `{written}`{hint}"))
    })
}

impl Program {
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.arguments).current_dir(&self.folder).env_clear().envs(&self.env);
        command
    }
}
